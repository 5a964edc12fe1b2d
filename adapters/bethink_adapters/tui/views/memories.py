"""Memories: search, filter, read and correct."""

import re
from collections.abc import Iterable
from typing import Any, get_args

from rich.text import Text
from textual.binding import Binding
from textual.containers import Horizontal
from textual.timer import Timer
from textual.widget import Widget
from textual.widgets import Input, Static

from bethink import Client, ConflictError, Hit, Memory, NotFoundError, Page, Stats
from bethink.contracts.memory import Reached, Tier
from bethink.contracts.session import TRAIL_TYPES
from bethink_adapters.tui.rendering import line, prose, row
from bethink_adapters.tui.views import memory_editing, sharing
from bethink_adapters.tui.views.memory_text import linked, memory_detail, memory_row, source_heading
from bethink_adapters.tui.widgets.dialogs import Picker
from bethink_adapters.tui.widgets.paged_list import Source
from bethink_adapters.tui.widgets.pane import Browser

_PAGE = 50
_PREVIEW = 2000
_MOST_PAGES_IN_VAIN = 20
_FIRST_HITS = 70
_MOST_HITS = 1000
_TYPING_PAUSE_SECONDS = 0.12
_ID = re.compile(r"mem_\w+|[a-z]+_[0-9a-f_]{8,}")
_FILTER_KEYS = {"type": "t", "tier": "i", "branch": "b", "freshness": "f"}
_FRESHNESS = ("stale", "fresh", "unmerged", "unchecked")

_NO_MEMORIES = (
    "No memories in this project yet.\n\nPress a to add one, or p to choose another project."
    " `bethink setup` makes your agents remember by themselves, and `bethink index` learns"
    " from the commit messages."
)
_NO_SUGGESTIONS = (
    "Nothing here seems worth sharing.\n\nYour rules, decisions and lessons show up here, and"
    " memories that are often looked up or tied to code. Press W to go back to all memories, where"
    " w shares any of them."
)


class _SearchBox(Input):
    BINDINGS = [
        Binding("down", "move(1)", show=False),
        Binding("up", "move(-1)", show=False),
        Binding("enter", "submit", "To the hits"),
    ]

    def action_move(self, rows: int) -> None:
        self.query_ancestor(Memories).listing.step(rows)


class _Filter(Static):
    def show(self, value: str) -> None:
        chosen = line(value, "bold yellow") if value else Text("any", "dim")
        key = Text(_FILTER_KEYS[self.name or ""], "bold cyan")
        self.update(Text.assemble(key, f" {self.name}: ", chosen))

    def on_mount(self) -> None:
        self.show("")

    def on_click(self) -> None:
        self.query_ancestor(Memories).action_filter(self.name or "")


class _Suggestions(Static):
    def show(self, is_on: bool) -> None:
        label = (" worth sharing", "bold yellow" if is_on else "")
        self.update(Text.assemble(("W", "bold cyan"), label))

    def on_mount(self) -> None:
        self.show(False)

    async def on_click(self) -> None:
        await self.run_action("app.suggest")


