"""Imports an old transcript, storing what the hooks would have stored."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

from bethink import (
    ForbiddenError,
    InvalidInputError,
    Projects,
    Purges,
    Session,
    Sessions,
    Storage,
)
from bethink.operations import Caller, Name, Request, Result
from bethink.validation import convert
from bethink_plugins.agents.capture.events import Turn
from bethink_plugins.agents.capture.ingestion import Ingestion
from bethink_plugins.agents.capture.recorder import Recorder
from bethink_plugins.agents.capture.seen_turns import SeenTurn, is_purged
from bethink_plugins.agents.capture.transcripts import open_transcript
from bethink_plugins.agents.capture.transcripts.base import Transcript
from bethink_support.agents.spool import Spool
from bethink_support.attribution import recorded_place
from bethink_support.sql.transactions import trial_transaction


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


@dataclass(eq=False)
class TranscriptImporter:
    storage: Storage
    sessions: Sessions
    projects: Projects
    ingestion: Ingestion
    purges: Purges
    spool: Spool
    in_team: bool

    def run(self, request: ImportTranscript, caller: Caller) -> Imported:
        if caller.cwd is None:
            raise ForbiddenError("Only a caller on the server's machine can import from a path")
        if request.dry_run and self.in_team:
            raise InvalidInputError("dryRun: what is sent to a team's server cannot be rolled back")

        transcript = open_transcript(caller.cwd / request.path)
        try:
            convert(transcript.session, Name)
            folder = Path(os.path.realpath(caller.cwd / (transcript.folder or "")))
        except (InvalidInputError, TypeError, ValueError):
            message = f"{transcript.path} names no usable session or folder"
            raise InvalidInputError(message) from None

        known = self.sessions.find(caller, transcript.session)
        if not (transcript.folder or request.project or known):
            raise InvalidInputError(
                f"{transcript.path} does not name its folder, so its project cannot be told;"
                " name one with --project"
            )

        caller = replace(caller, cwd=folder)
        result = Imported(agent=transcript.agent, folder=str(folder))
        if self.ingestion.scope.excludes(caller):
            result.warnings.append(f"{folder} is excluded by the config")
            return result

        self._import_turns(transcript, known, request, caller, result)
        if count := transcript.unreadable:
            result.warnings.append(f"{transcript.path}: {count} rows are unreadable")

        return result

    def _import_turns(
        self,
        transcript: Transcript,
        known_session: Session | None,
        request: ImportTranscript,
        caller: Caller,
        result: Imported,
    ) -> None:
        scope, new_recorder = self.ingestion.scope, self.ingestion.new_recorder
        root, session = scope.root(caller), transcript.session
        turns = [turn for turn in transcript.turns() if turn.prompt is not None]

        # The last turn may still be going on, and is then the hooks'.
        if turns and self.ingestion.has_open_turn(session):
            result.passed_over += 1
            turns.pop()

        turns = self._without_paused(turns, transcript, result)
        for turn in turns:
            steps = (scope.filter_step(step, root, Path(result.folder)) for step in turn.steps)
            turn.steps = list(filter(None, steps))

            name = request.project or self._where_asked(transcript, turn, known_session, caller)

            with trial_transaction(self.storage, dry_run=request.dry_run):
                place = self.projects.place(caller, name)
                recorder = new_recorder(caller, place, session, transcript.agent, "import")
                recorder = replace(recorder, imported_from=recorded_place(transcript.path))
                self._import_turn(recorder, turn, result)

                is_ours = known_session is None and self.sessions.find(caller, session)
                if turn is turns[-1] and is_ours:
                    recorder.record_event(f"{turn.id}/end", "end", turn.ended_at, "imported")

    def _without_paused(
        self, turns: list[Turn], transcript: Transcript, result: Imported
    ) -> list[Turn]:
        pauses = self.spool.pauses()

        def is_paused(turn: Turn) -> bool:
            began, ended = turn.started_at.timestamp(), turn.ended_at.timestamp()
            return any(start <= max(began, ended) and began <= end for start, end in pauses)

        kept = [turn for turn in turns if not is_paused(turn)]
        if count := len(turns) - len(kept):
            result.passed_over += count
            result.warnings.append(
                f"{transcript.path}: skipped {count} turn{'s' if count > 1 else ''}"
                " from while capture was paused"
            )

        return kept

    def _where_asked(
        self, transcript: Transcript, turn: Turn, session: Session | None, caller: Caller
    ) -> str | None:
        """None for whatever is in the transcript's folder now."""
        former = self.projects.former(caller, turn.started_at)
        is_there = transcript.folder and os.path.isdir(str(caller.cwd)) and not former
        return former if is_there or not session else session.workspace or session.project

    def _import_turn(self, recorder: Recorder, turn: Turn, result: Imported) -> None:
        fingerprint = SeenTurn.of(turn, recorder.session, recorder.origin)
        if recorder.has_seen(turn) or is_purged(self.purges, fingerprint):
            result.known += 1
            return

        caller, session, answer_id = recorder.caller, recorder.session, f"{turn.id}/answer"
        project, workspace = recorder.place
        self.sessions.ensure(caller, session, project, recorder.agent, turn.started_at, workspace)

        recorder.replay(turn)
        if turn.answer:
            recorder.record_message(answer_id, "answer", turn.ended_at, turn.answer)
        self.sessions.count(session, tokens=turn.tokens)

        if recorder.finish_turn(turn, answer_id):
            result.stored += 1
        else:
            result.passed_over += 1
