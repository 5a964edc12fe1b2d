"""Backups: daily, before a migration or a restore, and on request."""

from collections.abc import Iterator
from contextlib import closing
from functools import partial

from bethink import Check, Finding, Host, Policy, Purges, Service, Settings, Storage, hookimpl
from bethink.contracts.upkeep import Backups, Counts
from bethink.errors import StorageError
from bethink.operations import Forwarding, Operation
from bethink_plugins.maintenance.backup.file import BackupFile
from bethink_plugins.maintenance.backup.folder import BackupFolder
from bethink_plugins.maintenance.backup.operations import AFTER_DAMAGE, BackupService
from bethink_plugins.maintenance.backup.settings import BackupSettings
from bethink_support.sql.backup_files import backups_in
from bethink_support.sql.copying import table_with_records


@hookimpl
def bethink_settings() -> type[Settings]:
    return BackupSettings


@hookimpl
def bethink_requires() -> Iterator[type]:
    yield Purges


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    keep = host.settings(BackupSettings).keep
    yield Service(Backups, lambda: BackupFolder(host.home, host.clock, host.tables(), keep))


@hookimpl
def bethink_policies(host: Host) -> Iterator[Policy]:
    def run(dry_run: bool) -> Iterator[Counts]:
        storage, reason = host.use(Storage), AFTER_DAMAGE if host.home.notice() else "daily"
        if dry_run:
            yield {"backups": int(bool(table_with_records(storage, host.tables())))}
        elif path := host.use(Backups).take(storage, reason):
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
    storage, folder, purges = host.use(Storage), host.use(Backups), host.use(Purges)
    backups = BackupService(host.home, storage, folder, host.tables, purges, host.answers)
    of = partial(Operation.of, forwarding=Forwarding())
    yield of(backups.create, "backup.create", "admin", "Take a backup, while all else goes on.")
    yield of(backups.listing, "backup.list", "admin", "List the backups.", repeatable=True)
    yield of(backups.restore, "backup.restore", "admin", "Replace the store with a backup.")
