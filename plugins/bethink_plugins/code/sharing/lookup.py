"""Finds the shared file or the memory that a user means."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bethink import Caller, Get, InvalidInputError, Memories, Memory, NotFoundError, Projects
from bethink_plugins.code.sharing.file_format import SharedFile
from bethink_plugins.code.sharing.folder import FOLDER
from bethink_plugins.code.sharing.originals import paths_by_id
from bethink_plugins.code.sharing.shares import Shares
from bethink_plugins.code.sharing.source import SharedSource
from bethink_support.files.text_files import UnreadableError
from bethink_support.git import locate
from bethink_support.tree_mirror.mirror import TreeMirror
from bethink_support.tree_mirror.source import read_inside


@dataclass(eq=False)
class Lookup:
    projects: Projects
    memories: Callable[[], Memories]
    mirror: TreeMirror
    source: SharedSource
    shares: Shares

    def own_root(self, caller: Caller, project: str | None) -> Path | None:
        """None for a caller on another machine, or one that asks about another project."""
        if caller.cwd is None:
            return None

        is_other = project and self.projects.find(caller, project) != self.projects.find(caller)
        return None if is_other else locate(caller.cwd).root

    def root(self, caller: Caller, project: str | None) -> Path:
        """With its mirrors up to date."""
        if (root := self.own_root(caller, project)) is None:
            raise InvalidInputError("This works on the project's files, so run it in their folder")

        self.mirror.refresh(root, self.projects.find(caller))
        return root

    def paths(self, root: Path) -> dict[str, str]:
        """Of the readable files, by the id of the memory that each was written from."""
        return paths_by_id(self.mirror.tables.labels(self.mirror.key(root)), self.shares.all())

    def path_named(self, root: Path, name: str, caller: Caller) -> str | None:
        """By its path, its name or the id in it. A mirror's id holds in one working tree only."""
        known = self.mirror.tables.stamps(self.mirror.key(root))
        from_here = os.path.relpath((caller.cwd or root) / name, root)
        spellings = (from_here, name, f"{FOLDER}/{name}", f"{FOLDER}/{name}.md")

        path = next((each for each in spellings if each in known), None)
        return path or self.paths(root).get(name)

    def memory(self, name: str, caller: Caller) -> Memory:
        """By id or key. One that is shared here comes as its file's mirror."""
        try:
            return self.memories().get(Get(id=name, peek=True), caller)
        except NotFoundError as no_id:
            with suppress(NotFoundError):
                id = self.memories().get(Get(key=name, peek=True), caller).id
                return self.memories().get(Get(id=id, peek=True), caller)
            raise no_id from None

    def is_of_a_folder_above(self, memory: Memory, caller: Caller) -> bool:
        return memory.project not in (None, self.projects.find(caller))

    def file(self, root: Path, path: str) -> SharedFile | None:
        with suppress(UnreadableError):  # status names the cause
            return self.source.read(read_inside(root, path)[0])

        return None
