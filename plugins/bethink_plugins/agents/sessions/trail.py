"""The `Sessions` contract: the trail of events, and the counters that follow from it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from bethink import Caller, Clock, NotFoundError, Params, Session, SessionEvent, Storage
from bethink.clock import from_micros, to_micros
from bethink.contracts.project import Place
from bethink.contracts.session import TRAIL_TYPES, Injection, PromptedTurn
from bethink_plugins.agents.sessions import eraser, injection_log
from bethink_plugins.agents.sessions.registry import SessionRegistry
from bethink_plugins.agents.sessions.schema import EVENTS
from bethink_support.agents.error_causes import error_signatures

LONGEST_TEXT = 600

_COUNTERS = {
    "prompt": "interactions",
    "file_read": "file_reads",
    "file_write": "file_writes",
    "command_run": "executions",
}
# A prompt is blank once its turn has been withdrawn.
_UNDISTILLED = (
    "session_events WHERE kind = 'prompt' AND memory IS NOT NULL AND distilled = 0 AND text != ''"
)
_FAILURES_COMPARED = 20
# A call may wait that long for the user's approval.
_CALL_ANNOUNCED_WITHIN = timedelta(hours=1)


@dataclass(eq=False)
class Trail:
    storage: Storage
    clock: Clock
    registry: SessionRegistry
    # Takes the ids of memories of the trail.
    discard: Callable[[list[str]], None]

    def find(self, caller: Caller, id: str) -> Session | None:
        return self.registry.find(caller, id)

    def ensure(
        self,
        caller: Caller,
        id: str,
        project: str,
        agent: str | None,
        at: datetime,
        workspace: str | None = None,
    ) -> Session:
        with self.storage.transaction():
            while (session := self.find(caller, id)) is None:
                self.registry.create(caller, id, Place(project, workspace), agent, at, {})

        return session

    def record(self, session: str, event: SessionEvent) -> bool:
        with self.storage.transaction():
            if self._has(session, event):
                return False

            self._count_event(session, event)
            text = self._insert(session, event)

            self.registry.touch(session, event.at)
            if event.kind == "end":
                self.registry.end(session, text or "ended", event.at)

        return True

    def record_injection(self, caller: Caller, injection: Injection) -> None:
        id, ids = injection.session_id, [candidate.id for candidate in injection.given]
        if not (session := self.find(caller, id)):
            return

        with self.storage.transaction():
            if injection_log.add(self.storage, injection, session.project) and ids:
                text = " ".join(ids)
                event = SessionEvent(id=injection.id, kind="injection", at=injection.at, text=text)
                self.record(id, event)
                self.count(id, memory_reads=len(ids))

    def load(self, session: str, event: SessionEvent) -> bool:
        """Store an exported event. It is not counted, as its session brings its own counters."""
        if not self.registry.select("WHERE id = ?", [session]):
            raise NotFoundError(f"Its session {session} is not in the store")
        if self._has(session, event):
            return False

        self._insert(session, event)
        return True

    def attach(self, session: str, events: Sequence[str], memory: str, place: str) -> None:
        # A turn whose prompt was missed has the id of its first step, which has its own memory.
        self.storage.execute(
            "UPDATE session_events SET memory = ?, place = ?"
            " WHERE session = ? AND id IN ? AND memory IS NULL",
            [memory, place, session, list(events)],
        )

    def withdraw(self, memory: str, *, keep_files: bool = False) -> None:
        if self.storage.query("SELECT 1 FROM session_events WHERE memory = ? LIMIT 1", [memory]):
            with self.storage.transaction():
                self.discard(eraser.withdraw(self.storage, memory, keep_files=keep_files))

    def count(
        self, session: str, *, memory_reads: int = 0, memory_writes: int = 0, tokens: int = 0
    ) -> None:
        self._add(session, memory_reads=memory_reads, memory_writes=memory_writes, tokens=tokens)

    def expire_steps(self, before: datetime, *, dry_run: bool) -> Iterator[int]:
        old, times = self.registry.timekeeper.ages().at_least(self.clock.now() - before, "at")
        steps = f"FROM session_events WHERE session = ? AND {old} AND kind IN ?"
        sessions = self.storage.query(
            "SELECT id FROM sessions WHERE coalesce(end_reason, '') != 'imported' AND EXISTS"
            f" (SELECT 1 FROM session_events WHERE session = sessions.id AND {old})",
            times,
        )

        for (session,) in sessions:
            params = [session, *times, [*TRAIL_TYPES, "memory_call"]]
            [(count,)] = self.storage.query(f"SELECT count(*) {steps}", params)
            if count and not dry_run:
                self.storage.execute(f"DELETE {steps}", params)
            yield count

    def undistilled(self, limit: int) -> list[PromptedTurn]:
        select = f"SELECT memory, session, place FROM {_UNDISTILLED} ORDER BY at DESC LIMIT ?"
        return [
            PromptedTurn(memory, session, place)
            for memory, id, place in self.storage.query(select, [limit])
            for session in self.registry.select("WHERE id = ?", [id])
        ]

    def count_undistilled(self) -> int:
        return int(self.storage.query(f"SELECT count(*) FROM {_UNDISTILLED}")[0][0])

    def mark_distilled(self, memory: str) -> None:
        self.storage.execute("UPDATE session_events SET distilled = 1 WHERE memory = ?", [memory])

    def making_call(self, caller: Caller, call: str) -> str | None:
        rows = self.storage.query(
            "SELECT session FROM session_events JOIN sessions ON sessions.id = session"
            " WHERE kind = 'memory_call' AND text = ? AND at > ? AND owner = ?"
            " ORDER BY at DESC LIMIT 1",
            [call, to_micros(self.clock.now() - _CALL_ANNOUNCED_WITHIN), caller.user],
        )
        return rows[0][0] if rows else None

    def events(self, session: str, after: int, limit: int) -> list[tuple[int, SessionEvent]]:
        """In order of time, each with its number. `after` is such a number, or 0."""
        sql = "SELECT at, number FROM session_events WHERE session = ? AND number = ?"
        [start] = self.storage.query(sql, [session, after]) or [(-(2**62), 0)]

        return self._select(
            "session = ? AND (at, number) > (?, ?) ORDER BY at, number LIMIT ?",
            [session, *start, limit],
        )

    def latest(self, session: str, kind: str | None, limit: int) -> list[SessionEvent]:
        numbered = self._select(
            "session = ? AND ? IN (kind, '') ORDER BY at DESC, number DESC LIMIT ?",
            [session, kind or "", limit],
        )
        return [event for _, event in numbered]

    def erase_text_of(self, memory: str) -> None:
        if events := self.storage.query(
            "SELECT session, id FROM session_events WHERE memory = ?", [memory]
        ):
            injection_log.drop_words_of_events(self.storage, events)
            self.storage.execute(
                "UPDATE session_events SET text = '', text_checksum = NULL, memory = NULL,"
                " error = CASE WHEN error IS NOT NULL THEN '' END WHERE memory = ?",
                [memory],
            )

    def _has(self, session: str, event: SessionEvent) -> bool:
        sql = "SELECT 1 FROM session_events WHERE session = ? AND id = ?"
        return bool(self.storage.query(sql, [session, event.id]))

    def _insert(self, session: str, event: SessionEvent) -> str:
        """Returns the text as it is kept."""
        [(number,)] = self.storage.execute(
            "UPDATE sessions SET events = events + 1 WHERE id = ? RETURNING events", [session]
        )
        at, text = to_micros(event.at), event.text[:LONGEST_TEXT].replace("\0", "")
        checksum = EVENTS.checksum(text, event.error)
        self.storage.execute(
            "INSERT INTO session_events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, 0)",
            [session, number, event.id, event.kind, at, text, event.error, event.memory, checksum],
        )
        return text

    def _select(self, clauses: str, params: Params) -> list[tuple[int, SessionEvent]]:
        rows = self.storage.query(
            "SELECT number, id, kind, at, text, error, CASE WHEN text != '' THEN memory END"
            f" FROM session_events WHERE {clauses}",
            params,
        )
        return [
            (n, SessionEvent(id=id, kind=kind, at=from_micros(at), text=t, error=e, memory=memory))
            for n, id, kind, at, t, e, memory in rows
        ]

    def _count_event(self, session: str, event: SessionEvent) -> None:
        at = to_micros(event.at)

        if counter := _COUNTERS.get(event.kind):
            self._add(session, **{counter: 1}, repeated_failures=self._is_repeat(session, event))

        if event.kind == "prompt":
            self.storage.execute("UPDATE sessions SET asked_at = ? WHERE id = ?", [at, session])
        elif event.kind == "answer":
            self.storage.execute(
                "UPDATE sessions SET answers = answers + 1, asked_at = NULL,"
                " answering_micros = answering_micros + (? - asked_at)"
                " WHERE id = ? AND asked_at <= ?",
                [at, session, at],
            )

    def _is_repeat(self, session: str, event: SessionEvent) -> bool:
        if event.error is None:
            return False

        earlier = self.storage.query(
            "SELECT text, error FROM session_events WHERE session = ? AND error IS NOT NULL"
            " ORDER BY number DESC LIMIT ?",
            [session, _FAILURES_COMPARED],
        )
        this = event.text, error_signatures(event.error)
        return any((text, error_signatures(error)) == this for text, error in earlier)

    def _add(self, session: str, **amounts: int) -> None:
        if amounts := {column: int(amount) for column, amount in amounts.items() if amount}:
            changes = ", ".join(f"{column} = {column} + ?" for column in amounts)
            sql = f"UPDATE sessions SET {changes} WHERE id = ?"
            self.storage.execute(sql, [*amounts.values(), session])
