"""Automatic capture: the events of agents' hooks, and their old transcripts."""

from collections.abc import Iterable, Iterator
from functools import partial

from bethink import (
    Caller,
    Context,
    Event,
    Exported,
    Host,
    Importer,
    Loader,
    Migration,
    Operation,
    Record,
    Request,
    Result,
    Service,
    Settings,
    Storage,
    Task,
    hookimpl,
)
from bethink.clock import from_micros, to_micros
from bethink.operations import Time
from bethink_plugins.agents.capture.answering import Waiting, answer_hook
from bethink_plugins.agents.capture.draining import SpoolDrain
from bethink_plugins.agents.capture.importing import Imported, ImportTranscript, TranscriptImporter
from bethink_plugins.agents.capture.ingestion import Ingestion
from bethink_plugins.agents.capture.schema import MIGRATIONS
from bethink_plugins.agents.capture.scope import Scope
from bethink_plugins.agents.capture.settings import CaptureSettings
from bethink_plugins.agents.capture.transcripts import is_transcript
from bethink_support.agents.spool import Spool

_DRAIN_SECONDS = 5


class Drained(Result, kw_only=True):
    events: int


class SeenTurn(Record):
    prompt: str
    answer: str
    session: str
    origin: str
    started_at: Time


@hookimpl
def bethink_settings() -> type[Settings]:
    return CaptureSettings


@hookimpl
def bethink_migrations() -> Iterable[Migration]:
    return MIGRATIONS


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    for part in (Scope, Ingestion, SpoolDrain, TranscriptImporter):
        yield Service(part, partial(part, host))


@hookimpl
def bethink_operations(host: Host) -> Iterator[Operation]:
    def drain(request: Request, caller: Caller) -> Drained:
        return Drained(events=host.use(SpoolDrain).drain(_DRAIN_SECONDS))

    def import_transcript(request: ImportTranscript, caller: Caller) -> Imported:
        host.use(SpoolDrain).drain(_DRAIN_SECONDS)
        return host.use(TranscriptImporter).run(request, caller)

    yield Operation(
        name="capture.drain",
        summary="Take in the hook events that wait in the spool.",
        access="write",
        request=Request,
        result=Drained,
        handler=drain,
        repeatable=True,
    )
    yield Operation(
        name="capture.import",
        summary="Take in one transcript of Claude Code, Codex or Gemini CLI.",
        access="admin",
        request=ImportTranscript,
        result=Imported,
        handler=import_transcript,
        repeatable=True,
    )
    yield Operation(
        name="capture.answerHook",
        summary="Give the context for a hook's event. Only bethink-hook calls this.",
        access="read",
        request=Waiting,
        result=Context,
        handler=partial(answer_hook, host),
    )


@hookimpl
def bethink_tasks(host: Host) -> Iterator[Task]:
    drain = host.use(SpoolDrain)

    # In short steps, so that a hook that waits for its turn soon gets it.
    yield Task(name="capture.drain", run=lambda: drain.drain(0.05) > 0, every_seconds=0.5)
    yield Task(name="capture.tidy", run=drain.tidy, every_seconds=3600)


@hookimpl
def bethink_event(host: Host, event: Event) -> None:
    if event.name == "session.ended" and host.use(Ingestion).is_open(event.data["id"]):
        host.use(Ingestion).abandon(event.data["id"])


@hookimpl
def bethink_status(host: Host) -> dict[str, object]:
    spool = Spool(host.home.path)
    return {"capture": {"paused": spool.paused, "failure": spool.failure}}


@hookimpl
def bethink_export(host: Host) -> Iterator[Exported]:
    sql = "SELECT DISTINCT * FROM capture_turns ORDER BY started_at, session, prompt, answer"

    for prompt, answer, session, origin, at in host.use(Storage).query(sql):
        yield Exported("seenTurn", SeenTurn(prompt, answer, session, origin, from_micros(at)))


@hookimpl
def bethink_loaders(host: Host) -> Iterator[Loader]:
    def load(turn: SeenTurn) -> bool:
        row = [turn.prompt, turn.answer, turn.session, turn.origin, to_micros(turn.started_at)]
        same = "(prompt, answer, session, origin, started_at) = (?, ?, ?, ?, ?)"

        if is_new := not host.use(Storage).query(f"SELECT 1 FROM capture_turns WHERE {same}", row):
            host.use(Storage).execute("INSERT INTO capture_turns VALUES (?, ?, ?, ?, ?)", row)
        return is_new

    yield Loader("seenTurn", SeenTurn, load)


@hookimpl
def bethink_importers(host: Host) -> Iterator[Importer]:
    yield Importer("transcript", is_transcript, host.use(TranscriptImporter).read)
