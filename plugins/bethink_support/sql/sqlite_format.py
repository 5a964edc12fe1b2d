"""What the SQLite backend and the backup plugin share, as a backup can serve as the database."""

import re
from functools import lru_cache
from pathlib import Path

import apsw
import msgspec

from bethink.contracts.storage import Params, Row, Storage

FORMAT_VERSION = 1

_LITERAL_OR_LIST = re.compile(r"('[^']*'|--[^\n]*)|\b(?i:IN)\s+\?")


def open_database(path: Path, *, writable: bool = True) -> apsw.Connection:
    # As a URI, a path's bytes reach SQLite whatever the locale makes of them.
    flags = apsw.SQLITE_OPEN_READWRITE if writable else apsw.SQLITE_OPEN_READONLY
    return apsw.Connection(path.absolute().as_uri(), flags | apsw.SQLITE_OPEN_URI)


def tables_in(storage: Storage) -> dict[str, list[str]]:
    """The columns of each table. Virtual tables and SQLite's own are left out."""
    rows = storage.query(
        "SELECT name FROM sqlite_schema WHERE type = 'table' AND rootpage > 0"
        " AND name NOT GLOB 'sqlite_*' ORDER BY rowid"
    )
    columns = "SELECT name FROM pragma_table_info(?)"
    return {table: [name for (name,) in storage.query(columns, [table])] for (table,) in rows}


def run_portable(connection: apsw.Connection, sql: str, params: Params = ()) -> list[Row]:
    """Run SQL that is written as the `Storage` contract describes."""
    bound = [_as_json(value) if isinstance(value, list | tuple) else value for value in params]
    return connection.execute(_to_dialect(sql), bound).fetchall()


def _as_json(values: object) -> str:
    return msgspec.json.encode(values).decode()


@lru_cache(maxsize=512)
def _to_dialect(sql: str) -> str:
    sql = _LITERAL_OR_LIST.sub(lambda found: found[1] or "IN (SELECT value FROM json_each(?))", sql)
    return sql.replace("FOR UPDATE SKIP LOCKED", "")  # SQLite has one writer at a time anyway
