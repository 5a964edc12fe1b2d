"""Opens the home's database, and has it recovered first if it is damaged."""

import fcntl
import os
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from filelock import lock_descriptor

from bethink import Migration, StorageError
from bethink.contracts.upkeep import Backups
from bethink.home import Home
from bethink.paths import open_private
from bethink_plugins.storage.sqlite.connection import DamagedError
from bethink_plugins.storage.sqlite.integrity import find_damage, is_log_cut_short
from bethink_plugins.storage.sqlite.recovery import Recovery
from bethink_plugins.storage.sqlite.storage import SqliteStorage
from bethink_support.files.atomic import write_atomically
from bethink_support.files.locks import file_lock
from bethink_support.sql.backup_files import backup_before_migrating, backups_in

# Up to this size, a check at each start costs less than the imports do.
_ALWAYS_CHECKED_BYTES = 4_000_000
_OTHERS_CLOSING_SECONDS = 3
_CUT_SHORT = (
    "The database's log was found cut short after a crash, so THE LAST WRITES BEFORE THAT ARE"
    " MISSING. `bethink doctor --fix` checks the rest and ends this notice"
)
_MISSING = (
    "The database was missing, and an empty one was started. `bethink restore` brings back the"
    " last backup before that; `bethink doctor --fix` keeps the new one and ends this notice"
)


class HomeStorage(SqliteStorage):
    """Each process that has the file open shares a lock, which a recovery needs for itself."""

    def __init__(
        self,
        home: Home,
        migrations: Mapping[str, Sequence[Migration]],
        backups: Backups | None,
        recovery: Recovery,
    ) -> None:
        path = home.path / "bethink.db"

        try:
            with file_lock(home.path / "opening.lock"), ExitStack() as held:
                lock = held.enter_context(open(home.path / "database.lock", opener=open_private))
                start = partial(
                    super().__init__,
                    path,
                    migrations,
                    partial(backup_before_migrating, backups),
                    partial(_mark, home.damage_mark),
                )

                if lock_descriptor(lock.fileno(), blocking=False) and is_log_cut_short(path):
                    write_atomically(home.recovery_notice, _CUT_SHORT.encode())

                try:
                    _check_for_damage(home, path)
                    start()
                except DamagedError as error:
                    _mark(home.damage_mark)
                    _lock_exclusively(lock.fileno(), path)
                    recovery.run(path, str(error.__cause__ or error))
                    start()

                home.damage_mark.unlink(missing_ok=True)
                fcntl.flock(lock, fcntl.LOCK_SH)  # filelock has no shared mode
                self._held = held.pop_all()
        except OSError as error:
            raise StorageError(f"Cannot use {error.filename or path}: {error.strerror}") from error

    def close(self) -> None:
        with self._held:
            super().close()


def _check_for_damage(home: Home, path: Path) -> None:
    try:
        size = os.path.getsize(path)
    except FileNotFoundError:
        # It may have been deleted on purpose, so nothing is restored unasked.
        if backups_in(home):
            write_atomically(home.recovery_notice, _MISSING.encode())
        return

    # SQLite would take an empty file for a new store.
    if size == 0 and backups_in(home):
        raise DamagedError("the file is empty")

    is_marked = home.damage_mark.exists()
    is_due = is_marked or 0 < size < _ALWAYS_CHECKED_BYTES

    if is_due and (damage := find_damage(path, thorough=is_marked)):
        raise DamagedError(damage)


def _lock_exclusively(lock: int, path: Path) -> None:
    """A shared server leaves by itself when it sees the mark."""
    deadline = time.monotonic() + _OTHERS_CLOSING_SECONDS

    while not lock_descriptor(lock, blocking=False):
        if time.monotonic() > deadline:
            raise StorageError(
                f"{path} is damaged, and cannot be recovered while another process has it open;"
                " close the programs that use Bethink, and run `bethink doctor --fix`"
            )
        time.sleep(0.05)


def _mark(mark: Path) -> None:
    # The error that led here is reported in any case.
    with suppress(OSError):
        mark.touch(0o600)
