"""Memories: capture, search and everything between."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from bethink import (
    Embedder,
    Eraser,
    Event,
    Exported,
    Host,
    Item,
    Loader,
    Mirrors,
    Projects,
    Purges,
    Ranker,
    Service,
    Settings,
    Timekeeper,
)
from bethink.contracts.indexes import TextIndex, VectorIndex
from bethink.contracts.memory import Hit, Link, Memories, Memory, Search
from bethink.contracts.project import Workspace
from bethink.contracts.scheduling import Task
from bethink.contracts.storage import Migration, Storage, Table
from bethink.contracts.upkeep import Backups, Check, MemoryUpkeep
from bethink.errors import UnavailableError
from bethink.hookspecs import hookimpl
from bethink.operations import Caller, Forwarding, Operation, Page
from bethink_plugins.memory.forwarding import CAPTURE, CAPTURE_BATCH, FORGET, PURGE, SEARCH, UPDATE
from bethink_plugins.memory.indexing.indexer import Indexer
from bethink_plugins.memory.indexing.jobs import Stage
from bethink_plugins.memory.indexing.keywords import KeywordIndex
from bethink_plugins.memory.indexing.outbox import VectorOutbox
from bethink_plugins.memory.indexing.repair import IndexRepair
from bethink_plugins.memory.indexing.vectors import VectorIndexer
from bethink_plugins.memory.records.capture import Capturer
from bethink_plugins.memory.records.editor import Editor
from bethink_plugins.memory.records.filters import FilterCompiler
from bethink_plugins.memory.records.links import Links
from bethink_plugins.memory.records.loader import MemoryLoader
from bethink_plugins.memory.records.merge import merge_projects
from bethink_plugins.memory.records.mirrors import MirrorStore
from bethink_plugins.memory.records.moves import Mover
from bethink_plugins.memory.records.mutes import ExportedMute, Mutes, label_muted
from bethink_plugins.memory.records.reader import Reader
from bethink_plugins.memory.records.repository import MemoryRepository
from bethink_plugins.memory.records.spaces import Spaces
from bethink_plugins.memory.records.succession import follow_projects
from bethink_plugins.memory.records.tombstones import Tombstone, Tombstones
from bethink_plugins.memory.records.trees import Trees
from bethink_plugins.memory.records.usage import ReadCounter
from bethink_plugins.memory.schema import MEMORIES, MIGRATIONS, VERSIONS
from bethink_plugins.memory.search.cache import SearchCache
from bethink_plugins.memory.search.similar import SimilarFinder
from bethink_plugins.memory.service import MemoryService
from bethink_plugins.memory.settings import MemorySettings
from bethink_plugins.memory.upkeep.checks import MemoryChecks
from bethink_plugins.memory.upkeep.counted_injections import undo_counted_injections
from bethink_plugins.memory.upkeep.eraser import MemoryErasers
from bethink_plugins.memory.upkeep.purge import Purger
from bethink_plugins.memory.upkeep.quarantine import Quarantine, Quarantined
from bethink_plugins.memory.upkeep.reconcile import reconcile, repair_salvaged
from bethink_plugins.memory.upkeep.retention import RetentionService
from bethink_support.files.home_id import home_id


class _Components:
    """The plugin's objects, wired together once. Only the hooks below use this."""

    def __init__(self, host: Host) -> None:
        storage, projects, reads = host.use(Storage), host.use(Projects), host.use(ReadCounter)
        settings, clock, announce = host.settings(MemorySettings), host.clock, host.announce
        text_index, backups = host.optional(TextIndex), partial(host.optional, Backups)
        purges = host.use(Purges)

        self.storage = storage
        self.records = records = MemoryRepository(storage)
        self.tombstones = tombstones = Tombstones(storage, purges)
        read_tree = partial(_read_tree, host)
        trees = Trees(storage, projects, home_id(host.home), host.plugin_names, read_tree)
        spaces, filters = Spaces(storage, projects, trees), FilterCompiler(storage, projects)

        keywords = KeywordIndex(storage, records, text_index, host.config.storage, clock)
        outbox = VectorOutbox(storage, lambda: host.use(VectorIndex), host.config.vectors)
        vectors = VectorIndexer(storage, records, host.use(Embedder), outbox, settings, clock)
        self.indexer = indexer = Indexer(storage, records, keywords, vectors)
        self.index_repair = IndexRepair(storage, indexer)

        tables, writing = (storage, spaces, records, tombstones), (projects, reads, indexer)
        similar = SimilarFinder(storage, records, text_index)
        self.editor = editor = Editor(*tables, *writing, purges, clock, announce)
        self.capturer = Capturer(*tables, *writing, editor, similar, clock, announce)
        self.reader = Reader(storage, spaces, records, filters, reads, vectors, clock)
        moved = partial(host.answers, "bethink_move_memories")
        self.mover = Mover(storage, spaces, records, filters, projects, indexer, announce, moved)
        self.links = links = Links(storage, spaces, records, purges, clock, announce)
        self.mutes = Mutes(*tables, links, purges, clock, announce)
        self.loader = loader = MemoryLoader(*tables, indexer, purges, announce)
        self.mirrors = MirrorStore(storage, spaces, trees, records, indexer, clock)

        self.retention = RetentionService(
            storage, records, tombstones, reads, indexer, host.use(Timekeeper), clock, announce
        )
        self.quarantine = quarantine = Quarantine(
            storage, records, indexer, links, loader, backups, clock, announce
        )
        self.checks = MemoryChecks(storage, records, indexer, self.index_repair, quarantine)
        self.purger = Purger(*tables, editor, quarantine, purges)
        self.erasers = MemoryErasers(storage, indexer, purges, clock, announce)

        self.cache = SearchCache(clock, settings.cache_bytes, settings.cache_seconds)

        @cache
        def searcher() -> Callable[[Search, Caller], Page[Hit]]:
            from bethink_plugins.memory.search.searcher import Searcher  # imports numpy

            ranker = host.use(Ranker)
            return Searcher(
                storage, spaces, records, filters, keywords, vectors, ranker, self.cache, clock
            ).search

        self.load_searcher = searcher

    def search(self, request: Search, caller: Caller) -> Page[Hit]:
        page = self.load_searcher()(request, caller)
        label_muted(self.storage, page.items, caller.user)  # the cache is every user's
        return page


