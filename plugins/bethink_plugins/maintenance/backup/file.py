"""A backup is a SQLite store, whichever database it was taken from."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import apsw

from bethink import Migration, Params, Row, StorageError
from bethink_support.sql.copying import backend_tables
from bethink_support.sql.sqlite_format import FORMAT_VERSION, open_database, run_portable, tables_in
from bethink_support.sql.statements import quoted
from bethink_support.sql.transactions import SqlStorage

_PAGE = 500


class BackupFile(SqlStorage[apsw.Connection]):
    """As much of a `Storage` as copying needs, for one thread."""

    def __init__(self, path: Path, *, writable: bool = False) -> None:
        super().__init__()
        self._path = path

        with self._explained():
            self._connection = open_database(path, writable=writable)

    def verify(self) -> None:
        [(version,)] = self.query("PRAGMA user_version")
        if version > FORMAT_VERSION:
            raise StorageError(
                f"{self._path} is from a newer version of Bethink; upgrade to use it"
            )
        if not version or "migrations" not in self.tables():
            raise StorageError(f"{self._path} is no backup of Bethink's")

        [(verdict,)] = self.query("PRAGMA quick_check(1)")
        if verdict != "ok":
            raise StorageError(f"{self._path} is damaged: {' '.join(verdict.split())}")

    def execute_many(self, sql: str, rows: Iterable[Params]) -> None:
        with self.transaction(), self._explained():
            self._connection.executemany(sql, rows)

    def claim(self, sql: str, params: Params = ()) -> list[Row]:
        raise StorageError(f"{self._path} is a backup, and has no workers")

    def migrate(self, migrations: Mapping[str, Sequence[Migration]]) -> None:
        super().migrate(migrations)
        self.execute(f"PRAGMA user_version = {FORMAT_VERSION}")

    def tables(self) -> dict[str, list[str]]:
        return tables_in(self)

    def scan(self, sql: str) -> Iterator[list[Row]]:
        with self._explained():
            rows = self._connection.execute(sql)
            while page := list(islice(rows, _PAGE)):
                yield page

    def rows_changed(self) -> int:
        return self._connection.total_changes()

    def drop_backend_indexes(self) -> None:
        """They keep the words of deleted memories, and a restore builds them anew anyway."""
        virtual = "SELECT name FROM sqlite_schema WHERE type = 'table' AND rootpage = 0"
        for (name,) in self.query(virtual):
            self.execute(f"DROP TABLE {quoted(name)}")
        for name in backend_tables(self):
            self.execute(f"DROP TABLE {quoted(name)}")

    def vacuum(self) -> None:
        self._run(self._connection, "VACUUM")

    def close(self) -> None:
        self._connection.close()

    def _run(self, connection: apsw.Connection, sql: str, params: Params = ()) -> list[Row]:
        with self._explained():
            return run_portable(connection, sql, params)

    def _read(self, sql: str, params: Params) -> list[Row]:
        return self._run(self._connection, sql, params)

    @contextmanager
    def _write_transaction(self) -> Iterator[apsw.Connection]:
        with self._explained(), self._connection:
            yield self._connection

    _read_transaction = _write_transaction

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (apsw.Error, UnicodeDecodeError) as error:
            raise StorageError(f"{self._path}: {error}") from error
