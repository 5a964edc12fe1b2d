"""Which working tree's files a request sees."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bethink import Caller, Projects, Storage
from bethink_support.git import locate
from bethink_support.project_paths import named_folder
from bethink_support.tree_mirror.keys import tree_key


@dataclass(eq=False)
class Trees:
    storage: Storage
    projects: Projects
    home_id: str
    # Those that are on. Nothing keeps the mirrors of any other in step with their files.
    plugins: Sequence[str]
    # Takes a root, its project and a deadline, and has the plugins update the tree's mirrors.
    read: Callable[[Path, str | None, float | None], object]

    def key(self, root: Path) -> str:
        return tree_key(self.home_id, root)

    def has_any(self, project: str | None) -> bool:
        select = "SELECT 1 FROM memory_spaces WHERE project = ? AND tree IS NOT NULL LIMIT 1"
        return bool(self.storage.query(select, [project or ""]))

    def root_for(self, caller: Caller, name: str | None, project: str | None) -> Path | None:
        """The caller's own. From outside the project, that of its first folder on this machine."""
        name = name or caller.project
        if caller.cwd and not name:
            return locate(caller.cwd).root
        if caller.cwd and (folder := named_folder(name, caller.cwd)) and folder.is_dir():
            return locate(folder).root
        if project is None:
            return None
        if caller.cwd and project == self._own_project(caller):
            return locate(caller.cwd).root

        paths = (workspace.path for workspace in self.projects.get(project).workspaces)
        return next((Path(p) for p in paths if os.path.isabs(p) and os.path.isdir(p)), None)

    def _own_project(self, caller: Caller) -> str | None:
        return self.projects.find(replace(caller, project=None, projects=None))
