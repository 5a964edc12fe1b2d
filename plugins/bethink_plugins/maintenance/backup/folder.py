"""The `Backups` contract: takes, verifies and rotates the files in the home's folder."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from bethink import Clock, Migration, Params, Row, Storage, StorageError, Table
from bethink.contracts.upkeep import CopiesItself
from bethink.home import Home
from bethink_plugins.maintenance.backup.file import BackupFile
from bethink_support.files.atomic import put_in_place
from bethink_support.files.locks import file_lock
from bethink_support.sql.backup_files import backups_in, next_backup
from bethink_support.sql.copying import copy_tables, portable_tables, table_with_records
from bethink_support.sql.statements import quoted


class _UnchangedError(Exception):
    """Rolls back a migration that turned out not to be needed."""


@dataclass(frozen=True)
class BackupFolder:
    """`take` is given the storage, as it is also called while that is being opened."""

    home: Home
    clock: Clock
    tables: Mapping[str, Table]
    keep: int

    def take(self, storage: Storage, reason: str) -> Path | None:
        # Backups of a store that has been lost would push out those that could bring it back.
        if not table_with_records(storage, self.tables):
            return None

        try:
            self.home.backups.mkdir(mode=0o700, exist_ok=True)

            with file_lock(self.home.path / "backups.lock"):
                for left_by_a_crash in self.home.backups.glob(".*.partial*"):
                    left_by_a_crash.unlink()

                write_backup(storage, path := next_backup(self.home, reason, self.clock.now()))
                self._rotate(reason)
        except OSError as error:
            raise StorageError(f"Cannot write to {self.home.backups}: {error.strerror}") from error

        return path

    def ask_each(self, sql: str, params: Params) -> Iterator[tuple[Path, list[Row] | None]]:
        for path in self._all():
            try:
                with closing(BackupFile(path)) as file:
                    rows = file.query(sql, params)
            except StorageError:
                rows = None

            yield path, rows

    def edit_each(
        self,
        migrations: Mapping[str, Sequence[Migration]],
        edit: Callable[[Storage], object],
        *,
        scrub: bool = False,
        but: Collection[Path] = (),
    ) -> dict[Path, str]:
        failed = {}

        # This also waits for a backup that is being taken of the store as it was.
        with file_lock(self.home.path / "backups.lock"):
            for left_by_a_crash in self.home.backups.glob(".*.partial*"):
                left_by_a_crash.unlink()

            for path in (path for path in self._all() if path not in but):
                try:
                    self._edit(path, migrations, edit, scrub=scrub)
                except (StorageError, OSError) as error:
                    failed[path] = str(error)

        return failed

    def _edit(
        self,
        path: Path,
        migrations: Mapping[str, Sequence[Migration]],
        edit: Callable[[Storage], object],
        *,
        scrub: bool,
    ) -> None:
        taken = path.stat()

        with closing(BackupFile(path, writable=True)) as file:
            file.verify()

            # A backup from before a migration should still open in the release that took it.
            with suppress(_UnchangedError), file.transaction():
                file.migrate(migrations)
                before = file.rows_changed()
                edit(file)
                if file.rows_changed() == before:
                    raise _UnchangedError

            if scrub:
                with file.transaction():
                    file.drop_backend_indexes()
                    for name in portable_tables(file).keys() & self.tables.keys():
                        if not self.tables[name].restore:
                            file.execute(f"DELETE FROM {quoted(name)}")
                file.vacuum()

        os.utime(path, ns=(taken.st_atime_ns, taken.st_mtime_ns))

    def _all(self) -> list[Path]:
        numbered = [backup.path for backup in backups_in(self.home)]
        files = filter(Path.is_file, self.home.backups.glob("[!.]*"))
        return numbered + sorted(file for file in files if file not in numbered)

    def _rotate(self, reason: str) -> None:
        alike = [backup for backup in backups_in(self.home) if backup.reason == reason]

        for backup in () if reason == "manual" else alike[self.keep :]:
            backup.path.unlink(missing_ok=True)


def write_backup(storage: Storage, path: Path) -> None:
    """The file gets its name only once it is whole and verified."""
    draft = path.with_name(f".{os.urandom(4).hex()}.partial")

    try:
        draft.touch(0o600, exist_ok=False)

        if isinstance(storage, CopiesItself):
            storage.copy_to(draft)
        else:
            copy = BackupFile(draft, writable=True)
            with closing(copy), storage.snapshot(), copy.transaction():
                copy_tables(storage, copy)

        with closing(BackupFile(draft)) as file:
            file.verify()

        put_in_place(draft, path)
    except OSError as error:
        raise StorageError(f"Cannot write {path}: {error.strerror}") from error
    finally:
        draft.unlink(missing_ok=True)
