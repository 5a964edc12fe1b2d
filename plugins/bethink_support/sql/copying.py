"""Copies every table from one database to another, and proves that the copy is whole."""

import hashlib
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

import msgspec

from bethink.contracts.host import DeclaredTables
from bethink.contracts.storage import Migration, Row, Storage, Table
from bethink.errors import ConflictError, NotFoundError, StorageError
from bethink_support.sql.statements import insert_into, quoted

# Reserved for indexes. Those that no migration makes are a backend's own, and are never copied.
_INDEX_PREFIX = "index_"


@dataclass
class TableChecksum:
    """The rows of a table, with a checksum that their order does not change."""

    rows: int = 0
    checksum: int = 0

    def add(self, page: list[Row]) -> None:
        digests = (hashlib.sha256(msgspec.msgpack.encode(row)).digest() for row in page)
        self.checksum = sum(map(int.from_bytes, digests), self.checksum) % 2**256
        self.rows += len(page)


@dataclass
class CopyResult:
    tables: dict[str, TableChecksum] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def copy_store(
    source: Storage, target: Storage, declared: DeclaredTables, *, replace: bool
) -> CopyResult:
    """Call it inside a transaction of each: one keeps the source still, the other can undo it."""
    tables = declared([*migrations_of(source), *migrations_of(target)])
    if not table_with_records(source, tables):
        raise NotFoundError("The source holds no store, so nothing was moved; check its settings")

    if not replace and (table := table_with_records(target, tables)):
        raise ConflictError(
            f"The target already holds a store (its table {table} has rows), and is left as it"
            " is; --replace overwrites it"
        )

    return copy_tables(source, target)


def copy_tables(source: Storage, target: Storage, but: Collection[str] = ()) -> CopyResult:
    """Replaces the target's rows. `but` names the tables to leave alone."""
    target.migrate(migrations_of(source))
    ours, theirs = portable_tables(source, but), portable_tables(target, but)
    copied = CopyResult()

    # Newest first, as a table can only refer to an older one.
    for table in reversed(theirs):
        target.execute(f"DELETE FROM {quoted(table)}")

    for table, columns in ours.items():
        if table in theirs:
            copied.tables[table] = _copy_table(source, target, table, columns)
        else:
            copied.warnings.append(f"No migration makes the table {table}, so it stays behind")

    return copied


def table_with_records(storage: Storage, declared: Mapping[str, Table]) -> str | None:
    """None if the store is as good as new: starting Bethink once puts rows in some tables."""
    but = [name for name, table in declared.items() if table.derived or table.bookkeeping]
    tables = portable_tables(storage, but)
    return next((t for t in tables if storage.query(f"SELECT 1 FROM {quoted(t)} LIMIT 1")), None)


def migrations_of(source: Storage) -> dict[str, list[Migration]]:
    """As the store recorded them, so that a plugin that is switched off moves too."""
    return recorded_migrations(source.query)


def recorded_migrations(query: Callable[[str], Iterable[Row]]) -> dict[str, list[Migration]]:
    migrations: dict[str, list[Migration]] = {}
    sql = "SELECT plugin, name, script FROM migrations WHERE plugin != '' ORDER BY position"

    for plugin, name, script in query(sql):
        migrations.setdefault(str(plugin), []).append(Migration(str(name), str(script)))

    return migrations


def portable_tables(storage: Storage, but: Collection[str] = ()) -> dict[str, list[str]]:
    """In lower case, as PostgreSQL folds names and SQLite ignores their case."""
    left_out = {"migrations", *backend_tables(storage), *but}
    return {
        table.lower(): [column.lower() for column in columns]
        for table, columns in storage.tables().items()
        if table.lower() not in left_out
    }


def backend_tables(storage: Storage) -> list[str]:
    """The indexes that a backend makes for itself, and fills from the tables that are copied."""
    scripts = " ".join(script for (script,) in storage.query("SELECT script FROM migrations"))
    migrated = set(re.findall(r"\w+", scripts.lower()))
    return [t for t in storage.tables() if t.startswith(_INDEX_PREFIX) and t not in migrated]


def _copy_table(source: Storage, target: Storage, table: str, columns: list[str]) -> TableChecksum:
    names = ", ".join(map(quoted, columns))
    insert = insert_into(quoted(table), list(map(quoted, columns)))
    sent, arrived = TableChecksum(), TableChecksum()

    def pages(storage: Storage) -> Iterator[list[Row]]:
        return storage.scan(f"SELECT {names} FROM {quoted(table)}")

    try:
        for page in pages(source):
            sent.add(page)
            target.execute_many(insert, page)

        for page in pages(target):
            arrived.add(page)
    except StorageError as error:
        raise StorageError(f"Nothing was copied, as the table {table} failed: {error}") from error

    if arrived != sent:
        raise StorageError(
            f"Nothing was copied, as the copy of the table {table} has another checksum"
            f" ({arrived.rows} of {sent.rows} rows arrived)"
        )

    return sent
