"""Finds the files that may hold a symbol, with git's help or without."""

import os
import re
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from posixpath import basename

from bethink_plugins.code.git.repository.repository import Repository
from bethink_plugins.code.git.syntax.languages import SUFFIXES
from bethink_support.caches import BatchCache, StatCache

# As text, since an attribute may call a source file binary.
_GREP = "grep -z --text -o -w -F -f - --".split()
_GREP_SECONDS = 5
_MOST_CHANGED_FILES = 100
# Without git there is no telling a project from a whole home folder, so only a small one is read.
_MOST_ENTRIES = 1000


class TreeSearch:
    def __init__(
        self, root: Path, repository: Repository | None, words_in: Callable[[str], frozenset[str]]
    ) -> None:
        self._root = root
        self._repository = repository
        self._words_in = words_in
        self._committed: BatchCache[list[str]] = BatchCache(5000)
        self._on_disk = StatCache(partial(_walk, root))
        self._by_name: tuple[list[str], dict[str, list[str]]] = [], {}

    def named(self, name: str) -> list[str]:
        """The files of this name, in any folder."""
        tracked = self._repository.tracked() if self._repository else []

        if tracked is not self._by_name[0]:
            by_name: dict[str, list[str]] = {}
            for path in tracked:
                by_name.setdefault(basename(path), []).append(path)
            self._by_name = tracked, by_name

        return self._by_name[1].get(name, []) + [p for p in self._new() if basename(p) == name]

    def new_files(self) -> list[str]:
        return self._new()[:_MOST_CHANGED_FILES]

    def _new(self) -> list[str]:
        return self._repository.changes().new if self._repository else self._on_disk.get()

    def containing(self, words: Collection[str]) -> dict[str, list[str]]:
        """For each word, the source files that have it."""
        if not words:
            return {}

        if self._repository is None:
            unsettled, committed = self._on_disk.get(), {word: list[str]() for word in words}
        else:
            changed = [path for path in self._repository.changes().paths if path.endswith(SUFFIXES)]
            unsettled = changed[:_MOST_CHANGED_FILES]
            grep = partial(_grep, self._repository, unsettled)
            committed = self._committed.get(self._repository.head().commit, words, grep)

        sources = {path: self._words_in(path) for path in unsettled if path.endswith(SUFFIXES)}
        return {
            word: sorted(
                {path for path in committed[word] if path not in sources}
                | {path for path, own in sources.items() if word in own}
            )
            for word in words
        }


def _walk(root: Path) -> tuple[list[str], list[str]]:
    """The files, and the folders that were listed."""
    paths: list[str] = []
    listed = {str(root): None}
    seen = 0

    for top, folders, names in os.walk(root):
        listed[top] = None
        folders[:] = [name for name in folders if name[0] != "." and name != "node_modules"]
        if (seen := seen + len(folders) + len(names)) > _MOST_ENTRIES:
            return [], list(listed)

        inside = top.removeprefix(str(root)).lstrip("/")
        paths += [os.path.join(inside, name) for name in names]

    return paths, list(listed)


def _grep(repository: Repository, changed: list[str], words: set[str]) -> dict[str, list[str]]:
    """The answer is cached for the commit. A changed file may be restored, so it is included."""
    found = {word: set(changed) for word in words}
    globs = [f"*{suffix}" for suffix in SUFFIXES]
    output = repository.run(*_GREP, *globs, stdin=words, ok=(0, 1), seconds=_GREP_SECONDS)
    for path, word in re.findall(r"([^\0]+)\0?(.*)\n?", output):
        found.get(word, set()).add(path)

    return {word: sorted(paths) for word, paths in found.items()}
