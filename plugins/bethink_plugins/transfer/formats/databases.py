"""Reads another program's SQLite file, and leaves no trace beside it."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import apsw

from bethink import InvalidInputError
from bethink_support.sql.names import quoted

_MAGIC = b"SQLite format 3\0"
_WAL_MODE = slice(18, 19)


class Database:
    def __init__(self, connection: apsw.Connection) -> None:
        self._connection = connection

    def tables(self) -> list[str]:
        # A virtual table has no root page, and may need an extension that is not here.
        select = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0 ORDER BY 1"
        return [str(name) for (name,) in self._connection.execute(select)]

    def columns(self, table: str) -> list[str]:
        """Empty if there is no such table."""
        select = "SELECT lower(name) FROM pragma_table_info(?)"
        return [str(name) for (name,) in self._connection.execute(select, [table])]

    def rows(self, table: str, *order: str) -> Iterator[dict[str, Any]]:
        if not (columns := self.columns(table)):
            return

        # As bytes, since one text that is no UTF-8 would end the query.
        selected = (
            f"iif(typeof({c}) = 'text', CAST({c} AS BLOB), {c})" for c in map(quoted, columns)
        )
        sorted_by = ", ".join(quoted(name) for name in order if name in columns)
        select = f"SELECT {', '.join(selected)} FROM {quoted(table)}"
        [(encoding,)] = self._connection.execute("PRAGMA encoding")

        for row in self._connection.execute(
            f"{select} ORDER BY {sorted_by}" if sorted_by else select
        ):
            yield {
                name: _decoded(value, encoding) for name, value in zip(columns, row, strict=True)
            }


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
            yield Database(connection)
    except apsw.Error as error:
        raise InvalidInputError(f"{path}: reading it failed: {error}") from error


def _header(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(100)


def _decoded(value: Any, encoding: str) -> Any:
    if not isinstance(value, bytes):
        return value
    if encoding != "UTF-8":
        return value.decode(encoding, "replace")

    return value.decode()
