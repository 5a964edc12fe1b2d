"""Sessions and their events in `bethink export` and `bethink import`."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from bethink import Exported, Record, SessionEvent
from bethink_plugins.agents.sessions.trail import Trail

_EXPORT_PAGE = 500


class ExportedEvent(Record):
    session: str
    event: SessionEvent


def export_sessions(trail: Trail) -> Iterator[Exported]:
    for session in trail.registry.select("ORDER BY started_at, id"):
        yield Exported("session", session)
        last = 0

        while page := trail.events(session.id, last, _EXPORT_PAGE):
            yield from (Exported("sessionEvent", ExportedEvent(session.id, e)) for _, e in page)
            last = page[-1][0]


def load_event(trail: Trail, is_forgotten: Callable[[str], bool], record: ExportedEvent) -> bool:
    event = record.event
    # An older export must not bring back the words of a memory that has been forgotten.
    if event.memory and is_forgotten(event.memory):
        event = replace(event, text="", memory=None, error=event.error and "")

    return trail.load(record.session, event)
