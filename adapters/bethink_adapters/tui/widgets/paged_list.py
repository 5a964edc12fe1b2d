"""A list that fetches its next page when its end comes into view."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Any, Generic, TypeVar

from rich.text import Text
from textual.binding import Binding
from textual.message import Message
from textual.widgets import OptionList
from textual.widgets.option_list import Option

from bethink import BethinkError, Page
from bethink_adapters.tui.calls import has_running_workers, start
from bethink_adapters.tui.rendering import line, plain

T = TypeVar("T")
# Takes a cursor. A page may be empty and still have a next.
Fetch = Callable[[str | None], Awaitable[Page[T]]]

_ROWS_AHEAD = 20
_MOST_KEPT_CURRENT = 200


@dataclass(frozen=True, kw_only=True)
class Source(Generic[T]):
    fetch: Fetch[T]
    row: Callable[[T], Text]
    key: Callable[[T], str] = attrgetter("id")
    # Says how to fill the list.
    if_empty: str
    # Whether a highlight on the first row stays there when new rows arrive above it.
    is_a_feed: bool = False


class PagedList(OptionList, Generic[T]):
    BINDINGS = [
        Binding("j", "cursor_down", show=False),
        Binding("k", "cursor_up", show=False),
        Binding("g", "first", show=False),
        Binding("G", "last", show=False),
    ]

    class Changed(Message):
        """Another item is current, or the same one in a newer state, or none."""

        def __init__(self, listing: "PagedList[Any]") -> None:
            super().__init__()
            self.listing = listing

    def __init__(self, title: str = "", *, id: str | None = None) -> None:
        super().__init__(id=id, markup=False)
        self.items: list[T] = []
        # The rows are still those of an earlier source.
        self.is_outdated = False
        self._title = title
        self._source: Source[T] | None = None
        self._next: str | None = None
        self._shown: list[Text] = []
        self._announced: T | None = None
        self._is_refilling = False

    @property
    def current(self) -> T | None:
        is_on_one = self.highlighted is not None and self.highlighted < len(self.items)
        return self.items[self.highlighted or 0] if is_on_one else None

    @property
    def is_long(self) -> bool:
        return len(self.items) > _MOST_KEPT_CURRENT and not self.is_outdated

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, self._recolour)
        if not self.items:
            self._show_notice(Text("Loading…", "dim"))

    def set_title(self, title: str) -> None:
        self._title = title

    def open(self, source: Source[T]) -> None:
        """The old rows stay until the new ones are there, so that typing does not flicker."""
        self._source, self._next, self.is_outdated = source, None, True
        self.border_title = line(f"{self._title}…")
        start(self, "fetch", partial(self._load, source, keep_place=False))

    def reload(self, at: str | None = None) -> None:
        """A list that has been scrolled far stays as it is, as that would take many pages."""
        if self._source and not self.is_long:
            load = partial(self._load, self._source, keep_place=not self.is_outdated, at=at)
            start(self, "fetch", load)

    def keep_current(self) -> None:
        if not has_running_workers(self, "fetch"):
            self.reload()

    def drop(self, key: str) -> None:
        """At once, so that no key acts on it again. The last row waits for a reload."""
        keys = list(map(self._source.key, self.items)) if self._source else []

        if key in keys and len(keys) > 1:
            del self.items[place := keys.index(key)]
            rows = self._shown[:place] + self._shown[place + 1 :]
            self._show_rows(rows, self.highlighted or 0, keep_scroll=True)
            self._announce()

    def action_cursor_down(self) -> None:
        self.step(1)

    def action_cursor_up(self) -> None:
        self.step(-1)

    def watch_highlighted(self, highlighted: int | None) -> None:
        super().watch_highlighted(highlighted)
        if not self._is_refilling:
            self._announce()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self._fetch_ahead()

    def on_resize(self) -> None:
        self._fetch_ahead()

    def step(self, rows: int) -> None:
        """It does not wrap around, as the last row may only be the end of a page."""
        if self.items:
            self.highlighted = (self.highlighted or 0) + rows

    def _fetch_ahead(self) -> None:
        near_the_end = self.max_scroll_y - self.scroll_y < _ROWS_AHEAD
        if self._source and self._next and near_the_end and not has_running_workers(self, "fetch"):
            start(self, "fetch", partial(self._load_more, self._source))

    async def _load(self, source: Source[T], *, keep_place: bool, at: str | None = None) -> None:
        try:
            page = await _at_least(len(self.items) if keep_place else 1, source, None, at)
        except BethinkError as error:
            self._report(error, keep_rows=keep_place)
            return

        # Not before the wait, as the highlight may have moved meanwhile.
        place = self._place_among(page.items, source, at) if keep_place else 0
        self.items = page.items
        self._finish(page)

        if page.items:
            self._show_rows(list(map(source.row, page.items)), place, keep_scroll=keep_place)
        else:
            self._show_notice(plain(source.if_empty, "dim"))

        self._announce()

    async def _load_more(self, source: Source[T]) -> None:
        try:
            page = await _at_least(1, source, self._next)
        except BethinkError as error:
            self._report(error, keep_rows=True)
            return

        known = set(map(source.key, self.items))
        new = [item for item in page.items if source.key(item) not in known]
        rows = list(map(source.row, new))

        self.items += new
        self._shown += rows
        self.add_options(rows)
        self._finish(page)

    def _finish(self, page: Page[T]) -> None:
        self._next, self.is_outdated = page.next, False
        count = f" ({len(self.items):,}{'+' if page.next else ''})" if self.items else ""
        self.border_title = line(self._title + count)
        self.border_subtitle = line("; ".join(page.warnings), "yellow")

        if page.next:
            self.set_timer(0.05, self._fetch_ahead)

    def _place_among(self, items: list[T], source: Source[T], at: str | None) -> int:
        """That of the key `at` or of the same item, or else the same row."""
        if self.current is None or (source.is_a_feed and self.highlighted == 0):
            return 0

        key = at or source.key(self.current)
        places = (place for place, item in enumerate(items) if source.key(item) == key)
        return next(places, self.highlighted or 0)

    def _show_rows(self, rows: list[Text], place: int, *, keep_scroll: bool) -> None:
        self.remove_class("-empty")
        if keep_scroll and rows == self._shown:
            return

        # The highlight stays where it is on the screen, though a list at its top shows what is new.
        moved = place - (self.highlighted or 0)
        is_at_top = self.scroll_y == 0 and place < self.size.height
        scroll_y = 0 if is_at_top or not keep_scroll else self.scroll_y + moved

        # Not Textual's `prevent`: that holds for the whole app while any message posted under it
        # is being handled, and so it would swallow later changes too.
        self._shown, self._is_refilling = rows, True
        self.set_options(rows)
        self.highlighted = place
        self._is_refilling = False

        self.scroll_to(y=scroll_y, animate=False, immediate=True)

    def _show_notice(self, notice: Text) -> None:
        self.items, self._shown = [], []
        self.add_class("-empty")
        self.border_title = line(self._title)
        self.set_options([Option(notice, disabled=True)])

    def _report(self, error: BethinkError, *, keep_rows: bool) -> None:
        if keep_rows and self.items:
            self.border_subtitle = line(str(error), "red")
        else:
            self._show_notice(plain(str(error), "red"))
            self._announce()

    def _announce(self) -> None:
        if self.current != self._announced:
            self._announced = self.current
            self.post_message(self.Changed(self))

    def _recolour(self, theme: object) -> None:
        """Textual fixes a row's colours when it first draws it."""
        if rows := self._shown:
            self._shown = []
            self._show_rows(rows, self.highlighted or 0, keep_scroll=True)


async def _at_least(
    number: int, source: Source[T], cursor: str | None, key: str | None = None
) -> Page[T]:
    """So many items if there are, and each only once. It goes further to reach the key."""
    page = await source.fetch(cursor)
    items = {source.key(item): item for item in page.items}

    def wanted() -> int:
        return max(number, _MOST_KEPT_CURRENT if key and key not in items else 1)

    while page.next and len(items) < wanted():
        page = await source.fetch(page.next)
        items |= {source.key(item): item for item in page.items}

    return Page(items=list(items.values()), next=page.next, warnings=page.warnings)
