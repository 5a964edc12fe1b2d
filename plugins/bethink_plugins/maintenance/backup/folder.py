"""The `Backups` contract: takes, verifies and rotates the files in the home's folder."""

import os
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from bethink import Clock, Params, Row, Storage, StorageError, Table
from bethink.contracts.upkeep import CopiesItself
from bethink.home import Home
from bethink_plugins.maintenance.backup.file import BackupFile
from bethink_support.files.atomic import put_in_place
from bethink_support.files.locks import file_lock
from bethink_support.sql.backup_files import backups_in, next_backup
from bethink_support.sql.copying import copy_tables, table_with_records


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
        numbered = [backup.path for backup in backups_in(self.home)]
        files = filter(Path.is_file, self.home.backups.glob("[!.]*"))
        named_by_the_user = sorted(file for file in files if file not in numbered)

        for path in numbered + named_by_the_user:
            try:
                with closing(BackupFile(path)) as file:
                    rows = file.query(sql, params)
            except StorageError:
                rows = None

            yield path, rows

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
