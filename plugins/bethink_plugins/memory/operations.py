"""The memory plugin's operations."""

from collections.abc import Iterator
from functools import partial
from typing import Protocol

from bethink import (
    Caller,
    Forwarding,
    Hit,
    Host,
    InvalidInputError,
    Operation,
    Page,
    Request,
    Result,
)
from bethink.contracts import memory as contract
from bethink_plugins.memory import forwarding
from bethink_plugins.memory.indexing.indexer import Indexer
from bethink_plugins.memory.indexing.repair import IndexRepair, Repairs
from bethink_plugins.memory.records.capture import Capturer
from bethink_plugins.memory.records.editor import Editor
from bethink_plugins.memory.records.links import Links
from bethink_plugins.memory.records.reader import Reader
from bethink_plugins.memory.upkeep.purge import Purger
from bethink_plugins.memory.upkeep.quarantine import Quarantine


class Searching(Protocol):
    """Stands for the searcher, whose import of numpy only a search should pay for."""

    def search(self, request: contract.Search, caller: Caller) -> Page[Hit]: ...


class Rebuild(Request, kw_only=True):
    embed: bool = False


_shared = partial(Operation.of, forwarding=Forwarding())


def writes(host: Host) -> Iterator[Operation]:
    capturer, editor, links = host.use(Capturer), host.use(Editor), host.use(Links)

    yield _shared(
        capturer.capture,
        "memory.capture",
        "write",
        "Store a memory, or update the one under its key.",
        repeatable=True,
        forwarding=forwarding.CAPTURE,
    )
    yield _shared(
        capturer.capture_batch,
        "memory.captureBatch",
        "write",
        "Store several memories, all or none.",
        forwarding=forwarding.CAPTURE_BATCH,
    )
    yield _shared(
        editor.update,
        "memory.update",
        "write",
        "Change some fields of a memory. Earlier text is kept.",
        forwarding=forwarding.UPDATE,
    )
    yield _shared(
        editor.forget,
        "memory.forget",
        "write",
        "Delete a memory for good.",
        repeatable=True,
        forwarding=forwarding.FORGET,
    )
    yield _shared(
        links.link,
        "memory.link",
        "write",
        "Link two memories, or change the link's weight.",
        repeatable=True,
    )
    yield _shared(links.unlink, "memory.unlink", "write", "Remove a link.")


def reads(host: Host) -> Iterator[Operation]:
    reader, links = host.use(Reader), host.use(Links)

    def search(request: contract.Search, caller: Caller) -> Page[Hit]:
        return host.use(Searching).search(request, caller)

    yield _shared(
        search,
        "memory.search",
        "read",
        "Find memories by meaning and by keyword.",
        forwarding=forwarding.SEARCH,
    )
    yield _shared(reader.get, "memory.get", "read", "Read one whole memory, with its history.")
    yield _shared(reader.list_page, "memory.list", "read", "List memories by time or importance.")
    yield _shared(
        reader.stats, "memory.stats", "read", "Count the memories that the caller can see."
    )
    yield _shared(reader.activity, "memory.activity", "read", "Count memories by period.")
    yield _shared(
        links.traverse, "memory.traverse", "read", "Follow links from a memory to a given depth."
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
        forwarding=Forwarding(),
    )
    yield Operation(
        name="index.repair",
        summary="Compare the indexes with the records, and queue what is missing.",
        access="admin",
        request=Request,
        result=Repairs,
        handler=lambda request, caller: host.use(IndexRepair).run(),
        repeatable=True,
        forwarding=Forwarding(),
    )


def care(host: Host) -> Iterator[Operation]:
    quarantine, of = host.use(Quarantine), _shared

    yield of(Purger(host).purge, "memory.purge", "admin", "Forget a memory, and leave no trace.")
    yield of(quarantine.listing, "quarantine.list", "admin", "List the damaged memories.")
    yield of(quarantine.restore, "quarantine.restore", "admin", "Bring a damaged memory back.")
    yield of(quarantine.delete, "quarantine.delete", "admin", "Give a damaged memory up.")
