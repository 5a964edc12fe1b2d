"""Looks for code that is no longer where its anchor says."""

import re
from collections.abc import Sequence
from posixpath import basename, splitext
from typing import NamedTuple

from bethink.contracts.code import Anchor
from bethink_plugins.code.git.caches import Memo
from bethink_plugins.code.git.fingerprints import Sighting, symbol_of
from bethink_plugins.code.git.syntax.source import Source
from bethink_plugins.code.git.tree import WorkingTree
from bethink_support.anchors import path_of

_MOST_READ = 200
_MOST_PARSED = 8
_DEFINING = (
    r"\b(?:def|class|function|fn|func|struct|enum|interface|trait|type|const|let|var|define)"
)


class Stamped(NamedTuple):
    anchor: Anchor
    # HEAD at capture.
    commit: str | None


class Move(NamedTuple):
    path: str
    sighting: Sighting


class MoveFinder:
    def __init__(self, tree: WorkingTree) -> None:
        self._tree = tree
        self._was_there: Memo[bool] = Memo(5000)
        self._ranked: Memo[list[str]] = Memo(2000)

    def find(self, anchors: Sequence[Stamped]) -> list[Move | None]:
        """Together, as one search of the tree then serves them all."""
        if not anchors:
            return []

        names = [symbol_of(anchor) or "" for anchor, _ in anchors]
        holding = self._tree.search.holding({word for name in names for word in words_of(name)})

        return [
            self._find(anchor, commit, self.likely_homes(name, holding))
            for (anchor, commit), name in zip(anchors, names, strict=True)
        ]

    def was_there(self, commit: str | None, path: str, symbol: str | None) -> bool:
        """What was already there at capture is a twin, and nothing has moved to it."""

        def look() -> bool:
            repository = self._tree.repository
            [data] = repository.blobs([f"{commit}:{path}"]) if repository and commit else [None]
            return data is not None and (symbol is None or symbol in Source(path, data).symbols)

        return self._was_there.get((commit, path, symbol), look)

    def likely_homes(self, name: str, holding: dict[str, list[str]]) -> list[str]:
        """Of the files that have all of a name's words, the few that most seem to define it."""
        if not (words := words_of(name)):
            return []

        paths = sorted(set.intersection(*(set(holding[word]) for word in words)))[:_MOST_READ]
        if len(paths) <= _MOST_PARSED:
            return paths

        def rank() -> list[str]:
            ranked = sorted(paths, key=lambda path: -_signs(self._tree.text(path), words))
            return ranked[:_MOST_PARSED]

        return self._ranked.get((name, *paths), rank)

    def _find(self, anchor: Anchor, commit: str | None, homes: list[str]) -> Move | None:
        tree, path = self._tree, path_of(anchor.target)
        is_gone, name = tree.entry(path).kind != "file", symbol_of(anchor)

        renamed = tree.renames.later_names(path) if tree.renames and is_gone else []
        new = [
            other for other in tree.search.new_files() if splitext(other)[1] == splitext(path)[1]
        ]
        if is_gone and not homes:
            homes = new + tree.search.named(basename(path))[:20]

        moves = [
            Move(other, tree.find(anchor, other))
            for other in dict.fromkeys([*renamed, *homes])
            if other != path and tree.entry(other).kind == "file"
        ]
        moves = [move for move in moves if move.path in renamed or move.sighting.symbol == name]
        for move in (move for move in moves if move.sighting.outcome == "same"):
            if move.path in renamed or not self.was_there(commit, move.path, name):
                return move

        # Code that differs is only taken for ours where it has plainly come from our file.
        followers = [m for m in moves if m.path in renamed or (name and m.path in new)]
        return followers[0] if followers else None


def words_of(name: str) -> list[str]:
    """Of a symbol's own name and its owner's."""
    return re.findall(r"\w+", name)[-2:]


def _signs(text: str, words: list[str]) -> int:
    after_a_keyword = (rf"{_DEFINING}\s+(?:\([^()]*\)\s*)?{word}\b" for word in words)
    with_a_body = rf"\b{words[-1]}\s*\([^;()]*\)[^;()]*\{{|(?m:^){words[-1]}\s*[:=]"

    return sum(bool(re.search(pattern, text)) for pattern in (*after_a_keyword, with_a_body))