class Memories(Browser[Memory | Hit]):
    TITLE = "Memories"
    WITHOUT_AN_ITEM = ("add", "clear")
    BINDINGS = [
        Binding("a", "add", "Add", tooltip="Add a memory"),
        Binding("e", "edit", "Edit", tooltip="Edit this memory"),
        Binding("s", "supersede", "Supersede this memory with a new one", show=False),
        Binding("m", "mute", "Mute it as wrong or unhelpful, or unmute it", show=False),
        Binding("x", "forget", "Forget", tooltip="Forget this memory"),
        sharing.SHARE_KEY,
        Binding("P", "mark('private')", "Mark it private, or not", show=False),
        Binding("S", "mark('system')", "Mark it as a system memory, or not", show=False),
        Binding("l", "follow", "Follow one of its links", show=False),
        *(
            Binding(key, f"filter('{name}')", f"Filter by {name}", show=False)
            for name, key in _FILTER_KEYS.items()
        ),
        Binding("c", "clear", "Clear the search and the filters", show=False),
    ]

    def __init__(self, client: Client, project: str | None) -> None:
        super().__init__(client, project)
        hint = "/ Search by meaning, keyword or id"
        self._box = _SearchBox(placeholder=hint, id="search", compact=True)
        self._chips = {name: _Filter(name=name) for name in _FILTER_KEYS}
        self._filters = dict.fromkeys(_FILTER_KEYS, "")
        self._typing: Timer | None = None
        self._files = sharing.SharedFiles(self)

        self.is_suggesting = False
        self._suggestions_chip = _Suggestions()
        # Why each of the listed memories is worth sharing.
        self._reasons: dict[str, str] = {}

    def above(self) -> Iterable[Widget]:
        chips = [*self._chips.values(), self._suggestions_chip]
        return [self._box, Horizontal(*chips, id="filters")]

    def start_search(self) -> None:
        self.screen.set_focus(self._box)  # at once, as the next key may be here already

    def look_up(self, id: str) -> None:
        self.action_clear()
        self._box.value = id

    def show_suggestions(self, is_wanted: bool) -> None:
        self.is_suggesting, self._box.value = is_wanted, ""
        self._set_filters(dict.fromkeys(_FILTER_KEYS, ""))

    def keep_current(self) -> None:
        # A search is asked again only on request: its order must not shift under the reader.
        if not (self._box.value or self._filters["freshness"] or self.is_suggesting):
            super().keep_current()

    def source(self) -> Source[Memory | Hit]:
        if self.is_suggesting:
            return Source(fetch=self._suggest, row=self._suggestion_row, if_empty=_NO_SUGGESTIONS)

        query, filters = self._box.value.strip(), dict(self._filters)

        async def fetch(cursor: str | None) -> Page[Memory | Hit]:
            way = self._fetch_by_freshness if filters["freshness"] else self._fetch
            page = await way(query, filters, cursor)
            await self._files.look_up(page.items)
            return page

        is_narrowed = query or any(filters.values())
        nothing = "Nothing matches. Press c to clear the search and the filters."
        return Source(
            fetch=fetch,
            row=lambda item: memory_row(item, self._files.of(item.id)),
            if_empty=nothing if is_narrowed else _NO_MEMORIES,
        )

    def preview(self, item: Memory | Hit) -> None:
        self.detail.set_title(item.id)
        heading = source_heading(item, self._files.of(item.id))
        self.detail.show(self._why_share(item.id), heading, prose(item.content[:_PREVIEW]))

    async def describe(self, item: Memory | Hit) -> None:
        memory, links = await self._with_links(item.id)
        await self._files.look_up([memory])
        hit, own = item if isinstance(item, Hit) else None, self._files.of(memory.id)

        self.detail.set_title(memory.id)
        self.detail.show(self._why_share(item.id), *memory_detail(memory, links, hit, own))

    def on_input_changed(self) -> None:
        self.listing.is_outdated = True

        if self._typing:
            self._typing.stop()
        self._typing = self.set_timer(_TYPING_PAUSE_SECONDS, self._search)

    def on_input_submitted(self) -> None:
        self.listing.focus()

    def action_add(self) -> None:
        self.attempt(memory_editing.add, self)

    def action_edit(self) -> None:
        self.with_current(lambda item: memory_editing.edit(self, item.id))

    def action_supersede(self) -> None:
        self.with_current(lambda item: memory_editing.supersede(self, item.id))

    def action_mark(self, mark: str) -> None:
        self.with_current(lambda item: memory_editing.toggle(self, item.id, mark))

    def action_mute(self) -> None:
        self.with_current(lambda item: memory_editing.toggle_muted(self, item.id))

    def action_forget(self) -> None:
        self.with_current(lambda item: memory_editing.forget(self, item.id))

    def action_share(self) -> None:
        self.with_current(lambda item: sharing.toggle(self, item.id))

    def action_follow(self) -> None:
        self.with_current(self._follow)

    def action_filter(self, name: str) -> None:
        self.attempt(self._pick_filter, name)

    def action_clear(self) -> None:
        self.show_suggestions(False)

    def _search(self) -> None:
        query = self._box.value.strip()
        if query or any(self._filters.values()):
            self.is_suggesting = False

        self._suggestions_chip.show(self.is_suggesting)
        title = "Worth sharing" if self.is_suggesting else self.TITLE
        self.listing.set_title("Hits" if query else title)
        self.start_over()

    async def _suggest(self, cursor: str | None) -> Page[Memory | Hit]:
        found = await sharing.suggestions(self)
        self._reasons = {each.memory.id: each.reason for each in found}
        return Page(items=[each.memory for each in found])

    def _suggestion_row(self, item: Memory | Hit) -> Text:
        return row(memory_row(item), line(f"({self._reasons.get(item.id)})", "dim"))

    def _why_share(self, id: str) -> Text | None:
        reason = self._reasons.get(id) if self.is_suggesting else None
        return line(f"Press w to share this, as {reason}.", "green") if reason else None

    def _set_filters(self, changes: dict[str, str]) -> None:
        self._filters |= changes
        for name, value in changes.items():
            self._chips[name].show(value)

        self._search()

    async def _fetch(self, query: str, chosen: dict[str, str], cursor: str | None) -> Page[Any]:
        if _ID.fullmatch(query):
            try:
                return Page(items=[await self.whole(query)])
            except (NotFoundError, ConflictError):
                pass  # it may be a word like any other, or a prefix that is still being typed

        request = {"project": self.project, "filters": _as_filters(chosen)}
        if not query:
            listing = {"cursor": cursor, "includeTrail": chosen["type"] in TRAIL_TYPES}
            return await self.ask(Page[Memory], "memory.list", limit=_PAGE, **request, **listing)

        # A search has no cursor, so the next page is a longer search.
        limit = int(cursor or _FIRST_HITS)
        page = await self.ask(
            Page[Hit], "memory.search", query=query, limit=limit, explain=True, **request
        )
        if len(page.items) == limit < _MOST_HITS:
            page.next = str(min(3 * limit, _MOST_HITS))

        return page

    async def _fetch_by_freshness(
        self, query: str, chosen: dict[str, str], cursor: str | None
    ) -> Page[Any]:
        """Freshness is worked out for each answer, so no store can filter by it."""
        for _ in range(_MOST_PAGES_IN_VAIN):
            page = await self._fetch(query, chosen, cursor)
            page.items = [item for item in page.items if _has(item, chosen["freshness"])]

            if page.items or not (cursor := page.next):
                return page

        return Page(items=[], warnings=["Older ones were not looked at; Review goes through all"])

    async def _with_links(self, id: str) -> tuple[Memory, list[Reached]]:
        memory = await self.whole(id)
        links = await self.ask(Page[Reached], "memory.traverse", id=id, project=self.project)
        return memory, links.items

    async def _follow(self, item: Memory | Hit) -> None:
        if not (choices := linked(*await self._with_links(item.id))):
            self.tell("It has no links")
        elif chosen := await self.app.push_screen_wait(Picker("Follow", choices)):
            self.look_up(chosen)

    async def _pick_filter(self, name: str) -> None:
        choices = {"": Text("any", "dim"), **{v: line(v) for v in await self._values_of(name)}}
        picker = Picker(name.capitalize(), choices, or_typed=name in ("type", "branch"))

        if (chosen := await self.app.push_screen_wait(picker)) is not None:
            self._set_filters({name: chosen})

    async def _values_of(self, name: str) -> Iterable[str]:
        if name == "type":
            return (await self.ask(Stats, "memory.stats", project=self.project)).memories_by_type
        if name == "branch":  # those of the latest memories; any other can be typed
            latest = await self.ask(Page[Memory], "memory.list", limit=200, project=self.project)
            return [memory.git_branch for memory in latest.items if memory.git_branch]

        return get_args(Tier) if name == "tier" else _FRESHNESS


def _as_filters(chosen: dict[str, str]) -> dict[str, Any]:
    filters = {
        "eventType": chosen["type"],
        "tiers": chosen["tier"] and [chosen["tier"]],
        "gitBranch": chosen["branch"],
        "anchored": chosen["freshness"] not in ("", "unmerged"),
    }
    return {name: value for name, value in filters.items() if value}


def _has(item: Memory | Hit, freshness: str) -> bool:
    return bool(item.freshness and freshness in (item.freshness.status, *item.freshness.labels))
