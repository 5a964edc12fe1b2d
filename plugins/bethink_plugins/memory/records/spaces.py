"""Spaces keep projects apart. Each holds one workspace's memories, or one user's global ones.

A merge or a split hands spaces to another project, so no index has to change. The trail of
agents' tool events has a space of its own, where it cannot crowd out findings.
"""

from dataclasses import dataclass, field, replace

from bethink import Caller, Projects, Storage
from bethink.contracts.memory import Filters, Scope
from bethink.contracts.project import Place
from bethink_plugins.memory.schema import advance_counter


@dataclass(frozen=True)
class Visibility:
    """What one request may see."""

    user: str
    project_spaces: list[int]
    global_spaces: list[int]
    # Those of the project's that hold a trail.
    trail_spaces: list[int]
    # The findings of the folders around the caller's.
    inherited_spaces: list[int] = field(default_factory=list)

    @property
    def finding_spaces(self) -> list[int]:
        return [space for space in self.spaces if space not in self.trail_spaces]

    @property
    def spaces(self) -> list[int]:
        return self.project_spaces + self.inherited_spaces + self.global_spaces

    @property
    def own(self) -> "Visibility":
        return replace(self, inherited_spaces=[])

    def for_filters(self, filters: Filters | None) -> "Visibility":
        """A path in a filter would mean another file in a folder above."""
        return self.own if filters and filters.files else self

    def of_scope(self, scope: Scope) -> list[int]:
        return self.global_spaces if scope == "global" else self.project_spaces


class Spaces:
    def __init__(self, storage: Storage, projects: Projects) -> None:
        self._storage = storage
        self._projects = projects

    def visible_to(self, caller: Caller, project_name: str | None) -> Visibility:
        visible = self._visibility(caller.user, self._projects.find(caller, project_name))
        if project_name or not (enclosing := self._projects.enclosing(caller)):
            return visible

        select = "SELECT id FROM memory_spaces WHERE project IN ? AND trail = 0 ORDER BY id"
        spaces = [space for (space,) in self._storage.query(select, [list(enclosing)])]
        return replace(visible, inherited_spaces=[s for s in spaces if s not in visible.spaces])

    def for_writing(
        self, caller: Caller, project_name: str | None, scope: Scope, *, trail: bool
    ) -> tuple[Visibility, int, Place | None]:
        """Inside a transaction: what is visible, the space for a new memory, and its place."""
        if scope == "global":
            space = self.of(caller.user, None)
            project = self._projects.find(caller, project_name)
            return self._visibility(caller.user, project), space, None

        place = self._projects.place(caller, project_name)
        space = self.of(caller.user, *place, trail=trail)
        return self._visibility(caller.user, place.project), space, place

    def of(
        self, user: str, project: str | None, workspace: str | None = None, *, trail: bool = False
    ) -> int:
        """Inside a transaction: a project's space, or else the user's own."""
        owner, workspace, trail = (None, workspace, trail) if project else (user, None, False)

        for (space,) in self._storage.query(
            "SELECT id FROM memory_spaces WHERE (project = ? OR owner = ?)"
            " AND coalesce(workspace, '') = ? AND trail = ? ORDER BY id LIMIT 1",
            [project or "", owner or "", workspace or "", int(trail)],
        ):
            return int(space)

        space = advance_counter(self._storage, "space")
        self._storage.execute(
            "INSERT INTO memory_spaces VALUES (?, ?, ?, ?, ?)",
            [space, project, owner, int(trail), workspace],
        )
        return space

    def all_of(self, user: str, project: str | None) -> list[int]:
        return self._visibility(user, project).of_scope("project" if project else "global")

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
