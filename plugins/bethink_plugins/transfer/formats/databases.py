"""Reads another program's SQLite file, and leaves no trace beside it."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import apsw

from bethink import InvalidInputError, Skipped
from bethink.contracts.transfer import Tally
from bethink_plugins.transfer.formats.unmapped import left_out_warning
from bethink_support.files.text_files import NOT_UNICODE
from bethink_support.sql.statements import quoted

_MAGIC = b"SQLite format 3\0"
_WAL_MODE = slice(18, 19)


@dataclass(eq=False)
class Database:
    path: Path
    connection: apsw.Connection
    # What `rows` has left out, by place, so that reading a table twice reports it once.
    problems: dict[str, Skipped | Tally] = field(default_factory=dict)

    def tables(self) -> list[str]:
        """Not SQLite's own, nor virtual ones, which may need an extension, nor their parts."""
        select = """
            SELECT name FROM sqlite_master AS t
            WHERE type = 'table' AND rootpage > 0 AND name NOT GLOB 'sqlite_*' AND NOT EXISTS (
                SELECT 1 FROM sqlite_master
                WHERE type = 'table' AND rootpage = 0 AND instr(t.name, name || '_') = 1
            ) ORDER BY 1
        """
        return [str(name) for (name,) in self.connection.execute(select)]

    def count(self, table: str) -> int:
        [(count,)] = self.connection.execute(f"SELECT count(*) FROM {quoted(table)}")
        return int(count)

    def has_value_like(self, table: str, column: str, pattern: str) -> bool:
        select = (
            f"SELECT 1 FROM {quoted(table)} WHERE CAST({quoted(column)} AS TEXT) LIKE ? LIMIT 1"
        )
        return bool(self.connection.execute(select, [pattern]).fetchall())

    def unread_columns(self, table: str, *read: str) -> Iterator[Tally]:
        """A warning, for rows that have no place for further text."""
        others = (name for name in self.columns(table) if name not in read)
        names = [name for name in others if self.has_value_like(table, name, "_%")]
        return left_out_warning(self.path, f"these columns of {table}", names)

    def columns(self, table: str) -> list[str]:
        """Empty if there is no such table."""
        select = "SELECT lower(name) FROM pragma_table_info(?)"
        return [str(name) for (name,) in self.connection.execute(select, [table])]

    def rows(self, table: str, *order: str, only: Sequence[str] = ()) -> Iterator[dict[str, Any]]:
        """Without those whose text is not Unicode. Yield `problems` after the last table."""
        select = "SELECT lower(name) FROM pragma_table_info(?) WHERE type LIKE '%BLOB%'"
        blobs = {name for (name,) in self.connection.execute(select, [table])}
        [(encoding,)] = self.connection.execute("PRAGMA encoding")

        for number, raw in enumerate(self._raw_rows(table, order, only), 1):
            row: dict[str, Any] = dict.fromkeys(raw)
            unreadable = []

            for name, value in raw.items():
                try:
                    row[name] = value.decode(encoding) if isinstance(value, bytes) else value
                except UnicodeDecodeError:
                    if name in blobs:  # such as an embedding
                        warning = f"{self.path}: what is not text in {table}.{name} is left out"
                        self.problems[warning] = Tally(warnings=[warning])
                    else:
                        unreadable.append(name)

            if unreadable:
                label = row.get("id") or row.get("key") or f"number {number}"
                place = f"{self.path}, table {table}, row {label}"
                self.problems[place] = Skipped(place, f"Column {unreadable[0]}: {NOT_UNICODE}")
            else:
                yield row

    def _raw_rows(
        self, table: str, order: Sequence[str], only: Sequence[str]
    ) -> Iterator[dict[str, Any]]:
        """Text comes as bytes, since one value that is not Unicode would end the query."""
        if not (columns := [name for name in self.columns(table) if not only or name in only]):
            return

        cast = (f"iif(typeof({c}) = 'text', CAST({c} AS BLOB), {c})" for c in map(quoted, columns))
        select = f"SELECT {', '.join(cast)} FROM {quoted(table)}"
        if sorted_by := ", ".join(quoted(name) for name in order if name in columns):
            select += f" ORDER BY {sorted_by}"

        for row in self.connection.execute(select):
            yield dict(zip(columns, row, strict=True))


def is_database(path: Path) -> bool:
    return path.is_file() and _header(path).startswith(_MAGIC)


def has_table(path: Path, table: str, *columns: str) -> bool:
    if not is_database(path):
        return False

    with opened(path) as database:
        return set(columns) <= set(found := database.columns(table)) and bool(found)


@contextmanager
def opened(path: Path) -> Iterator[Database]:
    """Even to read it, SQLite would make files beside a database in WAL mode."""
    try:
        with ExitStack() as held:
            log, uri = Path(f"{path}-wal"), f"{path.as_uri()}?mode=ro"

            if log.exists() and log.stat().st_size:
                copy = Path(held.enter_context(tempfile.TemporaryDirectory()), "copy.db")
                shutil.copyfile(path, copy)
                shutil.copyfile(log, f"{copy}-wal")
                uri = f"{copy.as_uri()}?mode=ro"
            elif _header(path)[_WAL_MODE] == b"\2":
                uri += "&immutable=1"

            flags = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
            connection = held.enter_context(closing(apsw.Connection(uri, flags)))
            connection.set_busy_timeout(5000)
            yield Database(path, connection)
    except (apsw.Error, UnicodeDecodeError) as error:  # a table's name may be no Unicode
        raise InvalidInputError(f"{path}: reading it failed: {error}") from error


def _header(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(100)
