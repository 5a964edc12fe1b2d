"""Stores one session's steps and turns, the same way whether a hook or an import brought them."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from bethink import Caller, Capture, Memories, Memory, SessionEvent, Sessions, Storage
from bethink.contracts.code import Anchored
from bethink.contracts.host import FilterText
from bethink.contracts.memory import Update
from bethink.contracts.project import Place
from bethink.contracts.session import EventKind
from bethink_plugins.agents.capture import seen_turns
from bethink_plugins.agents.capture.events import Step, Turn
from bethink_plugins.agents.capture.seen_turns import SeenTurn, digest
from bethink_plugins.agents.capture.summary import summarise
from bethink_support.agents.inserted import strip_inserted
from bethink_support.anchors import path_of

_TRAIL_IMPORTANCE = 10
_PREVIEW = 200
_VERBS = {"file_read": "Read", "file_write": "Changed"}

Origin = Literal["hook", "import"]


@dataclass(frozen=True)
class Recorder:
    """Use it inside a transaction."""

    storage: Storage
    sessions: Sessions
    memories: Memories
    filter_text: FilterText
    caller: Caller
    place: Place
    session: str
    agent: str | None
    origin: Origin
    # The code of the turn that is about to end, which had to be read before the transaction.
    anchored: Anchored | None = None
    imported_from: str | None = None

    def record_event(
        self, id: str, kind: EventKind, at: datetime, text: str = "", error: str | None = None
    ) -> bool:
        """False if the trail already has this event."""
        event = SessionEvent(id=id, kind=kind, at=at, text=self._filtered(text), error=error)
        return self.sessions.record(self.session, event)

    def record_message(self, id: str, kind: EventKind, at: datetime, text: str) -> bool:
        preview = " ".join(self._filtered(strip_inserted(text)).split())[:_PREVIEW]
        return self.record_event(id, kind, at, preview)

    def record_step(self, step: Step) -> bool:
        subjects: list[tuple[str, str, str, list[str]]]

        if step.kind == "command_run":
            error = self._filtered(step.error) if step.failed else None
            subjects = [(step.id, step.text, step.text, [])]
        else:
            error = None
            subjects = [
                (f"{step.id}/{number}", path, f"{_VERBS[step.kind]} {path}", [path])
                for number, path in enumerate(step.paths)
            ]

        for id, subject, content, files in subjects:
            if not self.record_event(id, step.kind, step.at, subject, error=error):
                return False

            # Under a key, a file that is read every day is still one memory.
            key = f"{step.kind}:{digest(self._filtered(subject))}"
            memory = Capture(event_type=step.kind, content=content, files=files, key=key)
            memory.importance = _TRAIL_IMPORTANCE
            self._capture(memory, [id], step.at)

        return True

    def fingerprint(self, turn: Turn) -> SeenTurn:
        return SeenTurn.of(turn, self.session, self.origin)

    def has_seen(self, turn: Turn) -> bool:
        return seen_turns.contains(self.storage, self.fingerprint(turn))

    def note_as_seen(self, turn: Turn) -> None:
        seen_turns.add(self.storage, self.fingerprint(turn))

    def replay(self, turn: Turn) -> None:
        """Put a turn that only the transcript saw on the trail, up to its answer."""
        self.record_message(turn.id, "prompt", turn.started_at, turn.prompt or "")
        for step in turn.steps:
            self.record_step(step)

    def finish_turn(self, turn: Turn, answer_id: str) -> bool:
        """Returns whether the turn was worth a memory."""
        self.note_as_seen(turn)
        return self.store_turn(turn, answer_id)

    def finish_from_transcript(self, turn: Turn) -> bool:
        """For a turn whose end no hook has reported."""
        answer_id = f"{turn.id}/answer"
        if turn.answer and not turn.withheld:
            self.record_message(answer_id, "answer", turn.ended_at, turn.answer)

        return self.finish_turn(turn, answer_id)

    def store_turn(self, turn: Turn, answer_id: str) -> bool:
        if turn.withheld or (memory := summarise(turn)) is None:
            return False

        if self.anchored:
            files, memory.code = self.anchored
            unread = [path for path in memory.files or () if path not in map(path_of, files)]
            memory.files = files + unread

        stored = self._capture(memory, [turn.id, answer_id], turn.ended_at)
        self.sessions.count(self.session, memory_writes=stored)
        return stored

    def rewrite(self, old: Memory, new: Capture, turn: Turn) -> None:
        update = Update(id=old.id, project=old.project, content=new.content)
        update.metadata, update.timestamp = old.metadata | (new.metadata or {}), turn.ended_at
        update.importance = old.importance
        self.memories.update(update, self.caller)

        def record_again() -> None:
            id = f"{turn.id}/whole"
            with self.storage.transaction():
                self.record_message(id, "prompt", turn.started_at, turn.prompt or "")
                self.sessions.attach(self.session, [id], old.id, self.place.name)

        # At its commit the update blanks the turn's events, and distilling goes by the prompt's.
        self.storage.after_commit(record_again)

    def _capture(self, memory: Capture, events: list[str], at: datetime) -> bool:
        memory.project, memory.session_id = self.place.name, self.session
        memory.origin, memory.source, memory.timestamp = self.origin, self.agent, at
        memory.imported_from = self.imported_from
        captured = self.memories.capture(memory, self.caller)

        self.sessions.attach(self.session, events, captured.id, self.place.name)
        if captured.status == "skipped":  # it was forgotten, so the timeline must not have it
            self.sessions.withdraw(captured.id)

        return captured.status != "skipped"

    def _filtered(self, text: str) -> str:
        return self.filter_text(text).text


# Takes the caller, the place, the session, the agent and the origin.
RecorderFactory = Callable[[Caller, Place, str, str | None, Origin], Recorder]
