"""The memory plugin's operations."""

from collections.abc import Iterator
from typing import Protocol

from bethink import (
    Caller,
    Captured,
    Hit,
    Host,
    InvalidInputError,
    Memory,
    Operation,
    Page,
    Request,
    Result,
    Stats,
)
from bethink.contracts import memory as contract
from bethink_plugins.memory.indexing.indexer import Indexer
from bethink_plugins.memory.indexing.repair import IndexRepair, Repairs
from bethink_plugins.memory.records.capturing import Capturer
from bethink_plugins.memory.records.editing import Editor
from bethink_plugins.memory.records.links import Links
from bethink_plugins.memory.records.reading import Reader
from bethink_plugins.memory.upkeep.purging import Purger
from bethink_plugins.memory.upkeep.quarantine import Quarantine


class Searching(Protocol):
    """Stands for the searcher, whose import of numpy only a search should pay for."""

    def search(self, request: contract.Search, caller: Caller) -> Page[Hit]: ...


class Rebuild(Request, kw_only=True):
    embed: bool = False


def writes(host: Host) -> Iterator[Operation]:
    capturer, editor, links = host.use(Capturer), host.use(Editor), host.use(Links)

    yield Operation(
        name="memory.capture",
        summary="Store a memory, or update the one under its key.",
        access="write",
        request=contract.Capture,
        result=Captured,
        handler=capturer.capture,
        repeatable=True,
    )
    yield Operation(
        name="memory.captureBatch",
        summary="Store several memories, all or none.",
        access="write",
        request=contract.CaptureBatch,
        result=Page[Captured],
        handler=capturer.capture_batch,
    )
    yield Operation(
        name="memory.update",
        summary="Change some fields of a memory. Earlier text is kept.",
        access="write",
        request=contract.Update,
        result=Memory,
        handler=editor.update,
    )
    yield Operation(
        name="memory.forget",
        summary="Delete a memory for good.",
        access="write",
        request=contract.Target,
        result=Result,
        handler=editor.forget,
        repeatable=True,
    )
    yield Operation(
        name="memory.link",
        summary="Link two memories, or change the link's weight.",
        access="write",
        request=contract.NewLink,
        result=contract.Link,
        handler=links.link,
        repeatable=True,
    )
    yield Operation(
        name="memory.unlink",
        summary="Remove a link.",
        access="write",
        request=contract.LinkEnds,
        result=Result,
        handler=links.unlink,
    )


def reads(host: Host) -> Iterator[Operation]:
    reader = host.use(Reader)

    def search(request: contract.Search, caller: Caller) -> Page[Hit]:
        return host.use(Searching).search(request, caller)

    yield Operation(
        name="memory.search",
        summary="Find memories by meaning and by keyword.",
        access="read",
        request=contract.Search,
        result=Page[Hit],
        handler=search,
    )
    yield Operation(
        name="memory.get",
        summary="Read one whole memory, with its history.",
        access="read",
        request=contract.Get,
        result=Memory,
        handler=reader.get,
    )
    yield Operation(
        name="memory.list",
        summary="List memories by time or importance.",
        access="read",
        request=contract.Listing,
        result=Page[Memory],
        handler=reader.list_page,
    )
    yield Operation(
        name="memory.stats",
        summary="Count the memories that the caller can see.",
        access="read",
        request=contract.InProject,
        result=Stats,
        handler=reader.stats,
    )
    yield Operation.of(reader.activity, "memory.activity", "read", "Count memories by period.")
    yield Operation(
        name="memory.traverse",
        summary="Follow links from a memory to a given depth.",
        access="read",
        request=contract.Traversal,
        result=Page[contract.Reached],
        handler=host.use(Links).traverse,
    )


def upkeep(host: Host) -> Iterator[Operation]:
    def rebuild(request: Rebuild, caller: Caller) -> Result:
        indexer = host.use(Indexer)
        if request.embed and not indexer.vectors.enabled:
            raise InvalidInputError('embed: the config says embedder = "none"')
        if request.embed:
            indexer.vectors.guard.model()  # the old vectors stay unless new ones can be made

        indexer.rebuild(embed=request.embed)
        host.use(IndexRepair).queue_missing_passages()
        return Result()

    yield Operation(
        name="index.rebuild",
        summary="Rebuild the indexes from the records, in the background.",
        access="admin",
        request=Rebuild,
        result=Result,
        handler=rebuild,
        repeatable=True,
    )
    yield Operation(
        name="index.repair",
        summary="Compare the indexes with the records, and queue what is missing.",
        access="admin",
        request=Request,
        result=Repairs,
        handler=lambda request, caller: host.use(IndexRepair).run(),
        repeatable=True,
    )


def care(host: Host) -> Iterator[Operation]:
    quarantine, of = host.use(Quarantine), Operation.of

    yield of(Purger(host).purge, "memory.purge", "admin", "Forget a memory, and leave no trace.")
    yield of(quarantine.listing, "quarantine.list", "admin", "List the damaged memories.")
    yield of(quarantine.restore, "quarantine.restore", "admin", "Bring a damaged memory back.")
    yield of(quarantine.delete, "quarantine.delete", "admin", "Give a damaged memory up.")
