"""Projects: recognising, listing, renaming and merging them."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from bethink import Exported, Forwarding, Host, Loader, Operation, Projects, Service, hookimpl
from bethink.contracts.project import Project
from bethink.contracts.remote import Forwarder
from bethink.contracts.storage import Migration, Storage
from bethink_plugins.code.projects.operations import ProjectOperations, ProjectRequest
from bethink_plugins.code.projects.registry import MIGRATIONS, ProjectRegistry
from bethink_plugins.code.projects.team import TeamProjects
from bethink_support.files.home_id import home_id


@hookimpl
def bethink_migrations() -> Iterable[Migration]:
    return MIGRATIONS


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    yield Service(Projects, lambda: _team(host) if host.provides(Forwarder) else _registry(host))


@hookimpl
def bethink_operations(host: Host) -> Iterator[Operation]:
    merge_rows = partial(host.answers, "bethink_merge_projects")
    handle = ProjectOperations(host.use(Storage), _registry(host), host.announce, merge_rows)

    of = partial(Operation.of, forwarding=Forwarding())
    yield of(handle.resolve, "project.resolve", "read", "Find the project of a remote folder.")
    yield of(handle.listing, "project.list", "read", "List the projects and their aliases.")
    yield of(handle.get, "project.get", "read", "Show one project, by default the caller's.")
    yield of(handle.rename, "project.rename", "write", "Give a project another name.")
    yield of(handle.merge, "project.merge", "admin", "Move everything of one project into another.")


@hookimpl
def bethink_export(host: Host) -> Iterator[Exported]:
    return (Exported("project", project) for project in _registry(host).all())


@hookimpl
def bethink_loaders(host: Host) -> Iterator[Loader]:
    yield Loader("project", Project, _registry(host).load)


def _registry(host: Host) -> ProjectRegistry:
    return ProjectRegistry(host.use(Storage), host.clock)


def _team(host: Host) -> TeamProjects:
    def get(id: str) -> Any:
        return host.call("project.get", ProjectRequest(project=id), host.caller())

    return TeamProjects(home_id(host.home), partial(host.call, "project.resolve"), get)
