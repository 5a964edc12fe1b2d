"""Markdown memory: plain files that are the truth, found in the same search as everything else."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated

from msgspec import Meta

from bethink import (
    Caller,
    Event,
    ForbiddenError,
    Host,
    Migration,
    Operation,
    Request,
    Result,
    Service,
    Settings,
    StorageError,
    Task,
    hookimpl,
)
from bethink_plugins.documents.markdown.appending import append_entry
from bethink_plugins.documents.markdown.indexing import MIGRATION, MarkdownIndex, MarkdownSettings
from bethink_support.files import text_files
from bethink_support.files.locks import file_lock


class Append(Request, kw_only=True):
    content: Annotated[str, Meta(max_length=100_000)]
    # To today's file, and not to MEMORY.md.
    daily: bool = False

    def __post_init__(self) -> None:
        if not self.content.strip() or "\0" in self.content:
            raise ValueError("content must not be blank or hold a NUL")


class Appended(Result, kw_only=True):
    path: str
    line: int


class Sync(Request, kw_only=True):
    # Read every file, changed or not.
    rebuild: bool = False


class Synced(Result, kw_only=True):
    files: int


@hookimpl
def bethink_settings() -> type[Settings]:
    return MarkdownSettings


@hookimpl
def bethink_migrations() -> Iterator[Migration]:
    yield MIGRATION


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    yield Service(MarkdownIndex, partial(MarkdownIndex, host))


@hookimpl
def bethink_operations(host: Host) -> Iterator[Operation]:
    index = host.use(MarkdownIndex)

    def append(request: Append, caller: Caller) -> Appended:
        if caller.user != host.caller().user:
            raise ForbiddenError("The Markdown memory belongs to the user who runs the server")

        today = f"{host.clock.now().astimezone():%Y-%m-%d}"
        name, title = (f"daily/{today}.md", today) if request.daily else ("MEMORY.md", "Memory")
        path = index.folder / name

        with file_lock(index.lock_file):
            try:
                line = append_entry(path, title, request.content)
            except (OSError, text_files.UnreadableError) as error:
                reason = getattr(error, "strerror", error)
                raise StorageError(f"Cannot append to {path}: {reason}") from error

            index.index(path)

        return Appended(path=str(path), line=line)

    def sync(request: Sync, caller: Caller) -> Synced:
        if request.rebuild:
            index.start_over()

        steps = [index.step()]
        while not steps[-1].is_finished:
            steps.append(index.step())

        return Synced(files=sum(step.files for step in steps), warnings=index.problems())

    yield Operation.of(append, "markdown.append", "write", "Add an entry to the Markdown memory.")
    yield Operation.of(
        sync, "markdown.sync", "admin", "Index the Markdown files that changed.", repeatable=True
    )


@hookimpl
def bethink_tasks(host: Host) -> Iterator[Task]:
    yield Task(
        name="markdown.sync", run=host.use(MarkdownIndex).poll, every_seconds=1, at_start=True
    )


@hookimpl
def bethink_status(host: Host) -> dict[str, object]:
    index = host.use(MarkdownIndex)
    return {"markdown": {"folder": str(index.folder), "problems": index.problems()}}


@hookimpl
def bethink_reconcile(host: Host, cause: str) -> None:
    if cause == "recovery":
        host.use(MarkdownIndex).start_over()


@hookimpl
def bethink_event(host: Host, event: Event) -> None:
    if event.name == "mirror.lost":
        host.use(MarkdownIndex).start_over()
