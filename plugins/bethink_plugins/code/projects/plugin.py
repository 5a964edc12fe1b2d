"""Projects: recognising, listing, renaming, merging and splitting them."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from bethink import Exported, Forwarding, Host, Loader, Operation, Projects, Service, hookimpl
from bethink.contracts.remote import Forwarder
from bethink.contracts.storage import Migration, Storage
from bethink.contracts.upkeep import Check
from bethink.operations import Caller, Request, Result, Wrapper
from bethink_plugins.code.projects.grouping import Grouping
from bethink_plugins.code.projects.local import LocalProjects, observing_once
from bethink_plugins.code.projects.notices import Notices
from bethink_plugins.code.projects.operations import ProjectOperations, ProjectRequest
from bethink_plugins.code.projects.registry import ProjectRegistry
from bethink_plugins.code.projects.resolver import WorkspaceResolver
from bethink_plugins.code.projects.schema import MIGRATIONS
from bethink_plugins.code.projects.team import TeamProjects
from bethink_plugins.code.projects.transfer import ExportedProject, ProjectTransfer
from bethink_plugins.code.projects.workspaces import WorkspaceTable
from bethink_support.files.home_id import home_id


@hookimpl
def bethink_migrations() -> Iterable[Migration]:
    return MIGRATIONS


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    yield Service(Projects, lambda: _team(host) if host.provides(Forwarder) else _local(host))


@hookimpl
def bethink_operations(host: Host) -> Iterator[Operation]:
    handle = ProjectOperations(host.use(Storage), _local(host), host.announce)

    def notices(request: Request, caller: Caller) -> Result:
        return Result(warnings=host.use(Projects).notices(caller))

    yield Operation.of(notices, "project.notices", "read", "Name the projects like the caller's.")

    of = partial(Operation.of, forwarding=Forwarding())
    yield of(handle.resolve, "project.resolve", "read", "Find the project of a remote folder.")
    yield of(handle.listing, "project.list", "read", "List the projects and their aliases.")
    yield of(handle.get, "project.get", "read", "Show one project, by default the caller's.")
    yield of(handle.rename, "project.rename", "write", "Give a project another name.")
    yield of(handle.merge, "project.merge", "admin", "Move everything of one project into another.")
    yield of(handle.split, "project.split", "admin", "Give a workspace a project of its own.")


@hookimpl
def bethink_wrappers() -> Iterator[Wrapper]:
    return (Wrapper(name, observing_once) for name in ("memory.capture", "memory.search"))


@hookimpl
def bethink_checks(host: Host) -> Iterator[Check]:
    yield Check("projects", lambda fix: _local(host).advice.mixed())


@hookimpl
def bethink_export(host: Host) -> Iterator[Exported]:
    return _transfer(host).export()


@hookimpl
def bethink_loaders(host: Host) -> Iterator[Loader]:
    yield Loader("project", ExportedProject, _transfer(host).load)


@hookimpl(tryfirst=True)
def bethink_before_restore(host: Host) -> Callable[[], None]:
    return _transfer(host).keep_apart()


def _transfer(host: Host) -> ProjectTransfer:
    grouping = _local(host).resolver.grouping
    return ProjectTransfer(grouping.storage, grouping.registry, grouping.workspaces, grouping)


def _registry(host: Host) -> ProjectRegistry:
    storage = host.use(Storage)
    return ProjectRegistry(storage, host.clock, WorkspaceTable(storage, host.clock))


def _local(host: Host) -> LocalProjects:
    registry = _registry(host)
    tables = registry.storage, registry, registry.workspaces
    resolver = WorkspaceResolver(*tables, Grouping(*tables, host.answers, host.announce))
    return LocalProjects(registry, registry.workspaces, resolver, Notices(registry, host.clock))


def _team(host: Host) -> TeamProjects:
    def get(id: str) -> Any:
        return host.call("project.get", ProjectRequest(project=id), host.caller())

    return TeamProjects(home_id(host.home), partial(host.call, "project.resolve"), get)
