"""The requests and handlers of the `project.*` operations."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from bethink import Caller, Event, Page, Request, Result, Storage
from bethink.contracts.host import Announce
from bethink.contracts.project import Project
from bethink.errors import ForbiddenError, InvalidInputError, NotFoundError
from bethink.operations import Name
from bethink_plugins.code.projects.registry import ProjectRegistry
from bethink_plugins.code.projects.team import Resolve, ResolvedProject


class ProjectRequest(Request, kw_only=True):
    project: Name | None = None


class Rename(ProjectRequest, kw_only=True):
    name: Name


class Merge(ProjectRequest, kw_only=True):
    into: Name


class Merged(Result, kw_only=True):
    project: Project


@dataclass(eq=False)
class ProjectOperations:
    storage: Storage
    registry: ProjectRegistry
    announce: Announce
    # Has every plugin move its rows from `source` to `target`, and gives each one's warnings.
    merge_rows: Callable[..., Iterable[Iterable[str]]]

    def get(self, request: ProjectRequest, caller: Caller) -> Project:
        return self.registry.get(self._existing(caller, request.project))

    def listing(self, request: Request, caller: Caller) -> Page[Project]:
        own = caller.projects
        return Page(items=[p for p in self.registry.all() if own is None or p.id in own])

    def resolve(self, request: Resolve, caller: Caller) -> ResolvedProject:
        if request.create and "write" not in caller.scopes:
            raise ForbiddenError("create needs the write scope")
        if request.path is None:
            by_name = self.registry.ensure if request.create else self.registry.find
            return ResolvedProject(id=by_name(caller, request.name))

        action = self.registry.ensure_workspace if request.create else self.registry.find_workspace
        return ResolvedProject(id=action(caller, request.workspace(caller.user)))

    def rename(self, request: Rename, caller: Caller) -> Project:
        if caller.projects is not None:  # a name decides where others' requests go
            raise ForbiddenError("project.rename needs a token for all projects")

        project = self._existing(caller, request.project)
        self.registry.rename(project, request.name)
        self.announce(Event("project.renamed", {"project": project}))
        return self.registry.get(project)

    def merge(self, request: Merge, caller: Caller) -> Merged:
        self.registry.checkout(caller)

        with self.storage.transaction():
            source = self._existing(caller, request.project)
            if source == (target := self._existing(caller, request.into)):
                raise InvalidInputError("project and into are the same project")

            self.registry.merge(source, target)
            answers = self.merge_rows(source=source, target=target)
            warnings = [warning for listed in answers for warning in listed]
            self.announce(Event("project.merged", {"project": source, "into": target}))

        return Merged(project=self.registry.get(target), warnings=warnings)

    def _existing(self, caller: Caller, name: str | None) -> str:
        if project := self.registry.find(caller, name):
            return project

        raise NotFoundError(f"Project not found: {name or 'nothing is stored for this folder'}")
