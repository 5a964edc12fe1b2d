"""What the SQL backends share: transactions that belong to a thread, and nest by savepoint."""

import logging
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Generic, TypeVar

from bethink.contracts.storage import Migration, Params, Row, Storage
from bethink.errors import ConflictError, StorageError
from bethink_support.sql.migrations import apply_migrations

log = logging.getLogger(__name__)

C = TypeVar("C")

_RETIRED = "FROM migrations WHERE plugin = '' AND name = 'retired'"
_RECOVERED = "FROM migrations WHERE plugin = '' AND name = 'recovered'"


class _ThreadState(threading.local, Generic[C]):
    def __init__(self) -> None:
        self.writing: C | None = None
        self.reading: C | None = None
        self.after_commit: list[Callable[[], object]] = []
        self.deadline: float | None = None


class SqlStorage(Storage, ABC, Generic[C]):
    """Most of `Storage`, over connections of type C."""

    def __init__(self) -> None:
        self._thread: _ThreadState[C] = _ThreadState()
        # A backend sets this once the table of migrations is there.
        self._is_open = False

    @abstractmethod
    def _run(self, connection: C, sql: str, params: Params = ()) -> list[Row]: ...

    @abstractmethod
    def _read(self, sql: str, params: Params) -> list[Row]:
        """One query outside any transaction."""

    @abstractmethod
    def _write_transaction(self) -> AbstractContextManager[C]:
        """Wait for the one writer's turn; commit on exit, or roll back on an exception."""

    @abstractmethod
    def _read_transaction(self) -> AbstractContextManager[C]: ...

    def query(self, sql: str, params: Params = ()) -> list[Row]:
        if connection := self._thread.writing or self._thread.reading:
            return self._run(connection, sql, params)

        return self._read(sql, params)

    def execute(self, sql: str, params: Params = ()) -> list[Row]:
        if connection := self._thread.writing:
            return self._run(connection, sql, params)

        with self.transaction():
            return self.execute(sql, params)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        if connection := self._thread.writing:
            with self._savepoint(connection):
                yield
            return

        with self._outermost_transaction():
            if self._is_open and (moved := self.query(f"SELECT script {_RETIRED}")):
                raise ConflictError(moved[0][0])
            yield

    def migrate(self, migrations: Mapping[str, Sequence[Migration]]) -> None:
        apply_migrations(self, migrations)

    def retire(self, reason: str) -> None:
        """From this commit on, every process's writes fail with the reason."""
        self.execute("INSERT INTO migrations VALUES ('', 'retired', -1, ?)", [reason])

    @contextmanager
    def reopening(self) -> Iterator[bool]:
        """A transaction that undoes `retire`. It gives whether there was anything to undo."""
        with self._outermost_transaction():
            yield bool(self.execute(f"DELETE {_RETIRED} RETURNING 1"))

    def mark_recovered(self) -> None:
        """In the store itself, so that a crash cannot come between it and the reconciling."""
        self.execute(
            "INSERT INTO migrations VALUES ('', 'recovered', -2, '') ON CONFLICT DO NOTHING"
        )

    def if_recovered(self, reconcile: Callable[[], object]) -> None:
        """Runs it once for each recovery, in a transaction."""
        if self.query(f"SELECT 1 {_RECOVERED}"):
            with self.transaction():
                if self.execute(f"DELETE {_RECOVERED} RETURNING 1"):
                    reconcile()

    @contextmanager
    def _outermost_transaction(self) -> Iterator[None]:
        thread = self._thread

        try:
            with self._write_transaction() as thread.writing:
                yield
        finally:
            thread.writing = None
            actions, thread.after_commit = thread.after_commit, []

        for action in actions:
            _run_logged(action)

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        thread = self._thread
        if thread.writing or thread.reading:
            yield
            return

        try:
            with self._read_transaction() as thread.reading:
                yield
        finally:
            thread.reading = None

    def after_commit(self, action: Callable[[], object]) -> None:
        if self._thread.writing:
            self._thread.after_commit.append(action)
        else:
            _run_logged(action)

    @contextmanager
    def deadline(self, at: float | None) -> Iterator[None]:
        outer = self._thread.deadline
        self._thread.deadline = min(filter(None, (at, outer)), default=None)

        try:
            yield
        finally:
            self._thread.deadline = outer

    @contextmanager
    def _savepoint(self, connection: C) -> Iterator[None]:
        earlier_actions = len(self._thread.after_commit)
        self._run(connection, "SAVEPOINT nested")

        try:
            yield
        except BaseException as cause:
            del self._thread.after_commit[earlier_actions:]
            try:
                self._run(connection, "ROLLBACK TO nested")
                self._run(connection, "RELEASE nested")
            except StorageError:
                # A full disk or a lost connection has already undone the whole transaction.
                raise cause from None
            raise

        self._run(connection, "RELEASE nested")


class _DryRunError(Exception):
    """Rolls a transaction back."""


@contextmanager
def trial_transaction(storage: Storage, *, dry_run: bool) -> Iterator[None]:
    """A transaction, which in a dry run does all of its work and is then rolled back."""
    with suppress(_DryRunError), storage.transaction():
        yield
        if dry_run:
            raise _DryRunError


def _run_logged(action: Callable[[], object]) -> None:
    # The write is committed, so a failure here must not look like a failed write.
    try:
        action()
    except Exception:
        log.exception("An action after a commit failed")
