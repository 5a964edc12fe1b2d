"""The `Projects` contract, on the machine that holds the store."""

import os
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from bethink import Caller, InvalidInputError
from bethink.contracts.project import WORKSPACE_PREFIX, Checkout, Place, Project
from bethink_plugins.code.projects import rule
from bethink_plugins.code.projects.folders import check_not_removed, folders_around
from bethink_plugins.code.projects.notices import Notices
from bethink_plugins.code.projects.observation import Observation, find_checkout, observe
from bethink_plugins.code.projects.registry import ProjectRegistry, permitted
from bethink_plugins.code.projects.resolver import WorkspaceResolver
from bethink_plugins.code.projects.workspaces import WorkspaceRow, WorkspaceTable
from bethink_support.git import storable
from bethink_support.project_paths import named_folder, unknown_folder

_observer: ContextVar[Callable[[Path], Observation]] = ContextVar("observer", default=observe)


@dataclass(eq=False)
class LocalProjects:
    registry: ProjectRegistry
    workspaces: WorkspaceTable
    resolver: WorkspaceResolver
    advice: Notices

    def checkout(self, caller: Caller) -> Checkout | None:
        if caller.cwd is None:
            return None

        self._around(caller)  # now cached, so that `ensure` runs no git in a transaction
        return find_checkout(caller.cwd)

    def find(self, caller: Caller, name: str | None = None) -> str | None:
        caller, name = self._follow_path(caller, name)
        if name:
            return self.registry.find(caller, name)

        return permitted(caller, row.project if (row := self._around(caller)) else None)

    def ensure(self, caller: Caller, name: str | None = None) -> str:
        caller, name = self._follow_path(caller, name)
        if name:
            return self.registry.ensure(caller, name)

        return self._ensure_around(caller).project

    def place(self, caller: Caller, name: str | None = None) -> Place:
        caller, name = self._follow_path(caller, name)
        if not name:
            row = self._ensure_around(caller)
            return Place(row.project, row.id)

        project = self.registry.ensure(caller, name)
        if name.startswith(WORKSPACE_PREFIX) and self.workspaces.by_id(name):
            return Place(project, name)

        own = self._around(caller) if caller.cwd else None
        return Place(project, own.id if own and own.project == project else None)

    def get(self, id: str) -> Project:
        return self.registry.get(id)

    def enclosing(self, caller: Caller) -> dict[str, Path]:
        if caller.cwd is None or caller.project or caller.projects is not None:
            return {}

        if not (folders := list(folders_around(caller.cwd))):
            return {}

        # A submodule's superproject may be a worktree, whose path no workspace has.
        known = self.workspaces.at
        worth = [f for f in folders if os.path.exists(f / ".git") or known(storable(str(f)))]
        rows = {folder: self.resolver.find(caller, observe(folder)) for folder in worth}
        return {row.project: folder for folder, row in rows.items() if row}

    def former(self, caller: Caller, at: datetime) -> str | None:
        seen, present = _observe(caller), self._around(caller)
        earlier = [row for row in self.workspaces.at(seen.path) if row != present]
        row = rule.occupant(earlier, seen, at)
        return row.id if row else None

    def notices(self, caller: Caller) -> list[str]:
        if caller.cwd is None or caller.projects is not None:
            return []

        return self.advice.about(_observe(caller), self._around(caller))

    def _follow_path(self, caller: Caller, name: str | None) -> tuple[Caller, str | None]:
        """For a path, a caller in that folder or the id of its workspace. A name comes first."""
        name = name or caller.project
        folder = named_folder(name, caller.cwd)
        if not (name and folder) or self.registry.named(name, caller):
            return caller, name
        if caller.cwd and os.path.isdir(folder):
            return replace(caller, cwd=folder, project=None), None

        # The folder is gone, or the caller is remote: only what was recorded counts.
        for each in (folder, *folder.parents):
            rows = self.workspaces.at(storable(str(each)))
            if rows and (each == folder or (rows[-1].git_birth and not caller.cwd)):
                return caller, rows[-1].id

        if caller.cwd:
            raise unknown_folder(folder)
        return caller, name

    def _ensure_around(self, caller: Caller) -> WorkspaceRow:
        seen = _observe(caller)
        if not seen.exists and (row := self._around(caller)):
            permitted(caller, row.project)
            return row

        check_not_removed(seen)
        return self.resolver.ensure(caller, seen)

    def _around(self, caller: Caller) -> WorkspaceRow | None:
        if not (seen := _observe(caller)).exists:
            return next(iter(self.workspaces.at(seen.path)[-1:]), None)

        return self.resolver.find(caller, seen)


def _observe(caller: Caller) -> Observation:
    if caller.cwd is None:
        raise InvalidInputError("project is required for a caller without a working directory")

    if caller.deadline is not None:
        return _observe_once(caller)

    return _observer.get()(caller.cwd)


def observing_once(request: Any, caller: Caller, run: Callable[[Any], Any]) -> Any:
    """Wraps a brief operation, which then looks at each folder once, however often it asks."""
    token = _observer.set(cache(observe))
    try:
        return run(request)
    finally:
        _observer.reset(token)


@lru_cache(maxsize=64)
def _observe_once(caller: Caller) -> Observation:
    """A caller with a deadline is one request, such as a hook's, which asks a dozen times."""
    assert caller.cwd
    return observe(caller.cwd)
