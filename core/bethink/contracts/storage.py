"""The database, spoken to in SQL that is written once for SQLite and PostgreSQL.

Parameters are `?`. For a list, write `column IN ?`. Columns are INTEGER (64 bits), REAL, TEXT
(without NUL) or BLOB; there are no booleans, so store 0 and 1.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

from bethink.errors import StorageError

Row = tuple[Any, ...]
Params = Sequence[Any]

MIGRATIONS_TABLE = """
    CREATE TABLE IF NOT EXISTS migrations (
        plugin TEXT NOT NULL,
        name TEXT NOT NULL,
        position INTEGER NOT NULL,
        script TEXT NOT NULL,
        PRIMARY KEY (plugin, name)
    )
"""


@dataclass(frozen=True)
class Migration:
    """Statements that run once in a store's life, all or none."""

    name: str
    script: str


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
    """Storage that is SQLite."""

    def load_extension(self, library: str) -> None: ...


@runtime_checkable
class WritesConcurrently(Storage, Protocol):
    """Storage that is PostgreSQL."""

    def execute_concurrently(self, sql: str, params: Params = ()) -> list[Row]:
        """Write without waiting for the writer's turn. The statement must be safe to repeat."""


def quoted(name: str) -> str:
    """A table's or column's name, for SQL."""
    return '"' + name.replace('"', '""') + '"'


def pending_migrations(
    applied: Iterable[Row], migrations: Mapping[str, Sequence[Migration]]
) -> list[tuple[str, Migration]]:
    """What is left to run, given the (plugin, name) rows of what ran. Refuses a newer store."""
    done = set(applied)

    for plugin, name in sorted(done):
        if plugin in migrations and all(known.name != name for known in migrations[plugin]):
            raise StorageError(
                f"This store was written by a newer version (the plugin {plugin} does not know"
                f" its migration {name}) and is left untouched; upgrade to open it"
            )

    return [
        (plugin, migration)
        for plugin, listed in migrations.items()
        for migration in listed
        if (plugin, migration.name) not in done
    ]


def apply_migrations(
    storage: Storage,
    migrations: Mapping[str, Sequence[Migration]],
    run_script: Callable[[str], object],
) -> None:
    """`Storage.migrate` for a backend that can run a script inside a transaction."""
    with storage.transaction():
        run_script(MIGRATIONS_TABLE)
        applied = storage.query("SELECT plugin, name FROM migrations")
        pending = pending_migrations(applied, migrations)

        for position, (plugin, migration) in enumerate(pending, len(applied)):
            try:
                run_script(migration.script)
            except StorageError as error:
                raise StorageError(
                    f"The migration {migration.name} of the plugin {plugin} failed: {error}"
                ) from error

            # With its script kept, a table can be made elsewhere while its plugin is off.
            storage.execute(
                "INSERT INTO migrations VALUES (?, ?, ?, ?)",
                [plugin, migration.name, position, migration.script],
            )
