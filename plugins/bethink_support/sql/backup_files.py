"""What storage backends and the backup plugin share: the files' names, and when one is owed."""

import re
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from bethink.contracts.storage import Storage
from bethink.contracts.upkeep import Backups
from bethink.errors import StorageError
from bethink.home import Home

# Numbered, so that a wrong clock cannot make the newest look old.
_NAME = re.compile(r"bethink-(\d+)-\d{4}-\d\d-\d\d-([a-z-]+)\.db")


class BackupName(NamedTuple):
    number: int
    reason: str
    path: Path


def backups_in(home: Home) -> list[BackupName]:
    """The newest first."""
    names = ((_NAME.fullmatch(path.name), path) for path in home.backups.glob("bethink-*.db"))
    found = (BackupName(int(name[1]), name[2], path) for name, path in names if name)
    return sorted(found, reverse=True)


def next_backup(home: Home, reason: str, now: datetime) -> Path:
    number = max((backup.number for backup in backups_in(home)), default=0) + 1
    return home.backups / f"bethink-{number:05}-{now.date().isoformat()}-{reason}.db"


def damaged_copies(home: Home) -> list[Path]:
    return sorted(home.path.glob("bethink.db.corrupt.backup*"))


def backup_before_migrating(backups: Backups | None, storage: Storage) -> None:
    """For a storage backend to call when a store that exists has migrations to run."""
    try:
        if backups:
            backups.take(storage, "migration")
    except StorageError as error:
        raise StorageError(
            f"The store needs a migration, and is left as it is for want of a backup: {error}."
            ' To go on without one, set disable = ["backup"]'
        ) from error
