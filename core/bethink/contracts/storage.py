"""The database, spoken to in SQL that is written once for SQLite and PostgreSQL.

Parameters are `?`. For a list, write `column IN ?`. Columns are INTEGER (64 bits), REAL, TEXT
(without NUL) or BLOB; there are no booleans, so store 0 and 1.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import KW_ONLY, dataclass
from typing import Any, Protocol, runtime_checkable

Row = tuple[Any, ...]
Params = Sequence[Any]


@dataclass(frozen=True)
class Migration:
    """Statements that run once in a store's life, all or none."""

    name: str
    script: str


@dataclass(frozen=True)
class Table:
    """How backups treat one of a plugin's tables. One that is not declared has these defaults."""

    name: str
    _: KW_ONLY
    # False if its rows must never come back from a backup, as a revoked token must not.
    restore: bool = True
    # The plugin can rebuild it. A recovery leaves it empty, for `bethink_reconcile` to refill.
    derived: bool = False
    # It holds counters or schedules, and no user's data. A restore leaves it as it is.
    bookkeeping: bool = False
    # It has the `id` of each row deleted from that table. A restore names those that come back.
    tombstones_of: str | None = None


class Storage(Protocol):
    """Safe to share between threads. A transaction belongs to the thread that opened it."""

    def query(self, sql: str, params: Params = ()) -> list[Row]:
        """Read. Inside a transaction or snapshot, it sees what that sees."""

    def execute(self, sql: str, params: Params = ()) -> list[Row]:
        """Write, and return any RETURNING rows. Outside a transaction, it commits at once."""

    def execute_many(self, sql: str, rows: Iterable[Params]) -> None: ...

    def transaction(self) -> AbstractContextManager[None]:
        """All or nothing, durable on exit, and one at a time across processes. It nests."""

    def snapshot(self) -> AbstractContextManager[None]:
        """Make the queries inside see one moment, without holding up writers."""

    def after_commit(self, action: Callable[[], object]) -> None:
        """Run this once the outermost transaction commits, or now if none is open."""

    def claim(self, sql: str, params: Params = ()) -> list[Row]:
        """Run an UPDATE whose subquery ends in FOR UPDATE SKIP LOCKED, to take rows of a queue.

        Write it as `id = (SELECT ...)` or in a MATERIALIZED WITH: PostgreSQL may run the
        subquery of an IN again, and so take more rows than its limit.
        """

    def deadline(self, at: float | None) -> AbstractContextManager[None]:
        """Stop this thread's queries with DeadlineError at a `time.monotonic` moment."""

    def migrate(self, migrations: Mapping[str, Sequence[Migration]]) -> None:
        """Apply each plugin's missing migrations. Safe to repeat, and from several processes."""

    def tables(self) -> dict[str, list[str]]:
        """Each table's columns, the oldest table first."""

    def scan(self, sql: str) -> Iterator[list[Row]]:
        """A query's rows, a page at a time. Read it to the end, in a transaction or snapshot."""

    def close(self) -> None: ...


@runtime_checkable
class LoadsExtensions(Protocol):
    """Storage that runs in this process and takes native extensions."""

    def load_extension(self, library: str) -> None: ...


@runtime_checkable
class WritesConcurrently(Storage, Protocol):
    """Storage that can write beside the one transaction."""

    def execute_concurrently(self, sql: str, params: Params = ()) -> list[Row]:
        """Write without waiting for the writer's turn. The statement must be safe to repeat."""
