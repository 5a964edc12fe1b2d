"""Sessions and their events in `bethink export` and `bethink import`."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from bethink import Exported, Item, Purges, Record, Session, SessionEvent
from bethink.clock import to_micros
from bethink_plugins.agents.sessions.trail import Trail
from bethink_support.purging import event_item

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


def load_session(trail: Trail, purges: Purges, session: Session) -> bool:
    if purges.actions(Item("session", session.id)):
        known = trail.registry.select("WHERE id = ?", [session.id])
        context, data = (known[0].context, known[0].data) if known else ({}, {})
        session = replace(session, context=context, data=data)

    return trail.registry.load(session)


def load_event(
    trail: Trail, purges: Purges, is_forgotten: Callable[[str], bool], record: ExportedEvent
) -> bool:
    event = record.event
    is_purged = purges.actions(event_item(record.session, to_micros(event.at), event.id))
    # An older export must not bring back the words of a memory that has been forgotten.
    if is_purged or (event.memory and is_forgotten(event.memory)):
        event = replace(event, text="", memory=None, error=event.error and "")

    return trail.load(record.session, event)
