"""The `Storage` contract on one SQLite file: one writer, and a few readers."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path

import apsw

from bethink.contracts.storage import Migration, Params, Row, Storage
from bethink.errors import StorageError, UnavailableError
from bethink_plugins.storage.sqlite.connection import (
    BUSY_MILLISECONDS,
    connect,
    create_private,
    run,
    switch_to_wal,
    texts_checked,
    translated_errors,
)
from bethink_support.sql.migrations import APPLIED, pending_migrations
from bethink_support.sql.sqlite_format import FORMAT_VERSION, run_portable, tables_in
from bethink_support.sql.transactions import SqlStorage

log = logging.getLogger(__name__)

# Opening one takes as long as half a search, and each can hold 16 MB of pages.
_IDLE_READERS = 4
_SCAN_PAGE = 500


class SqliteStorage(SqlStorage[apsw.Connection]):
    def __init__(
        self,
        path: Path,
        migrations: Mapping[str, Sequence[Migration]],
        before_migrating: Callable[[Storage], object] = bool,
        on_damage: Callable[[], object] = bool,
    ) -> None:
        super().__init__()
        self._path = path
        self._before_migrating = before_migrating
        self._explained = partial(translated_errors, path, on_damage)
        self._write_lock = threading.Lock()
        self._readers: list[apsw.Connection] = []
        self._extensions: list[str] = []
        self._loaded: dict[apsw.Connection, int] = {}
        self._closed = False

        create_private(path)
        with self._explained():
            self._writer = connect(path, self._out_of_time)
            try:
                self._open(migrations)
                self._is_open = True
            except BaseException:
                self._writer.close()
                raise

    def load_extension(self, library: str) -> None:
        """Load a SQLite extension into every connection, each at its next use."""
        self._extensions.append(library)

    def execute_many(self, sql: str, rows: Iterable[Params]) -> None:
        with self.transaction(), self._explained():
            self._writer.executemany(sql, rows)

    def claim(self, sql: str, params: Params = ()) -> list[Row]:
        return self.execute(sql, params)

    def tables(self) -> dict[str, list[str]]:
        return tables_in(self)

    def scan(self, sql: str) -> Iterator[list[Row]]:
        connection = self._thread.writing or self._thread.reading
        if connection is None:
            raise StorageError("A scan needs a transaction or a snapshot")

        with self._explained(), texts_checked():
            rows = connection.execute(sql)
            while page := list(islice(rows, _SCAN_PAGE)):
                yield page

    def copy_to(self, path: Path) -> None:
        with self._explained(), closing(connect(self._path, bool)) as connection:
            run(connection, "PRAGMA cache_size = -2000")  # each page passes only once
            run(connection, "VACUUM INTO ?", [path.absolute().as_uri()])

    def outside_a_transaction(self, sql: str) -> list[Row]:
        """For VACUUM and checkpoints, in the writer's turn."""
        with self._write_lock:
            return self._run(self._writer, sql)

    def close(self) -> None:
        with self._write_lock, self._explained():
            if self._closed:
                return
            self._closed = True

            while self._readers:
                self._readers.pop().close()

            try:
                # Another process may be reading; it will empty the log when it closes.
                self._writer.set_busy_timeout(100)
                run(self._writer, "PRAGMA wal_checkpoint(TRUNCATE)")
            finally:
                self._writer.close()

        log.debug("Closed %s", self._path)

    def _open(self, migrations: Mapping[str, Sequence[Migration]]) -> None:
        writer = self._writer

        # Until the store is known to be ours, not even closing it may change the file.
        wal = Path(f"{self._path}-wal")
        writer.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, int(_holds_data(wal)))

        [(version,)] = run(writer, "PRAGMA user_version")
        if version > FORMAT_VERSION:
            raise StorageError(
                f"{self._path} was written by a newer version of Bethink (format {version}; this"
                f" one reads {FORMAT_VERSION}) and is left untouched; upgrade to open it"
            )

        applied = run(writer, APPLIED) if version else []
        pending = pending_migrations(applied, migrations)

        writer.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0)
        if not version:  # only a new file takes it, and it lets space be given back in steps
            run(writer, "PRAGMA auto_vacuum = INCREMENTAL")
        switch_to_wal(writer)
        run(writer, "PRAGMA wal_checkpoint(PASSIVE)")

        if pending or version < FORMAT_VERSION:
            with self.transaction():
                # Asked again, as another process may have come first.
                if version and pending_migrations(self.query(APPLIED), migrations):
                    self._before_migrating(self)

                self.migrate(migrations)
                self.execute(f"PRAGMA user_version = {FORMAT_VERSION}")

    def _run(self, connection: apsw.Connection, sql: str, params: Params = ()) -> list[Row]:
        if connection is self._thread.writing and not connection.in_transaction:
            raise StorageError(f"{self._path}: an earlier error rolled this transaction back")

        try:
            if self._loaded.get(connection, 0) < len(self._extensions):
                self._load_extensions(connection)

            return run_portable(connection, sql, params)
        except Exception:
            with self._explained(), texts_checked():  # only now, as they cost more than a query
                raise

    def _read(self, sql: str, params: Params) -> list[Row]:
        connection = self._take_reader()
        try:
            return self._run(connection, sql, params)
        finally:
            self._end(connection, then=self._put_back)

    @contextmanager
    def _write_transaction(self) -> Iterator[apsw.Connection]:
        if not self._write_lock.acquire(timeout=6 * BUSY_MILLISECONDS / 1000):
            raise UnavailableError(f"{self._path} is busy with a long write; try again")

        try:
            self._run(self._writer, "BEGIN IMMEDIATE")
            yield self._writer
            self._run(self._writer, "COMMIT")
        finally:
            self._end(self._writer, then=lambda _: self._write_lock.release())

    @contextmanager
    def _read_transaction(self) -> Iterator[apsw.Connection]:
        connection = self._take_reader()
        try:
            self._run(connection, "BEGIN")
            yield connection
        finally:
            self._end(connection, then=self._put_back)

    def _take_reader(self) -> apsw.Connection:
        if self._closed:
            raise StorageError(f"{self._path} is closed")

        try:
            return self._readers.pop()  # the last one used has the warmest cache
        except IndexError:
            with self._explained():
                connection = connect(self._path, self._out_of_time)
                run(connection, "PRAGMA query_only = ON")
                return connection

    def _end(self, connection: apsw.Connection, then: Callable[[apsw.Connection], object]) -> None:
        """Roll back whatever is still open, and hand the connection on in any case."""
        try:
            if not self._closed and connection.in_transaction:
                with self._explained():
                    run(connection, "ROLLBACK")
        finally:
            then(connection)

    def _put_back(self, reader: apsw.Connection) -> None:
        if len(self._readers) < _IDLE_READERS and not self._closed:
            self._readers.append(reader)
        else:
            self._loaded.pop(reader, None)
            reader.close()

    def _load_extensions(self, connection: apsw.Connection) -> None:
        wanted = list(self._extensions)

        connection.enable_load_extension(True)
        for library in wanted[self._loaded.get(connection, 0) :]:
            connection.load_extension(library)
        connection.enable_load_extension(False)

        self._loaded[connection] = len(wanted)

    def _out_of_time(self) -> bool:
        return self._thread.deadline is not None and time.monotonic() > self._thread.deadline


def _holds_data(path: Path) -> bool:
    try:
        return path.stat().st_size > 0
    except FileNotFoundError:
        return False
