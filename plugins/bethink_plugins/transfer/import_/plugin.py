"""`store.import`: runs the plugins' importers, and reads Bethink's own exports."""

from collections.abc import Iterator
from functools import partial

from bethink import (
    Eraser,
    Exported,
    Host,
    InvalidInputError,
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
    MIGRATIONS,
    PURGED,
    Ledger,
    LedgerEntry,
    erase,
)
from bethink_plugins.transfer.import_.link_writer import LinkWriter
from bethink_plugins.transfer.import_.memory_writer import MemoryWriter
from bethink_plugins.transfer.import_.record_writer import RecordWriter
from bethink_plugins.transfer.import_.run import ImportRun, ImportService
from bethink_plugins.transfer.import_.sources import SourceReader
from bethink_plugins.transfer.import_.visit import Visit
from bethink_plugins.transfer.import_.writer import ItemWriter


@hookimpl
def bethink_migrations() -> Iterator[Migration]:
    yield from MIGRATIONS


@hookimpl
def bethink_requires() -> Iterator[type]:
    yield Purges


@hookimpl
def bethink_operations(host: Host) -> Iterator[Operation]:
    def start(source: Source, format: str | None) -> ImportRun:
        storage, projects, memories = (
            host.use(Storage),
            host.use(Projects),
            partial(host.use, Memories),
        )
        importers, database = host.collect("bethink_importers"), host.home.path / "bethink.db"
        importers = _only(format, importers) if format else importers
        loaders = {loader.type: loader for loader in host.collect("bethink_loaders")}

        sources = SourceReader(source, importers, database, host.filter_text)
        ledger, visit = Ledger(storage), Visit(sources.name_of(str(source.path)))
        writer = ItemWriter(
            ledger,
            source.caller,
            visit,
            memories,
            MemoryWriter(source, visit, ledger, projects, memories, host.filter_text),
            LinkWriter(source, visit, ledger, memories),
            RecordWriter(source, ledger, projects, loaders, host.provides(Forwarder)),
        )
        return ImportRun(storage, sources, writer, host.filter_text)

    summary = "Take in an export, another tool's store, or agents' transcripts."
    yield Operation.of(ImportService(start).run, "store.import", "admin", summary, repeatable=True)


def _only(format: str, importers: list[Importer]) -> list[Importer]:
    if not (chosen := [importer for importer in importers if importer.name == format]):
        raise InvalidInputError(f"format must be one of {', '.join(i.name for i in importers)}")

    return chosen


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
            entry.digest, entry.file = PURGED, ""
        return Ledger(host.use(Storage)).load(entry)

    yield Loader("imported", LedgerEntry, load)


@hookimpl
def bethink_erasers() -> Iterator[Eraser]:
    yield Eraser(kind="memory", drop_hashes=erase)


@hookimpl
def bethink_move_memories(host: Host, ids: list[str], place: Place) -> None:
    Ledger(host.use(Storage)).copy_entries(ids, place.project)


@hookimpl
def bethink_merge_projects(host: Host, source: str, target: str) -> None:
    Ledger(host.use(Storage)).merge_projects(source, target)
