"""Looks for code that is no longer where its anchor says."""

import re
from collections.abc import Sequence
from posixpath import basename, splitext
from typing import NamedTuple

from bethink.contracts.code import Anchor
from bethink_plugins.code.git.fingerprints import Match, symbol_of
from bethink_plugins.code.git.syntax.source import Source
from bethink_plugins.code.git.tree import WorkingTree
from bethink_support.anchors import path_of
from bethink_support.caches import memoize

_MOST_READ = 200
_MOST_PARSED = 8
_DEFINING = (
    r"\b(?:def|class|function|fn|func|struct|enum|interface|trait|type|const|let|var|define)"
)


class AnchorAtCommit(NamedTuple):
    anchor: Anchor
    # HEAD at capture.
    commit: str | None
    # There were uncommitted changes.
    dirty: bool = False


class Move(NamedTuple):
    path: str
    match: Match


class MoveFinder:
    def __init__(self, tree: WorkingTree) -> None:
        self._tree = tree
        self.was_there = memoize(self._was_there, 5000)
        self._ranked = memoize(self._rank, 2000)

    def find(self, anchors: Sequence[AnchorAtCommit]) -> list[Move | None]:
        """Together, as one search of the tree then serves them all."""
        names = [symbol_of(anchor) or "" for anchor, *_ in anchors]
        files = self.candidate_files(names)

        return [
            self._find(a.anchor, a.commit, files[n]) for a, n in zip(anchors, names, strict=True)
        ]

    def _was_there(self, commit: str | None, path: str, symbol: str | None) -> bool:
        """What was already there at capture is a duplicate, and nothing has moved to it."""
        repository = self._tree.repository
        [data] = repository.blobs([f"{commit}:{path}"]) if repository and commit else [None]
        return data is not None and (symbol is None or symbol in Source(path, data).symbols)

    def candidate_files(self, names: list[str]) -> dict[str, list[str]]:
        """Of the files that have all of a name's words, the few that most seem to define it."""
        files = self._tree.search.containing({word for name in names for word in words_of(name)})
        found = {}

        for name in names:
            each = [set(files[word]) for word in words_of(name)] or [set()]
            paths = sorted(set.intersection(*each))[:_MOST_READ]
            found[name] = paths if len(paths) <= _MOST_PARSED else self._ranked(name, *paths)

        return found

    def _rank(self, name: str, *paths: str) -> list[str]:
        words = words_of(name)
        return sorted(paths, key=lambda p: -_definition_score(self._tree.text(p), words))[
            :_MOST_PARSED
        ]

    def _find(self, anchor: Anchor, commit: str | None, candidates: list[str]) -> Move | None:
        tree, path = self._tree, path_of(anchor.target)
        is_gone, name = tree.entry(path).kind != "file", symbol_of(anchor)

        renamed = tree.renames.later_names(path) if tree.renames and is_gone else []
        new = [p for p in tree.search.new_files() if splitext(p)[1] == splitext(path)[1]]
        if is_gone and not candidates:
            candidates = new + tree.search.named(basename(path))[:20]

        moves = [
            Move(other, tree.find(anchor, other))
            for other in dict.fromkeys([*renamed, *candidates])
            if other != path and tree.entry(other).kind == "file"
        ]
        moves = [move for move in moves if move.path in renamed or move.match.symbol == name]
        same = [move for move in moves if move.match.outcome == "same"]
        unsure = [m for m in moves if name and m.match.outcome in ("not_unicode", "converted")]
        for move in same + unsure:
            if move.path in renamed or not self.was_there(commit, move.path, name):
                return move

        # Code that differs is only taken for ours where it has plainly come from our file.
        followers = [m for m in moves if m.path in renamed or (name and m.path in new)]
        return followers[0] if followers else None


def words_of(name: str) -> list[str]:
    """Of a symbol's own name and its owner's."""
    return re.findall(r"\w+", name)[-2:]


def _definition_score(text: str, words: list[str]) -> int:
    after_a_keyword = (rf"{_DEFINING}\s+(?:\([^()]*\)\s*)?{word}\b" for word in words)
    with_a_body = rf"\b{words[-1]}\s*\([^;()]*\)[^;()]*\{{|(?m:^){words[-1]}\s*[:=]"

    return sum(bool(re.search(pattern, text)) for pattern in (*after_a_keyword, with_a_body))
