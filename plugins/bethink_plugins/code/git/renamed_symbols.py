"""Tells what a symbol that is gone has been renamed to, where only one answer is possible."""

from collections.abc import Sequence
from typing import NamedTuple

from bethink.contracts.code import Anchor
from bethink_plugins.code.git.fingerprints import Match, symbol_of
from bethink_plugins.code.git.lookalikes import body_words, lookalikes
from bethink_plugins.code.git.moves import AnchorAtCommit, Move
from bethink_plugins.code.git.syntax.languages import suffixes_like
from bethink_plugins.code.git.syntax.source import Source
from bethink_plugins.code.git.tree import WorkingTree
from bethink_support.anchors import path_of
from bethink_support.caches import memoize

_MOST_READ = 100
# Where git lacks the anchored text, nothing rules a file out before it is parsed.
_MOST_PARSED = 8


class _Earlier(NamedTuple):
    """The anchor's file at capture."""

    words: tuple[str, ...]
    names: frozenset[str]
    twins: frozenset[str]


class RenameFinder:
    def __init__(self, tree: WorkingTree) -> None:
        self._tree = tree
        self._earlier = memoize(self._read_earlier, 2000, lambda a, commit: (_key(a), commit))
        self._versions = memoize(self._read_versions, 2)
        self._now = memoize(self._read_now, 20_000, self._key_now)
        self._then = memoize(self._read_then, 2000, lambda a, *rest: (_key(a), *rest))
        self._committed = memoize(self._read_committed, 500)

    def count_twins(self, anchor: Anchor) -> int | None:
        """At capture, in the files whose present text git may never hold."""
        path, name = path_of(anchor.target), symbol_of(anchor)
        if not (name and (source := self._tree.source(path))):
            return None

        if not (words := tuple(body_words(source, name))):
            return None

        others = _of_its_kind(path, self._uncommitted())[:_MOST_READ]
        moves = self._found(anchor, words, [path, *others])
        return sum((move.path, move.match.symbol) != (path, name) for move in moves)

    def find(self, stamped: AnchorAtCommit) -> Move | None:
        anchor, tree, path = stamped.anchor, self._tree, path_of(stamped.anchor.target)
        if not symbol_of(anchor):
            return None

        # Without either, a twin that was there all along would pass for it.
        earlier = self._earlier(anchor, stamped.commit)
        if earlier is None and anchor.twins != 0:
            return None

        earlier = earlier or _Earlier((), frozenset(), frozenset())
        is_gone = tree.entry(path).kind != "file"
        homes = tree.renames.later_names(path) if tree.renames and is_gone else [path]
        moves = self._found(anchor, earlier.words, homes)
        existing = earlier.names

        if not moves and _knows_other_files(stamped, earlier, is_gone):
            others = _of_its_kind(path, self._changed_since(stamped.commit))
            if len(others) > (_MOST_READ if earlier.words else _MOST_PARSED):
                return None

            if moves := self._found(anchor, earlier.words, others):
                twins = self._then(anchor, earlier.words, stamped.commit, *others)
                earlier = earlier._replace(twins=earlier.twins | twins)
                existing = earlier.twins

        # If a twin has gone too, either may have been renamed.
        new = [move for move in moves if move.match.symbol not in existing]
        has_its_twins = earlier.twins <= {move.match.symbol for move in moves}
        is_sure = len(new) == 1 and has_its_twins and not self._left_its_owner(anchor, new[0])
        return new[0] if is_sure else None

    def _left_its_owner(self, anchor: Anchor, move: Move) -> bool:
        """A method of another class is no new name for one whose own class is still there."""
        owner = (symbol_of(anchor) or "").rpartition(".")[0]
        if owner == (move.match.symbol or "").rpartition(".")[0]:
            return False

        sources = filter(None, map(self._tree.source, {path_of(anchor.target), move.path}))
        return any(f"{name}.".startswith(f"{owner}.") for s in sources for name in s.symbols)

    def _found(self, anchor: Anchor, words: tuple[str, ...], paths: Sequence[str]) -> list[Move]:
        return [Move(path, match) for path in paths for match in self._now(anchor, words, path)]

    def _key_now(self, anchor: Anchor, words: tuple[str, ...], path: str) -> tuple[object, ...]:
        return _key(anchor), path, self._tree.entry(path)

    def _read_now(self, anchor: Anchor, words: tuple[str, ...], path: str) -> list[Match]:
        text = self._tree.text(path)
        may_have_it = "\0" in text or all(word in text for word in words)  # UTF-16 has NULs
        source = self._tree.source(path) if may_have_it else None
        return lookalikes(source, anchor, words) if source else []

    def _read_earlier(self, anchor: Anchor, commit: str | None) -> _Earlier | None:
        """None unless git has a version of the file with the anchored code in it."""
        name = symbol_of(anchor)

        for source in self._versions(path_of(anchor.target), anchor.blob, commit):
            if not (words := tuple(body_words(source, name or ""))):
                continue

            alike = {match.symbol or "" for match in lookalikes(source, anchor, words)}
            twins = frozenset(alike - {name})
            if name in alike and (source.blob == anchor.blob or len(twins) >= (anchor.twins or 0)):
                return _Earlier(words, frozenset(source.symbols) | twins, twins)

        return None

    def _read_versions(self, path: str, blob: str | None, commit: str | None) -> list[Source]:
        names = [blob or "", f"{commit}:{path}" if commit else ""]
        blobs = self._tree.repository.blobs(names) if self._tree.repository else []
        return [Source(path, data) for data in dict.fromkeys(blobs) if data]

    def _read_then(
        self, anchor: Anchor, words: tuple[str, ...], commit: str | None, *paths: str
    ) -> frozenset[str]:
        """The names of its twins in these files, as they were."""
        if not (commit and (repository := self._tree.repository)):
            return frozenset()

        blobs = repository.blobs([f"{commit}:{path}" for path in paths])
        sources = (Source(path, data) for path, data in zip(paths, blobs, strict=True) if data)
        return frozenset(m.symbol or "" for s in sources for m in lookalikes(s, anchor, words))

    def _changed_since(self, commit: str | None) -> list[str]:
        head = self._tree.repository.head().commit if self._tree.repository else None
        committed = self._committed(commit, head) if head and commit != head else []
        return [*committed, *self._uncommitted()]

    def _uncommitted(self) -> list[str]:
        repository = self._tree.repository
        return repository.changes().paths if repository else self._tree.search.new_files()

    def _read_committed(self, commit: str | None, head: str) -> list[str]:
        repository = self._tree.repository
        assert repository
        if commit is None:
            return repository.tracked()
        if not repository.present([commit]):  # a rebase has discarded it
            return []

        return repository.run("diff-tree", "-r", "-z", "--name-only", commit, head).split("\0")[:-1]


def _knows_other_files(stamped: AnchorAtCommit, earlier: _Earlier, is_gone: bool) -> bool:
    """Whether a twin in another file would be known, though it was uncommitted at capture."""
    if stamped.anchor.twins is None:
        return is_gone or not stamped.dirty

    return stamped.anchor.twins <= len(earlier.twins)


def _of_its_kind(path: str, paths: Sequence[str]) -> list[str]:
    suffixes = suffixes_like(path)
    return sorted({other for other in paths if other.endswith(suffixes)} - {path})


def _key(anchor: Anchor) -> tuple[object, ...]:
    code = anchor.fingerprint, anchor.directives, anchor.blob
    return anchor.target, anchor.symbol, anchor.twins, code
