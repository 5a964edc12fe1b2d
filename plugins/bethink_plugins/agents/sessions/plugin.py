"""Sessions, their trails and their counters."""

from collections.abc import Iterable, Iterator
from datetime import timedelta
from functools import partial
from typing import Annotated

from msgspec import Meta

from bethink import (
    Eraser,
    Exported,
    Host,
    Loader,
    Memories,
    Operation,
    Projects,
    Purges,
    Service,
    Settings,
    Task,
    Timekeeper,
    hookimpl,
)
from bethink.contracts.project import Place, Workspace
from bethink.contracts.session import Session, Sessions
from bethink.contracts.storage import Migration, Storage, Table
from bethink.contracts.upkeep import MemoryUpkeep
from bethink.events import Event
from bethink_plugins.agents.sessions import injection_log
from bethink_plugins.agents.sessions.eraser import erasers
from bethink_plugins.agents.sessions.export import (
    ExportedEvent,
    export_sessions,
    load_event,
    load_session,
)
from bethink_plugins.agents.sessions.injection_reader import InjectionReader
from bethink_plugins.agents.sessions.operations import SessionOperations
from bethink_plugins.agents.sessions.registry import SessionRegistry
from bethink_plugins.agents.sessions.schema import EVENTS, MIGRATIONS, SESSIONS
from bethink_plugins.agents.sessions.trail import Trail


class SessionSettings(Settings, frozen=True):
    expiry_hours: Annotated[float, Meta(gt=0, le=87_600)] = 24


@hookimpl
def bethink_settings() -> type[Settings]:
    return SessionSettings


@hookimpl
def bethink_migrations() -> Iterable[Migration]:
    return MIGRATIONS


@hookimpl
def bethink_tables() -> Iterable[Table]:
    return SESSIONS, EVENTS


@hookimpl
def bethink_requires() -> Iterator[type]:
    yield from (Projects, Purges, Timekeeper)


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    yield Service(Sessions, lambda: _trail(host))


@hookimpl
def bethink_operations(host: Host) -> Iterator[Operation]:
    trail, projects, of = _trail(host), host.use(Projects), Operation.of
    sessions = SessionOperations(
        trail.storage, host.clock, projects, trail.registry, trail, host.use(Purges)
    )

    yield of(sessions.create, "session.create", "write", "Start a session.")
    yield of(sessions.look_up, "session.get", "read", "Show a session and its counters.")
    yield of(sessions.update, "session.update", "write", "Merge data into a session.")
    yield of(sessions.end, "session.end", "write", "End a session, with a reason.")
    yield of(sessions.resume, "session.resume", "write", "Make a session active again.")
    yield of(sessions.purge, "session.purge", "admin", "Purge its words, or those of one turn.")
    yield of(sessions.listing, "session.list", "read", "List sessions, latest first.")
    yield of(sessions.timeline, "session.timeline", "read", "List its events.")
    yield of(sessions.feed, "session.feed", "read", "List all sessions' latest events.")

    reader = InjectionReader(trail.storage, projects, trail.registry, host.optional(Memories))
    yield of(reader.listing, "session.injections", "read", "List what agents were given, and why.")


@hookimpl
def bethink_tasks(host: Host) -> Iterator[Task]:
    yield Task(name="sessions.sweep", run=_registry(host).sweep, every_seconds=300, exclusive=True)

    sweep = partial(injection_log.sweep, host.use(Storage), host.use(Timekeeper))
    yield Task(name="sessions.sweepInjections", run=sweep, every_seconds=3600, exclusive=True)


@hookimpl
def bethink_status(host: Host) -> dict[str, object]:
    storage, user = host.use(Storage), host.caller().user
    return {"injections": injection_log.totals(storage, user, host.clock.now())}


@hookimpl
def bethink_event(host: Host, event: Event) -> None:
    withdrawn = event.data.get("withdrawn") if event.name == "memory.updated" else None

    if event.name == "memory.expired":
        _trail(host).erase_text_of(event.data["id"])
    elif event.name == "memory.forgotten" or withdrawn:
        _trail(host).withdraw(event.data["id"], keep_files=withdrawn == "content")

    if event.name in ("memory.expired", "memory.forgotten"):
        injection_log.drop_memories(host.use(Storage), [event.data["id"]])
    elif withdrawn:
        injection_log.drop_evidence_for(host.use(Storage), [event.data["id"]])


@hookimpl
def bethink_erasers() -> Iterator[Eraser]:
    return erasers()


@hookimpl
def bethink_merge_projects(host: Host, source: str, target: str) -> None:
    for table in ("sessions", "session_injections"):
        update = f"UPDATE {table} SET project = ? WHERE project = ?"
        host.use(Storage).execute(update, [target, source])


@hookimpl
def bethink_split_project(host: Host, workspace: Workspace, source: str, target: str) -> None:
    update = "UPDATE sessions SET project = ? WHERE project = ? AND workspace = ?"
    host.use(Storage).execute(update, [target, source, workspace.id])


@hookimpl
def bethink_move_memories(host: Host, ids: list[str], place: Place) -> None:
    _registry(host).follow_turns(ids, place)


@hookimpl
def bethink_export(host: Host) -> Iterator[Exported]:
    return export_sessions(_trail(host))


@hookimpl
def bethink_loaders(host: Host) -> Iterator[Loader]:
    def is_forgotten(memory: str) -> bool:
        return host.provides(MemoryUpkeep) and host.use(MemoryUpkeep).is_forgotten(memory)

    trail, purges = _trail(host), host.use(Purges)
    yield Loader("session", Session, partial(load_session, trail, purges))
    yield Loader("sessionEvent", ExportedEvent, partial(load_event, trail, purges, is_forgotten))


def _registry(host: Host) -> SessionRegistry:
    lifetime = timedelta(hours=host.settings(SessionSettings).expiry_hours)
    storage, timekeeper = host.use(Storage), host.use(Timekeeper)
    return SessionRegistry(storage, host.clock, timekeeper, host.announce, lifetime)


def _trail(host: Host) -> Trail:
    def discard(ids: list[str]) -> None:
        if ids and host.provides(MemoryUpkeep):
            host.use(MemoryUpkeep).discard_trail(ids)

    return Trail(host.use(Storage), host.clock, _registry(host), discard)
