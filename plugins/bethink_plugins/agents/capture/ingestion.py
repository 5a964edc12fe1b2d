"""Follows live sessions, one hook event at a time, and closes their turns."""

import logging
import os
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from bethink import Caller, Host, InvalidInputError, Projects, Session, Sessions, Storage
from bethink.contracts.session import TRAIL_TYPES
from bethink_plugins.agents.capture.anchors import anchor_turn
from bethink_plugins.agents.capture.announcing import announce
from bethink_plugins.agents.capture.events import HookEvent, Step, Turn
from bethink_plugins.agents.capture.recorder import Recorder
from bethink_plugins.agents.capture.scope import Scope
from bethink_plugins.agents.capture.transcripts import READERS
from bethink_support.agents.events import only_looks
from bethink_support.phrases import is_go_ahead

log = logging.getLogger(__name__)

_STEPS_KEPT = 300


@dataclass
class _Progress:
    open_turn: Turn | None = None
    transcript: str = ""
    read_up_to: int = 0
    last_counted: str = ""


class Ingestion:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._storage = host.use(Storage)
        self._sessions = host.use(Sessions)
        self._scope = host.use(Scope)

    def caller_of(self, event: HookEvent) -> Caller:
        return self._host.caller(Path(os.path.realpath(event.folder)))

    def step_of(self, event: HookEvent) -> Step | None:
        fields = {**msgspec.structs.asdict(event), "at": _time_of(event)}
        return self._narrowed(msgspec.convert(fields, Step), event)

    def ingest(self, event: HookEvent) -> None:
        """All or nothing, and nothing the second time."""
        caller = self.caller_of(event)
        if self._scope.excludes(caller):
            return

        if event.kind == "other_tool":
            announce(self._host, event, None, self._host.use(Projects).find(caller), Path())
            return

        if event.kind == "withheld":
            withheld = msgspec.structs.replace(_turn_from(event, None), withheld=True)
            with self._storage.transaction():
                self._save(
                    event.session, replace(self._progress(event.session), open_turn=withheld)
                )
            return

        self._scope.root(caller)
        progress = self._progress(event.session)
        written = self._read_transcript(event, progress) if event.kind in ("answer", "end") else []
        anchored = anchor_turn(self._host, caller, event, progress.open_turn)

        with self._storage.transaction():
            project = self._host.use(Projects).ensure(caller)
            at = _time_of(event)
            session = self._sessions.ensure(caller, event.session, project, event.agent, at)
            recorder = replace(self._recorder(caller, project, session), anchored=anchored)

            if self._apply(event, recorder, progress, written):
                self._sessions.count(event.session, tokens=sum(turn.tokens for turn in written))
                self._save(event.session, progress)

                step = self.step_of(event) if event.kind in TRAIL_TYPES else None
                announce(self._host, event, step, project, self._scope.root(caller))

    def abandon(self, session_id: str) -> None:
        """Close the turn of a session that has expired, as when its agent was killed."""
        caller = self._host.caller()

        with self._storage.transaction():
            progress, session = self._progress(session_id), self._sessions.find(caller, session_id)
            if session and (turn := progress.open_turn):
                self._recorder(caller, session.project, session).conclude(turn, turn.id)
                self._save(session_id, replace(progress, open_turn=None))

    def is_open(self, session: str) -> bool:
        return self._progress(session).open_turn is not None

    def _recorder(self, caller: Caller, project: str, session: Session) -> Recorder:
        return Recorder(
            host=self._host,
            caller=caller,
            project=project,
            session=session.id,
            agent=session.agent,
            origin="hook",
        )

    def _apply(
        self, event: HookEvent, recorder: Recorder, progress: _Progress, written: list[Turn]
    ) -> bool:
        """False if the event changes nothing."""
        at, turn = _time_of(event), progress.open_turn

        if event.kind in TRAIL_TYPES:
            step = self.step_of(event)
            if not (step and recorder.step(step)):
                return False

            turn = progress.open_turn = turn or _turn_from(event, None)
            if step.kind == "file_write" or not only_looks(step.text):
                turn.steps, turn.ended_at = [*turn.steps[-_STEPS_KEPT:], step], at
            return True

        if event.kind == "answer":
            return self._answer(event, recorder, progress, written)
        if event.kind in ("start", "memory_call"):
            return recorder.note(event.id, event.kind, at, event.text)

        return self._prompt_or_end(event, recorder, progress)

    def _prompt_or_end(self, event: HookEvent, recorder: Recorder, progress: _Progress) -> bool:
        at, unanswered = _time_of(event), progress.open_turn

        if event.kind == "end":
            is_new, progress.open_turn = recorder.note(event.id, "end", at, event.text), None
        else:
            is_new = recorder.words(event.id, "prompt", at, event.text)
            if unanswered and unanswered.prompt and is_go_ahead(event.text):
                return False  # "continue" takes up the turn that was interrupted

            progress.open_turn = _turn_from(event, self._host.filter_text(event.text).text)

        if is_new and unanswered:
            recorder.conclude(unanswered, unanswered.id)

        return is_new

    def _answer(
        self, event: HookEvent, recorder: Recorder, progress: _Progress, written: list[Turn]
    ) -> bool:
        turn, progress.open_turn = progress.open_turn or _turn_from(event, None), None
        last = written[-1] if written else None
        if turn.withheld:
            return recorder.note(event.id, "answer", _time_of(event))

        if last:
            last.steps = list(filter(None, (self._narrowed(step, event) for step in last.steps)))

        # Without the prompt's hook, the transcript tells. Earlier turns may have been paused.
        if turn.prompt is None and last and last.prompt is not None:
            turn = last
            if not recorder.has_seen(turn):
                recorder.replay(turn)
        elif last:
            _correct_outcomes(turn, last)

        answer = event.text or (last.answer if last else "")
        if not recorder.words(event.id, "answer", _time_of(event), answer):
            return False

        turn.answer, turn.ended_at = answer, _time_of(event)
        if not recorder.has_seen(turn):
            recorder.conclude(turn, event.id)

        return True

    def _read_transcript(self, event: HookEvent, progress: _Progress) -> list[Turn]:
        """The part that is new since the last answer."""
        if not (event.transcript and os.path.isfile(event.transcript)):
            return []

        transcript = READERS[event.agent](Path(event.transcript))
        is_known = event.transcript == progress.transcript
        if is_known and progress.read_up_to <= os.path.getsize(event.transcript):
            transcript.offset, transcript.last_counted = progress.read_up_to, progress.last_counted

        try:
            turns = list(transcript.turns(event.transcript_size))
        except InvalidInputError as error:  # the hooks' own events still make the memory
            log.warning("%s", error)
            return []

        progress.transcript, progress.read_up_to = event.transcript, transcript.offset
        progress.last_counted = transcript.last_counted
        return turns

    def _narrowed(self, step: Step, event: HookEvent) -> Step | None:
        root = self._scope.root(self.caller_of(event))
        if (kept := self._scope.narrowed(step, root, Path(event.cwd))) is None:
            return None

        text, error = (self._host.filter_text(text).text for text in (kept.text, kept.error))
        return msgspec.structs.replace(kept, text=text, error=error)

    def _progress(self, session: str) -> _Progress:
        for packed, *rest in self._storage.query(
            "SELECT open_turn, transcript, read_up_to, last_counted FROM capture_sessions"
            " WHERE session = ?",
            [session],
        ):
            return _Progress(packed and msgspec.json.decode(packed, type=Turn), *rest)

        return _Progress()

    def _save(self, session: str, progress: _Progress) -> None:
        packed = progress.open_turn and msgspec.json.encode(progress.open_turn)

        self._storage.execute("DELETE FROM capture_sessions WHERE session = ?", [session])
        self._storage.execute(
            "INSERT INTO capture_sessions VALUES (?, ?, ?, ?, ?)",
            [session, packed, progress.transcript, progress.read_up_to, progress.last_counted],
        )


def _correct_outcomes(turn: Turn, written: Turn) -> None:
    """Codex's hook has no exit code, so it guessed. The transcript knows."""
    known = {step.id: step for step in written.steps}

    for step in turn.steps:
        if step.kind == "command_run" and step.id in known:
            step.failed, step.error = known[step.id].failed, known[step.id].error


def _turn_from(event: HookEvent, prompt: str | None) -> Turn:
    return Turn(id=event.id, started_at=_time_of(event), ended_at=_time_of(event), prompt=prompt)


def _time_of(event: HookEvent) -> datetime:
    return datetime.fromtimestamp(event.at, UTC)
