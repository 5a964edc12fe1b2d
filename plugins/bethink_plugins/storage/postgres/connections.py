"""A pool of connections that outlives the server's restarts, and its failures put into words."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.conninfo import conninfo_to_dict
from psycopg.types.numeric import Int8BinaryDumper
from psycopg_pool import ConnectionPool, PoolTimeout

from bethink import BethinkError, ConfigError, DeadlineError, StorageError, UnavailableError
from bethink.contracts.storage import Row
from bethink_plugins.storage.postgres.settings import PostgresSettings

Connection = psycopg.Connection[Row]

_WAIT_SECONDS = 10

# The URL can override these. With keepalives, a vanished machine holds nothing up for long.
_OPTIONS = {
    "application_name": "bethink",
    "client_encoding": "UTF8",
    "connect_timeout": 5,
    "keepalives_idle": 15,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
}
# A plan that was made while a table was nearly empty would go on scanning it as it grows.
_SESSION = """
    SET search_path = "{schema}";
    SET default_transaction_isolation = 'read committed';
    SET lock_timeout = '30s';
    SET jit = off;
    SET enable_seqscan = off;
    SET tcp_keepalives_idle = 15;
    SET tcp_keepalives_interval = 5;
    SET tcp_keepalives_count = 3;
"""

# The pool logs each failed attempt; callers get the reason as an error instead.
logging.getLogger("psycopg.pool").addHandler(logging.NullHandler())


class ConnectionLostError(UnavailableError):
    """The server went away after the connection was made."""


class Connections:
    def __init__(self, settings: PostgresSettings) -> None:
        self._schema = settings.schema
        self._options = {**_OPTIONS, **_parsed(settings.url)}
        self._outage = False

        host, port = self._options.get("host", "its local socket"), self._options.get("port")
        self.name = f"PostgreSQL at {host}{f':{port}' if port else ''}"

        self._check_server()
        self._pool: ConnectionPool[Connection] = ConnectionPool(
            kwargs={**self._options, "autocommit": True, "cursor_factory": psycopg.RawCursor},
            configure=self._configure,
            min_size=1,
            max_size=settings.pool_size,
            timeout=_WAIT_SECONDS,
            # The next caller starts a new attempt, which is sooner than a long back-off would.
            reconnect_timeout=1,
            open=True,
        )

    @contextmanager
    def borrowed(self) -> Iterator[Connection]:
        if self._pool.closed:
            raise StorageError(f"The connection to {self.name} is closed")

        if self._outage:
            self._check_server()
            self._outage = False
            self._pool.drain()

        try:
            connection = self._pool.getconn()
        except PoolTimeout:
            self._outage = True
            self._check_server()
            raise UnavailableError(
                f"Every connection to {self.name} is busy; try again, or raise"
                " plugins.postgres.pool_size"
            ) from None

        try:
            yield connection
        finally:
            self._pool.putconn(connection)

    @contextmanager
    def translated_errors(self, connection: Connection) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            raise self._in_words(error, connection) from error

    def close(self) -> None:
        self._pool.close()

    def _in_words(self, error: psycopg.Error, connection: Connection) -> BethinkError:
        if connection.closed:
            self._outage = True
            return ConnectionLostError(
                f"The connection to {self.name} broke ({self._reason(error)}); try again"
            )
        if isinstance(error, psycopg.errors.QueryCanceled):
            return DeadlineError("The deadline passed during a query")
        if isinstance(error, psycopg.errors.LockNotAvailable):
            return UnavailableError(f"{self.name} is busy with a long write; try again")

        return StorageError(f"{self.name}: {self._reason(error)}")

    def _check_server(self) -> None:
        """The pool would only time out; a connection of our own tells at once what is wrong."""
        try:
            with psycopg.connect(**self._options) as connection:
                encoding = connection.info.parameter_status("server_encoding")
        except psycopg.Error as error:
            raise UnavailableError(
                f"Cannot connect to {self.name} ({self._reason(error)}); check that it runs and"
                " that plugins.postgres.url is right"
            ) from None

        if encoding != "UTF8":
            raise ConfigError(
                f"The database on {self.name} stores text as {encoding}; create one with"
                " ENCODING 'UTF8'"
            )

    def _reason(self, error: psycopg.Error) -> str:
        line = error.diag.message_primary or str(error).strip().partition("\n")[0]
        reason = " ".join(line.rpartition("failed: ")[2].split()) if not error.sqlstate else line
        password = self._options.get("password")

        return reason.replace(f'"{password}"', '"***"') if password else reason

    def _configure(self, connection: Connection) -> None:
        # Integers of one width share a prepared statement, and never overflow in arithmetic.
        connection.adapters.register_dumper(int, Int8BinaryDumper)
        connection.adapters.register_loader("numeric", _NumberLoader)
        connection.execute(_SESSION.format(schema=self._schema).encode())


class _NumberLoader(Loader):
    """`sum` gives a numeric, where SQLite gives an int or a float."""

    def load(self, data: Buffer) -> int | float:
        digits = bytes(data)
        return int(digits) if digits.lstrip(b"-").isdigit() else float(digits)


def _parsed(url: str) -> dict[str, Any]:
    try:
        options: dict[str, Any] = conninfo_to_dict(url)
    except psycopg.Error:  # its message quotes the URL
        options = {}

    # An unescaped @ or / pushes the rest of a password into these, which messages show.
    misread = "@" in f"{options.get('host')}{options.get('dbname')}"
    if not options or misread or not set(options.get("port", "")) <= set("0123456789,"):
        raise ConfigError(
            "plugins.postgres.url must look like postgresql://user@host:5432/database, with any"
            " special character in a password percent-encoded"
        )

    return options
