"""The table of projects: their names, their merges, and their part in an export."""

import secrets
from collections import defaultdict
from dataclasses import dataclass

from bethink import Caller, Clock, Storage
from bethink.clock import from_micros, to_micros
from bethink.contracts.project import UNKNOWN_PROJECT, WORKSPACE_PREFIX, Project, Workspace
from bethink.errors import ConflictError, ForbiddenError, InvalidInputError
from bethink_plugins.code.projects.workspaces import (
    WorkspaceTable,
    aliases_of,
)
from bethink_support.ids import full_id, ids_like

_ID_START = "prj_"


@dataclass(eq=False)
class ProjectRegistry:
    storage: Storage
    clock: Clock
    workspaces: WorkspaceTable

    def find(self, caller: Caller, name: str) -> str | None:
        return None if name == UNKNOWN_PROJECT else permitted(caller, self.named(name, caller))

    def ensure(self, caller: Caller, name: str) -> str:
        if project := self.find(caller, name):
            return project
        if name == UNKNOWN_PROJECT or name.startswith(WORKSPACE_PREFIX):
            raise InvalidInputError(f"project: the name {name} is reserved")

        with self.storage.transaction():
            return self.find(caller, name) or self.create(name)

    def create(self, name: str) -> str:
        id = f"{_ID_START}{secrets.token_hex(8)}"
        self.storage.execute(
            "INSERT INTO projects (id, name, created_at) VALUES (?, ?, ?)",
            [id, name, to_micros(self.clock.now())],
        )
        return id

    def all(self) -> list[Project]:
        members = defaultdict(list)
        for row in self.workspaces.select():
            members[row.project].append(row.public)

        rows = self.storage.query(
            "SELECT id, name, created_at FROM projects WHERE merged_into IS NULL ORDER BY name, id"
        )
        return [_project(id, name, created, members[id]) for id, name, created in rows]

    def get(self, id: str) -> Project:
        [row] = self.storage.query("SELECT id, name, created_at FROM projects WHERE id = ?", [id])
        return _project(id, row[1], row[2], [each.public for each in self.workspaces.of(id)])

    def rename(self, id: str, name: str) -> None:
        self.storage.execute("UPDATE projects SET name = ? WHERE id = ?", [name, id])

    def merge(self, source: str, target: str) -> None:
        """The source's id and workspaces lead to the target from now on."""
        self.workspaces.merge(source, target)
        self.storage.execute(
            "UPDATE projects SET merged_into = ? WHERE id = ? OR merged_into = ?",
            [target, source, source],
        )

    def was_merged_into(self, id: str) -> bool:
        return bool(self.storage.query("SELECT 1 FROM projects WHERE merged_into = ?", [id]))

    def named(self, name: str, caller: Caller) -> str | None:
        if name.startswith(WORKSPACE_PREFIX) and (workspace := self.workspaces.by_id(name)):
            return workspace.project

        rows = self.storage.query(
            "SELECT id, merged_into FROM projects WHERE id = ? OR name = ?", [name, name]
        )
        # Only with its `prj_`, as any other text may be the name of a new project.
        if not rows and name.startswith(_ID_START) and (id := self._complete(name, caller)) != name:
            return self.named(id, caller)

        by_id = [merged_into or id for id, merged_into in rows if id == name]
        current = [id for id, merged_into in rows if merged_into is None]
        matches = sorted(by_id or current or {merged_into for _, merged_into in rows})
        if caller.projects is not None:
            matches = [id for id in matches if id in caller.projects]

        if len(matches) > 1:
            # One that was created by this name keeps it when a folder of that name turns up.
            folderless = [id for id in matches if not self.workspaces.of(id)]
            matches = folderless if len(folderless) == 1 else matches
        if len(matches) > 1:
            raise ConflictError(
                f"project is ambiguous: {len(matches)} projects are named {name};"
                f" use one of their ids ({', '.join(matches)})"
            )

        return matches[0] if matches else None

    def _complete(self, given: str, caller: Caller) -> str:
        ids = ids_like(self.storage, given, "projects")
        return full_id(
            given, (id for id in ids if caller.projects is None or id in caller.projects)
        )


def permitted(caller: Caller, project: str | None) -> str | None:
    # An unknown one is refused alike, so that the answer tells nothing of others' projects.
    if caller.projects is not None and project not in caller.projects:
        raise ForbiddenError(
            "project: this token is not for that project, or this folder is not known as it."
            " An admin can join a folder to a project with `bethink project merge`"
        )

    return project


def _project(id: str, name: str, created_at: int, workspaces: list[Workspace]) -> Project:
    return Project(
        id=id,
        name=name,
        aliases=aliases_of(workspaces),
        workspaces=workspaces,
        created_at=from_micros(created_at),
    )