def _read_tree(host: Host, root: Path, project: str | None, deadline: float | None) -> None:
    host.answers("bethink_read_tree", root=root, project=project, deadline=deadline)


@hookimpl
def bethink_requires() -> Iterable[type]:
    return [Projects, Purges, Timekeeper]


@hookimpl
def bethink_settings() -> type[Settings]:
    return MemorySettings


@hookimpl
def bethink_migrations() -> Iterable[Migration]:
    return MIGRATIONS


@hookimpl
def bethink_tables() -> Iterator[Table]:
    yield from (MEMORIES, VERSIONS)
    yield Table("memory_counters", bookkeeping=True)  # caches rely on no counter going back
    yield Table("memory_tombstones", tombstones_of="memories")
    for index in ("state", "jobs", "documents", "totals", "passages", "outbox"):
        yield Table(f"index_{index}", derived=True)


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    yield Service(_Components, partial(_Components, host))
    yield Service(Memories, partial(MemoryService, host))
    yield Service(ReadCounter, lambda: ReadCounter(host.use(Storage), host.clock))
    yield Service(Mirrors, lambda: host.use(_Components).mirrors)
    yield Service(MemoryUpkeep, lambda: host.use(_Components).retention)


@hookimpl
def bethink_operations(host: Host) -> Iterator[Operation]:
    parts = host.use(_Components)
    editor, reader, links = parts.editor, parts.reader, parts.links
    repair, quarantine = parts.index_repair, parts.quarantine
    capture, batch, purge = parts.capturer.capture, parts.capturer.capture_batch, parts.purger.purge
    shared = partial(Operation.of, forwarding=Forwarding())

    summary = "Store a memory, or update the one under its key."
    yield shared(capture, "memory.capture", "write", summary, repeatable=True, forwarding=CAPTURE)
    summary = "Store several memories, all or none."
    yield shared(batch, "memory.captureBatch", "write", summary, forwarding=CAPTURE_BATCH)
    summary = "Change some fields of a memory. Earlier text is kept."
    yield shared(editor.update, "memory.update", "write", summary, forwarding=UPDATE)
    forget, summary = editor.forget, "Delete a memory for good."
    yield shared(forget, "memory.forget", "write", summary, repeatable=True, forwarding=FORGET)
    summary = "Mark a memory as wrong or unhelpful, so that the caller is no longer given it."
    yield shared(parts.mutes.mute, "memory.mute", "write", summary, repeatable=True)
    yield shared(parts.mutes.unmute, "memory.unmute", "write", "Undo a mute.", repeatable=True)
    summary = "Link two memories, or change the link's weight."
    yield shared(links.link, "memory.link", "write", summary, repeatable=True)
    yield shared(links.unlink, "memory.unlink", "write", "Remove a link.")
    yield shared(parts.mover.move, "memory.move", "write", "Move memories to another project.")

    summary = "Find memories by meaning and by keyword."
    yield shared(parts.search, "memory.search", "read", summary, forwarding=SEARCH)
    yield shared(reader.get, "memory.get", "read", "Read one whole memory, with its history.")
    yield shared(reader.list_page, "memory.list", "read", "List memories by time or importance.")
    summary = "Count the memories that the caller can see."
    yield shared(reader.stats, "memory.stats", "read", summary)
    yield shared(reader.activity, "memory.activity", "read", "Count memories by period.")
    summary = "Follow links from a memory to a given depth."
    yield shared(links.traverse, "memory.traverse", "read", summary)

    summary = "Rebuild the indexes from the records, in the background."
    yield shared(repair.rebuild, "index.rebuild", "admin", summary, repeatable=True)
    summary = "Compare the indexes with the records, and queue what is missing."
    yield shared(repair.repair, "index.repair", "admin", summary, repeatable=True)
    summary = "Forget a memory, and leave no trace."
    yield shared(purge, "memory.purge", "admin", summary, forwarding=PURGE)
    yield shared(quarantine.listing, "quarantine.list", "admin", "List the damaged memories.")
    yield shared(quarantine.restore, "quarantine.restore", "admin", "Bring a damaged memory back.")
    yield shared(quarantine.delete, "quarantine.delete", "admin", "Give a damaged memory up.")


