"""A framed text that scrolls."""

from rich.console import Group, RenderableType
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.widgets import Static

from bethink_adapters.tui.rendering import line


class Detail(VerticalScroll):
    BINDINGS = [Binding("j", "scroll_down", show=False), Binding("k", "scroll_up", show=False)]

    def __init__(self, title: str = "", *, id: str | None = None) -> None:
        super().__init__(id=id)
        self._body = Static(markup=False)
        self.set_title(title)

    def compose(self) -> ComposeResult:
        yield self._body

    def set_title(self, title: str) -> None:
        self.border_title = line(title)

    def show(self, *parts: RenderableType | None) -> None:
        """With an empty line between those that are there."""
        spaced = [each for part in parts if part for each in (Text(), part)]
        self._body.update(Group(*spaced[1:]))
