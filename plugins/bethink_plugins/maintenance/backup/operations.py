"""The handlers of the backup operations."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from bethink import Caller, Page, Purges, Record, Request, Result, Storage
from bethink.contracts.host import DeclaredTables
from bethink.contracts.upkeep import Backups, CopiesItself
from bethink.errors import (
    ConflictError,
    ForbiddenError,
    InvalidInputError,
    NotFoundError,
    StorageError,
)
from bethink.home import Home
from bethink.operations import Time
from bethink_plugins.maintenance.backup.folder import write_backup
from bethink_plugins.maintenance.backup.restore import AskPlugins, opened_backup, restore
from bethink_support.sql.backup_files import BackupName, backups_in

# Until the user has seen to a loss, daily backups must not push out those from before it.
AFTER_DAMAGE = "after-damage"


class BackupPath(Request, kw_only=True):
    path: str | None = None


class CreatedBackup(Result, kw_only=True):
    path: str
    size: int


class BackupInfo(Record, kw_only=True):
    path: str
    reason: str
    taken_at: Time
    size: int


class RestoredBackup(Result, kw_only=True):
    path: str
    memories: int
    # The backup of what was there before.
    replaced: str | None
    # The ids of what had been deleted since the backup, such as {"notes": [...]}.
    brought_back: dict[str, list[str]] = {}


@dataclass(frozen=True)
class BackupService:
    home: Home
    storage: Storage
    backups: Backups
    tables: DeclaredTables
    purges: Purges
    ask_plugins: AskPlugins

    def create(self, request: BackupPath, caller: Caller) -> CreatedBackup:
        if request.path is not None:
            if (path := _resolved(request.path, caller)).exists():
                raise ConflictError(f"{path} exists, and is left as it is")
            write_backup(self.storage, path)
        elif taken := self.backups.take(self.storage, "manual"):
            path = taken
        else:
            raise NotFoundError("The store is empty, so there is nothing to back up")

        return CreatedBackup(path=str(path), size=path.stat().st_size)

    def listing(self, request: Request, caller: Caller) -> Page[BackupInfo]:
        return Page(items=list(map(_listed, backups_in(self.home))))

    def restore(self, request: BackupPath, caller: Caller) -> RestoredBackup:
        path = self._choose(request.path, caller)

        with opened_backup(path, self.storage, self.home) as backup:
            replaced = self.backups.take(self.storage, "before-restore")
            copied, back = restore(backup, self.storage, self.tables, self.purges, self.ask_plugins)
            self.home.recovery_notice.unlink(missing_ok=True)
            count = "SELECT count(*) FROM memories WHERE origin != 'mirror'"
            [(memories,)] = self.storage.query(count) if "memories" in copied.tables else [(0,)]

        try:  # or a recovery would start from what has just been replaced
            self.backups.take(self.storage, "after-restore")
        except StorageError as error:
            copied.warnings.append(f"It is restored, but could not be backed up: {error}")

        return RestoredBackup(
            path=str(path),
            memories=memories,
            replaced=str(replaced) if replaced else None,
            brought_back=back,
            warnings=copied.warnings,
        )

    def _choose(self, written: str | None, caller: Caller) -> Path:
        if caller.cwd is None:
            raise ForbiddenError("Only a caller on the server's machine can restore")

        backups = backups_in(self.home)
        if written is None:
            # Otherwise a second restore would undo the first.
            choices = [backup for backup in backups if backup.reason != "before-restore"]
            if self.home.notice():
                choices.sort(key=lambda backup: backup.reason == AFTER_DAMAGE)

            if choices:
                return choices[0].path
            raise NotFoundError(f"There is no backup in {self.home.backups}")

        by_name = {backup.path.name: backup.path for backup in backups}
        if not (path := by_name.get(written) or _resolved(written, caller)).is_file():
            raise NotFoundError(f"There is no file {path}")
        if path == (self.home.path / "bethink.db").resolve() and isinstance(
            self.storage, CopiesItself
        ):
            raise InvalidInputError(f"{path} is the live database")

        return path


def _resolved(written: str, caller: Caller) -> Path:
    if caller.cwd is None:
        raise ForbiddenError("Only a caller on the server's machine can name a path")
    if not written or "\0" in written:
        raise InvalidInputError("path must name a file")

    return (caller.cwd / written).resolve()


def _listed(backup: BackupName) -> BackupInfo:
    stat = backup.path.stat()
    taken_at = datetime.fromtimestamp(stat.st_mtime, UTC)
    return BackupInfo(
        path=str(backup.path), reason=backup.reason, taken_at=taken_at, size=stat.st_size
    )
