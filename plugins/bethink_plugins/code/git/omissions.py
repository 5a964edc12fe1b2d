"""Tells a file that has been deleted from one that is only not here."""

import os
from pathlib import Path, PurePosixPath

from bethink_plugins.code.git.repository.repository import Repository
from bethink_support.caches import memoize
from bethink_support.git import GitError, locate, storable


class Omissions:
    def __init__(self, root: Path, repository: Repository | None) -> None:
        self._root = root
        self._repository = repository
        self._nested = memoize(Repository, 8)

    def reason_for(self, path: str) -> str | None:
        """Why the absence of this path says nothing about it. None if it is really gone."""
        if not os.path.isdir(self._root):
            return f"the folder {storable(str(self._root))} is gone"
        if (repository := self._repository) is None:
            return None

        # A submodule has an index of its own.
        file = self._root / path
        location = locate(file.parent)
        if location.git_dir and location.root != self._root:
            repository = self._nested(location)

        inside = PurePosixPath(os.path.relpath(file, repository.location.root))
        try:
            return _omitted_by_git(repository, inside)
        except GitError as error:
            return str(error) if _may_omit_files(repository) else None


def _omitted_by_git(repository: Repository, path: PurePosixPath) -> str | None:
    sparse, submodules = repository.omitted()

    if str(path) in sparse:
        return "it is outside the sparse checkout"

    for folder in map(str, (path, *path.parents)):
        if folder in submodules:
            return f"the submodule {storable(folder)} is not checked out"

    return None


def _may_omit_files(repository: Repository) -> bool:
    signs = (repository.git_dir / "info/sparse-checkout", repository.location.root / ".gitmodules")
    return any(map(os.path.exists, signs))
