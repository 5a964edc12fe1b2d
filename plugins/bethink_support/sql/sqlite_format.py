"""What the SQLite backend and the backup plugin share, as a backup can serve as the database."""

from pathlib import Path

import apsw

from bethink.contracts.storage import Storage

FORMAT_VERSION = 1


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
