"""An index of a project's files: what each is, how they relate, and how current that is."""

from collections.abc import Iterator
from functools import partial

from bethink import (
    Host,
    Migration,
    Operation,
    Page,
    ProjectIndex,
    Service,
    Settings,
    Storage,
    Task,
    Wrapper,
    hookimpl,
)
from bethink.contracts import project_index as contract
from bethink_plugins.project_index.index import FileIndex
from bethink_plugins.project_index.scanning import Scanner
from bethink_plugins.project_index.settings import IndexSettings
from bethink_plugins.project_index.trees import MIGRATION, Trees
from bethink_plugins.project_index.watching import TICK_SECONDS, Watcher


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
    index = host.use(ProjectIndex)

    yield Operation(
        name="project.scan",
        summary="Index the files of the caller's project.",
        access="write",
        request=contract.Scan,
        result=contract.Scanned,
        handler=index.scan,
        repeatable=True,
    )
    yield Operation(
        name="project.files",
        summary="List a project's files and how they relate, the most important first.",
        access="read",
        request=contract.FileListing,
        result=Page[contract.ProjectFile],
        handler=index.files,
    )
    yield Operation(
        name="project.summary",
        summary="Give a project's type, frameworks, dependencies and totals.",
        access="read",
        request=contract.WhichIndex,
        result=contract.ProjectSummary,
        handler=index.summary,
    )
    yield Operation(
        name="project.health",
        summary="Say how well a project's index matches its files.",
        access="read",
        request=contract.WhichIndex,
        result=contract.ProjectHealth,
        handler=index.health,
    )
