"""Backups: daily, before a migration or a restore, and on request."""

from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from bethink import (
    Caller,
    Check,
    ConflictError,
    Finding,
    ForbiddenError,
    Forwarding,
    Host,
    InvalidInputError,
    NotFoundError,
    Operation,
    Page,
    Policy,
    Record,
    Request,
    Result,
    Service,
    Settings,
    Storage,
    StorageError,
    hookimpl,
)
from bethink.contracts.upkeep import Backups, Counts
from bethink.operations import Time
from bethink_plugins.maintenance.backup.file import BackupFile
from bethink_plugins.maintenance.backup.keeper import Keeper, write_backup
from bethink_plugins.maintenance.backup.restoring import opened_backup, restore
from bethink_plugins.maintenance.backup.settings import BackupSettings
from bethink_support.sql.backup_files import BackupName, backups_in
from bethink_support.sql.copying import table_with_records

# Until the user has seen to a loss, daily backups must not push out those from before it.
_AFTER_DAMAGE = "after-damage"


class Where(Request, kw_only=True):
    path: str | None = None


class Taken(Result, kw_only=True):
    path: str
    size: int


class Listed(Record, kw_only=True):
    path: str
    reason: str
    taken_at: Time
    size: int


class Restored(Result, kw_only=True):
    path: str
    memories: int
    # The backup of what was there before.
    replaced: str | None


@hookimpl
def bethink_settings() -> type[Settings]:
    return BackupSettings


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    yield Service(Backups, partial(Keeper, host))


@hookimpl
def bethink_policies(host: Host) -> Iterator[Policy]:
    def run(dry_run: bool) -> Iterator[Counts]:
        if dry_run:
            yield {"backups": int(bool(table_with_records(host.use(Storage), host.tables())))}
        elif path := _take(host, _AFTER_DAMAGE if host.home.notice() else "daily"):
            yield {"backups": 1, "bytes": path.stat().st_size}

    seconds = 60 * host.settings(BackupSettings).every_minutes
    yield Policy(name="backup", summary="Take a rotating backup.", every_seconds=seconds, run=run)


@hookimpl
def bethink_checks(host: Host) -> Iterator[Check]:
    def newest(fix: bool) -> Iterator[Finding]:
        for backup in backups_in(host.home)[:1]:
            try:
                with closing(BackupFile(backup.path)) as file:
                    file.verify()
            except StorageError as error:
                yield Finding(problem=str(error), advice="Take another with `bethink backup`")

    yield Check("backups", newest)


@hookimpl
def bethink_operations(host: Host) -> Iterator[Operation]:
    def create(request: Where, caller: Caller) -> Taken:
        if request.path is not None:
            if (path := _resolved(request.path, caller)).exists():
                raise ConflictError(f"{path} exists, and is left as it is")
            write_backup(host.use(Storage), path)
        elif taken := _take(host, "manual"):
            path = taken
        else:
            raise NotFoundError("The store is empty, so there is nothing to back up")

        return Taken(path=str(path), size=path.stat().st_size)

    def listing(request: Request, caller: Caller) -> Page[Listed]:
        return Page(items=list(map(_listed, backups_in(host.home))))

    def put_back(request: Where, caller: Caller) -> Restored:
        path = _to_restore(host, request.path, caller)

        with opened_backup(host, path) as backup:
            replaced = _take(host, "before-restore")
            copied = restore(host, backup)
            count = "SELECT count(*) FROM memories WHERE origin != 'mirror'"
            [(memories,)] = backup.query(count) if "memories" in copied.tables else [(0,)]

        try:  # or a recovery would start from what has just been replaced
            _take(host, "after-restore")
        except StorageError as error:
            copied.warnings.append(f"It is restored, but could not be backed up: {error}")

        return Restored(
            path=str(path),
            memories=memories,
            replaced=str(replaced) if replaced else None,
            warnings=copied.warnings,
        )

    of = partial(Operation.of, forwarding=Forwarding())
    yield of(create, "backup.create", "admin", "Take a backup, while all else goes on.")
    yield of(listing, "backup.list", "admin", "List the backups.", repeatable=True)
    yield of(put_back, "backup.restore", "admin", "Replace the store with a backup.")


def _take(host: Host, reason: str) -> Path | None:
    return host.use(Backups).take(host.use(Storage), reason, host.clock.now())


def _resolved(written: str, caller: Caller) -> Path:
    if caller.cwd is None:
        raise ForbiddenError("Only a caller on the server's machine can name a path")
    if not written or "\0" in written:
        raise InvalidInputError("path must name a file")

    return (caller.cwd / written).resolve()


def _to_restore(host: Host, written: str | None, caller: Caller) -> Path:
    if caller.cwd is None:
        raise ForbiddenError("Only a caller on the server's machine can restore")

    backups = backups_in(host.home)
    if written is None:
        # Otherwise a second restore would undo the first.
        choices = [backup for backup in backups if backup.reason != "before-restore"]
        if host.home.notice():
            choices.sort(key=lambda backup: backup.reason == _AFTER_DAMAGE)

        if choices:
            return choices[0].path
        raise NotFoundError(f"There is no backup in {host.home.backups}")

    by_name = {backup.path.name: backup.path for backup in backups}
    if not (path := by_name.get(written) or _resolved(written, caller)).is_file():
        raise NotFoundError(f"There is no file {path}")
    if path == (host.home.path / "bethink.db").resolve() and host.config.storage == "sqlite":
        raise InvalidInputError(f"{path} is the live database")

    return path


def _listed(backup: BackupName) -> Listed:
    stat = backup.path.stat()
    taken_at = datetime.fromtimestamp(stat.st_mtime, UTC)
    return Listed(path=str(backup.path), reason=backup.reason, taken_at=taken_at, size=stat.st_size)
