"""Replaces a damaged database with the newest good backup, plus all that can be salvaged."""

import logging
import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path

from bethink import BethinkError, Clock, Migration, UnavailableError
from bethink.contracts.host import DeclaredTables
from bethink.home import Home
from bethink_plugins.storage.sqlite.integrity import find_damage
from bethink_plugins.storage.sqlite.salvage import SalvageResult, salvage
from bethink_plugins.storage.sqlite.storage import SqliteStorage
from bethink_plugins.storage.sqlite.text_index import drop_index
from bethink_support.files.atomic import put_in_place, write_atomically
from bethink_support.sql.backup_files import backups_in
from bethink_support.sql.copying import backend_tables, migrations_of, portable_tables
from bethink_support.sql.statements import quoted

log = logging.getLogger(__name__)

_UNFINISHED = (
    "THE RECOVERY IS UNFINISHED, so searches miss memories ({}). Each start tries again;"
    " `bethink restore` goes back to a backup."
)


@dataclass(frozen=True)
class Recovery:
    home: Home
    migrations: Mapping[str, Sequence[Migration]]
    tables: DeclaredTables
    clock: Clock

    def run(self, path: Path, damage: str) -> None:
        """The damaged file stays in place until its copy and its successor are both on the disk."""
        scratch = path.with_name(".recovering")
        shutil.rmtree(scratch, ignore_errors=True)  # of an attempt that was cut short
        scratch.mkdir(0o700)

        try:
            successor = scratch / "successor.db"
            backup = _start_from_a_backup(self.home, successor)

            with closing(SqliteStorage(successor, self.migrations)) as storage:
                _drop_what_must_not_return(storage, self.tables)
                salvaged = salvage(path, storage, scratch, self.tables)
                storage.mark_recovered()

            kept = _set_aside(path, scratch)
            notice = _notice(damage, kept, backup, salvaged, self.clock.now())
            write_atomically(self.home.recovery_notice, notice.encode(errors="replace"))

            for ending in ("-wal", "-shm"):
                Path(f"{path}{ending}").unlink(missing_ok=True)
            put_in_place(successor, path)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)

        log.error("%s", notice)


def finish_recovery(storage: SqliteStorage, home: Home, reconcile: Callable[[], object]) -> None:
    """If it fails, the store opens all the same, or nobody could restore a backup."""
    try:
        storage.if_recovered(reconcile)
    except UnavailableError:  # as when another process is at it
        raise
    except BethinkError as error:
        notice = home.notice() or ""
        if (warning := _UNFINISHED.format(error)) not in notice:
            log.exception("The recovery could not be finished")
            try:
                write_atomically(home.recovery_notice, f"{warning} {notice}".encode())
            except OSError:  # it must not go on untold
                raise error from None


def _start_from_a_backup(home: Home, successor: Path) -> Path | None:
    for backup in backups_in(home):
        if damage := find_damage(backup.path, thorough=True):
            log.error("The backup %s is damaged too: %s", backup.path, damage)
        elif backup.path.stat().st_size:
            successor.touch(0o600)
            shutil.copyfile(backup.path, successor)
            return backup.path

    return None


def _drop_what_must_not_return(storage: SqliteStorage, declared: DeclaredTables) -> None:
    """With the backup's indexes, which are built anew from the records."""
    tables = declared(migrations_of(storage))
    emptied = [name for name, table in tables.items() if table.derived or not table.restore]

    with storage.transaction():
        drop_index(storage)
        for name in backend_tables(storage):
            storage.execute(f"DROP TABLE {quoted(name)}")

        for name in portable_tables(storage):
            if name in emptied:
                storage.execute(f"DELETE FROM {quoted(name)}")


def _set_aside(path: Path, scratch: Path) -> Path:
    names = (path.with_name(f"{path.name}.corrupt.backup{f'.{n}' if n else ''}") for n in count())
    kept = next(name for name in names if not (name.exists() or Path(f"{name}-wal").exists()))

    for ending in ("-wal", ""):
        if (source := Path(f"{path}{ending}")).exists() and (source.stat().st_size or not ending):
            (draft := scratch / "kept").touch(0o600)
            shutil.copyfile(source, draft)
            put_in_place(draft, Path(f"{kept}{ending}"))

    return kept


def _notice(
    damage: str, kept: Path, backup: Path | None, salvaged: SalvageResult, now: datetime
) -> str:
    start = f"the backup {backup.name}" if backup else "nothing, as there was no good backup"

    if not salvaged.broken:
        loss = "Every table could be read to its end, so probably nothing is missing"
    else:
        where = "all tables" if len(salvaged.broken) > 12 else ", ".join(salvaged.broken)
        what = "what was stored or deleted since that backup" if backup else "anything"
        loss = f"DATA MAY BE MISSING: {what}, in {where}"

    return (
        f"On {now.astimezone():%Y-%m-%d} the database was found damaged ({damage[:200]}) and set"
        f" aside as {kept}. It was rebuilt from {start}, and {salvaged.memories:,} memories were"
        f" salvaged. {loss}. `bethink doctor --fix` checks the rest and ends this notice"
    )
