"""Turns commits into captures, anchored to the code that each changed. It needs no store."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bethink.contracts.code import Anchor, CodeState, Work
from bethink.contracts.memory import Capture
from bethink_plugins.code.git.commits.log import Commit, FileChange, read_changes, read_commits
from bethink_plugins.code.git.contexts import TreeContext
from bethink_plugins.code.git.fingerprints import ABSENT
from bethink_plugins.code.git.syntax.partial import Versions
from bethink_plugins.code.git.targets import anchors_for
from bethink_support.git import GitError

_MOST_FILES = 20
_LONGEST_MESSAGE = 20_000


class ReadCommit(NamedTuple):
    id: str
    # None for a commit that is passed over.
    capture: Capture | None
    warnings: list[str]


class CommitReader:
    def __init__(self, context: TreeContext) -> None:
        assert context.tree.repository
        assert context.sampler
        self._repository, self._sampler = context.tree.repository, context.sampler
        self._versions = Versions()

    def read(self, ids: Sequence[str], off_trunk: set[str]) -> list[ReadCommit]:
        commits = read_commits(self._repository, ids)
        meaningful = [commit for commit in commits if not commit.is_noise]
        warnings = []

        # The first commit of a shallow clone seems to add every file.
        whole = [each for each in meaningful if each.parents or not self._repository.is_shallow]
        try:
            read_changes(self._repository, whole)
        except GitError as error:  # a partial clone lacks old files
            warnings.append(f"Some commits are stored without their files: {error}")

        for commit in meaningful:
            commit.changes = [c for c in commit.changes if _is_anchorable(c.path)][:_MOST_FILES]

        blobs = self._repository.each_blob(
            [c.blob for m in meaningful for c in m.changes if c.blob]
        )
        captures = {}
        for commit in meaningful:
            state = self._state(commit, commit.id in off_trunk)
            state.anchors = list(self._anchors(commit.changes, blobs))
            captures[commit.id] = _capture(commit, state)

        return [ReadCommit(commit.id, captures.get(commit.id), warnings) for commit in commits]

    def _state(self, commit: Commit, is_off_trunk: bool) -> CodeState:
        branch = self._repository.head().branch
        if not is_off_trunk:
            return CodeState(branch=self._repository.refs().trunk or branch, commit=commit.id)

        base, own = self._sampler.base_of(commit.id), self._sampler.between(None, commit.id)
        work = Work(base=base, committed=own, latest=own)
        return CodeState(branch=branch, commit=commit.id, work=work)

    def _anchors(
        self, changes: list[FileChange], blobs: Iterator[bytes | None]
    ) -> Iterator[Anchor]:
        yield from (Anchor(target=c.path, fingerprint=ABSENT) for c in changes if c.blob is None)

        for change in changes:
            if change.blob and (data := next(blobs)) is not None:
                source = self._versions.open(change.path, data, change.lines)
                yield from anchors_for(source, change.lines)


def _capture(commit: Commit, state: CodeState) -> Capture:
    files = [change.path for change in commit.changes]
    # A rebase gives a commit another id, and leaves these.
    identity = f"{commit.written_at}\n{commit.author}\n{commit.message}\n{files}"
    author = commit.author[:200]

    return Capture(
        event_type="commit",
        content=commit.message[:_LONGEST_MESSAGE],
        key=f"commit:{hashlib.sha256(identity.encode()).hexdigest()[:20]}",
        author=author if author.strip() and author.isprintable() else None,
        timestamp=commit.written_at,
        metadata={"commit": commit.id},
        files=files,
        code=state,
        source="git",
        origin="import",
    )


def _is_anchorable(path: str) -> bool:
    return len(path) <= 400 and path.isprintable() and bool(path.strip()) and ":" not in path
