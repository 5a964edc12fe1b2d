"""Samples what a branch has changed, so that it can be recognised after a squash or a rebase."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from bethink.contracts.code import Marks, Work
from bethink_plugins.code.git.repository.repository import Head, Repository
from bethink_plugins.code.git.syntax.source import Source
from bethink_plugins.code.git.tree import WorkingTree
from bethink_support.agents.edits import line_mark
from bethink_support.caches import memoize

_MOST_FILES = 12
_MOST_MARKS = 24


class _Version(NamedTuple):
    """Of a file; empty if there is none."""

    blob: str = ""
    marks: frozenset[int] = frozenset()


class WorkSampler:
    def __init__(self, tree: WorkingTree, repository: Repository) -> None:
        self._tree = tree
        self._repository = repository
        self.between = memoize(self._between, 200)
        self._merge_base = memoize(repository.merge_base, 50)
        self._committed = memoize(self._at, 10, lambda commit, paths: (commit, *paths))

    def sample(self, head: Head, anchored: Iterable[str]) -> Work | None:
        """None on the trunk. An untracked file is only part of the work if it is `anchored`."""
        refs = self._repository.refs()
        if head.commit is None or (head.branch and head.branch == refs.trunk):
            return None

        base, changes = self.base_of(head.commit), self._repository.changes()
        paths = _spaced_sample(sorted({*changes.tracked, *set(anchored).intersection(changes.new)}))
        before = self._committed(head.commit, paths)
        uncommitted = _sample(paths, before, list(map(self._now, paths)))

        work = Work(base=base, latest=uncommitted, uncommitted=bool(uncommitted))
        work.branch_created = self._repository.created(head.branch)
        if base != head.commit:
            work.committed = self.between(base, head.commit) if base else []
            work.latest = uncommitted or self.between(None, head.commit)

        return work

    def of_commit(self, head: Head) -> Work | None:
        """For a branch that is not checked out."""
        if head.commit is None or head.branch == self._repository.refs().trunk:
            return None

        base, latest = self.base_of(head.commit), self.between(None, head.commit)
        return Work(base=base, committed=self.between(base, head.commit), latest=latest)

    def base_of(self, commit: str) -> str | None:
        refs = self._repository.refs()
        trunks = refs.tips.get(refs.trunk or "")
        return self._merge_base(commit, *trunks) if trunks else None

    def _between(self, start: str | None, end: str) -> list[Marks]:
        """Without a start, what the commit itself changed."""
        options = ("-r", "-z", "--name-only", "--no-commit-id", "--no-renames", "--root")
        listed = self._repository.run("diff-tree", *options, *filter(None, [start, end]), "--")
        paths = _spaced_sample(listed.split("\0")[:-1])
        return _sample(paths, self._at(start or f"{end}^", paths), self._at(end, paths))

    def _at(self, commit: str | None, paths: list[str]) -> list[_Version]:
        blobs = self._repository.blobs([f"{commit}:{path}" for path in paths])
        sources = (None if data is None else Source("", data) for data in blobs)
        return [_Version(source.blob, source.marks) if source else _Version() for source in sources]

    def _now(self, path: str) -> _Version:
        kind, blob = self._tree.entry(path)
        return _Version(blob, self._tree.marks(path)) if kind == "file" else _Version()


def _spaced_sample(paths: list[str]) -> list[str]:
    usable = [path for path in paths if path.isprintable() and path.strip() and len(path) <= 512]
    return usable[:: -(-len(usable) // _MOST_FILES) or 1]


def _sample(paths: list[str], before: Sequence[_Version], after: Sequence[_Version]) -> list[Marks]:
    """Only lines that a file did not have anywhere, or no longer has, can show where it stands."""
    share = max(_MOST_MARKS // (len(paths) or 1), 2)
    sample = []

    for path, (old_blob, old), (new_blob, new) in zip(paths, before, after, strict=True):
        added, removed = (
            sorted(one - other - {line_mark(old_blob), line_mark(new_blob)})[:share]
            for one, other in ((new, old), (old, new))
        )
        if new_blob != old_blob:
            # Where lines were only moved or repeated, the whole file has to serve.
            added = added or ([] if removed or not new_blob else [line_mark(new_blob)])
            sample.append(Marks(path=path, added=added, removed=removed, created=not old_blob))

    return sample
