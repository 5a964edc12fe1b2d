"""Reads what can still be read of a damaged database into a sound one."""

import shutil
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

import apsw

from bethink import Migration, Row, StorageError
from bethink.contracts.host import DeclaredTables
from bethink_plugins.storage.sqlite.connection import translated_errors
from bethink_plugins.storage.sqlite.first_page import PAGE_BYTES, new_first_page
from bethink_plugins.storage.sqlite.storage import SqliteStorage
from bethink_support.sql.copying import migrations_of, portable_tables, recorded_migrations
from bethink_support.sql.sqlite_format import open_database
from bethink_support.sql.statements import quoted

# A full disk or a failed read is no reason to pass over a row, so those errors end the recovery.
_DAMAGE = (apsw.CorruptError, apsw.NotADBError, apsw.SQLError, apsw.TooBigError, UnicodeDecodeError)
_TRIES_PER_STRIDE = 64
_LONGEST_STRIDE = 2**32


@dataclass
class SalvageResult:
    memories: int = 0
    # The tables that could not be read to their ends.
    broken: list[str] = field(default_factory=list)


def salvage(
    damaged: Path, target: SqliteStorage, scratch: Path, declared: DeclaredTables
) -> SalvageResult:
    """A table that is whole replaces the target's, and the rows of a broken one join those."""
    for patch in (b"", new_first_page(damaged)):
        copy = _copy_with(damaged, scratch, patch)

        with translated_errors(copy), closing(_open(copy)) as source:
            if tables := _tables_of(source):
                return _take_tables(source, tables, target, declared)

    return SalvageResult(broken=list(_tables_to_salvage(target, declared)))


def _tables_to_salvage(target: SqliteStorage, declared: DeclaredTables) -> dict[str, list[str]]:
    tables = declared(migrations_of(target))
    return portable_tables(target, but=[name for name, table in tables.items() if table.derived])


def _copy_with(damaged: Path, scratch: Path, patch: bytes) -> Path:
    copy = scratch / f"damaged-{len(patch)}.db"

    for old in scratch.glob("damaged-*"):
        old.unlink()
    for ending in ("", "-wal"):
        with suppress(FileNotFoundError):
            shutil.copyfile(f"{damaged}{ending}", f"{copy}{ending}")

    with copy.open("r+b") as file:
        # SQLite would read the rest of a page that is cut short as zeros.
        file.truncate(copy.stat().st_size // PAGE_BYTES * PAGE_BYTES)
        file.write(patch)

    return copy


def _open(path: Path) -> apsw.Connection:
    connection = open_database(path)
    # With this, SQLite puts up with a file that is cut short, and with parts of a schema.
    connection.config(apsw.SQLITE_DBCONFIG_WRITABLE_SCHEMA, 1)
    connection.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)
    return connection


def _tables_of(source: apsw.Connection) -> dict[str, list[str]]:
    """The columns of each table that SQLite could make sense of."""
    tables = {}

    with suppress(*_DAMAGE):
        for (name,) in source.execute("SELECT name FROM sqlite_schema WHERE type = 'table'"):
            with suppress(*_DAMAGE):
                columns = source.execute("SELECT name FROM pragma_table_info(?)", [name])
                tables[str(name).lower()] = [str(column).lower() for (column,) in columns]

    return tables


def _take_tables(
    source: apsw.Connection,
    found: dict[str, list[str]],
    target: SqliteStorage,
    declared: DeclaredTables,
) -> SalvageResult:
    salvaged = SalvageResult()
    target.outside_a_transaction("PRAGMA foreign_keys = OFF")  # a row's parent may be lost
    target.migrate(_migrations_in(source))

    for table, wanted in _tables_to_salvage(target, declared).items():
        columns = [column for column in found.get(table, ()) if column in wanted]
        rows, is_whole = _take_table(source, table, columns, target) if columns else (0, False)

        salvaged.memories += rows if table == "memories" else 0
        salvaged.broken += [] if is_whole else [table]

    return salvaged


def _migrations_in(source: apsw.Connection) -> dict[str, list[Migration]]:
    """So that the tables of a plugin that is switched off are saved too."""
    try:
        return recorded_migrations(source.execute)
    except _DAMAGE:
        return {}


def _take_table(
    source: apsw.Connection, table: str, columns: list[str], target: SqliteStorage
) -> tuple[int, bool]:
    """Returns how many rows it saved, and whether those were all."""
    names = ", ".join(map(quoted, columns))
    select = f"SELECT rowid, {names} FROM {quoted(table)} WHERE rowid > ? ORDER BY rowid"
    insert = (
        f"INSERT OR REPLACE INTO {quoted(table)} ({names}) VALUES (?{', ?' * (len(columns) - 1)})"
    )

    is_whole, saved = None not in _rows(source, select), 0

    with target.transaction():
        if is_whole:
            target.execute(f"DELETE FROM {quoted(table)}")

        for row in filter(None, _rows(source, select)):
            try:
                target.execute(insert, row)
                saved += 1
            except StorageError as error:
                if not isinstance(error.__cause__, apsw.ConstraintError | apsw.MismatchError):
                    raise
                is_whole = False

    return saved, is_whole


def _rows(source: apsw.Connection, select: str) -> Iterator[Row | None]:
    """None wherever it runs into damage. It then leaps ahead, further the more often it fails."""
    last, failures = -1, 0

    while (stride := 2 ** (failures // _TRIES_PER_STRIDE)) < _LONGEST_STRIDE:
        try:
            for rowid, *row in source.execute(select, [last]):
                if isinstance(rowid, int) and last < rowid < 2**62:
                    last, failures = rowid, 0
                    yield tuple(row)
                else:
                    yield None
            return
        except _DAMAGE:
            last, failures = last + stride, failures + 1
            yield None
