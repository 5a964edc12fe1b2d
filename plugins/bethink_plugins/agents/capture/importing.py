"""Takes in an old transcript as the hooks would have."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from bethink import (
    Caller,
    ForbiddenError,
    Host,
    InvalidInputError,
    Projects,
    Request,
    Result,
    Sessions,
    Storage,
)
from bethink.contracts.importing import Source, Tally
from bethink.contracts.remote import Forwarder
from bethink.operations import Name
from bethink.validation import convert
from bethink_plugins.agents.capture.events import Turn
from bethink_plugins.agents.capture.ingestion import Ingestion
from bethink_plugins.agents.capture.recorder import Recorder
from bethink_plugins.agents.capture.scope import Scope
from bethink_plugins.agents.capture.transcripts import open_transcript
from bethink_plugins.agents.capture.transcripts.reading import Transcript


class ImportTranscript(Request, kw_only=True):
    verbatim: ClassVar[frozenset[str]] = frozenset({"path"})

    path: str
    # The default is the project around the transcript's own folder.
    project: Name | None = None
    dry_run: bool = False


class Imported(Result, kw_only=True):
    agent: str
    folder: str
    stored: int = 0
    # Turns that a hook or an import had brought before, and turns that taught nothing.
    known: int = 0
    passed_over: int = 0


class _DryRunError(Exception):
    """Rolls a turn back."""


class TranscriptImporter:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._storage = host.use(Storage)
        self._sessions = host.use(Sessions)
        self._scope = host.use(Scope)

    def read(self, source: Source) -> Iterator[Tally]:
        """For `store.import`. Turns are stored here, as each needs its session."""
        request = {"path": str(source.path), "project": source.project, "dryRun": source.dry_run}
        result = self._host.call("capture.import", request, source.caller)
        yield Tally(stored=result.stored, known=result.known, warnings=result.warnings)

    def run(self, request: ImportTranscript, caller: Caller) -> Imported:
        if caller.cwd is None:
            raise ForbiddenError("Only a caller on the server's machine can import from a path")
        if request.dry_run and self._host.provides(Forwarder):
            raise InvalidInputError("dryRun: what is sent to a team's server cannot be rolled back")

        transcript = open_transcript(caller.cwd / request.path)
        try:
            convert(transcript.session, Name)
            folder = Path(os.path.realpath(caller.cwd / (transcript.folder or "")))
        except (InvalidInputError, TypeError, ValueError):
            raise InvalidInputError(
                f"{transcript.path} names no usable session or folder"
            ) from None

        caller = replace(caller, cwd=folder)
        result = Imported(agent=transcript.agent, folder=str(folder))
        if self._scope.excludes(caller):
            result.warnings.append(f"{folder} is excluded by the config")
            return result

        self._import_turns(transcript, request, caller, result)
        if transcript.unreadable:
            result.warnings.append(
                f"{transcript.path}: {transcript.unreadable} rows are unreadable"
            )

        return result

    def _import_turns(
        self, transcript: Transcript, request: ImportTranscript, caller: Caller, result: Imported
    ) -> None:
        root = self._scope.root(caller)
        known_session = self._sessions.find(caller, transcript.session)
        turns = [turn for turn in transcript.turns() if turn.prompt is not None]

        # The last turn may still be going on, and is then the hooks' or a later import's.
        if turns and (
            not turns[-1].answer or self._host.use(Ingestion).is_open(transcript.session)
        ):
            result.passed_over += 1
            turns.pop()

        for turn in turns:
            steps = (self._scope.narrowed(step, root, Path(result.folder)) for step in turn.steps)
            turn.steps = list(filter(None, steps))

            with suppress(_DryRunError), self._storage.transaction():
                recorder = Recorder(
                    host=self._host,
                    caller=caller,
                    project=self._host.use(Projects).ensure(caller, request.project),
                    session=transcript.session,
                    agent=transcript.agent,
                    origin="import",
                )
                self._import_turn(recorder, turn, result)

                is_ours = known_session is None and self._sessions.find(caller, transcript.session)
                if turn is turns[-1] and is_ours:
                    recorder.note(f"{turn.id}/end", "end", turn.ended_at, "imported")
                if request.dry_run:
                    raise _DryRunError

    def _import_turn(self, recorder: Recorder, turn: Turn, result: Imported) -> None:
        if recorder.has_seen(turn):
            result.known += 1
            return

        session, answer_id = recorder.session, f"{turn.id}/answer"
        self._sessions.ensure(
            recorder.caller, session, recorder.project, recorder.agent, turn.started_at
        )

        recorder.replay(turn)
        if turn.answer:
            recorder.words(answer_id, "answer", turn.ended_at, turn.answer)
        self._sessions.count(session, tokens=turn.tokens)

        if recorder.conclude(turn, answer_id):
            result.stored += 1
        else:
            result.passed_over += 1
