"""The table of projects, and the rules that match a workspace to one of them."""

import secrets
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from bethink import Caller, Clock, Migration, Storage
from bethink.clock import from_micros, to_micros
from bethink.contracts.project import UNKNOWN_PROJECT, Alias, Checkout, Project
from bethink.errors import ConflictError, ForbiddenError, InvalidInputError
from bethink_plugins.code.projects.workspace import Workspace, find_checkout, find_workspace
from bethink_support.sql.statements import merge_rows

MIGRATIONS = [
    Migration(
        "create_projects",
        """
        CREATE TABLE projects (
            id TEXT PRIMARY KEY,
            name TEXT NOT NULL,
            created_at INTEGER NOT NULL,
            merged_into TEXT
        );
        CREATE INDEX projects_by_name ON projects (name);

        CREATE TABLE project_aliases (
            value TEXT NOT NULL,
            kind TEXT NOT NULL,
            project TEXT NOT NULL,
            PRIMARY KEY (value, kind, project)
        );
        CREATE INDEX project_aliases_by_project ON project_aliases (project);
        """,
    )
]


@dataclass(eq=False)
class ProjectRegistry:
    storage: Storage
    clock: Clock

    def checkout(self, caller: Caller) -> Checkout | None:
        if caller.cwd is None:
            return None

        find_workspace(caller.cwd)  # now cached, so that `ensure` runs no git in a transaction
        return find_checkout(caller.cwd)

    def find(self, caller: Caller, name: str | None = None) -> str | None:
        if (name := name or caller.project) is None:
            return self.find_workspace(caller, _workspace_of(caller))

        return None if name == UNKNOWN_PROJECT else _permitted(caller, self._named(name, caller))

    def find_workspace(self, caller: Caller, workspace: Workspace) -> str | None:
        known = self._sharing_an_alias(workspace)
        project = _permitted(caller, _best_match(workspace, known) or self._unclaimed(workspace))

        # Learning on reads too keeps a project through a first commit and then a move.
        if project and (new := _new_aliases(caller, workspace, known[project])):
            self._add_aliases(project, new)

        return project

    def ensure(self, caller: Caller, name: str | None = None) -> str:
        if (name := name or caller.project) is None:
            return self.ensure_workspace(caller, _workspace_of(caller))
        if name == UNKNOWN_PROJECT:
            raise InvalidInputError(f"project: the name {name} is reserved")

        return self._find_or_create(partial(self.find, caller, name), name, None)

    def ensure_workspace(self, caller: Caller, workspace: Workspace) -> str:
        find = partial(self.find_workspace, caller, workspace)
        return self._find_or_create(find, workspace.name, workspace)

    def all(self) -> list[Project]:
        aliases = defaultdict(list)
        for project, kind, value in self.storage.query(
            "SELECT project, kind, value FROM project_aliases ORDER BY kind, value"
        ):
            aliases[project].append(Alias(kind, value))

        rows = self.storage.query(
            "SELECT id, name, created_at FROM projects WHERE merged_into IS NULL ORDER BY name, id"
        )
        return [
            Project(id=id, name=name, aliases=aliases[id], created_at=from_micros(created))
            for id, name, created in rows
        ]

    def get(self, id: str) -> Project:
        return next(project for project in self.all() if project.id == id)

    def rename(self, id: str, name: str) -> None:
        self.storage.execute("UPDATE projects SET name = ? WHERE id = ?", [name, id])

    def merge(self, source: str, target: str) -> None:
        """The source's id and aliases lead to the target from now on."""
        merge_rows(self.storage, "project_aliases", "value, kind", source, target)
        self.storage.execute(
            "UPDATE projects SET merged_into = ? WHERE id = ? OR merged_into = ?",
            [target, source, source],
        )

    def load(self, project: Project) -> bool:
        """If the same repository has a project here already, the exported id leads to that one."""
        if self.storage.query("SELECT 1 FROM projects WHERE id = ?", [project.id]):
            return False

        duplicate = self._duplicate_of(project)
        self.storage.execute(
            "INSERT INTO projects VALUES (?, ?, ?, ?)",
            [project.id, project.name, to_micros(project.created_at), duplicate],
        )

        taken = self.storage.query("SELECT value FROM project_aliases WHERE kind = 'path'")
        aliases = [a for a in project.aliases if a.kind != "path" or (a.value,) not in taken]
        self._add_aliases(duplicate or project.id, aliases)
        return True

    def _duplicate_of(self, project: Project) -> str | None:
        def identifying(of: Project) -> set[Alias]:
            """A root commit counts only without a remote, as forks share it."""
            for kind in ("remote", "root", "path"):
                if aliases := {alias for alias in of.aliases if alias.kind == kind}:
                    return aliases
            return set()

        for ours in self.all():
            is_namesake = ours.name == project.name and not (ours.aliases and project.aliases)
            if is_namesake or identifying(ours) & identifying(project):
                return ours.id

        return None

    def _named(self, name: str, caller: Caller) -> str | None:
        rows = self.storage.query(
            "SELECT id, merged_into FROM projects WHERE id = ? OR name = ?", [name, name]
        )
        by_id = [merged_into or id for id, merged_into in rows if id == name]
        current = [id for id, merged_into in rows if merged_into is None]
        matches = sorted(by_id or current or {merged_into for _, merged_into in rows})
        if caller.projects is not None:
            matches = [id for id in matches if id in caller.projects]

        if len(matches) > 1:
            raise ConflictError(
                f"project is ambiguous: {len(matches)} projects are named {name};"
                f" use one of their ids ({', '.join(matches)})"
            )

        return matches[0] if matches else None

    def _unclaimed(self, workspace: Workspace) -> str | None:
        """A project created by name has no aliases, and the first folder of that name gets it."""
        rows = self.storage.query(
            "SELECT id FROM projects WHERE name = ? AND merged_into IS NULL"
            " AND NOT EXISTS (SELECT 1 FROM project_aliases WHERE project = id)",
            [workspace.name],
        )
        return rows[0][0] if len(rows) == 1 else None

    def _sharing_an_alias(self, workspace: Workspace) -> dict[str, set[Alias]]:
        """All the aliases of each project that has one of the workspace's, oldest project first."""
        rows = self.storage.query(
            """
            SELECT project, kind, value FROM project_aliases JOIN projects ON id = project
            WHERE project IN (SELECT project FROM project_aliases WHERE value IN ?)
            ORDER BY created_at, id
            """,
            [[alias.value for alias in workspace.aliases]],
        )

        known: dict[str, set[Alias]] = defaultdict(set)
        for project, kind, value in rows:
            known[project].add(Alias(kind, value))

        return known

    def _find_or_create(
        self, find: Callable[[], str | None], name: str, workspace: Workspace | None
    ) -> str:
        if project := find():
            return project

        with self.storage.transaction():
            if project := find():
                return project

            id = f"prj_{secrets.token_hex(8)}"
            self.storage.execute(
                "INSERT INTO projects (id, name, created_at) VALUES (?, ?, ?)",
                [id, name, to_micros(self.clock.now())],
            )
            if workspace:
                self._add_aliases(id, workspace.aliases)

        return id

    def _add_aliases(self, project: str, aliases: list[Alias]) -> None:
        paths = [alias.value for alias in aliases if alias.kind == "path"]

        with self.storage.transaction():
            # A path holds one thing at a time, so it leaves any project that was there before.
            self.storage.execute(
                "DELETE FROM project_aliases WHERE value IN ? AND kind = 'path'", [paths]
            )
            self.storage.execute_many(
                "INSERT INTO project_aliases VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
                [(alias.value, alias.kind, project) for alias in aliases],
            )


