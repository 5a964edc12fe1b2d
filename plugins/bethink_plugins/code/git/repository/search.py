"""Finds the files that may hold a symbol, with git's help or without."""

import os
import re
from collections.abc import Callable, Collection
from pathlib import Path
from posixpath import basename

from bethink_plugins.code.git.caches import Memo
from bethink_plugins.code.git.repository.repository import Repository
from bethink_plugins.code.git.syntax.languages import SUFFIXES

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
        self._committed: Memo[list[str]] = Memo(5000)
        self._by_name: tuple[list[str], dict[str, list[str]]] = [], {}

    def named(self, name: str) -> list[str]:
        """The files of this name, in any folder."""
        tracked = self._repository.tracked() if self._repository else []
        new = self._repository.changes().new if self._repository else self._walk()

        if tracked is not self._by_name[0]:
            by_name: dict[str, list[str]] = {}
            for path in tracked:
                by_name.setdefault(basename(path), []).append(path)
            self._by_name = tracked, by_name

        return self._by_name[1].get(name, []) + [path for path in new if basename(path) == name]

    def new_files(self) -> list[str]:
        paths = self._repository.changes().new if self._repository else self._walk()
        return paths[:_MOST_CHANGED_FILES]

    def holding(self, words: Collection[str]) -> dict[str, list[str]]:
        """For each word, the source files that have it."""
        if not words:
            return {}

        if self._repository is None:
            unsettled, committed = self._walk(), {word: list[str]() for word in words}
        else:
            changed = [path for path in self._repository.changes().paths if path.endswith(SUFFIXES)]
            unsettled = changed[:_MOST_CHANGED_FILES]
            committed = self._grep(self._repository, words, unsettled)

        sources = {path: self._words_in(path) for path in unsettled if path.endswith(SUFFIXES)}
        return {
            word: sorted(
                {path for path in committed[word] if path not in sources}
                | {path for path, own in sources.items() if word in own}
            )
            for word in words
        }

    def _grep(
        self, repository: Repository, words: Collection[str], changed: list[str]
    ) -> dict[str, list[str]]:
        """Once for a commit. A file that was changed then may be restored, so it is kept in."""
        head = repository.head().commit
        found = {word: set(changed) for word in words if (head, word) not in self._committed}

        if found:
            output = repository.run(
                *(
                    "grep",
                    "-z",
                    "-I",
                    "-o",
                    "-w",
                    "-F",
                    "--no-line-number",
                    "--no-column",
                    "-f",
                    "-",
                ),
                *("--no-recurse-submodules", "--", *(f"*{suffix}" for suffix in SUFFIXES)),
                stdin=found,
                ok=(0, 1),
                seconds=_GREP_SECONDS,
            )
            for path, word in re.findall(r"([^\0]+)\0(.*)\n", output):
                found.get(word, set()).add(path)

        for word, paths in found.items():
            self._committed.put((head, word), sorted(paths))

        return {word: self._committed.get((head, word), list) for word in words}

    def _walk(self) -> list[str]:
        paths: list[str] = []
        seen = 0

        for top, folders, names in os.walk(self._root):
            folders[:] = [name for name in folders if name[0] != "." and name != "node_modules"]
            if (seen := seen + len(folders) + len(names)) > _MOST_ENTRIES:
                return []

            inside = Path(top).relative_to(self._root)
            paths += [str(inside / name) for name in names]

        return paths
