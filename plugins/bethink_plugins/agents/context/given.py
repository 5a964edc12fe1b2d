"""Remembers what each session has been given, and what each user has been told."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

from bethink import Caller, Clock, Migration, Storage, Timekeeper
from bethink.clock import to_micros

MIGRATION = Migration(
    "create_given",
    """
    CREATE TABLE context_given (
        session TEXT NOT NULL,
        subagent TEXT NOT NULL,
        memory TEXT NOT NULL,
        given_at INTEGER NOT NULL,
        PRIMARY KEY (session, subagent, memory)
    )
    """,
)

REMEMBERED_FOR = timedelta(days=30)
_WHOSE = "session = ? AND subagent = ?"


class Recipient(NamedTuple):
    session: str
    subagent: str

    @classmethod
    def of(cls, caller: Caller, session: str = "", subagent: str | None = None) -> "Recipient":
        """It includes the user, so that nobody can withhold memories from another's session.

        With no session, it is the user in person.
        """
        return cls(f"{caller.user}/{session}", subagent or "")


@dataclass(eq=False)
class GivenLog:
    storage: Storage
    clock: Clock

    def among(self, to: Recipient, ids: list[str]) -> set[str]:
        select = f"SELECT memory FROM context_given WHERE {_WHOSE} AND memory IN ?"
        return {id for (id,) in self.storage.query(select, [*to, ids])} if ids else set()

    def add(self, to: Recipient, ids: Iterable[str]) -> None:
        now = to_micros(self.clock.now())
        insert = "INSERT INTO context_given VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING"
        self.storage.execute_many(insert, [(*to, id, now) for id in ids])

    def remove(self, to: Recipient, ids: list[str]) -> None:
        delete = f"DELETE FROM context_given WHERE {_WHOSE} AND memory IN ?"
        self.storage.execute(delete, [*to, ids])

    def clear(self, to: Recipient) -> None:
        self.storage.execute(f"DELETE FROM context_given WHERE {_WHOSE}", to)

    def sweep(self, timekeeper: Timekeeper) -> None:
        old, times = timekeeper.ages().at_least(REMEMBERED_FOR, "given_at")
        self.storage.execute(f"DELETE FROM context_given WHERE {old}", times)
