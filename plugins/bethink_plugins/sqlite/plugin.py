"""SQLite storage, with FTS5 as its text index."""

from collections.abc import Iterator

from bethink import Host, Service, Settings, Storage, Task, TextIndex, hookimpl
from bethink_plugins.sqlite.merging import SegmentMerger
from bethink_plugins.sqlite.storage import SqliteStorage
from bethink_plugins.sqlite.text_index import Fts5Index, drop_index


class SqliteSettings(Settings, frozen=True):
    fts: bool = True


@hookimpl
def bethink_settings() -> type[Settings]:
    return SqliteSettings


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    yield Service(Storage, lambda: _open(host))

    if host.settings(SqliteSettings).fts:
        yield Service(TextIndex, lambda: Fts5Index(host.use(Storage)))


@hookimpl
def bethink_tasks(host: Host) -> Iterator[Task]:
    if host.settings(SqliteSettings).fts:
        host.use(TextIndex)  # makes its tables
        yield Task(name="sqlite.merge", run=SegmentMerger(host.use(Storage)).step, every_seconds=5)


def _open(host: Host) -> Storage:
    storage = SqliteStorage(host.home.path / "bethink.db", host.migrations)
    if not host.settings(SqliteSettings).fts:
        drop_index(storage)

    return storage


@hookimpl
def bethink_status(host: Host) -> dict[str, object]:
    size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    return {"storeBytes": host.use(Storage).query(size)[0][0]}
