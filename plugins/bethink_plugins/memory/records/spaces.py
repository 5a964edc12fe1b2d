"""Spaces keep projects apart. Each holds one workspace's memories, or one user's global ones.

A merge or a split hands spaces to another project, so no index has to change. The trail of
agents' tool events has a space of its own, where it cannot crowd out findings. So have the mirrors
of each working tree's files, which no other tree sees, and among those the sections of documents.
"""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from bethink import Caller, Projects, Storage
from bethink.contracts.memory import Filters, Scope
from bethink.contracts.mirrors import Tree
from bethink.contracts.project import Place
from bethink_plugins.memory.records.trees import Trees
from bethink_plugins.memory.schema import advance_counter


class _Space(NamedTuple):
    id: int
    project: str | None
    trail: int
    tree: str | None
    documents: int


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
    # The mirrors of the working tree's files.
    tree_spaces: list[int] = field(default_factory=list)
    # Those, here or above, that hold the sections of documents.
    document_spaces: set[int] = field(default_factory=set)
    # The keys of the working trees, here or above, that have had shared files.
    trees: list[str] = field(default_factory=list)

    @property
    def finding_spaces(self) -> list[int]:
        return [space for space in self.spaces if space not in self.trail_spaces]

    @property
    def spaces(self) -> list[int]:
        return self.project_spaces + self.tree_spaces + self.inherited_spaces + self.global_spaces

    @property
    def own(self) -> "Visibility":
        return replace(self, inherited_spaces=[])

    def for_filters(self, filters: Filters | None) -> "Visibility":
        """A path in a filter would mean another file in a folder above."""
        return self.own if filters and filters.files else self

    def of_scope(self, scope: Scope) -> list[int]:
        return self.global_spaces if scope == "global" else self.project_spaces


class Spaces:
    def __init__(self, storage: Storage, projects: Projects, trees: Trees) -> None:
        self._storage = storage
        self._projects = projects
        self._trees = trees

    def visible_to(self, caller: Caller, project_name: str | None) -> Visibility:
        project = self._projects.find(caller, project_name)
        return self._visible(caller, project_name, project, self._enclosing(caller, project_name))

    def for_reading(
        self, caller: Caller, project_name: str | None, *, wants_tree: bool = True
    ) -> Visibility:
        """With the tree's mirrors up to date. Unwanted, they still replace their originals."""
        project = self._projects.find(caller, project_name)
        enclosing = self._enclosing(caller, project_name)
        root = self._trees.root_for(caller, project_name, project)

        for id, folder in [(project, root), *enclosing.items()]:
            if folder and (wants_tree or self._trees.has_any(id)):
                self._trees.read(folder, id, caller.deadline)

        # A fresh clone's files may be the first memories of its project.
        project = project or self._projects.find(caller, project_name)
        return self._visible(caller, project_name, project, enclosing, root, wants_tree=wants_tree)

    def for_writing(
        self, caller: Caller, project_name: str | None, scope: Scope, *, trail: bool
    ) -> tuple[Visibility, int, Place | None]:
        """Inside a transaction: what is visible, the space for a new memory, and its place."""
        if scope == "global":
            space = self.of(caller.user, None)
            project = self._projects.find(caller, project_name)
            return self._visible(caller, project_name, project, {}), space, None

        place = self._projects.place(caller, project_name)
        space = self.of(caller.user, *place, trail=trail)
        return self._visible(caller, project_name, place.project, {}), space, place

    def of(
        self,
        user: str,
        project: str | None,
        workspace: str | None = None,
        *,
        trail: bool = False,
        tree: Tree | None = None,
        documents: bool = False,
    ) -> int:
        """Inside a transaction: a project's space, or else the user's own."""
        owner, workspace, trail = (None, workspace, trail) if project else (user, None, False)
        key, plugin = (self._trees.key(tree.root), tree.plugin) if tree else (None, None)

        for (space,) in self._storage.query(
            "SELECT id FROM memory_spaces WHERE (project = ? OR owner = ?)"
            " AND coalesce(workspace, '') = ? AND trail = ? AND coalesce(tree, '') = ?"
            " AND coalesce(plugin, '') = ? ORDER BY id LIMIT 1",
            [project or "", owner or "", workspace or "", int(trail), key or "", plugin or ""],
        ):
            return int(space)

        space = advance_counter(self._storage, "space")
        self._storage.execute(
            "INSERT INTO memory_spaces VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            [space, project, owner, int(trail), workspace, key, int(documents), plugin],
        )
        return space

    def all_of(self, user: str, project: str | None) -> list[int]:
        """Those that memories are stored in, and so not a working tree's."""
        spaces = self._select("project = ? OR owner = ?", project or "", user)
        return [space.id for space in spaces if space.project == project and not space.tree]

    def _enclosing(self, caller: Caller, project_name: str | None) -> dict[str, Path]:
        return {} if project_name else self._projects.enclosing(caller)

    def _visible(
        self,
        caller: Caller,
        name: str | None,
        project: str | None,
        enclosing: dict[str, Path],
        root: Path | None = None,
        *,
        wants_tree: bool = True,
    ) -> Visibility:
        own = self._select("project = ? OR owner = ?", project or "", caller.user)
        if root is None and any(space.tree for space in own):
            root = self._trees.root_for(caller, name, project)
        key = self._trees.key(root) if root else None
        of_tree = [space for space in own if space.tree and space.tree == key]

        trees = [None, *map(self._trees.key, enclosing.values())]
        above = self._select("project IN ? AND trail = 0", list(enclosing)) if enclosing else []
        above = [space for space in above if space.tree in trees and space not in own]

        return Visibility(
            caller.user,
            project_spaces=[space.id for space in own if space.project and not space.tree],
            global_spaces=[space.id for space in own if not space.project],
            trail_spaces=[space.id for space in own if space.trail],
            inherited_spaces=[space.id for space in above if wants_tree or not space.tree],
            tree_spaces=[space.id for space in of_tree if wants_tree],
            document_spaces={space.id for space in of_tree + above if space.documents},
            trees=[space.tree for space in of_tree + above if space.tree and not space.documents],
        )

    def _select(self, condition: str, *params: object) -> list[_Space]:
        rows = self._storage.query(
            f"SELECT {', '.join(_Space._fields)} FROM memory_spaces"
            f" WHERE ({condition}) AND (plugin IS NULL OR plugin IN ?) ORDER BY id",
            [*params, list(self._trees.plugins)],
        )
        return list(map(_Space._make, rows))