@hookimpl
def bethink_started(host: Host) -> None:
    undo_counted_injections(host.use(Storage))


@hookimpl
def bethink_erasers(host: Host) -> Iterable[Eraser]:
    return host.use(_Components).erasers


@hookimpl
def bethink_event(host: Host, event: Event) -> None:
    if event.name == "memory.purged":  # on a team's server; its turn's timeline is on this machine
        host.use(Purges).purge([Item("memory", event.data["id"])])


@hookimpl
def bethink_checks(host: Host) -> Iterable[Check]:
    return host.use(_Components).checks


@hookimpl
def bethink_tasks(host: Host) -> Iterator[Task]:
    parts = host.use(_Components)
    indexer = parts.indexer

    def load_model() -> None:
        if indexer.vectors.enabled:
            indexer.vectors.guard.save_calibration()
            parts.load_searcher()

    # The poll picks up what other processes captured and left.
    wake = indexer.work_arrived
    yield Task(name="memory.index", run=indexer.step, every_seconds=2, wake=wake, before_exit=True)
    yield Task(name="memory.model", run=load_model, every_seconds=20)
    yield Task(name="memory.reads", run=host.use(ReadCounter).flush, every_seconds=2)
    yield Task(name="memory.repair", run=parts.index_repair.step, every_seconds=3600)


@hookimpl
def bethink_status(host: Host) -> dict[str, object]:
    indexer, embedder = host.use(_Components).indexer, host.use(Embedder)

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
        "searchCache": host.use(_Components).cache.status(),
    }


@hookimpl
def bethink_reconcile(host: Host, cause: str) -> None:
    parts = host.use(_Components)
    reconcile(host.use(Storage), host.use(Projects), parts.indexer, host.caller())
    if cause == "recovery":
        repair_salvaged(parts.checks, parts.quarantine, host.caller())

    undo_counted_injections(host.use(Storage))
    parts.indexer.rebuild(embed=False)


@hookimpl
def bethink_merge_projects(host: Host, source: str, target: str) -> list[str]:
    return merge_projects(host.use(Storage), source, target) + _follow_projects(host)


@hookimpl
def bethink_split_project(host: Host, workspace: Workspace, source: str, target: str) -> list[str]:
    return host.use(_Components).mover.split(workspace.id, source, target) + _follow_projects(host)


def _follow_projects(host: Host) -> list[str]:
    parts = host.use(_Components)
    return follow_projects(host.use(Storage), parts.records, parts.indexer.save_record)


@hookimpl
def bethink_before_restore(host: Host) -> Callable[[], None]:
    return host.use(_Components).mover.keep_moves(host.caller())


@hookimpl
def bethink_export(host: Host) -> Iterator[Exported]:
    host.use(ReadCounter).flush()
    parts = host.use(_Components)
    # Tombstones first, so that an import has freed a key before its new holder comes.
    sources = {
        "tombstone": parts.tombstones.all(),
        "memory": parts.records.exportable(),
        "link": parts.links.all(),
        "mute": parts.mutes.all(),
        "quarantined": parts.quarantine.all(),
    }
    return (Exported(kind, record) for kind, records in sources.items() for record in records)


@hookimpl
def bethink_loaders(host: Host) -> Iterator[Loader]:
    parts = host.use(_Components)
    yield Loader("memory", Memory, parts.loader.imported)
    yield Loader("link", Link, parts.loader.link)
    yield Loader("mute", ExportedMute, parts.mutes.load)
    yield Loader("tombstone", Tombstone, parts.loader.tombstone)
    yield Loader("quarantined", Quarantined, parts.quarantine.load)
