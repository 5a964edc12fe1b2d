"""Memories: capture, search and everything between."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial

from bethink import (
    Check,
    Embedder,
    Exported,
    Host,
    Loader,
    Memories,
    Memory,
    Migration,
    Mirrors,
    Operation,
    Projects,
    Service,
    Settings,
    Storage,
    Table,
    Task,
    UnavailableError,
    hookimpl,
)
from bethink.contracts.memory import Link, Reads, Tombstone
from bethink.contracts.upkeep import MemoryUpkeep
from bethink_plugins.memory import operations
from bethink_plugins.memory.indexing.indexer import Indexer
from bethink_plugins.memory.indexing.jobs import Stage
from bethink_plugins.memory.indexing.repair import IndexRepair
from bethink_plugins.memory.records.capture import Capturer
from bethink_plugins.memory.records.editor import Editor
from bethink_plugins.memory.records.filters import FilterCompiler
from bethink_plugins.memory.records.links import Links
from bethink_plugins.memory.records.loader import MemoryLoader
from bethink_plugins.memory.records.merge import merge_projects
from bethink_plugins.memory.records.mirrors import MirrorStore
from bethink_plugins.memory.records.reader import Reader
from bethink_plugins.memory.records.repository import Records
from bethink_plugins.memory.records.spaces import Spaces
from bethink_plugins.memory.records.tombstones import Tombstones
from bethink_plugins.memory.records.usage import ReadCounter
from bethink_plugins.memory.schema import MIGRATIONS
from bethink_plugins.memory.search.cache import AnswerCache
from bethink_plugins.memory.search.similar import SimilarFinder
from bethink_plugins.memory.service import MemoryService
from bethink_plugins.memory.settings import MemorySettings
from bethink_plugins.memory.upkeep.checks import MemoryChecks
from bethink_plugins.memory.upkeep.quarantine import Quarantine, Quarantined
from bethink_plugins.memory.upkeep.reconcile import reconcile
from bethink_plugins.memory.upkeep.retention import Upkeep

_EXPORT_PAGE = 100


@hookimpl
def bethink_settings() -> type[Settings]:
    return MemorySettings


@hookimpl
def bethink_migrations() -> Iterable[Migration]:
    return MIGRATIONS


@hookimpl
def bethink_tables() -> Iterator[Table]:
    yield Table("memory_counters", bookkeeping=True)  # caches rely on no counter going back
    for index in ("state", "jobs", "documents", "totals", "passages", "outbox"):
        yield Table(f"index_{index}", derived=True)


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    settings = host.settings(MemorySettings)

    yield Service(
        AnswerCache, lambda: AnswerCache(host.clock, settings.cache_bytes, settings.cache_seconds)
    )
    yield Service(Memories, partial(MemoryService, host))
    yield Service(Records, lambda: Records(host.use(Storage)))
    yield Service(Tombstones, lambda: Tombstones(host.use(Storage)))
    yield Service(Spaces, lambda: Spaces(host.use(Storage), host.use(Projects)))
    yield Service(FilterCompiler, lambda: FilterCompiler(host.use(Storage), host.use(Projects)))
    yield Service(ReadCounter, lambda: ReadCounter(host.use(Storage), host.clock))
    yield Service(Reads, lambda: host.use(ReadCounter))
    yield Service(Mirrors, partial(MirrorStore, host))
    yield Service(operations.Searching, lambda: _searcher(host))

    yield Service(MemoryUpkeep, partial(Upkeep, host))

    for part in (
        Indexer,
        IndexRepair,
        SimilarFinder,
        Editor,
        Capturer,
        Reader,
        Links,
        MemoryLoader,
        Quarantine,
    ):
        yield Service(part, partial(part, host))


@hookimpl
def bethink_operations(host: Host) -> Iterable[Operation]:
    kinds = (operations.writes, operations.reads, operations.upkeep, operations.care)
    return [operation for kind in kinds for operation in kind(host)]


@hookimpl
def bethink_checks(host: Host) -> Iterable[Check]:
    return MemoryChecks(host)


@hookimpl
def bethink_tasks(host: Host) -> Iterator[Task]:
    indexer = host.use(Indexer)

    def load_model() -> None:
        if indexer.vectors.enabled:
            indexer.vectors.guard.model()
            host.use(operations.Searching)

    def repair() -> None:
        host.use(IndexRepair).run()

    # The poll picks up what other processes captured and left.
    yield Task(
        name="memory.index",
        run=indexer.step,
        every_seconds=2,
        wake=indexer.work_arrived,
        before_exit=True,
    )
    yield Task(name="memory.model", run=load_model, every_seconds=20)
    yield Task(name="memory.reads", run=host.use(ReadCounter).flush, every_seconds=2)
    yield Task(name="memory.repair", run=repair, every_seconds=3600)


@hookimpl
def bethink_status(host: Host) -> dict[str, object]:
    indexer, embedder = host.use(Indexer), host.use(Embedder)

    # Trying is the only way to learn why a backlog is not moving.
    if embedder.status().state == "idle" and indexer.vectors.jobs.stages(1):
        with suppress(UnavailableError):
            embedder.model()

    [(total,)] = host.use(Storage).query("SELECT count(*) FROM memories")
    return {
        "storedMemories": total,
        "pendingEmbeddings": indexer.vectors.pending(),
        "failedEmbeddings": indexer.vectors.jobs.count(Stage.FAILED),
        "pendingKeywords": indexer.keywords.jobs.count(),
        "keywordIndex": indexer.keywords.text is not None,
        "embedder": embedder.status(),
        "searchCache": host.use(AnswerCache).status(),
    }


@hookimpl
def bethink_reconcile(host: Host, cause: str) -> None:
    reconcile(host, is_a_mix=cause == "recovery")


@hookimpl
def bethink_merge_projects(host: Host, source: str, target: str) -> list[str]:
    return merge_projects(host.use(Storage), source, target)


@hookimpl
def bethink_export(host: Host) -> Iterator[Exported]:
    host.use(ReadCounter).flush()
    return _all_records(host)


def _all_records(host: Host) -> Iterator[Exported]:
    records = host.use(Records)
    last = 0
    following = "WHERE seq > ? AND origin != 'mirror' ORDER BY seq LIMIT ?"

    # First, so that an import has freed a key before its new holder comes.
    yield from (Exported("tombstone", tombstone) for tombstone in host.use(Tombstones).all())

    while page := records.select(following, [last, _EXPORT_PAGE]):
        yield from (Exported("memory", records.with_history(stored)) for stored in page)
        last = page[-1].seq

    yield from (Exported("link", link) for link in host.use(Links).all())
    yield from (Exported("quarantined", held) for held in host.use(Quarantine).all())


def _searcher(host: Host) -> operations.Searching:
    from bethink_plugins.memory.search.searcher import Searcher

    return Searcher(host)


@hookimpl
def bethink_loaders(host: Host) -> Iterator[Loader]:
    loader = host.use(MemoryLoader)

    yield Loader("memory", Memory, loader.memory)
    yield Loader("link", Link, loader.link)
    yield Loader("tombstone", Tombstone, loader.tombstone)
    yield Loader("quarantined", Quarantined, host.use(Quarantine).load)
