"""Review: each stale memory beside the change to its code."""

from collections.abc import Iterable
from typing import Any

from rich.console import RenderableType
from textual.binding import Binding
from textual.widget import Widget

from bethink import Client, Memory, Page
from bethink_adapters.tui import rendering
from bethink_adapters.tui.views import memory_editing, sharing
from bethink_adapters.tui.views.memory_text import source_heading, with_source
from bethink_adapters.tui.widgets.detail import Detail
from bethink_adapters.tui.widgets.paged_list import Source
from bethink_adapters.tui.widgets.pane import Browser
from bethink_support.attribution import is_shared

_NOTHING_STALE = (
    "No memory is stale.\n\nOne shows up here when the code that it is anchored to changes."
    " Anchor one with `bethink remember TEXT --file PATH::SYMBOL`. Press A to review captured"
    " turns and commit messages too."
)


class Review(Browser[Memory]):
    TITLE = "Stale"
    REFRESH_SECONDS = 10
    WITHOUT_AN_ITEM = ("include_automatic",)
    BINDINGS = [
        Binding("c", "confirm", "Confirm", tooltip="Confirm that this memory still holds"),
        Binding("e", "correct", "Correct", tooltip="Correct this memory, and anchor it anew"),
        Binding("x", "forget", "Forget", tooltip="Forget this memory"),
        sharing.SHARE_KEY,
        Binding("A", "include_automatic", "Include turns and imports, or not", show=False),
    ]

    def __init__(self, client: Client, project: str | None) -> None:
        super().__init__(client, project)
        self._changes = Detail("What changed", id="changes")
        self._include_automatic = False
        # Which memory's changes are on the screen, and those.
        self._shown: tuple[str, list[dict[str, Any]]] | None = None

    def beside(self) -> Iterable[Widget]:
        return [self.detail.add_class("summary"), self._changes]

    def source(self) -> Source[Memory]:
        request = {"project": self.project, "includeAutomatic": self._include_automatic}

        return Source(
            fetch=self.pages(Page[Memory], "memory.check", **request),
            row=lambda memory: with_source(memory, rendering.line(memory.content)),
            if_empty=_NOTHING_STALE,
        )

    def keep_current(self) -> None:
        super().keep_current()
        self.refresh_side()

    async def describe(self, item: Memory) -> None:
        self.detail.set_title("The memory")
        self.detail.show(source_heading(item), rendering.highlighted_markdown(item.content))

        changes = await self.ask(
            Page[dict[str, Any]], "memory.diff", id=item.id, project=self.project
        )
        self._shown = item.id, changes.items
        parts = [
            rendering.section(change["issue"] or change["anchor"], [_diff_of(change)])
            for change in changes.items
        ]
        self._changes.show(*parts, *(rendering.plain(text, "yellow") for text in changes.warnings))

    def action_confirm(self) -> None:
        self.with_current(self._confirm)

    def action_correct(self) -> None:
        self.with_current(lambda item: memory_editing.edit(self, item.id, then_confirm=True))

    def action_forget(self) -> None:
        self.with_current(lambda item: memory_editing.forget(self, item.id))

    def action_share(self) -> None:
        self.with_current(lambda item: sharing.toggle(self, item.id))

    def action_include_automatic(self) -> None:
        self._include_automatic = not self._include_automatic
        self.listing.set_title("Stale, of all kinds" if self._include_automatic else self.TITLE)
        self.start_over()

    async def _confirm(self, item: Memory) -> None:
        """Only code that has been on the screen: an agent may be editing it meanwhile."""
        seen = self._shown
        await self.describe(item)

        if self._shown != seen:
            self.tell("", ["The code is not as it was shown. Look, and confirm again"])
        else:
            done = f"Confirmed; commit {item.source}" if is_shared(item) else "Confirmed"
            await self.change(done, "memory.confirm", id=item.id)
            self.listing.drop(item.id)


def _diff_of(change: dict[str, Any]) -> RenderableType:
    if change["diff"]:
        return rendering.diff(change["diff"])

    return rendering.line("There is no earlier text to compare with", "dim")
