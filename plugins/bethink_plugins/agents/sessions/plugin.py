"""Sessions, their trails and their counters."""

from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from bethink import (
    Event,
    Exported,
    Host,
    Loader,
    Migration,
    Operation,
    Record,
    Service,
    Session,
    SessionEvent,
    Sessions,
    Settings,
    Storage,
    Task,
    hookimpl,
)
from bethink.contracts.upkeep import MemoryUpkeep
from bethink_plugins.agents.sessions.operations import SessionOperations
from bethink_plugins.agents.sessions.registry import SessionRegistry
from bethink_plugins.agents.sessions.schema import MIGRATIONS
from bethink_plugins.agents.sessions.trail import Trail

_EXPORT_PAGE = 500


class SessionSettings(Settings, frozen=True):
    expiry_hours: Annotated[float, Meta(gt=0, le=87_600)] = 24


class ExportedEvent(Record):
    session: str
    event: SessionEvent


@hookimpl
def bethink_settings() -> type[Settings]:
    return SessionSettings


@hookimpl
def bethink_migrations() -> Iterable[Migration]:
    return MIGRATIONS


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    lifetime = timedelta(hours=host.settings(SessionSettings).expiry_hours)

    yield Service(SessionRegistry, lambda: SessionRegistry(host, lifetime))
    yield Service(Trail, lambda: Trail(host))
    yield Service(Sessions, lambda: host.use(Trail))


@hookimpl
def bethink_operations(host: Host) -> Iterable[Operation]:
    return SessionOperations(host)


@hookimpl
def bethink_tasks(host: Host) -> Iterator[Task]:
    sweep = host.use(SessionRegistry).sweep
    yield Task(name="sessions.sweep", run=sweep, every_seconds=300, exclusive=True)


@hookimpl
def bethink_event(host: Host, event: Event) -> None:
    if event.name in ("memory.forgotten", "memory.expired"):
        host.use(Trail).blank(event.data["id"])


@hookimpl
def bethink_merge_projects(host: Host, source: str, target: str) -> None:
    host.use(Storage).execute("UPDATE sessions SET project = ? WHERE project = ?", [target, source])


@hookimpl
def bethink_export(host: Host) -> Iterator[Exported]:
    for session in host.use(SessionRegistry).select("ORDER BY started_at, id"):
        yield Exported("session", session)
        last = 0

        while page := host.use(Trail).events(session.id, last, _EXPORT_PAGE):
            yield from (Exported("sessionEvent", ExportedEvent(session.id, e)) for _, e in page)
            last = page[-1][0]


@hookimpl
def bethink_loaders(host: Host) -> Iterator[Loader]:
    def load_event(record: ExportedEvent) -> bool:
        event = record.event
        # An older export must not bring back the words of a memory that has been forgotten.
        if (
            event.memory
            and host.provides(MemoryUpkeep)
            and host.use(MemoryUpkeep).is_forgotten(event.memory)
        ):
            event = replace(event, text="", memory=None, error=event.error and "")

        return host.use(Trail).load(record.session, event)

    yield Loader("session", Session, host.use(SessionRegistry).load)
    yield Loader("sessionEvent", ExportedEvent, load_event)
