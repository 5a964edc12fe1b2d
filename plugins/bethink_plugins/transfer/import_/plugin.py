"""`store.import`: runs the plugins' importers, and reads Bethink's own exports."""

from collections.abc import Iterator

from bethink import (
    Eraser,
    Exported,
    Host,
    Item,
    Memories,
    Migration,
    Operation,
    Projects,
    Purges,
    Storage,
    hookimpl,
)
from bethink.contracts.project import Place
from bethink.contracts.remote import Forwarder
from bethink.contracts.transfer import Importer, Loader, Source
from bethink_plugins.transfer.import_ import own_exports
from bethink_plugins.transfer.import_.ledger import (
    MIGRATION,
    PURGED,
    Ledger,
    LedgerEntry,
    drop_digests,
)
from bethink_plugins.transfer.import_.run import ImportRun, ImportService
from bethink_plugins.transfer.import_.sources import SourceReader
from bethink_plugins.transfer.import_.writer import ItemWriter


@hookimpl
def bethink_migrations() -> Iterator[Migration]:
    yield MIGRATION


@hookimpl
def bethink_requires() -> Iterator[type]:
    yield Purges


@hookimpl
def bethink_operations(host: Host) -> Iterator[Operation]:
    def start(source: Source) -> ImportRun:
        storage, importers = host.use(Storage), host.collect("bethink_importers")
        sources = SourceReader(source, importers, host.home.path / "bethink.db")
        writer = ItemWriter(
            source,
            Ledger(storage),
            host.use(Projects),
            lambda: host.use(Memories),
            {loader.type: loader for loader in host.collect("bethink_loaders")},
            host.filter_text,
            is_team_client=host.provides(Forwarder),
        )
        return ImportRun(storage, sources, writer, host.filter_text)

    summary = "Take in an export, another tool's store, or agents' transcripts."
    yield Operation.of(ImportService(start).run, "store.import", "admin", summary, repeatable=True)


@hookimpl
def bethink_importers() -> Iterator[Importer]:
    yield Importer("bethink", own_exports.recognises, own_exports.read, only_by_name=True)


@hookimpl
def bethink_export(host: Host) -> Iterator[Exported]:
    for entry in Ledger(host.use(Storage)).of_memories():
        yield Exported("imported", entry)


@hookimpl
def bethink_loaders(host: Host) -> Iterator[Loader]:
    def load(entry: LedgerEntry) -> bool:
        if host.use(Purges).actions(Item("memory", entry.memory)):
            entry.digest = PURGED
        return Ledger(host.use(Storage)).load(entry)

    yield Loader("imported", LedgerEntry, load)


@hookimpl
def bethink_erasers() -> Iterator[Eraser]:
    yield Eraser(kind="memory", drop_hashes=drop_digests)


@hookimpl
def bethink_move_memories(host: Host, ids: list[str], place: Place) -> None:
    Ledger(host.use(Storage)).copy_entries(ids, place.project)


@hookimpl
def bethink_merge_projects(host: Host, source: str, target: str) -> None:
    Ledger(host.use(Storage)).merge_projects(source, target)
