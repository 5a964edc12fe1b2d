"""Takes words out of timelines: those of a turn that was withdrawn, and those that are purged."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from bethink import Eraser, Item, Storage
from bethink.contracts.purge import Redact
from bethink.contracts.session import TRAIL_TYPES
from bethink_plugins.agents.sessions import injection_log
from bethink_plugins.agents.sessions.schema import EVENTS, SESSIONS
from bethink_support.phrases import is_go_ahead
from bethink_support.purging import (
    as_json,
    as_preview,
    as_text,
    event_item,
    parts_of,
    rewrite_rows,
)

WORDED_KINDS = ("prompt", "answer", "memory_call", *TRAIL_TYPES)

_MESSAGES = ("prompt", "answer")
_FILES = ("file_read", "file_write")
# The link to its memory stays, so that a later purge still finds the turn.
_BLANK = (
    "UPDATE session_events SET text = '', error = CASE WHEN error IS NOT NULL THEN '' END,"
    f" text_checksum = CASE WHEN error IS NULL THEN {EVENTS.checksum('', None)}"
    f" ELSE {EVENTS.checksum('', '')} END"
    " WHERE session = ? AND id = ? AND (text != '' OR error != '')"
)


class EventRow(NamedTuple):
    session: str
    at: int
    id: str
    kind: str
    text: str
    memory: str | None

    @property
    def item(self) -> Item:
        return event_item(self.session, self.at, self.id)


def erasers() -> Iterator[Eraser]:
    yield Eraser(kind="memory", erase=_find_events_of_memories)
    yield Eraser(kind="event", erase=_erase_events, rewrite=_rewrite_events)
    yield Eraser(kind="session", erase=_erase_sessions, rewrite=_rewrite_sessions)

    # Evidence has single words of a text, in which a search would not know the secret again.
    yield Eraser(kind="memory", erase=injection_log.drop_memories, drop_hashes=_drop_evidence_of)
    yield Eraser(kind="event", drop_hashes=_drop_evidence_of_events)
    yield Eraser(kind="session", erase=injection_log.drop_sessions)
    yield Eraser(
        kind="injection", rewrite=injection_log.rewrite, drop_hashes=injection_log.drop_evidence
    )


def withdraw(storage: Storage, memory: str, *, keep_files: bool = False) -> list[str]:
    """Blank the events of a memory. Returns the memories of the trail that no event needs now."""
    events = [e for e in _events_of(storage, [memory]) if not (keep_files and e.kind in _FILES)]
    _blank(storage, events)

    trail = {event.memory for event in events if event.kind in TRAIL_TYPES}
    return [id for id in trail if id and id != memory and not _is_shown(storage, id)]


def turns_of(storage: Storage, session: str) -> list[list[EventRow]]:
    """The session's events that can hold words, in their turns."""
    turns: list[list[EventRow]] = []

    for event in _select(storage, "session = ? AND kind IN ?", session, list(WORDED_KINDS)):
        is_over = not turns or turns[-1][-1].kind == "answer"
        takes_it_up = event.text and is_go_ahead(event.text)
        if is_over or (event.kind == "prompt" and not takes_it_up):
            turns.append([])
        turns[-1].append(event)

    return turns


def _events_of(storage: Storage, memories: Sequence[str]) -> list[EventRow]:
    """Those that hold the memories' text. For a turn's memory, they are the whole turn's."""
    events = _select(storage, "memory IN ?", list(memories))
    messages = {(event.session, event.id) for event in events if event.kind in _MESSAGES}

    for session in {session for session, _ in messages}:
        turns = turns_of(storage, session)
        for memory in {e.memory for e in events if (e.session, e.id) in messages}:
            # Once a prompt is blank, nothing shows that it only said to go on.
            own = [n for n, turn in enumerate(turns) if any(e.memory == memory for e in turn)]
            events += [e for turn in turns[min(own) : max(own) + 1] for e in turn] if own else []

    return list(dict.fromkeys(events))


def _find_events_of_memories(storage: Storage, ids: Sequence[str]) -> Iterator[Item]:
    return (event.item for event in _events_of(storage, ids))


def _erase_events(storage: Storage, ids: Sequence[str]) -> Iterator[Item]:
    """A command goes wherever it was run. A file's path stays if another turn has it too."""
    named = ((session, id) for session, _, id in map(parts_of, ids))
    events = [event for key in named for event in _select(storage, "session = ? AND id = ?", *key)]
    _blank(storage, events)

    for event in events:
        if event.memory and not (event.kind in _FILES and _is_shown(storage, event.memory)):
            yield Item("memory", event.memory)


def _rewrite_events(storage: Storage, redactor: Callable[[str], Redact]) -> None:
    columns = {"text": as_preview, "error": as_text}

    def of_event(session: str, at: int, id: str) -> Redact:
        return redactor(event_item(session, at, id).id)

    rewrite_rows(storage, EVENTS, ["session", "at", "id"], columns, of_event)


def _erase_sessions(storage: Storage, ids: Sequence[str]) -> None:
    for id in ids:
        SESSIONS.write(storage, [id], [b"{}", b"{}"])


def _rewrite_sessions(storage: Storage, redactor: Callable[[str], Redact]) -> None:
    columns = {"context": as_json, "data": as_json, "end_reason": as_text}
    rewrite_rows(storage, SESSIONS, ["id"], columns, redactor)


def _blank(storage: Storage, events: Iterable[EventRow]) -> None:
    if keys := [(event.session, event.id) for event in events]:
        storage.execute_many(_BLANK, keys)
        injection_log.drop_words_of_events(storage, keys)


def _drop_evidence_of(storage: Storage, memories: Sequence[str]) -> None:
    events = _select(storage, "memory IN ?", list(memories))
    injection_log.drop_words_of_events(storage, [(event.session, event.id) for event in events])
    injection_log.drop_evidence_for(storage, memories)


def _drop_evidence_of_events(storage: Storage, ids: Sequence[str]) -> None:
    keys = [(session, id) for session, _, id in map(parts_of, ids)]
    injection_log.drop_words_of_events(storage, keys)


def _is_shown(storage: Storage, memory: str) -> bool:
    select = "SELECT 1 FROM session_events WHERE memory = ? AND text != '' LIMIT 1"
    return bool(storage.query(select, [memory]))


def _select(storage: Storage, condition: str, *values: object) -> list[EventRow]:
    select = f"SELECT {', '.join(EventRow._fields)} FROM session_events WHERE {condition}"
    return [EventRow(*row) for row in storage.query(f"{select} ORDER BY at, number", values)]
