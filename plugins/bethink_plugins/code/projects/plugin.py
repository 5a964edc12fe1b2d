"""Projects: recognising, listing, renaming and merging them."""

from collections.abc import Iterable, Iterator
from functools import partial

from bethink import (
    Caller,
    Event,
    Exported,
    ForbiddenError,
    Forwarding,
    Host,
    InvalidInputError,
    Loader,
    Migration,
    NotFoundError,
    Operation,
    Page,
    Projects,
    Request,
    Result,
    Service,
    Storage,
    hookimpl,
)
from bethink.contracts.project import Project
from bethink.contracts.remote import Forwarder
from bethink.operations import Name
from bethink_plugins.code.projects.registry import MIGRATIONS, ProjectRegistry
from bethink_plugins.code.projects.remote import Resolve, Resolved, TeamProjects


class Which(Request, kw_only=True):
    project: Name | None = None


class Rename(Which, kw_only=True):
    name: Name


class Merge(Which, kw_only=True):
    into: Name


class Merged(Result, kw_only=True):
    project: Project


@hookimpl
def bethink_migrations() -> Iterable[Migration]:
    return MIGRATIONS


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    yield Service(ProjectRegistry, lambda: ProjectRegistry(host.use(Storage), host.clock))
    yield Service(
        Projects,
        lambda: TeamProjects(host) if host.provides(Forwarder) else host.use(ProjectRegistry),
    )


@hookimpl
def bethink_export(host: Host) -> Iterator[Exported]:
    for project in host.use(ProjectRegistry).all():
        yield Exported("project", project)


@hookimpl
def bethink_operations(host: Host) -> Iterator[Operation]:
    registry = host.use(ProjectRegistry)

    def existing(caller: Caller, name: str | None) -> str:
        if project := registry.find(caller, name):
            return project

        raise NotFoundError(f"Project not found: {name or 'nothing is stored for this folder'}")

    def rename(request: Rename, caller: Caller) -> Project:
        if caller.projects is not None:  # a name decides where others' requests go
            raise ForbiddenError("project.rename needs a token for all projects")

        project = existing(caller, request.project)
        registry.rename(project, request.name)
        host.announce(Event("project.renamed", {"project": project}))
        return registry.get(project)

    def merge(request: Merge, caller: Caller) -> Merged:
        registry.checkout(caller)

        with host.use(Storage).transaction():
            source, target = existing(caller, request.project), existing(caller, request.into)
            if source == target:
                raise InvalidInputError("project and into are the same project")

            registry.merge(source, target)
            answers = host.answers("bethink_merge_projects", source=source, target=target)
            warnings = [warning for listed in answers for warning in listed]
            host.announce(Event("project.merged", {"project": source, "into": target}))

        return Merged(project=registry.get(target), warnings=warnings)

    def listing(request: Request, caller: Caller) -> Page[Project]:
        own = caller.projects
        return Page(
            items=[project for project in registry.all() if own is None or project.id in own]
        )

    def resolve(request: Resolve, caller: Caller) -> Resolved:
        if request.create and "write" not in caller.scopes:
            raise ForbiddenError("create needs the write scope")
        if request.path is None:
            return Resolved(
                id=(registry.ensure if request.create else registry.find)(caller, request.name)
            )

        action = registry.ensure_workspace if request.create else registry.find_workspace
        return Resolved(id=action(caller, request.workspace(caller.user)))

    def get(request: Which, caller: Caller) -> Project:
        return registry.get(existing(caller, request.project))

    of = partial(Operation.of, forwarding=Forwarding())
    yield of(resolve, "project.resolve", "read", "Find the project of a remote folder.")
    yield of(listing, "project.list", "read", "List the projects and their aliases.")
    yield of(get, "project.get", "read", "Show one project, by default the caller's.")
    yield of(rename, "project.rename", "write", "Give a project another name.")
    yield of(merge, "project.merge", "admin", "Move everything of one project into another.")


@hookimpl
def bethink_loaders(host: Host) -> Iterator[Loader]:
    yield Loader("project", Project, host.use(ProjectRegistry).load)
