"""Automatic capture: the events of agents' hooks, and their old transcripts."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import msgspec

from bethink import (
    Eraser,
    Exported,
    Host,
    InvalidInputError,
    Memories,
    NotFoundError,
    Projects,
    Purges,
    Service,
    Sessions,
    Settings,
    Task,
    hookimpl,
)
from bethink.contracts.code import Anchoring, ExcludedPaths
from bethink.contracts.context import Injector, OpenPrompt
from bethink.contracts.host import Dispatch
from bethink.contracts.remote import Forwarder
from bethink.contracts.scheduling import Scheduler
from bethink.contracts.session import EventQueue, Injection
from bethink.contracts.storage import Migration, Storage
from bethink.contracts.transfer import Importer, Loader, Skipped, Source, Tally
from bethink.events import Event
from bethink.operations import Caller, Operation, Request, Result
from bethink_plugins.agents.capture import seen_turns
from bethink_plugins.agents.capture.anchors import TurnAnchorer
from bethink_plugins.agents.capture.eraser import CaptureErasers
from bethink_plugins.agents.capture.events import SpooledInjection
from bethink_plugins.agents.capture.hook_responder import HookResponder
from bethink_plugins.agents.capture.importer import Imported, ImportTranscript, TranscriptImporter
from bethink_plugins.agents.capture.ingestion import Ingestion
from bethink_plugins.agents.capture.interjections import Interjections
from bethink_plugins.agents.capture.recorder import Recorder
from bethink_plugins.agents.capture.schema import MIGRATIONS
from bethink_plugins.agents.capture.scope import CaptureScope, CaptureSettings
from bethink_plugins.agents.capture.spool_drain import SpoolDrain
from bethink_plugins.agents.capture.transcripts import is_transcript
from bethink_plugins.agents.capture.transcripts.opencode import is_database, sessions_in
from bethink_support.agents.spool import Spool

_DRAIN_SECONDS = 5


class DrainResult(Result, kw_only=True):
    events: int


@dataclass
class _EventQueue:
    """Goes through dispatch, which checks the caller's scope and deadline."""

    dispatch: Dispatch
    folder_of: Callable[[str], Path | None]
    open_prompts: Callable[[Caller], list[OpenPrompt]]
    spool: Spool
    scope: CaptureScope

    def drain(self, caller: Caller) -> None:
        self.dispatch.call("capture.drain", Request(), caller)

    def is_capturing(self, caller: Caller) -> bool:
        return not (self.spool.paused or (caller.cwd and self.scope.excludes(caller)))

    def add_injection(self, caller: Caller, injection: Injection) -> None:
        self.spool.add(msgspec.to_builtins(SpooledInjection(user=caller.user, injection=injection)))


@hookimpl
def bethink_settings() -> type[Settings]:
    return CaptureSettings


@hookimpl
def bethink_migrations() -> Iterable[Migration]:
    return MIGRATIONS


@hookimpl
def bethink_requires() -> Iterator[type]:
    yield from (Memories, Projects, Purges, Sessions)


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    def spool_drain() -> SpoolDrain:
        return SpoolDrain(host.home, host.config_text, Spool(host.home.path), host.use(Ingestion))

    def event_queue() -> EventQueue:
        ingestion, spool = host.use(Ingestion), Spool(host.home.path)
        open_prompts = partial(ingestion.open_prompts_beside, "")
        return _EventQueue(host, ingestion.folder_of, open_prompts, spool, ingestion.scope)

    yield Service(
        CaptureScope, lambda: CaptureScope(host.settings(CaptureSettings), host.use(Projects))
    )
    yield Service(ExcludedPaths, lambda: host.use(CaptureScope))
    yield Service(Ingestion, lambda: _ingestion(host))
    yield Service(SpoolDrain, spool_drain)
    yield Service(EventQueue, event_queue)


