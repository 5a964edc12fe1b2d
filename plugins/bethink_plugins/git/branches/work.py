"""Samples what a branch has changed, so that it can be recognised after a squash or a rebase."""

from collections.abc import Iterable, Sequence

from bethink.contracts.code import Marks, Work
from bethink_plugins.git.caches import Memo
from bethink_plugins.git.repository.repository import Head, Repository
from bethink_plugins.git.syntax.source import Source
from bethink_plugins.git.tree import WorkingTree

_MOST_FILES = 12
_MOST_MARKS = 24

_Lines = frozenset[int]


class WorkSampler:
    def __init__(self, tree: WorkingTree, repository: Repository) -> None:
        self._tree = tree
        self._repository = repository
        self._bases: Memo[str | None] = Memo(50)
        self._between: Memo[list[Marks]] = Memo(200)
        self._committed: Memo[list[_Lines]] = Memo(10)

    def sample(self, head: Head, anchored: Iterable[str]) -> Work | None:
        """None on the trunk. An untracked file is only part of the work if it is `anchored`."""
        refs = self._repository.refs()
        if head.commit is None or (head.branch and head.branch == refs.trunk):
            return None

        base, changes = self.base_of(head.commit), self._repository.changes()
        paths = _spread(sorted({*changes.tracked, *set(anchored).intersection(changes.new)}))
        before = self._committed.get((head.commit, *paths), lambda: self._at(head.commit, paths))
        uncommitted = _sample(paths, before, [self._tree.marks(path) for path in paths])

        if base == head.commit:
            return Work(base=base, latest=uncommitted, uncommitted=bool(uncommitted))

        return Work(
            base=base,
            committed=self.between(base, head.commit) if base else [],
            latest=uncommitted or self.between(None, head.commit),
            uncommitted=bool(uncommitted),
        )

    def base_of(self, commit: str) -> str | None:
        refs = self._repository.refs()
        if not (trunks := refs.tips.get(refs.trunk or "")):
            return None

        return self._bases.get(
            (commit, *trunks), lambda: self._repository.merge_base(commit, *trunks)
        )

    def between(self, start: str | None, end: str) -> list[Marks]:
        """Without a start, what the commit itself changed."""

        def compare() -> list[Marks]:
            options = ("-r", "-z", "--name-only", "--no-commit-id", "--no-renames", "--root")
            listed = self._repository.run("diff-tree", *options, *filter(None, [start, end]), "--")
            paths = _spread(listed.split("\0")[:-1])
            return _sample(paths, self._at(start or f"{end}^", paths), self._at(end, paths))

        return self._between.get((start, end), compare)

    def _at(self, commit: str | None, paths: list[str]) -> list[_Lines]:
        blobs = self._repository.blobs([f"{commit}:{path}" for path in paths])
        return [Source("", data).marks if data else frozenset() for data in blobs]


def _spread(paths: list[str]) -> list[str]:
    usable = [path for path in paths if path.isprintable() and path.strip() and len(path) <= 512]
    return usable[:: -(-len(usable) // _MOST_FILES) or 1]


def _sample(paths: list[str], before: Sequence[_Lines], after: Sequence[_Lines]) -> list[Marks]:
    """Only lines that a file did not have anywhere, or no longer has, can show where it stands."""
    share = max(_MOST_MARKS // (len(paths) or 1), 2)

    return [
        Marks(path=path, added=sorted(new - old)[:share])
        if new - old
        else Marks(path=path, removed=sorted(old - new)[:share])
        for path, old, new in zip(paths, before, after, strict=True)
        if old != new
    ]
