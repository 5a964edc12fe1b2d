"""The requests and handlers of the `project.*` operations."""

from dataclasses import dataclass

from bethink import Caller, Event, Page, Request, Result, Storage
from bethink.contracts.host import Announce
from bethink.contracts.project import Project
from bethink.errors import ForbiddenError, InvalidInputError, NotFoundError
from bethink.operations import Name
from bethink_plugins.code.projects.local import LocalProjects
from bethink_plugins.code.projects.registry import permitted
from bethink_plugins.code.projects.team import Resolve, ResolvedProject
from bethink_support.ids import full_id


class ProjectRequest(Request, kw_only=True):
    project: Name | None = None


class Rename(ProjectRequest, kw_only=True):
    name: Name


class Merge(ProjectRequest, kw_only=True):
    into: Name


class Split(ProjectRequest, kw_only=True):
    # By id or path. The default is the one around the caller.
    workspace: Name | None = None
    # Of the new project. The default is the name of the workspace's folder.
    name: Name | None = None


class Regrouped(Result, kw_only=True):
    project: Project


@dataclass(eq=False)
class ProjectOperations:
    storage: Storage
    projects: LocalProjects
    announce: Announce

    def get(self, request: ProjectRequest, caller: Caller) -> Project:
        return self.projects.get(self._existing(caller, request.project))

    def listing(self, request: Request, caller: Caller) -> Page[Project]:
        own = caller.projects
        return Page(items=[p for p in self.projects.registry.all() if own is None or p.id in own])

    def resolve(self, request: Resolve, caller: Caller) -> ResolvedProject:
        if request.create and "write" not in caller.scopes:
            raise ForbiddenError("create needs the write scope")
        if request.path is None and request.create:
            project, workspace = self.projects.place(caller, request.name)
            return ResolvedProject(id=project, workspace=workspace)
        if request.path is None:
            return ResolvedProject(id=self.projects.find(caller, request.name))

        resolver, seen = self.projects.resolver, request.observation(caller.user)
        row = resolver.ensure(caller, seen) if request.create else resolver.find(caller, seen)
        return ResolvedProject(
            id=permitted(caller, row.project if row else None), workspace=row.id if row else None
        )

    def rename(self, request: Rename, caller: Caller) -> Project:
        if caller.projects is not None:  # a name decides where others' requests go
            raise ForbiddenError("project.rename needs a token for all projects")

        project = self._existing(caller, request.project)
        self.projects.registry.rename(project, request.name)
        self.announce(Event("project.renamed", {"project": project}))
        return self.projects.get(project)

    def merge(self, request: Merge, caller: Caller) -> Regrouped:
        self.projects.checkout(caller)

        with self.storage.transaction():
            target = self._existing(caller, request.into)
            # A folder can join a project before anything is stored in it.
            named = request.project and self._existing(caller, request.project)
            if (source := named or self.projects.ensure(caller)) == target:
                raise InvalidInputError("project and into are the same project")

            warnings = self.projects.resolver.grouping.merge(source, target)

        return Regrouped(project=self.projects.get(target), warnings=warnings)

    def split(self, request: Split, caller: Caller) -> Regrouped:
        self.projects.checkout(caller)

        with self.storage.transaction():
            source = self._existing(caller, request.project)
            wanted = request.workspace or self.projects.place(caller, request.project).workspace
            members = self.projects.workspaces.of(source)
            wanted = wanted and full_id(wanted, (row.id for row in members))

            if not (found := [row for row in members if wanted in (row.id, row.path)]):
                listed = ", ".join(f"{row.id} ({row.path or row.origin})" for row in members)
                raise NotFoundError(f"workspace: name one of the project's: {listed or 'none'}")
            if len(members) == 1:
                raise InvalidInputError(
                    "The project has only this workspace; use memory.move to part its memories"
                )

            target = self.projects.registry.create(request.name or found[-1].name)
            warnings = self.projects.resolver.grouping.split(found[-1], target)

        return Regrouped(project=self.projects.get(target), warnings=warnings)

    def _existing(self, caller: Caller, name: str | None) -> str:
        if project := self.projects.find(caller, name):
            return project

        raise NotFoundError(f"Project not found: {name or 'nothing is stored for this folder'}")
