"""The table of sessions: their life, and their data."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import msgspec

from bethink import (
    Caller,
    Clock,
    ConflictError,
    Event,
    InvalidInputError,
    Session,
    Storage,
    Timekeeper,
)
from bethink.clock import from_micros, to_micros
from bethink.contracts.ages import Ages
from bethink.contracts.host import Announce
from bethink.contracts.project import Place
from bethink.contracts.session import Counters, Status
from bethink.contracts.storage import Params, Row
from bethink_plugins.agents.sessions.schema import SESSIONS
from bethink_support.sql.statements import insert_into

TOO_LARGE = "A session's context and data may take 1 MiB each"

_MAX_DATA_BYTES = 1024 * 1024
# Activity further ahead than this was dated by a wrong clock, and must not block what follows.
_MOST_AHEAD = timedelta(minutes=10)
_NOT_ACTIVE_SINCE = "(last_active_at <= ? OR last_active_at > ?)"
_COUNTER_COLUMNS = (
    "interactions file_reads file_writes executions memory_reads memory_writes repeated_failures"
).split()
_SELECT = f"""
    SELECT id, owner, project, agent, status, started_at, last_active_at, ended_at, end_reason,
        context, data, workspace, tokens, answers, answering_micros, {", ".join(_COUNTER_COLUMNS)}
    FROM sessions
