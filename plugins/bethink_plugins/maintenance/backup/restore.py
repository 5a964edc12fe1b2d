"""Replaces the store's rows with a backup's, in one transaction."""

import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from bethink import Purges, Storage, StorageError
from bethink.contracts.host import DeclaredTables
from bethink.home import Home
from bethink_plugins.maintenance.backup.file import BackupFile
from bethink_support.sql.copying import CopyResult, copy_tables, migrations_of
from bethink_support.sql.migrations import APPLIED, pending_migrations
from bethink_support.sql.statements import quoted

# Calls a hook by its name, and gives the plugins' answers.
AskPlugins = Callable[..., Iterable[Any]]


@contextmanager
def opened_backup(path: Path, storage: Storage, home: Home) -> Iterator[BackupFile]:
    """Verified, and brought up to the store's migrations. The file itself never changes."""
    wanted = migrations_of(storage)

    with closing(BackupFile(path)) as file:
        file.verify()
        if not pending_migrations(file.query(APPLIED), wanted):
            yield file
            return

    try:
        with tempfile.TemporaryDirectory(dir=home.path, prefix=".restoring-") as folder:
            copy = Path(shutil.copyfile(path, Path(folder, "backup.db")))
            with closing(BackupFile(copy, writable=True)) as file:
                file.migrate(wanted)
                yield file
    except OSError as error:
        raise StorageError(f"Cannot make a copy of {path} to upgrade: {error.strerror}") from error


def restore(
    backup: BackupFile,
    storage: Storage,
    declared: DeclaredTables,
    purges: Purges,
    ask_plugins: AskPlugins,
) -> tuple[CopyResult, dict[str, list[str]]]:
    """Also gives the ids of the deleted rows that it brought back, by table."""
    tables = declared([*migrations_of(backup), *migrations_of(storage)])
    left_alone = [name for name, table in tables.items() if table.bookkeeping or not table.restore]

    with purges.upheld(backup) as warnings:
        deleted = {
            table.tombstones_of: [id for (id,) in storage.query(f"SELECT id FROM {quoted(name)}")]
            for name, table in tables.items()
            if table.tombstones_of and name in storage.tables()
        }
        afterwards = ask_plugins("bethink_before_restore")
        copied = copy_tables(backup, storage, but=left_alone)
        ask_plugins("bethink_reconcile", cause="restore")
        for function in afterwards:
            function()

    copied.warnings += warnings
    select = "SELECT id FROM {} WHERE id IN ? ORDER BY id"
    back = {
        name: storage.query(select.format(quoted(name)), [ids]) for name, ids in deleted.items()
    }
    return copied, {name: [id for (id,) in rows] for name, rows in back.items() if rows}
