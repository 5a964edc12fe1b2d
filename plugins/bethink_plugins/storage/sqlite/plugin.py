"""SQLite storage, with FTS5 as its text index."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from bethink import Check, Finding, Host, Service, Settings, Storage, Task, TextIndex, hookimpl
from bethink.contracts.upkeep import Backups, DatabaseUpkeep
from bethink.operations import Caller, Result, Wrapper
from bethink_plugins.storage.sqlite.home_storage import HomeStorage
from bethink_plugins.storage.sqlite.integrity import find_damage
from bethink_plugins.storage.sqlite.recovery import Recovery, finish_recovery
from bethink_plugins.storage.sqlite.segment_merger import SegmentMerger
from bethink_plugins.storage.sqlite.text_index import Fts5Index, drop_index
from bethink_plugins.storage.sqlite.upkeep import SqliteUpkeep


class SqliteSettings(Settings, frozen=True):
    fts: bool = True


@hookimpl
def bethink_settings() -> type[Settings]:
    return SqliteSettings


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    yield Service(HomeStorage, lambda: _open(host))
    yield Service(Storage, lambda: host.use(HomeStorage))
    yield Service(DatabaseUpkeep, lambda: SqliteUpkeep(host.use(HomeStorage)))

    if host.settings(SqliteSettings).fts:
        yield Service(TextIndex, lambda: Fts5Index(host.use(Storage)))


@hookimpl
def bethink_started(host: Host) -> None:
    reconcile = partial(host.answers, "bethink_reconcile", cause="recovery")
    finish_recovery(host.use(HomeStorage), host.home, reconcile)


@hookimpl
def bethink_tasks(host: Host) -> Iterator[Task]:
    if host.settings(SqliteSettings).fts:
        host.use(TextIndex)  # makes its tables
        yield Task(name="sqlite.merge", run=SegmentMerger(host.use(Storage)).step, every_seconds=5)


@hookimpl
def bethink_status(host: Host) -> dict[str, object]:
    size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    return {"storeBytes": host.use(Storage).query(size)[0][0], "recovery": host.home.notice()}


@hookimpl
def bethink_wrappers(host: Host) -> Iterator[Wrapper]:
    """So that agents hear of a recovery too."""
    file = str(host.home.recovery_notice)  # asking for it is quicker than failing to read it

    def with_notice(request: Any, caller: Caller, run: Callable[[Any], Result]) -> Result:
        result = run(request)
        if caller.cwd and os.access(file, os.F_OK) and (notice := host.home.notice()):
            result.warnings = [notice, *result.warnings]
        return result

    return (Wrapper(operation, with_notice) for operation in ("memory.search", "memory.capture"))


@hookimpl
def bethink_checks(host: Host) -> Iterator[Check]:
    def database(fix: bool) -> Iterator[Finding]:
        if damage := find_damage(host.home.path / "bethink.db", thorough=True):
            if fix:  # the next process to open it then recovers it
                host.home.damage_mark.touch(0o600)
            yield Finding(problem=f"The database is damaged: {damage}")
        elif notice := host.home.notice():
            if fix:
                host.home.recovery_notice.unlink(missing_ok=True)
            yield Finding(problem=notice, fixed=fix)

    yield Check("database", database)


def _open(host: Host) -> HomeStorage:
    recovery = Recovery(host.home, host.migrations, host.tables, host.clock)
    storage = HomeStorage(host.home, host.migrations, host.optional(Backups), recovery)
    if not host.settings(SqliteSettings).fts:
        drop_index(storage)

    return storage
