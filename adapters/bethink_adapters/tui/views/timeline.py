"""A session's events, with what each prompt was given and why."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from rich.text import Text

from bethink import Page, SessionEvent
from bethink.contracts.session import Candidate, Injection
from bethink_adapters.formatting.injections import amount, evidence
from bethink_adapters.formatting.text import absolute, counted
from bethink_adapters.tui.rendering import cell, line, row
from bethink_adapters.tui.widgets.paged_list import Source
from bethink_adapters.tui.widgets.pane import Pane

_KINDS = {
    "start": ("○ started", "dim"),
    "prompt": ("● asked", "bold blue"),
    "answer": ("● answered", "green"),
    "file_read": ("│ read", "dim"),
    "file_write": ("│ changed", "yellow"),
    "command_run": ("│ ran", "cyan"),
    "memory_call": ("│ called", "magenta"),
    "injection": ("│ was given", "magenta"),
    "end": ("○ ended", "dim"),
}
_NO_TIME = Text(" " * 5)


class Step(NamedTuple):
    id: str
    text: Text
    # Those that it leads to.
    memories: list[str]


def load_timeline(pane: Pane, session: str) -> Source[Step]:
    async def fetch(cursor: str | None) -> Page[Step]:
        page = await pane.ask(Page[SessionEvent], "session.timeline", id=session, cursor=cursor)
        injections = await _injections_since(pane, session, page.items[0].at) if page.items else []
        # One that gave no memory has no event of its own, and follows the one that asked.
        by_event = {
            each.id if each.given or each.gone else each.event_id: each for each in injections
        }

        steps = [step for event in page.items for step in _steps(event, by_event.get(event.id))]
        return Page(items=steps, next=page.next)

    return Source(fetch=fetch, row=lambda step: step.text, if_empty="Nothing has happened yet.")


async def _injections_since(pane: Pane, session: str, since: datetime) -> list[Injection]:
    fetch = pane.pages(Page[Injection], "session.injections", sessionId=session, limit=200)
    page = await fetch(None)
    found = list(page.items)

    while page.next and found[-1].at >= since:
        page = await fetch(page.next)
        found += page.items

    return found


def _steps(event: SessionEvent, injection: Injection | None) -> Iterator[Step]:
    if not (injection and event.kind == "injection"):
        yield _event_step(event)
    if not injection:
        return

    label, style = _KINDS["injection"]
    summary = row(_time(event), cell(label, 11, style), line(amount(injection)))
    note = [_detail(injection.note)] if injection.note else []
    ids = [each.id for each in injection.given]
    yield Step(injection.id, Text("\n").join([summary, *note]), ids)

    for candidate in injection.given:
        yield _candidate_step(injection, candidate, "│ memory", style)
    if injection.held_back:
        yield _candidate_step(injection, injection.held_back, "│ held back", "yellow")


def _event_step(event: SessionEvent) -> Step:
    label, style = _KINDS[event.kind]
    given = event.text.split() if event.kind == "injection" else []
    text = {
        "injection": counted(len(given), "memory", "memories"),
        "memory_call": "one of Bethink's tools",
    }.get(event.kind, event.text or "(no text, or forgotten)")

    failure = None if event.error is None else line(f"failed: {event.error}", "red")
    shown = row(_time(event), cell(label, 11, style), line(text), failure)
    return Step(event.id, shown, [event.memory] if event.memory else given)


def _candidate_step(injection: Injection, candidate: Candidate, label: str, style: str) -> Step:
    first = row(_NO_TIME, cell(label, 11, style), line(candidate.excerpt or candidate.id))
    reasons = map(_detail, filter(None, [candidate.objection, evidence(candidate)]))
    return Step(
        f"{injection.id}/{candidate.id}", Text("\n").join([first, *reasons]), [candidate.id]
    )


def _detail(text: str) -> Text:
    return row(_NO_TIME, cell("│", 11, "magenta"), line(text, "dim"))


def _time(event: SessionEvent) -> Text:
    return Text(absolute(event.at)[-5:], "dim")
