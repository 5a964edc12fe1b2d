"""Matches what is on disk to a workspace, and keeps the tables in step with it."""

import logging
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from bethink import Caller, Storage
from bethink_plugins.code.projects import rule
from bethink_plugins.code.projects.birth import birth_of
from bethink_plugins.code.projects.grouping import Grouping, changed_origins
from bethink_plugins.code.projects.observation import Observation, observe_at
from bethink_plugins.code.projects.origins import same_origin
from bethink_plugins.code.projects.registry import ProjectRegistry, permitted
from bethink_plugins.code.projects.workspaces import WorkspaceRow, WorkspaceTable
from bethink_support.git import GitError

log = logging.getLogger(__name__)


@dataclass(eq=False)
class WorkspaceResolver:
    storage: Storage
    registry: ProjectRegistry
    workspaces: WorkspaceTable
    grouping: Grouping

    def find(self, caller: Caller, seen: Observation) -> WorkspaceRow | None:
        """Reads keep the tables in step too, as a workspace may have changed in any way since."""
        if (row := self._recognise(seen)) is None:
            return self._admit(caller, seen)
        if _may_change(caller, row.project):
            return self._refresh(caller, row, seen)

        has_left = row.origin and seen.origin and not same_origin(row.origin, seen.origin)
        return None if has_left else row

    def ensure(self, caller: Caller, seen: Observation) -> WorkspaceRow:
        row = self.find(caller, seen)
        permitted(caller, row.project if row else None)
        if row:
            return row

        with self.storage.transaction():
            if (row := self.find(caller, seen)) is None:
                row = self.workspaces.new(seen, self.registry.create(seen.name))
                self.workspaces.save(row)

        return row

    def _recognise(self, seen: Observation) -> WorkspaceRow | None:
        here = self.workspaces.at(seen.path)[::-1]
        if row := next((row for row in here if rule.is_same(row, seen)), None):
            return row
        if row := next((row for row in self._born_with(seen) if rule.is_same(row, seen)), None):
            return row

        fellows = self.workspaces.of
        return next((r for r in here[:1] if rule.may_be_same(r, seen, fellows(r.project))), None)

    def _born_with(self, seen: Observation) -> list[WorkspaceRow]:
        """Those of the same folder or repository, wherever it was then. The latest comes first."""
        births = [seen.birth or "", seen.git_birth or ""]
        return self.workspaces.select("birth IN ? OR git_birth IN ?", [births, births])[::-1]

    def _refresh(self, caller: Caller, row: WorkspaceRow, seen: Observation) -> WorkspaceRow:
        def as_it_is(known: WorkspaceRow) -> WorkspaceRow:
            roots = list(dict.fromkeys([*known.roots, *filter(None, [seen.root])]))
            where = {"path": seen.path, "birth": seen.birth, "git_birth": seen.git_birth}
            return replace(known, **where, roots=roots, verified=True)

        if as_it_is(row) != row:
            with self.storage.transaction():
                self.workspaces.save(row := as_it_is(self.workspaces.by_id(row.id) or row))

        has_changed = self._inspect(caller, row.project, {row.id: seen.origin})
        return (self.workspaces.by_id(row.id) if has_changed else None) or row

    def _admit(self, caller: Caller, seen: Observation) -> WorkspaceRow | None:
        """A new workspace joins the project of its fellow clones, if there is just one."""
        for before in self._born_with(seen):
            self._inspect(caller, before.project, {before.id: rule.origin_now(before, seen)})
        # What was last seen of them may no longer be so.
        rows = self.workspaces.select("origin <> ''") if seen.origin else []
        for project in {row.project for row in rows if same_origin(row.origin, seen.origin)}:
            self._inspect(caller, project, {}, search=True)

        projects, originals = self._projects_of_clones(seen), self._originals(seen)
        original = originals[0] if len(originals) == 1 and not projects else None
        projects = {original.project} if original else projects
        if caller.projects is not None:
            projects = (projects & caller.projects) or self._awaiting(caller.projects, seen)
        if len(projects) != 1:
            return None

        row = self.workspaces.new(seen, projects.pop())
        if original and original.project == row.project:  # only one copy can take its place
            row.id, row.created_at = original.id, original.created_at
        if not _may_change(caller, row.project):
            return row

        with self.storage.transaction():
            if admitted := self._recognise(seen):
                return admitted

            self.workspaces.save(row)

        return row

    def _inspect(
        self, caller: Caller, project: str, known: dict[str, str | None], *, search: bool = False
    ) -> bool:
        """Look up the origins of the project's other workspaces too. False if none has changed."""
        if not _may_change(caller, project):
            return False

        members = self.workspaces.of(project)
        others = (row for row in members if row.id not in known)
        origins = {row.id: _origin_on_disk(row, search) for row in others} | known
        if has_changed := bool(changed_origins(members, origins)):
            self.grouping.follow(caller, project, origins)

        return has_changed

    def _awaiting(self, granted: frozenset[str], seen: Observation) -> set[str]:
        """An admin has made these for the token's holder, who has no other way to join one."""
        empty = (each for each in self.registry.all() if each.id in granted and not each.workspaces)
        return {project.id for project in empty if project.name == seen.name}

    def _projects_of_clones(self, seen: Observation) -> set[str]:
        rows = self.workspaces.select("origin <> ''") if seen.origin else []
        return rule.projects_of_clones(rows, seen)

    def _originals(self, seen: Observation) -> list[WorkspaceRow]:
        rows = self.workspaces.select("roots <> ''") if seen.all_roots else []
        return [row for row in rows if rule.is_copy(row, seen) and _is_gone(row, seen)]


def _may_change(caller: Caller, project: str) -> bool:
    return "write" in caller.scopes and (caller.projects is None or project in caller.projects)


def _origin_on_disk(row: WorkspaceRow, search: bool) -> str | None:
    """None if the workspace is gone or out of reach. With `search`, a rename is followed."""
    try:
        seen = observe_at(Path(row.path))
        if search and not (seen and rule.is_same(row, seen)) and (renamed := _renamed(row)):
            seen = observe_at(renamed)
    except GitError as error:
        log.warning("Cannot tell the origin of %s: %s", row.path, error)
        return None

    return rule.origin_now(row, seen) if seen else None


def _renamed(row: WorkspaceRow) -> Path | None:
    if not (row.birth and row.is_local):
        return None

    with suppress(OSError), os.scandir(Path(row.path).parent) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False) and birth_of(Path(entry)) == row.birth:
                return Path(entry)

    return None


def _is_gone(row: WorkspaceRow, seen: Observation) -> bool:
    if row.path == seen.path:
        return _renamed(row) is None

    return (row.is_local or not row.verified) and not (os.path.exists(row.path) or _renamed(row))
