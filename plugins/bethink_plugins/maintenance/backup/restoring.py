"""Replaces the store's rows with a backup's, in one transaction."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from bethink import Host, Storage, StorageError
from bethink_plugins.maintenance.backup.file import BackupFile
from bethink_support.sql.backup_files import NEVER_FROM_A_BACKUP
from bethink_support.sql.copying import Copied, copy_tables, migrations_of
from bethink_support.sql.migrations import pending_migrations

# These tell of the present. Caches and indexes rely on no counter going back.
_LEFT_ALONE = (*NEVER_FROM_A_BACKUP, "policy_runs", "index_chroma", "memory_counters")


@contextmanager
def opened_backup(host: Host, path: Path) -> Iterator[BackupFile]:
    """Verified, and brought up to the store's migrations. The file itself never changes."""
    wanted = migrations_of(host.use(Storage))

    with closing(BackupFile(path)) as file:
        file.verify()
        if not pending_migrations(file.query("SELECT plugin, name FROM migrations"), wanted):
            yield file
            return

    try:
        with tempfile.TemporaryDirectory(dir=host.home.path, prefix=".restoring-") as folder:
            copy = Path(shutil.copyfile(path, Path(folder, "backup.db")))
            with closing(BackupFile(copy, writable=True)) as file:
                file.migrate(wanted)
                yield file
    except OSError as error:
        raise StorageError(f"Cannot make a copy of {path} to upgrade: {error.strerror}") from error


def restore(host: Host, backup: BackupFile) -> Copied:
    with host.use(Storage).transaction():
        copied = copy_tables(backup, host.use(Storage), but=_LEFT_ALONE)
        host.answers("bethink_reconcile", cause="restore")

    host.home.recovery_notice.unlink(missing_ok=True)
    return copied
