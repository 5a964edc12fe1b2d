"""Opens SQLite connections, and puts SQLite's failures into words."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import apsw

from bethink.contracts.storage import Params, Row
from bethink.errors import DeadlineError, StorageError, UnavailableError
from bethink_support.sql.sqlite_format import open_database, run_portable

BUSY_MILLISECONDS = 5000

_PRAGMAS = """
    PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON;
    PRAGMA cache_size = -16000;
    PRAGMA temp_store = MEMORY;
    PRAGMA foreign_keys = ON;
"""


class DamagedError(StorageError):
    """SQLite has read the file and found it wrong. Failing to read or write it is another thing."""


def create_private(path: Path) -> None:
    """SQLite gives its -wal and -shm files the mode of the database."""
    # Never opened if it exists: closing any descriptor of a file drops this process's locks on it.
    try:
        os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
    except FileExistsError:
        return
    except OSError as error:
        raise StorageError(f"Cannot create {path}: {error.strerror}") from error


def connect(path: Path, out_of_time: Callable[[], bool]) -> apsw.Connection:
    connection = open_database(path)
    connection.set_busy_timeout(BUSY_MILLISECONDS)
    connection.set_progress_handler(out_of_time, 100_000)
    # Otherwise a statement with a parameter in a range or a limit is compiled again for each use.
    connection.config(apsw.SQLITE_DBCONFIG_ENABLE_QPSG, 1)
    run(connection, _PRAGMAS)
    return connection


def switch_to_wal(connection: apsw.Connection) -> None:
    # When two processes switch a new file at once, SQLite fails one without its busy handler.
    deadline = time.monotonic() + BUSY_MILLISECONDS / 1000

    while True:
        try:
            run(connection, "PRAGMA journal_mode = WAL")
            return
        except apsw.BusyError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def run(connection: apsw.Connection, sql: str, params: Params = ()) -> list[Row]:
    with texts_checked():
        return run_portable(connection, sql, params)


@contextmanager
def texts_checked() -> Iterator[None]:
    """SQLite itself never looks at a text's bytes."""
    try:
        yield
    except UnicodeDecodeError as error:
        raise apsw.CorruptError("a stored text is not UTF-8") from error


@contextmanager
def translated_errors(path: Path, on_damage: Callable[[], object] = bool) -> Iterator[None]:
    try:
        yield
    except apsw.InterruptError as error:
        raise DeadlineError("The deadline passed during a query") from error
    except apsw.BusyError as error:
        raise UnavailableError(f"{path} is locked by another process; try again") from error
    except (apsw.CorruptError, apsw.NotADBError) as error:
        on_damage()
        raise DamagedError(f"{path}: {error}; `bethink doctor --fix` recovers it") from error
    except (apsw.FullError, apsw.IOError, apsw.ReadOnlyError, apsw.CantOpenError) as error:
        raise StorageError(
            f"{path}: {error}. Is the disk full or read-only? What was stored before is safe"
        ) from error
    except apsw.Error as error:
        raise StorageError(f"{path}: {error}") from error
