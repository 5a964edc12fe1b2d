"""Follows live sessions, one hook event at a time, and closes their turns."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from bethink import Caller, Projects, Sessions, Storage
from bethink.contracts.code import Anchored
from bethink.contracts.context import OpenPrompt
from bethink.contracts.host import Announce, FilterText
from bethink.contracts.project import Place
from bethink.contracts.session import TRAIL_TYPES, Injection
from bethink_plugins.agents.capture import revisions
from bethink_plugins.agents.capture.anchors import TurnAnchorer
from bethink_plugins.agents.capture.announcements import agent_event
from bethink_plugins.agents.capture.events import HookEvent, Step, Turn
from bethink_plugins.agents.capture.folders import folder_of
from bethink_plugins.agents.capture.following import Bookmark, read_on
from bethink_plugins.agents.capture.interjections import Interjections
from bethink_plugins.agents.capture.recorder import Recorder, RecorderFactory
from bethink_plugins.agents.capture.scope import CaptureScope
from bethink_plugins.agents.capture.summary import takes_up
from bethink_support.agents.events import is_read_only
from bethink_support.agents.inserted import strip_inserted

_STEPS_KEPT = 300


@dataclass
class _Progress:
    open_turn: Turn | None = None
    bookmark: Bookmark = field(default_factory=Bookmark)


@dataclass(eq=False)
class Ingestion:
    storage: Storage
    sessions: Sessions
    projects: Projects
    scope: CaptureScope
    new_recorder: RecorderFactory
    anchorer: TurnAnchorer | None
    interjections: Interjections
    local_caller: Callable[[Path | None], Caller]
    filter_text: FilterText
    announce: Announce

    def caller_of(self, event: HookEvent) -> Caller:
        turn = self._progress(event.session).open_turn
        is_part = event.subagent or event.kind not in ("start", "prompt", "withheld")
        return self.local_caller(folder_of(event, turn if is_part else None))

    def step_of(self, event: HookEvent) -> Step | None:
        fields = {**msgspec.structs.asdict(event), "at": event.time}
        return self._filter_step(msgspec.convert(fields, Step), event)

    def ingest(self, event: HookEvent) -> None:
        """Store the event in one transaction. Storing it again changes nothing."""
        if event.kind == "start" and event.subagent:  # it only asks for context
            return

        caller = self.caller_of(event)
        if event.kind == "withheld" or self.scope.excludes(caller):
            self._withhold(event, caller)
            return
        if event.uncertain:
            return
        if event.kind in (*TRAIL_TYPES, "other_tool") and self._is_in_excluded_project(event):
            return

        if event.kind == "other_tool":
            self._notify(event, None, self.projects.find(caller), Path())
            return

        root = self.scope.root(caller)
        progress = self._progress(event.session)
        open_turn = progress.open_turn
        reading = read_on(event, progress.bookmark, is_open=open_turn is not None)
        if reading.is_delegated:
            self._withhold(event, caller)
            return

        progress.bookmark, written = reading.bookmark, reading.turns
        if event.kind == "answer" and written and not event.text:  # some hooks are not told it
            event = msgspec.structs.replace(event, text=written[-1].answer)

        anchored = self._anchor(event, open_turn)

        with self.storage.transaction():
            place = self._place_of(event, caller, open_turn)
            session = self.sessions.ensure(
                caller, event.session, place.project, event.agent, event.time, place.workspace
            )
            recorder = self.new_recorder(caller, place, session.id, session.agent, "hook")
            recorder = replace(recorder, anchored=anchored)

            if self._apply(event, recorder, progress, written):
                turn = progress.open_turn
                if turn and (event.kind in ("file_write", "memory_call") or not turn.folder):
                    turn.folder, turn.place = str(caller.cwd), place.name

                if event.kind in ("answer", "end") and not (open_turn and open_turn.withheld):
                    self.interjections.catch_up(recorder, written, session.started_at, event.time)
                if event.kind != "prompt":
                    self.sessions.count(event.session, tokens=sum(t.tokens for t in written))

                revisions.withdraw(recorder, reading.rewound, reading.standing)

                self._save(event.session, progress)

                step = self.step_of(event) if event.kind in TRAIL_TYPES else None
                self._notify(event, step, place.project, root)

    def record_injection(self, user: str, injection: Injection) -> None:
        caller = Caller(user=user)
        turn = self._progress(injection.session_id).open_turn if injection.event_id else None
        if asked := self._asked_in(turn, caller):  # the agent may have left its first project
            injection.project = asked.project

        self.sessions.record_injection(caller, injection)

    def abandon(self, session_id: str) -> None:
        """Close the turn of a session that has expired, as when its agent was killed."""
        caller = self.local_caller(None)

        with self.storage.transaction():
            progress, session = self._progress(session_id), self.sessions.find(caller, session_id)
            if session and (turn := progress.open_turn):
                place = self._asked_in(turn, caller) or Place(session.project, session.workspace)
                recorder = self.new_recorder(caller, place, session.id, session.agent, "hook")
                recorder.finish_turn(turn, turn.id)
                self._save(session_id, replace(progress, open_turn=None))

    def folder_of(self, session: str) -> Path | None:
        turn = self._progress(session).open_turn
        return Path(turn.folder) if turn and turn.folder else None

    def open_prompt(self, session: str) -> str:
        turn = self._progress(session).open_turn
        return (turn and turn.prompt) or ""

    def open_prompts_beside(self, session: str, caller: Caller) -> list[OpenPrompt]:
        """Those of the other sessions in the caller's project."""
        rows = self.storage.query(
            "SELECT open_turn FROM capture_sessions WHERE open_turn IS NOT NULL AND session <> ?",
            [session],
        )
        turns = [msgspec.json.decode(packed, type=Turn) for (packed,) in rows]
        project = self.projects.find(caller) if turns else None
        places = {turn.place for turn in turns if project and turn.place}
        own = {place for place in places if self.projects.find(caller, place) == project}

        return [
            OpenPrompt(text=strip_inserted(turn.prompt), at=turn.started_at)
            for turn in turns
            if turn.prompt and turn.place in own and not turn.withheld
        ]

    def has_open_turn(self, session: str) -> bool:
        return self._progress(session).open_turn is not None

    def _withhold(self, event: HookEvent, caller: Caller) -> None:
        """The rest of the turn must know of this, wherever its events come from."""
        if event.kind not in ("withheld", "prompt", "answer", "end"):
            return

        if event.kind == "withheld":  # what was said before the pause is kept
            self.abandon(event.session)

        turn = _turn_from(event, None)
        turn.withheld, turn.folder = True, str(caller.cwd)
        with self.storage.transaction():
            progress = self._progress(event.session)
            progress.open_turn = None if event.kind in ("answer", "end") else turn
            self._save(event.session, progress)

    def _is_in_excluded_project(self, event: HookEvent) -> bool:
        return self.scope.excludes(self.local_caller(Path(os.path.realpath(event.cwd))))

    def _anchor(self, event: HookEvent, turn: Turn | None) -> Anchored | None:
        folder = folder_of(event, turn)
        if self.anchorer is None or not os.path.isdir(folder):
            return None

        return self.anchorer.anchor(self.local_caller(folder), event, turn)

    def _place_of(self, event: HookEvent, caller: Caller, turn: Turn | None) -> Place:
        if event.kind not in ("start", "prompt") and (asked := self._asked_in(turn, caller)):
            return asked

        is_gone = not os.path.isdir(str(caller.cwd))
        if is_gone and (session := self.sessions.find(caller, event.session)):
            return Place(session.project, session.workspace)

        return self.projects.place(caller)

    def _asked_in(self, turn: Turn | None, caller: Caller) -> Place | None:
        is_known = turn and turn.place and self.projects.find(caller, turn.place)
        return self.projects.place(caller, turn.place) if turn and is_known else None

    def _notify(self, event: HookEvent, step: Step | None, project: str | None, root: Path) -> None:
        if announcement := agent_event(event, step, project, root, self.filter_text):
            self.announce(announcement)

    def _apply(
        self, event: HookEvent, recorder: Recorder, progress: _Progress, written: list[Turn]
    ) -> bool:
        """False if the event changes nothing."""
        at, turn = event.time, progress.open_turn

        if event.kind in TRAIL_TYPES:
            step = self.step_of(event)
            if not (step and recorder.record_step(step)):
                return False

            turn = progress.open_turn = turn or _turn_from(event, None)
            if step.kind == "file_write" or not is_read_only(step.text):
                turn.steps, turn.ended_at = [*turn.steps[-_STEPS_KEPT:], step], at
            return True

        if event.kind == "answer":
            return self._answer(event, recorder, progress, written)
        if event.kind in ("start", "memory_call"):
            return recorder.record_event(event.id, event.kind, at, event.text)

        return self._prompt_or_end(event, recorder, progress, written)

    def _prompt_or_end(
        self, event: HookEvent, recorder: Recorder, progress: _Progress, written: list[Turn]
    ) -> bool:
        at, unanswered = event.time, progress.open_turn

        if event.kind == "end":
            is_new = recorder.record_event(event.id, "end", at, event.text)
            progress.open_turn = None
        else:
            is_new = recorder.record_message(event.id, "prompt", at, event.text)
            if unanswered and takes_up(unanswered, event.text):
                return False

            progress.open_turn = _turn_from(event, self.filter_text(event.text).text)

        if is_new and unanswered:
            place = self._asked_in(unanswered, recorder.caller) or recorder.place
            recorder = replace(recorder, place=place)
            last = self.interjections.store_all_but_last(recorder, unanswered, written, event)
            recorder.finish_turn(last, last.id)

        return is_new

    def _answer(
        self, event: HookEvent, recorder: Recorder, progress: _Progress, written: list[Turn]
    ) -> bool:
        turn, progress.open_turn = progress.open_turn or _turn_from(event, None), None
        if turn.withheld:
            return recorder.record_event(event.id, "answer", event.time)

        # If the prompt's hook was missed, use the last turn only: others may have been paused.
        begun = max((n for n, other in enumerate(written) if not other.interjected), default=0)
        found = (self._filter_step(step, event) for part in written[begun:] for step in part.steps)
        steps = list(filter(None, found))

        if turn.prompt is None and written and written[begun].prompt is not None:
            turn = msgspec.structs.replace(written[begun], steps=steps)
            if not recorder.has_seen(turn):
                recorder.replay(turn)
        else:
            _correct_outcomes(turn, steps)

        turn = self.interjections.store_all_but_last(recorder, turn, written, event)
        answer = "" if turn.withheld else event.text
        if not recorder.record_message(event.id, "answer", event.time, answer):
            return False

        turn.answer, turn.ended_at = answer, event.time
        if not recorder.has_seen(turn):
            recorder.finish_turn(turn, event.id)

        # A transcript may have only what a slash command expanded to, which no import may store.
        last = written[-1] if written and (turn.prompt or "").startswith("/") else turn
        if last.answer == answer and last.prompt != turn.prompt:
            recorder.note_as_seen(last)

        return True

    def _filter_step(self, step: Step, event: HookEvent) -> Step | None:
        root = self.scope.root(self.caller_of(event))
        if (kept := self.scope.filter_step(step, root, Path(event.cwd))) is None:
            return None

        text, error = (self.filter_text(text).text for text in (kept.text, kept.error))
        return msgspec.structs.replace(kept, text=text, error=error)

    def _progress(self, session: str) -> _Progress:
        for packed, *rest in self.storage.query(
            "SELECT open_turn, transcript, read_up_to, last_counted FROM capture_sessions"
            " WHERE session = ?",
            [session],
        ):
            return _Progress(packed and msgspec.json.decode(packed, type=Turn), Bookmark(*rest))

        return _Progress()

    def _save(self, session: str, progress: _Progress) -> None:
        packed = progress.open_turn and msgspec.json.encode(progress.open_turn)

        self.storage.execute("DELETE FROM capture_sessions WHERE session = ?", [session])
        self.storage.execute(
            "INSERT INTO capture_sessions VALUES (?, ?, ?, ?, ?)",
            [session, packed, *progress.bookmark],
        )


def _correct_outcomes(turn: Turn, written: list[Step]) -> None:
    """Codex's hook has no exit code, so it guessed. The transcript knows."""
    known = {step.id: step for step in written}

    for step in turn.steps:
        if step.kind == "command_run" and step.id in known:
            step.failed, step.error = known[step.id].failed, known[step.id].error


def _turn_from(event: HookEvent, prompt: str | None) -> Turn:
    return Turn(id=event.id, started_at=event.time, ended_at=event.time, prompt=prompt)
