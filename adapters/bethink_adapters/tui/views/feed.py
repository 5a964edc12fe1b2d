"""What has lately been captured, and what agents were given."""

from datetime import datetime
from typing import NamedTuple

from rich.text import Text

from bethink import Memory, NotFoundError, Page
from bethink.contracts.session import TRAIL_TYPES, FeedItem
from bethink_adapters.tui.rendering import age, cell, line, row
from bethink_adapters.tui.views import sharing
from bethink_adapters.tui.views.memory_text import with_source
from bethink_adapters.tui.widgets.dialogs import Picker
from bethink_adapters.tui.widgets.paged_list import Source
from bethink_adapters.tui.widgets.pane import Pane, ShowMemory
from bethink_support.attribution import is_shared

_LENGTH = 40
_MOST_INJECTIONS = 15
_VERBS = {
    "deliberate": "remembered",
    "hook": "captured",
    "import": "imported",
    "mirror": "wrote",
    "user": "stated",
}
_NOTHING = (
    "Nothing yet. Run `bethink setup`, and what your agents learn and are given shows up here."
    " Press p to choose another project."
)


class FeedEntry(NamedTuple):
    key: str
    at: datetime
    who: str
    verb: Text
    text: str
    memories: list[str]


def load_feed(pane: Pane) -> Source[FeedEntry]:
    async def fetch(cursor: str | None) -> Page[FeedEntry]:
        latest = await pane.ask(Page[Memory], "memory.list", limit=_LENGTH, project=pane.project)
        news = [*map(_capture, latest.items), *await _injections(pane, latest.items)]
        return Page(items=sorted(news, key=lambda item: item.at, reverse=True)[:_LENGTH])

    return Source(
        fetch=fetch, row=_row, key=lambda news: news.key, if_empty=_NOTHING, is_a_feed=True
    )


async def show_one_of(pane: Pane, ids: list[str]) -> None:
    if chosen := await _one_of(pane, ids):
        pane.post_message(ShowMemory(chosen))


async def share_one_of(pane: Pane, ids: list[str]) -> None:
    if not ids:
        pane.tell("This has no memory to share")
    elif chosen := await _one_of(pane, ids):
        await sharing.toggle(pane, chosen)


async def _one_of(pane: Pane, ids: list[str]) -> str | None:
    if len(ids) <= 1:
        return next(iter(ids), None)

    choices = {id: line(await _preview(pane, id)) for id in ids}
    return await pane.app.push_screen_wait(Picker("It was given", choices))


def _capture(memory: Memory) -> FeedEntry:
    is_trail = memory.event_type in TRAIL_TYPES
    verb = cell(_VERBS[memory.origin], 10, "dim" if is_trail else "green")
    who = memory.source if memory.origin == "hook" else memory.author
    who = who or ("someone" if is_shared(memory) else memory.owner)
    text = _with_source(memory, memory.summary or memory.content)

    return FeedEntry(memory.id, memory.timestamp, who, verb, text, [memory.id])


def _with_source(memory: Memory, text: str) -> str:
    return with_source(memory, line(text[:1000])).plain


async def _injections(pane: Pane, at_hand: list[Memory]) -> list[FeedEntry]:
    request = {"kind": "injection", "limit": _MOST_INJECTIONS, "project": pane.project}
    try:
        feed = await pane.ask(Page[FeedItem], "session.feed", **request)
    except NotFoundError:  # the sessions plugin is off
        return []

    previews = {memory.id: _with_source(memory, memory.content) for memory in at_hand}
    news = []

    for item in feed.items:
        first, *more = ids = item.event.text.split()
        previews[first] = previews.get(first) or await _preview(pane, first)

        text = f"({len(ids)}) {previews[first]}" if more else previews[first]
        verb = cell("was given", 10, "magenta")
        news.append(
            FeedEntry(item.event.id, item.event.at, item.agent or "an agent", verb, text, ids)
        )

    return news


async def _preview(pane: Pane, id: str) -> str:
    try:
        memory = await pane.whole(id)
        return _with_source(memory, memory.content)
    except NotFoundError:
        return "a memory that has been forgotten"


def _row(news: FeedEntry) -> Text:
    return row(age(news.at), cell(news.who, 11, "blue"), news.verb, line(news.text))
