"""Stores one session's steps and turns, the same way whether a hook or an import brought them."""

import hashlib
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

import msgspec

from bethink import Caller, Host, SessionEvent, Sessions, Storage
from bethink.clock import to_micros
from bethink.contracts.code import Anchored
from bethink.contracts.session import EventKind
from bethink_plugins.agents.capture.events import Step, Turn
from bethink_plugins.agents.capture.summary import own_words, summarise
from bethink_support.anchors import path_of

_TRAIL_IMPORTANCE = 10
_PREVIEW = 200
_VERBS = {"file_read": "Read", "file_write": "Changed"}
# A hook and the transcript see the same prompt within this time.
_SAME_MOMENT_MICROS = 5_000_000


@dataclass(frozen=True, kw_only=True)
class Recorder:
    """Use it inside a transaction."""

    host: Host
    caller: Caller
    project: str
    session: str
    agent: str | None
    origin: Literal["hook", "import"]
    # The code of the turn that is about to end, which had to be read before the transaction.
    anchored: Anchored | None = None

    def note(self, id: str, kind: EventKind, at: datetime, text: str = "", **more: Any) -> bool:
        """False if the trail already has this event."""
        event = SessionEvent(id=id, kind=kind, at=at, text=self._filtered(text), **more)
        return self.host.use(Sessions).record(self.session, event)

    def words(self, id: str, kind: EventKind, at: datetime, text: str) -> bool:
        return self.note(id, kind, at, " ".join(self._filtered(own_words(text)).split())[:_PREVIEW])

    def step(self, step: Step) -> bool:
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
            if not self.note(id, step.kind, step.at, subject, error=error):
                return False

            # Under a key, a file that is read every day is still one memory.
            fields = {"eventType": step.kind, "content": content, "files": files}
            key = f"{step.kind}:{_digest(self._filtered(subject))}"
            self._capture([id], step.at, key=key, importance=_TRAIL_IMPORTANCE, **fields)

        return True

    def has_seen(self, turn: Turn) -> bool:
        """Not by id, as not every agent has ids, and a resumed session copies earlier turns."""
        prompt, answer = _marks(turn)
        at = to_micros(turn.started_at)

        return bool(
            self.host.use(Storage).query(
                """
                SELECT 1 FROM capture_turns WHERE prompt = ? AND (
                    (session = ? AND answer = ? AND origin <> ?)
                    OR (session = ? AND origin <> ? AND started_at BETWEEN ? AND ?)
                    OR (answer = ? AND started_at = ?)
                ) LIMIT 1
                """,
                [
                    prompt,
                    *(self.session, answer, self.origin),
                    *(
                        self.session,
                        self.origin,
                        at - _SAME_MOMENT_MICROS,
                        at + _SAME_MOMENT_MICROS,
                    ),
                    *(answer, at),
                ],
            )
        )

    def replay(self, turn: Turn) -> None:
        """Put a turn that only the transcript saw on the trail, up to its answer."""
        self.words(turn.id, "prompt", turn.started_at, turn.prompt or "")
        for step in turn.steps:
            self.step(step)

    def conclude(self, turn: Turn, answer_id: str) -> bool:
        """Returns whether the turn was worth a memory."""
        self.host.use(Storage).execute(
            "INSERT INTO capture_turns VALUES (?, ?, ?, ?, ?)",
            [*_marks(turn), self.session, self.origin, to_micros(turn.started_at)],
        )
        if turn.withheld or (fields := summarise(turn)) is None:
            return False

        if self.anchored:
            files, code = self.anchored
            unread = [path for path in fields["files"] if path not in map(path_of, files)]
            fields |= {"files": files + unread, "code": msgspec.to_builtins(code)}

        stored = self._capture([turn.id, answer_id], turn.ended_at, **fields)
        self.host.use(Sessions).count(self.session, memory_writes=stored)
        return stored

    def _capture(self, events: list[str], at: datetime, **fields: Any) -> bool:
        request = {
            "origin": self.origin,
            "source": self.agent,
            "sessionId": self.session,
            "project": self.project,
            "timestamp": at.isoformat(),
            **fields,
        }
        captured = self.host.call("memory.capture", request, self.caller)

        self.host.use(Sessions).attach(self.session, events, captured.id)
        return bool(captured.status != "skipped")

    def _filtered(self, text: str) -> str:
        return self.host.filter_text(text).text


def _marks(turn: Turn) -> tuple[str, str]:
    prompt, answer = (
        " ".join(own_words(text).split()) for text in (turn.prompt or "", turn.answer)
    )
    return _digest(prompt[:1000]), _digest(answer[-200:])


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:20]
