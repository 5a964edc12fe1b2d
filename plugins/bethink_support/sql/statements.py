"""Statements that differ only in their table and columns."""

from collections.abc import Collection

from bethink.contracts.storage import Storage


def insert_into(table: str, columns: Collection[str]) -> str:
    """With a parameter for each column."""
    return f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"


def merge_rows(storage: Storage, table: str, columns: str, source: str, target: str) -> None:
    """Move a project's rows to another, whose own rows win. `columns` are all but `project`."""
    storage.execute(
        f"INSERT INTO {table} (project, {columns}) SELECT ?, {columns} FROM {table}"
        " WHERE project = ? ON CONFLICT DO NOTHING",
        [target, source],
    )
    storage.execute(f"DELETE FROM {table} WHERE project = ?", [source])


def quoted(name: str) -> str:
    """A table's or column's name, for SQL."""
    return '"' + name.replace('"', '""') + '"'