"""


@dataclass(eq=False)
class SessionRegistry:
    storage: Storage
    clock: Clock
    timekeeper: Timekeeper
    announce: Announce
    lifetime: timedelta

    def select(self, clauses: str, params: Params = ()) -> list[Session]:
        rows, ages = self.storage.query(f"{_SELECT} {clauses}", params), self.timekeeper.ages()
        return [self._from_row(row, ages) for row in rows]

    def find(self, caller: Caller, id: str) -> Session | None:
        own = self.select("WHERE id = ? AND owner = ?", [id, caller.user])
        allowed = (s for s in own if caller.projects is None or s.project in caller.projects)
        return next(allowed, None)

    def create(
        self,
        caller: Caller,
        id: str,
        place: Place,
        agent: str | None,
        at: datetime,
        context: dict[str, Any],
    ) -> None:
        text = _pack(context), _pack({})

        if not self.storage.execute(
            """
            INSERT INTO sessions (id, owner, project, workspace, agent, status, started_at,
                last_active_at, context, data, text_checksum)
            VALUES (?, ?, ?, ?, ?, 'active', ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING id
            """,
            [id, caller.user, *place, agent, *[to_micros(at)] * 2, *text, SESSIONS.checksum(*text)],
        ):
            raise ConflictError(f"id: there already is a session {id}")

        self.announce(Event("session.started", {"id": id, "project": place.project}, caller.user))

    def load(self, session: Session) -> bool:
        """Store an exported session, unless this store has it in the same or a later state."""
        counters = session.counters
        # Only the mean is exported, so it counts as one answer.
        timed = counters.mean_response_ms
        row = {
            "id": session.id,
            "owner": session.user,
            "project": session.project,
            "workspace": session.workspace,
            "agent": session.agent,
            "status": session.status,
            "started_at": to_micros(session.started_at),
            "last_active_at": to_micros(session.last_active_at),
            "ended_at": session.ended_at and to_micros(session.ended_at),
            "end_reason": session.end_reason,
            "context": _pack(session.context),
            "data": _pack(session.data),
            "tokens": counters.tokens or 0,
            "answers": int(timed is not None),
            "answering_micros": round(1000 * (timed or 0)),
            **{name: getattr(counters, name) for name in _COUNTER_COLUMNS},
        }
        row["text_checksum"] = SESSIONS.checksum(row["context"], row["data"])

        upsert = (
            f"{insert_into('sessions', row)}"
            f" ON CONFLICT (id) DO UPDATE SET {', '.join(f'{c} = excluded.{c}' for c in row)}"
            " WHERE sessions.last_active_at < excluded.last_active_at"
            " AND sessions.owner = excluded.owner RETURNING id"
        )
        return bool(self.storage.execute(upsert, list(row.values())))

    def follow_turns(self, memories: list[str], place: Place) -> None:
        """Move the sessions whose turns are all among these memories."""
        turns = "SELECT session FROM session_events WHERE kind = 'answer' AND text != ''"
        self.storage.execute(
            "UPDATE sessions SET project = ?, workspace = ? WHERE project <> ?"
            f" AND id IN ({turns} AND memory IN ?) AND NOT EXISTS ({turns}"
            " AND session = sessions.id AND memory IS NOT NULL AND NOT (memory IN ?))",
            [*place, place.project, memories, memories],
        )

    def merge_data(self, session: Session, changes: dict[str, Any]) -> None:
        data = _merged(session.data, changes)
        SESSIONS.write(self.storage, [session.id], [_pack(session.context), _pack(data)])

    def touch(self, id: str, at: datetime) -> None:
        """Activity keeps a session alive, or brings it back. A late report of it does neither."""
        self.storage.execute(
            "UPDATE sessions SET last_active_at = ?, status = 'active', ended_at = NULL,"
            f" end_reason = NULL WHERE id = ? AND {_NOT_ACTIVE_SINCE}",
            [to_micros(at), id, *self._since(at)],
        )

    def end(self, id: str, reason: str, at: datetime) -> None:
        self._close("ended", reason, at, f"id = ? AND {_NOT_ACTIVE_SINCE}", [id, *self._since(at)])

    def sweep(self) -> None:
        self._close("expired", "expired", self.clock.now(), *self.idle())

    def idle(self) -> tuple[str, list[int]]:
        """The condition for sessions that have outlived their last activity."""
        return self.timekeeper.ages().at_least(self.lifetime, "last_active_at")

    def now_for(self, session: Session) -> datetime:
        """The time for its next event, as an agent's clock may run a little ahead of ours."""
        now = self.clock.now()
        return session.last_active_at if now < session.last_active_at <= now + _MOST_AHEAD else now

    def _since(self, at: datetime) -> list[int]:
        return [to_micros(at), to_micros(max(at, self.clock.now()) + _MOST_AHEAD)]

    def _close(self, status: Status, reason: str, at: datetime, where: str, params: Params) -> None:
        with self.storage.transaction():
            for id, project, owner in self.storage.execute(
                "UPDATE sessions SET status = ?, end_reason = ?, ended_at = ?, asked_at = NULL"
                f" WHERE status = 'active' AND {where} RETURNING id, project, owner",
                [status, reason, to_micros(at), *params],
            ):
                self.announce(Event("session.ended", {"id": id, "project": project}, owner))

    def _from_row(self, row: Row, ages: Ages) -> Session:
        id, owner, project, agent, status, started, active, ended, reason, context, data = row[:11]
        workspace, tokens, answers, answering, *counts = row[11:]
        # The sweep has yet to come.
        overdue = status == "active" and ages.of(active) >= self.lifetime

        return Session(
            id=id,
            user=owner,
            project=project,
            workspace=workspace,
            agent=agent,
            status="expired" if overdue else status,
            started_at=from_micros(started),
            last_active_at=from_micros(active),
            expires_at=from_micros(active) + self.lifetime,
            ended_at=None if ended is None else from_micros(ended),
            end_reason=reason,
            context=msgspec.json.decode(context),
            data=msgspec.json.decode(data),
            counters=Counters(
                **dict(zip(_COUNTER_COLUMNS, counts, strict=True)),
                mean_response_ms=round(answering / answers) / 1000 if answers else None,
                tokens=tokens or None,
            ),
        )


def _merged(data: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """As in a JSON merge patch: objects merge, null removes, and anything else replaces."""
    merged = dict(data)

    for key, value in changes.items():
        if value is None:
            merged.pop(key, None)
        elif isinstance(value, dict):
            merged[key] = _merged(old if isinstance(old := data.get(key), dict) else {}, value)
        else:
            merged[key] = value

    return merged


def _pack(data: dict[str, Any]) -> bytes:
    if len(packed := msgspec.json.encode(data)) > _MAX_DATA_BYTES:
        raise InvalidInputError(TOO_LARGE)

    return packed
