"""A repository's own guidance, by section: its README, docs, decisions and agents' instructions."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bethink import (
    Caller,
    Event,
    Host,
    Mirrors,
    Operation,
    Projects,
    Service,
    Settings,
    Wrapper,
    hookimpl,
)
from bethink.contracts.code import ExcludedPaths
from bethink.contracts.scheduling import Task
from bethink.contracts.storage import Migration, Storage
from bethink_plugins.code.guidance.listing import Lister
from bethink_plugins.code.guidance.service import MIGRATION, Guidance
from bethink_plugins.code.guidance.settings import GuidanceSettings
from bethink_plugins.code.guidance.source import GuidanceSource
from bethink_support.attribution import SECTION_PREFIX
from bethink_support.files.home_id import home_id
from bethink_support.tree_mirror import tables
from bethink_support.tree_mirror.mirror import TreeMirror
from bethink_support.tree_mirror.purging import name_holders

_NAME = "guidance"


@hookimpl
def bethink_requires() -> list[type]:
    return [Mirrors, Projects]


@hookimpl
def bethink_settings() -> type[Settings]:
    return GuidanceSettings


@hookimpl
def bethink_migrations() -> list[Migration]:
    return [tables.migration(_NAME), MIGRATION]


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    def build() -> Guidance:
        storage, projects = host.use(Storage), host.use(Projects)
        lister = Lister(host.settings(GuidanceSettings), host.optional(ExcludedPaths))
        mirror = TreeMirror(
            _NAME,
            SECTION_PREFIX,
            GuidanceSource(lister, host.filter_text),
            storage,
            host.use(Mirrors),
            projects,
            host.caller,
            home_id(host.home),
            host.clock,
            serves_one_home=host.config.storage == "sqlite",
        )
        return Guidance(storage, projects, mirror)

    yield Service(Guidance, build)


@hookimpl
def bethink_operations(host: Host) -> Iterator[Operation]:
    index, summary = host.use(Guidance).index, "Read the project's guidance, and follow it."
    yield Operation.of(index, "guidance.index", "write", summary, repeatable=True)


@hookimpl
def bethink_wrappers(host: Host) -> Iterator[Wrapper]:
    yield Wrapper("store.purge", partial(name_holders, host.use(Guidance).mirror))


@hookimpl
def bethink_read_tree(host: Host, root: Path, project: str | None, deadline: float | None) -> None:
    host.use(Guidance).refresh(root, project, deadline)


@hookimpl
def bethink_tasks(host: Host) -> list[Task]:
    return host.use(Guidance).mirror.tasks()


@hookimpl(tryfirst=True)  # what it reads is then among the pending embeddings
def bethink_status(host: Host, caller: Caller) -> dict[str, object]:
    status = host.use(Guidance).status(caller)
    return {_NAME: status} if status else {}


@hookimpl
def bethink_merge_projects(host: Host, source: str, target: str) -> None:
    host.use(Guidance).pass_on(source, target)
    host.use(Guidance).drop(source)


@hookimpl
def bethink_split_project(host: Host, source: str, target: str) -> None:
    host.use(Guidance).pass_on(source, target)


@hookimpl
def bethink_reconcile(host: Host) -> None:
    host.use(Guidance).mirror.reset()


@hookimpl
def bethink_event(host: Host, event: Event) -> None:
    if event.name == "mirror.lost":
        host.use(Guidance).mirror.reset()
