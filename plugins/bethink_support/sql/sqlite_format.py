"""What the SQLite backend and the backup plugin share, as a backup can serve as the database."""

from bethink.contracts.storage import Storage

FORMAT_VERSION = 1


def tables_in(storage: Storage) -> dict[str, list[str]]:
    """The columns of each table. Virtual tables and SQLite's own are left out."""
    rows = storage.query(
        "SELECT name FROM sqlite_schema WHERE type = 'table' AND rootpage > 0"
        " AND name NOT GLOB 'sqlite_*' ORDER BY rowid"
    )
    columns = "SELECT name FROM pragma_table_info(?)"
    return {table: [name for (name,) in storage.query(columns, [table])] for (table,) in rows}
