"""Imports an old transcript, storing what the hooks would have stored."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, Literal

from bethink import (
    ForbiddenError,
    InvalidInputError,
    Projects,
    Purges,
    Session,
    Sessions,
    Storage,
)
from bethink.operations import Caller, Name, Record, Request, Result, Time
from bethink.validation import convert
from bethink_plugins.agents.capture import revisions
from bethink_plugins.agents.capture.events import Step, Turn
from bethink_plugins.agents.capture.ingestion import Ingestion
from bethink_plugins.agents.capture.recorder import Recorder
from bethink_plugins.agents.capture.seen_turns import is_purged, share_with
from bethink_plugins.agents.capture.summary import summarise
from bethink_plugins.agents.capture.transcripts import open_transcript
from bethink_plugins.agents.capture.transcripts.base import Transcript
from bethink_plugins.agents.capture.transcripts.opencode import OpencodeTranscript, is_database
from bethink_support.agents.spool import Spool
from bethink_support.attribution import recorded_place
from bethink_support.git import locate, run_git
from bethink_support.sql.transactions import trial_transaction


class ImportTranscript(Request, kw_only=True):
    verbatim: ClassVar[frozenset[str]] = frozenset({"path"})

    path: str
    # The default is the project around the transcript's own folder.
    project: Name | None = None
    dry_run: bool = False
    # Which one to take from opencode's database.
    session: Name | None = None


class PassedOver(Record):
    # When the turn began.
    at: Time
    reason: str


class Imported(Result, kw_only=True):
    agent: str
    folder: str
    stored: int = 0
    # Turns that a hook or an import had brought before, and turns that taught nothing.
    known: int = 0
    passed_over: int = 0
    reasons: list[PassedOver] = []

    def pass_over(self, turns: list[Turn], reason: str) -> None:
        self.passed_over += len(turns)
        self.reasons += [PassedOver(turn.started_at, reason) for turn in turns]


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

        if is_database(path := caller.cwd / request.path):
            transcript: Transcript = OpencodeTranscript(path, request.session or "")
        else:
            transcript = open_transcript(path)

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

        if _came_with_a_repository(transcript.path, folder):
            raise InvalidInputError(
                f"{transcript.path} is committed in the project, so anyone may have written it;"
                " if it is yours, import a copy from outside the repository"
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
        read = [turn for turn in transcript.turns() if turn.prompt is not None]
        if transcript.is_delegated:
            whose = "a subagent's or a scheduled run's"
            result.warnings.append(f"{transcript.path}: passed over, as it is {whose}")
            return
        if not (read or transcript.rewound()):
            raise InvalidInputError(
                f"{transcript.path}: no prompt was found in it. It is an empty session, or in a"
                " format that this version cannot read"
            )

        def recorder_for(name: str | None) -> Recorder:
            place = self.projects.place(caller, name)
            recorder = new_recorder(caller, place, session, transcript.agent, "import")
            return replace(recorder, imported_from=recorded_place(transcript.path))

        for turn in transcript.rewound() if known_session else ():
            name = request.project or self._where_asked(transcript, turn, known_session, caller)
            with trial_transaction(self.storage, dry_run=request.dry_run):
                revisions.withdraw(recorder_for(name), [turn], read)

        turns = self._without_paused(
            self._without_unfinished(read, session, result), transcript, result
        )
        lead_up: list[Step] = []
        is_gone = False

        for turn in turns:
            steps = (scope.filter_step(step, root, Path(result.folder)) for step in turn.steps)
            turn.steps = list(filter(None, steps))
            turn.lead_up = lead_up if turn.interjected else []
            lead_up = turn.lead_up + turn.steps

            # Earlier versions made one memory of a turn and its interjections.
            if turn.interjected and is_gone:
                result.known += 1
                continue

            name = request.project or self._where_asked(transcript, turn, known_session, caller)

            with trial_transaction(self.storage, dry_run=request.dry_run):
                recorder = recorder_for(name)
                outcome = self._import_turn(recorder, turn, transcript.ancestors)
                is_gone = outcome == "gone"

                is_ours = known_session is None and self.sessions.find(caller, session)
                if turn is turns[-1] and is_ours:
                    recorder.record_event(f"{turn.id}/end", "end", turn.ended_at, "imported")

            result.stored += outcome == "stored"
            result.known += outcome in ("known", "gone")
            if outcome == "passed over":
                result.pass_over([turn], "It has nothing to remember")

    def _without_unfinished(self, turns: list[Turn], session: str, result: Imported) -> list[Turn]:
        """The last prompt may still be worked on, and is then the hooks' or a later import's."""
        count = len(turns)

        if self.ingestion.has_open_turn(session):
            count = max((n for n, turn in enumerate(turns) if not turn.interjected), default=0)
        elif turns and not turns[-1].answer and summarise(turns[-1]) is None:
            count -= 1

        result.pass_over(turns[count:], "It has not ended")
        return turns[:count]

    def _without_paused(
        self, turns: list[Turn], transcript: Transcript, result: Imported
    ) -> list[Turn]:
        kept, began_paused = [], False

        for turn in turns:
            began, ended = turn.started_at.timestamp(), turn.ended_at.timestamp()
            if not turn.interjected:
                began_paused = self.spool.was_paused(began, began)
            if not (began_paused or self.spool.was_paused(began, ended)):
                kept.append(turn)
            else:
                result.pass_over([turn], "Capture was paused")

        if count := len(turns) - len(kept):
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

    def _import_turn(
        self, recorder: Recorder, turn: Turn, ancestors: set[str]
    ) -> Literal["stored", "known", "gone", "passed over"]:
        fingerprint = recorder.fingerprint(turn)
        if is_purged(self.purges, fingerprint):
            return "gone"

        is_inherited = share_with(self.storage, fingerprint, ancestors)
        if recorder.has_seen(turn):
            return revisions.complete(recorder, turn)
        if is_inherited:
            return "known"

        caller, session = recorder.caller, recorder.session
        project, workspace = recorder.place
        self.sessions.ensure(caller, session, project, recorder.agent, turn.started_at, workspace)
        self.sessions.count(session, tokens=turn.tokens)

        recorder.replay(turn)
        return "stored" if recorder.finish_from_transcript(turn) else "passed over"


def _came_with_a_repository(file: Path, folder: Path) -> bool:
    """Its prompts would pass for the user's words, and become rules."""
    file = Path(os.path.realpath(file))
    repository = locate(file.parent)
    if not repository.git_dir or repository != locate(folder):
        return False

    return bool(run_git(repository.root, "ls-files", "--", f":(literal){file}"))
