"""`store.import`: runs the plugins' importers, and reads Bethink's own exports."""

import secrets
import threading
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

from msgspec import Meta

from bethink import (
    Caller,
    Exported,
    ForbiddenError,
    Host,
    Importer,
    InvalidInputError,
    Loader,
    Migration,
    Operation,
    Request,
    Storage,
    hookimpl,
)
from bethink.contracts.importing import Source
from bethink.operations import Name
from bethink_plugins.transfer.import_ import own_exports
from bethink_plugins.transfer.import_.ledger import MIGRATION, Entry, Ledger
from bethink_plugins.transfer.import_.run import Imported, ImportRun

_MOST_PAUSED = 8


class Import(Request, kw_only=True):
    path: str
    # Put everything there.
    project: Name | None = None
    dry_run: bool = False
    # Return after about this long, with a `next`.
    max_seconds: Annotated[float, Meta(ge=0, le=3600)] | None = None
    cursor: Name | None = None


class Imports:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._lock = threading.Lock()
        self._paused: dict[str, ImportRun] = {}

    def run(self, request: Import, caller: Caller) -> Imported:
        if caller.cwd is None:
            raise ForbiddenError("Only a caller on the server's machine can import from a path")
        if "\0" in request.path:
            raise InvalidInputError("path must name a file or a folder")

        # After a restart no cursor is known. Starting again is safe, and soon catches up.
        with self._lock:
            run = self._paused.pop(request.cursor or "", None)

        path, asking = (caller.cwd / request.path).resolve(), replace(caller, resent=False)
        run = run or ImportRun(self._host, Source(path, request.project, request.dry_run, asking))
        result, has_finished = run.advance(request.max_seconds)

        if not has_finished:
            result.next = secrets.token_hex(8)
            with self._lock:
                self._paused = dict([*self._paused.items(), (result.next, run)][-_MOST_PAUSED:])

        return result


@hookimpl
def bethink_migrations() -> Iterator[Migration]:
    yield MIGRATION


@hookimpl
def bethink_operations(host: Host) -> Iterator[Operation]:
    summary = "Take in an export, another tool's store, or agents' transcripts."
    yield Operation.of(Imports(host).run, "store.import", "admin", summary, repeatable=True)


@hookimpl
def bethink_importers() -> Iterator[Importer]:
    yield Importer("bethink", own_exports.recognises, own_exports.read)


@hookimpl
def bethink_export(host: Host) -> Iterator[Exported]:
    for entry in Ledger(host.use(Storage)).of_memories():
        yield Exported("imported", entry)


@hookimpl
def bethink_loaders(host: Host) -> Iterator[Loader]:
    yield Loader("imported", Entry, Ledger(host.use(Storage)).load)


@hookimpl
def bethink_merge_projects(host: Host, source: str, target: str) -> None:
    Ledger(host.use(Storage)).merge_projects(source, target)
