"""The `Storage` contract on one schema of a PostgreSQL database."""

import threading
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress

from psycopg.pq import TransactionStatus

from bethink import Storage, StorageError, UnavailableError
from bethink.contracts.storage import Migration, Params, Row
from bethink_plugins.storage.postgres.connections import (
    Connection,
    ConnectionLostError,
    Connections,
)
from bethink_plugins.storage.postgres.dialect import bound, to_dialect
from bethink_plugins.storage.postgres.settings import PostgresSettings
from bethink_support.sql.migrations import APPLIED, pending_migrations
from bethink_support.sql.statements import quoted
from bethink_support.sql.transactions import SqlStorage

FORMAT_VERSION = 1

_FORMAT_LABEL = "Bethink format "
_WRITER_WAIT_SECONDS = 30
# Leaves a late caller time to end its transaction in good order.
_SHORTEST_TIMEOUT_MILLISECONDS = 50
_SCAN_PAGE = 500
# to_regnamespace answers from a cache, which misses what was made while we waited for the lock.
_SCHEMA_ID = "SELECT oid FROM pg_namespace WHERE nspname = ?"


class PostgresStorage(SqlStorage[Connection]):
    def __init__(
        self,
        settings: PostgresSettings,
        migrations: Mapping[str, Sequence[Migration]],
        before_migrating: Callable[[Storage], object] = bool,
    ) -> None:
        super().__init__()
        self._schema = settings.schema
        self._connections = Connections(settings)
        # Writers of this process queue here, and so leave the pool to readers.
        self._write_lock = threading.Lock()
        lock_key = zlib.crc32(f"bethink:{settings.schema}".encode())
        self._begin_writing = f"BEGIN; SELECT pg_advisory_xact_lock({lock_key})"

        try:
            self._open(migrations, before_migrating)
            self._is_open = True
        except BaseException:
            self.close()
            raise

    def execute_many(self, sql: str, rows: Iterable[Params]) -> None:
        if not (params := [bound(row) for row in rows]):
            return

        with self.transaction():
            connection = self._thread.writing
            assert connection

            with self._connections.translated_errors(connection), connection.cursor() as cursor:
                cursor.executemany(to_dialect(sql).encode(), params)

    def execute_concurrently(self, sql: str, params: Params = ()) -> list[Row]:
        if connection := self._thread.writing:
            return self._run(connection, sql, params)

        return self._read(sql, params)

    def claim(self, sql: str, params: Params = ()) -> list[Row]:
        return self.execute_concurrently(sql, params)

    def tables(self) -> dict[str, list[str]]:
        rows = self.query(
            f"""
            SELECT relname::text, array_agg(attname::text ORDER BY attnum)
            FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
            WHERE relnamespace = ({_SCHEMA_ID}) AND relkind = 'r'
                AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
            GROUP BY pg_class.oid, relname ORDER BY pg_class.oid
            """,
            [self._schema],
        )
        return dict(rows)

    def scan(self, sql: str) -> Iterator[list[Row]]:
        self.query(f"DECLARE scan NO SCROLL CURSOR FOR {sql}")
        while page := self.query(f"FETCH {_SCAN_PAGE} FROM scan"):
            yield page

        self.query("CLOSE scan")

    def close(self) -> None:
        self._connections.close()

    def _open(
        self, migrations: Mapping[str, Sequence[Migration]], before: Callable[[Storage], object]
    ) -> None:
        if self._format() and not pending_migrations(self.query(APPLIED), migrations):
            return

        with self.transaction():
            # Asked first, as even IF NOT EXISTS needs the right to create one.
            if not self.query(_SCHEMA_ID, [self._schema]):
                self.execute(f"CREATE SCHEMA {quoted(self._schema)}")

            # Asked again, as another server may have come first.
            if self._format() and pending_migrations(self.query(APPLIED), migrations):
                before(self)

            self.migrate(migrations)
            self.execute(f"COMMENT ON TABLE migrations IS '{_FORMAT_LABEL}{FORMAT_VERSION}'")

    def _format(self) -> int:
        """0 for a new store. Refuses a newer one, and another program's tables."""
        place = f"The schema {self._schema} on {self._connections.name}"
        rows = self.query(
            "SELECT coalesce(obj_description(oid, 'pg_class'), '') FROM pg_class"
            f" WHERE relname = 'migrations' AND relnamespace = ({_SCHEMA_ID})",
            [self._schema],
        )
        if not rows:
            return 0

        version = rows[0][0].removeprefix(_FORMAT_LABEL)
        if not version.isdecimal():
            raise StorageError(f"{place} is another program's; set plugins.postgres.schema")
        if int(version) > FORMAT_VERSION:
            raise StorageError(
                f"{place} was written by a newer version of Bethink (format {version}; this one"
                f" reads {FORMAT_VERSION}) and is left untouched; upgrade to open it"
            )

        return int(version)

    def _run(self, connection: Connection, sql: str, params: Params = ()) -> list[Row]:
        deadline = self._thread.deadline

        with self._connections.translated_errors(connection):
            if deadline is None or _has_failed(connection):
                return _fetch(connection, sql, params)

            return _fetch_by(deadline, connection, sql, params)

    def _read(self, sql: str, params: Params) -> list[Row]:
        # A pooled connection shows only when it is used that the server has restarted.
        with suppress(ConnectionLostError), self._connections.borrowed() as connection:
            return self._run(connection, sql, params)

        with self._connections.borrowed() as connection:
            return self._run(connection, sql, params)

    @contextmanager
    def _write_transaction(self) -> Iterator[Connection]:
        name = self._connections.name
        if not self._write_lock.acquire(timeout=_WRITER_WAIT_SECONDS):
            raise UnavailableError(f"{name} is busy with a long write; try again")

        try:
            with self._begun(self._begin_writing) as connection:
                yield connection

                # PostgreSQL would answer the COMMIT with a rollback, and no error.
                if _has_failed(connection):
                    raise StorageError(f"{name}: an earlier error rolled this transaction back")

                try:
                    self._control(connection, "COMMIT")
                except ConnectionLostError as error:
                    raise UnavailableError(
                        f"The connection to {name} broke during a commit, which may or may not"
                        " have taken effect; check before repeating it"
                    ) from error
        finally:
            self._write_lock.release()

    @contextmanager
    def _read_transaction(self) -> Iterator[Connection]:
        with self._begun("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY") as connection:
            yield connection
            # A rollback would make the driver drop its prepared statements.
            self._control(connection, "COMMIT")

    @contextmanager
    def _begun(self, begin: str) -> Iterator[Connection]:
        def attempt() -> Connection:
            connection = held.enter_context(self._connections.borrowed())
            held.callback(self._roll_back, connection)
            self._control(connection, begin)
            return connection

        with ExitStack() as held:
            try:
                connection = attempt()
            except ConnectionLostError:
                held.close()
                connection = attempt()

            yield connection

    def _roll_back(self, connection: Connection) -> None:
        # A broken connection's transaction is undone by the server.
        if not connection.closed and not _is_idle(connection):
            with suppress(ConnectionLostError):
                self._control(connection, "ROLLBACK")

    def _control(self, connection: Connection, sql: str) -> None:
        with self._connections.translated_errors(connection):
            connection.execute(sql.encode(), prepare=False)


def _fetch(connection: Connection, sql: str, params: Params) -> list[Row]:
    cursor = connection.execute(to_dialect(sql).encode(), bound(params) or None)
    return cursor.fetchall() if cursor.rownumber is not None else []


def _fetch_by(deadline: float, connection: Connection, sql: str, params: Params) -> list[Row]:
    if _is_idle(connection):
        with connection.transaction():
            return _fetch_by(deadline, connection, sql, params)

    milliseconds = (deadline - time.monotonic()) * 1000
    left = int(min(max(milliseconds, _SHORTEST_TIMEOUT_MILLISECONDS), 2**31 - 1))
    connection.execute(b"SELECT set_config('statement_timeout', $1, true)", [str(left)])
    rows = _fetch(connection, sql, params)
    connection.execute(b"SET LOCAL statement_timeout = DEFAULT")

    return rows


def _is_idle(connection: Connection) -> bool:
    return connection.info.transaction_status == TransactionStatus.IDLE


def _has_failed(connection: Connection) -> bool:
    return connection.info.transaction_status == TransactionStatus.INERROR