@hookimpl
def bethink_operations(host: Host) -> Iterator[Operation]:
    storage, ingestion, spool_drain = host.use(Storage), host.use(Ingestion), host.use(SpoolDrain)
    injector = host.optional(Injector)
    responder = HookResponder(storage, spool_drain, ingestion, injector, host.optional(Scheduler))
    importer = TranscriptImporter(
        storage,
        host.use(Sessions),
        host.use(Projects),
        ingestion,
        host.use(Purges),
        spool_drain.spool,
        host.provides(Forwarder),
    )

    def drain(request: Request, caller: Caller) -> DrainResult:
        return DrainResult(events=spool_drain.run(_DRAIN_SECONDS))

    def import_transcript(request: ImportTranscript, caller: Caller) -> Imported:
        spool_drain.run(_DRAIN_SECONDS)
        return importer.run(request, caller)

    summary = "Take in the hook events that wait in the spool."
    yield Operation.of(drain, "capture.drain", "write", summary, repeatable=True)
    summary = "Take in one transcript of a coding agent."
    yield Operation.of(import_transcript, "capture.import", "admin", summary, repeatable=True)
    summary = "Give the context for a hook's event. Only bethink-hook calls this."
    yield Operation.of(responder.respond, "capture.answerHook", "read", summary)


@hookimpl
def bethink_tasks(host: Host) -> Iterator[Task]:
    drain = host.use(SpoolDrain)

    # In short steps, so that a hook that waits for its turn soon gets it.
    yield Task(name="capture.drain", run=lambda: drain.run(0.05) > 0, every_seconds=0.5)
    yield Task(name="capture.tidy", run=drain.tidy, every_seconds=3600)


@hookimpl
def bethink_event(host: Host, event: Event) -> None:
    if event.name == "session.ended" and host.use(Ingestion).has_open_turn(event.data["id"]):
        host.use(Ingestion).abandon(event.data["id"])


@hookimpl
def bethink_erasers(host: Host) -> Iterable[Eraser]:
    return CaptureErasers(host.use(Purges), host.use(SpoolDrain))


@hookimpl
def bethink_status(host: Host) -> dict[str, object]:
    spool = Spool(host.home.path)
    return {"capture": {"paused": spool.paused, "failure": spool.failure}}


@hookimpl
def bethink_export(host: Host) -> Iterator[Exported]:
    return seen_turns.export(host.use(Storage))


@hookimpl
def bethink_loaders(host: Host) -> Iterator[Loader]:
    load = partial(seen_turns.load, host.use(Storage), host.use(Purges))
    yield Loader("seenTurn", seen_turns.SeenTurn, load)


@hookimpl
def bethink_importers(host: Host) -> Iterator[Importer]:
    def read(source: Source) -> Iterator[Tally | Skipped]:
        if not is_database(source.path):
            yield from read_session(source, {})
            return

        for session in sessions_in(source.path):
            try:
                yield from read_session(source, {"session": session})
            except (InvalidInputError, NotFoundError) as error:  # the others may still be read
                reason = str(error).removeprefix(f"{source.path}: ")
                yield Skipped(str(source.path), f"The session {session}: {reason}")

    def read_session(source: Source, which: dict[str, str]) -> Iterator[Tally | Skipped]:
        """It stores the turns itself, as each needs its session."""
        request = {"path": str(source.path), "project": source.project, "dryRun": source.dry_run}
        result = host.call("capture.import", request | which, source.caller)
        yield Tally(stored=result.stored, known=result.known, warnings=result.warnings)
        for each in result.reasons:
            place = f"{source.path}, the turn of {each.at.astimezone():%Y-%m-%d %H:%M:%S}"
            yield Skipped(place, each.reason, on_purpose=True)

    yield Importer("transcript", is_transcript, read)


def _ingestion(host: Host) -> Ingestion:
    storage, sessions, projects = host.use(Storage), host.use(Sessions), host.use(Projects)
    scope = host.use(CaptureScope)
    anchorer = TurnAnchorer(lambda: host.use(Anchoring), scope, host.filter_text)

    return Ingestion(
        storage,
        sessions,
        projects,
        scope,
        new_recorder=partial(Recorder, storage, sessions, host.use(Memories), host.filter_text),
        anchorer=anchorer if host.provides(Anchoring) else None,
        interjections=Interjections(Spool(host.home.path), host.use(Purges)),
        local_caller=host.caller,
        filter_text=host.filter_text,
        announce=host.announce,
    )
