"""Replaces the store's rows with a backup's, in one transaction."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path

from bethink import Host, Storage, StorageError
from bethink.contracts.storage import pending_migrations
from bethink.contracts.upkeep import MemoryUpkeep
from bethink.copying import Copied, copy_tables, migrations_of
from bethink_plugins.backup.file import BackupFile

# A revoked token must not come back, nor a job or a hook run again. The rest tells of the present.
_LEFT_ALONE = (
    *("tokens", "execution", "hook_"),
    *("http_replies", "policy_runs", "index_chroma", "note_files"),
)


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
    storage = host.use(Storage)
    memories = host.use(MemoryUpkeep) if host.provides(MemoryUpkeep) else None

    with storage.transaction(), memories.replacing_all() if memories else nullcontext():
        return copy_tables(backup, storage, but=_LEFT_ALONE)
