"""What the dashboard's own views have in common."""

import asyncio
from abc import abstractmethod
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Generic, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container, Vertical
from textual.message import Message
from textual.widget import Widget
from textual.widgets import OptionList

from bethink import BethinkError, Client, Memory, Page, Result
from bethink_adapters.formatting.text import safe
from bethink_adapters.tui.calls import ask, has_running_workers, start
from bethink_adapters.tui.rendering import plain
from bethink_adapters.tui.widgets.detail import Detail
from bethink_adapters.tui.widgets.paged_list import Fetch, PagedList, Source

T = TypeVar("T")
K = TypeVar("K")

# A key that is held down asks for no detail of the rows that it passes.
_SETTLING_SECONDS = 0.05


@dataclass
class ShowMemory(Message):
    id: str


@dataclass
class UseProject(Message):
    id: str


class Pane(Vertical):
    REFRESH_SECONDS: ClassVar[float] = 3

    def __init__(self, client: Client, project: str | None) -> None:
        super().__init__()
        self.client = client
        self.project = project

    def on_mount(self) -> None:
        self.set_interval(self.REFRESH_SECONDS, self._refresh_if_seen)

    def keep_current(self) -> None:
        """Called now and then while it is in view."""

    def reload(self) -> None:
        """Called when the user asks, or comes back to it."""

    def reload_at(self, key: str | None) -> None:
        """After a change that may have given the current item another key."""
        self.reload()

    async def ask(self, kind: type[K], operation: str, /, **fields: Any) -> K:
        return await ask(self.client, kind, operation, **fields)

    def pages(self, kind: type[Page[K]], operation: str, /, **fields: Any) -> Fetch[K]:
        return lambda cursor: self.ask(kind, operation, cursor=cursor, **fields)

    async def whole(self, id: str) -> Memory:
        """Looking at a memory here is no use of it, so it counts as no read."""
        return await self.ask(Memory, "memory.get", id=id, peek=True, project=self.project)

    async def change(self, done: str, operation: str, /, **fields: Any) -> None:
        """Run a write in this project, and tell of it."""
        result = await self.ask(Result, operation, project=self.project, **fields)
        self.tell(done, result.warnings)
        self.reload()

    def tell(self, done: str, warnings: Iterable[str] = (), seconds: float = 2) -> None:
        if done:
            self.notify(safe(done), markup=False, timeout=seconds)
        for warning in warnings:
            self.notify(safe(warning), markup=False, severity="warning", timeout=8)

    def attempt(self, action: Callable[..., Awaitable[object]], *arguments: object) -> None:
        """In a worker, so that it can wait for dialogs and calls. A failure is shown."""

        async def run() -> None:
            try:
                await action(*arguments)
            except BethinkError as error:
                self.notify(safe(str(error)), markup=False, severity="error", timeout=10)

        # A key that is pressed again on a slow server must not act twice.
        if not has_running_workers(self, "actions"):
            start(self, "actions", run)

    def _refresh_if_seen(self) -> None:
        if self.display and self.screen.is_active:
            self.keep_current()


class Browser(Pane, Generic[T]):
    """A list, and beside or below it the detail of its current item."""

    BINDINGS = [Binding("escape", "focus_list", "Back to the list", show=False)]

    TITLE: ClassVar[str] = ""
    # Actions that need no current item.
    WITHOUT_AN_ITEM: ClassVar[tuple[str, ...]] = ()

    def __init__(self, client: Client, project: str | None) -> None:
        super().__init__(client, project)
        self.listing: PagedList[T] = PagedList(self.TITLE, id="listing")
        self.detail = Detail()
        self.side = Vertical(id="side")
        self._described: str | None = None

    @abstractmethod
    def source(self) -> Source[T]: ...

    @abstractmethod
    async def describe(self, item: T) -> None:
        """Fill the side."""

    def preview(self, item: T) -> None:
        """Until `describe` has its answers, the side must not pass for another item's."""
        for detail in self.side.query(Detail):
            detail.show()

    def above(self) -> Iterable[Widget]:
        return ()

    def beside(self) -> Iterable[Widget]:
        return [self.detail]

    def compose(self) -> ComposeResult:
        yield from self.above()

        with Container(id="split"):
            yield self.listing
            with self.side:
                yield from self.beside()

    def on_mount(self) -> None:
        self.side.display = False
        self.start_over()

    def keep_current(self) -> None:
        self.listing.keep_current()

    def reload(self) -> None:
        self.listing.reload()
        self.refresh_side()

    def reload_at(self, key: str | None) -> None:
        self.listing.reload(at=key)
        self.refresh_side()

    def start_over(self) -> None:
        """From the first row, and with the source as it is now."""
        self.listing.open(self.source())

    def refresh_side(self) -> None:
        if (item := self.listing.current) is not None:
            start(self, "side", partial(self._describe, item))

    def with_current(self, action: Callable[[T], Awaitable[object]]) -> None:
        if self.listing.is_outdated:
            self.tell("The list is still loading, so nothing was done")
        elif (item := self.listing.current) is not None:
            self.attempt(action, item)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        is_ours = any(isinstance(b, Binding) and b.action == action for b in self.BINDINGS)
        return bool(self.listing.items) or not is_ours or action in self.WITHOUT_AN_ITEM

    def action_focus_list(self) -> None:
        self.listing.focus()

    def on_paged_list_changed(self, event: PagedList.Changed) -> None:
        if event.listing is self.listing:
            if self.side.display != bool(self.listing.items):
                self.side.display = bool(self.listing.items)
                self.refresh_bindings()

            self.refresh_side()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        if event.option_list is self.listing:
            self.chosen()

    def chosen(self) -> None:
        self.side.children[-1].focus()

    async def _describe(self, item: T) -> None:
        if (key := self.source().key(item)) != self._described:
            self._described = key
            self.detail.scroll_home(animate=False)
            self.preview(item)

        await asyncio.sleep(_SETTLING_SECONDS)
        try:
            await self.describe(item)
        except BethinkError as error:
            self.detail.show(plain(str(error), "red"))