def _new_aliases(caller: Caller, workspace: Workspace, known: set[Alias]) -> list[Alias]:
    new = [alias for alias in workspace.aliases if alias not in known and "write" in caller.scopes]
    if caller.projects is None:
        return new

    # A token for some projects could otherwise draw another repository's clones into one of them.
    settled = {alias.kind for alias in known} - {"path"}
    return [alias for alias in new if alias.kind not in settled]


def _permitted(caller: Caller, project: str | None) -> str | None:
    # An unknown one is refused alike, so that the answer tells nothing of others' projects.
    if caller.projects is not None and project not in caller.projects:
        raise ForbiddenError(
            "project: this token is not for that project, or this folder is not known as it"
        )

    return project


def _workspace_of(caller: Caller) -> Workspace:
    if caller.cwd is None:
        raise InvalidInputError("project is required for a caller without a working directory")

    return find_workspace(caller.cwd)


def _best_match(workspace: Workspace, known: dict[str, set[Alias]]) -> str | None:
    def strength(project: str) -> int:
        paths, remotes, roots = (
            {alias.value for alias in known[project] if alias.kind == kind}
            for kind in ("path", "remote", "root")
        )
        same_remote = workspace.remote in remotes
        # An SSH alias gives the same repository another host.
        hostless = {remote.partition("/")[2] for remote in remotes}
        own = (workspace.remote or "").partition("/")[2]
        other_remote = bool(workspace.remote and remotes) and own not in hostless
        same_history = bool(roots & workspace.all_roots)
        other_history = bool(workspace.all_roots and roots) and not same_history

        # Another repository may have been put where this one was.
        replaced = (other_history or other_remote) and not (same_history or same_remote)
        if workspace.path in paths and not replaced:
            return 4
        if same_remote:
            return 2 + same_history

        # The same root under another remote is a fork, or a start from the same template.
        return int(workspace.root in roots and not other_remote)

    best = max(known, key=strength, default=None)
    return best if best and strength(best) else None
