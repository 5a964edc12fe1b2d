"""Spaces keep projects apart. Each belongs to one project, or holds one user's global memories.

A merge hands a project's spaces to the other project, so no index has to change. The trail of
agents' tool events has a space of its own, where it cannot crowd out findings.
"""

from dataclasses import dataclass

from bethink import Caller, Projects, Storage
from bethink.contracts.memory import Scope
from bethink_plugins.memory.schema import advance_counter


@dataclass(frozen=True)
class Visibility:
    """What one request may see."""

    user: str
    project_spaces: list[int]
    global_spaces: list[int]
    # Those of the project's that hold a trail.
    trail_spaces: list[int]

    @property
    def finding_spaces(self) -> list[int]:
        return [space for space in self.spaces if space not in self.trail_spaces]

    def space_for(self, scope: Scope, *, trail: bool) -> int | None:
        fitting = (s for s in self.of_scope(scope) if (s in self.trail_spaces) == trail)
        return next(fitting, None)

    @property
    def spaces(self) -> list[int]:
        return self.project_spaces + self.global_spaces

    def of_scope(self, scope: Scope | None) -> list[int]:
        if scope is None:
            return self.spaces

        return self.global_spaces if scope == "global" else self.project_spaces


class Spaces:
    def __init__(self, storage: Storage, projects: Projects) -> None:
        self._storage = storage
        self._projects = projects

    def visible_to(self, caller: Caller, project_name: str | None) -> Visibility:
        return self._visibility(caller.user, self._projects.find(caller, project_name))

    def for_writing(
        self, caller: Caller, project_name: str | None, scope: Scope, *, trail: bool
    ) -> tuple[Visibility, int, str | None]:
        """Inside a transaction: what is visible, the space for a new memory, and its project."""
        if scope == "global":
            known, project = self._projects.find(caller, project_name), None
        else:
            known = project = self._projects.ensure(caller, project_name)

        visible = self._visibility(caller.user, known)
        if space := visible.space_for(scope, trail=trail):
            return visible, space, project

        space = self._create(caller.user, project, trail=trail)
        return self._visibility(caller.user, known), space, project

    def of(self, user: str, project: str | None, *, trail: bool = False) -> int:
        """Inside a transaction: a project's space, or else the user's own."""
        trail = trail and project is not None
        scope: Scope = "project" if project else "global"
        space = self._visibility(user, project).space_for(scope, trail=trail)
        return space or self._create(user, project, trail=trail)

    def all_of(self, user: str, project: str | None) -> list[int]:
        return self._visibility(user, project).of_scope("project" if project else "global")

    def _create(self, user: str, project: str | None, *, trail: bool) -> int:
        space = advance_counter(self._storage, "space")
        self._storage.execute(
            "INSERT INTO memory_spaces VALUES (?, ?, ?, ?)",
            [space, project, None if project else user, int(trail)],
        )
        return space

    def _visibility(self, user: str, project: str | None) -> Visibility:
        rows = self._storage.query(
            "SELECT id, project, trail FROM memory_spaces"
            " WHERE project = ? OR owner = ? ORDER BY id",
            [project or "", user],
        )
        return Visibility(
            user,
            project_spaces=[space for space, of_project, _ in rows if of_project],
            global_spaces=[space for space, of_project, _ in rows if not of_project],
            trail_spaces=[space for space, _, trail in rows if trail],
        )
