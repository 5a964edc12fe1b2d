"""An index of a project's files: what each is, how they relate, and how current that is."""

from collections.abc import Iterator
from functools import partial

from bethink import (
    Host,
    Migration,
    Operation,
    ProjectIndex,
    Service,
    Settings,
    Storage,
    Task,
    Wrapper,
    hookimpl,
)
from bethink_plugins.code.project_index.index import FileIndex
from bethink_plugins.code.project_index.scanning import Scanner
from bethink_plugins.code.project_index.settings import IndexSettings
from bethink_plugins.code.project_index.trees import MIGRATION, Trees
from bethink_plugins.code.project_index.watching import TICK_SECONDS, Watcher


@hookimpl
def bethink_settings() -> type[Settings]:
    return IndexSettings


@hookimpl
def bethink_migrations() -> Iterator[Migration]:
    yield MIGRATION


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    yield Service(ProjectIndex, partial(FileIndex, host))
    yield Service(Scanner, partial(Scanner, host))
    yield Service(Watcher, partial(Watcher, host))


@hookimpl
def bethink_wrappers(host: Host) -> Iterator[Wrapper]:
    for operation in ("memory.capture", "memory.list", "memory.search", "project.files"):
        yield Wrapper(operation, host.use(Watcher).visit)


@hookimpl
def bethink_tasks(host: Host) -> Iterator[Task]:
    if host.settings(IndexSettings).watch:
        watcher = host.use(Watcher)
        yield Task(
            name="project.watch", run=watcher.poll, every_seconds=TICK_SECONDS, wake=watcher.wake
        )


@hookimpl
def bethink_merge_projects(host: Host, source: str, target: str) -> None:
    Trees(host.use(Storage)).merge_projects(source, target)


@hookimpl
def bethink_operations(host: Host) -> Iterator[Operation]:
    index, of = host.use(ProjectIndex), Operation.of

    yield of(index.scan, "project.scan", "write", "Index the project's files.", repeatable=True)
    yield of(index.files, "project.files", "read", "List a project's files and how they relate.")
    yield of(index.summary, "project.summary", "read", "Give a project's type and dependencies.")
    yield of(index.health, "project.health", "read", "Say how well the index matches the files.")
