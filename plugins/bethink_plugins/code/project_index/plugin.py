"""An index of a project's files: what each is, how they relate, and how current that is."""

from collections.abc import Iterator
from pathlib import Path

from bethink import Host, ProjectIndex, Projects, Service, Settings, Task, hookimpl
from bethink.contracts.project import Workspace
from bethink.contracts.storage import Migration, Storage
from bethink.operations import Operation, Wrapper
from bethink_plugins.code.project_index.index import FileIndex
from bethink_plugins.code.project_index.scanner import Scanner
from bethink_plugins.code.project_index.settings import IndexSettings
from bethink_plugins.code.project_index.trees import MIGRATION, TreeStore
from bethink_plugins.code.project_index.watcher import TICK_SECONDS, Watcher


@hookimpl
def bethink_settings() -> type[Settings]:
    return IndexSettings


@hookimpl
def bethink_requires() -> list[type]:
    return [Projects]


@hookimpl
def bethink_migrations() -> Iterator[Migration]:
    yield MIGRATION


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    use, clock, settings = host.use, host.clock, host.settings(IndexSettings)

    def index() -> FileIndex:
        return FileIndex(use(Storage), clock, settings, use(Projects), use(Scanner), use(Watcher))

    def project_at(root: Path) -> str | None:
        return use(Projects).find(host.caller(root))

    yield Service(ProjectIndex, index)
    yield Service(Scanner, lambda: Scanner(use(Storage), clock, settings, host.announce))
    yield Service(Watcher, lambda: Watcher(TreeStore(use(Storage)), use(Scanner), project_at))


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
    TreeStore(host.use(Storage)).merge_projects(source, target)


@hookimpl
def bethink_split_project(host: Host, workspace: Workspace, source: str, target: str) -> None:
    TreeStore(host.use(Storage)).move_tree(Path(workspace.path), source, target)


@hookimpl
def bethink_operations(host: Host) -> Iterator[Operation]:
    index, of = host.use(ProjectIndex), Operation.of

    yield of(index.scan, "project.scan", "write", "Index the project's files.", repeatable=True)
    yield of(index.files, "project.files", "read", "List a project's files and how they relate.")
    yield of(index.summary, "project.summary", "read", "Give a project's type and dependencies.")
    yield of(index.health, "project.health", "read", "Say how well the index matches the files.")
