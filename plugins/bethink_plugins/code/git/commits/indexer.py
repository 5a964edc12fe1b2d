"""Turns commit messages into memories, anchored to the code that each commit changed."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from bethink import Caller, Migration, Projects, Request, Result, Storage
from bethink.contracts.code import Anchor, CodeState, Work
from bethink.contracts.memory import Capture, CaptureBatch, Memories
from bethink.operations import Limit
from bethink_plugins.code.git.commits.log import Commit, FileChange, read_changes, read_commits
from bethink_plugins.code.git.contexts import TreeContext, TreeContexts
from bethink_plugins.code.git.fingerprints import ABSENT
from bethink_plugins.code.git.repository.repository import Repository
from bethink_plugins.code.git.states import NO_REPOSITORY
from bethink_plugins.code.git.syntax.source import Source
from bethink_plugins.code.git.targets import anchors_for
from bethink_support.git import GitError
from bethink_support.sql.statements import merge_rows

MIGRATION = Migration(
    "create_commits",
    """
    CREATE TABLE git_commits (
        project TEXT NOT NULL,
        id TEXT NOT NULL,
        PRIMARY KEY (project, id)
    )
    """,
)

_MOST_FILES = 20
_LONGEST_MESSAGE = 20_000


class IndexCommits(Request, kw_only=True):
    # How many to read in this call.
    limit: Limit = 100


class IndexedCommits(Result, kw_only=True):
    stored: int = 0
    skipped: int = 0
    remaining: int = 0


@dataclass(eq=False)
class CommitIndexer:
    storage: Storage
    contexts: TreeContexts
    projects: Projects
    memories: Callable[[], Memories]
    max_commits: int

    def run(self, request: IndexCommits, caller: Caller) -> IndexedCommits:
        context = self.contexts.around(caller)
        if not (context and context.tree.location.git_dir):
            return IndexedCommits(warnings=[NO_REPOSITORY])
        if (repository := context.tree.repository) is None:
            return IndexedCommits(warnings=["The git program is not installed"])

        self.projects.checkout(caller)
        place = self.projects.place(caller)
        project = place.project
        unread = self._unread(repository, project)
        # The oldest first, so that memories which follow each other are neighbours in search.
        commits = read_commits(repository, unread[::-1][: request.limit])
        meaningful = [commit for commit in commits if not commit.is_noise]
        result = IndexedCommits(remaining=len(unread) - len(commits))

        items = list(self._captures(context, repository, meaningful, result.warnings))
        with self.storage.transaction():
            batch = CaptureBatch(project=place.name, items=items)
            page = self.memories().capture_batch(batch, caller)
            self.storage.execute_many(
                "INSERT INTO git_commits VALUES (?, ?) ON CONFLICT DO NOTHING",
                [(project, commit.id) for commit in commits],
            )

        result.stored = sum(captured.status != "skipped" for captured in page.items)
        result.skipped = len(commits) - result.stored
        result.warnings += page.warnings
        return result

    def merge_projects(self, source: str, target: str) -> None:
        merge_rows(self.storage, "git_commits", "id", source, target)

    def split_project(self, source: str) -> None:
        """Some may have left with the workspace. A commit that is read again is stored once."""
        self.storage.execute("DELETE FROM git_commits WHERE project = ?", [source])

    def _unread(self, repository: Repository, project: str) -> list[str]:
        if (head := repository.head().commit) is None:
            return []

        ids = repository.rev_list([head], [], "--no-merges", f"--max-count={self.max_commits}")
        rows = self.storage.query("SELECT id FROM git_commits WHERE project = ?", [project])
        read = {id for (id,) in rows}

        return [id for id in ids if id not in read]

    def _captures(
        self,
        context: TreeContext,
        repository: Repository,
        commits: list[Commit],
        warnings: list[str],
    ) -> Iterator[Capture]:
        # The first commit of a shallow clone seems to add every file.
        whole = [commit for commit in commits if commit.parents or not repository.is_shallow]
        try:
            read_changes(repository, whole)
        except GitError as error:  # a partial clone lacks old files
            warnings.append(f"Some commits are stored without their files: {error}")

        branch, refs = repository.head().branch, repository.refs()
        trunk_tips = refs.tips.get(refs.trunk or "")
        off_trunk = repository.rev_list([c.id for c in commits], trunk_tips) if trunk_tips else []

        for commit in commits:
            state = CodeState(branch=refs.trunk or branch, commit=commit.id)
            if context.sampler and commit.id in off_trunk:
                base, own = (
                    context.sampler.base_of(commit.id),
                    context.sampler.between(None, commit.id),
                )
                state.branch, state.work = branch, Work(base=base, committed=own, latest=own)

            changes = [c for c in commit.changes if _is_anchorable(c.path)][:_MOST_FILES]
            state.anchors = list(_anchors(repository, changes))
            yield _capture(commit, [change.path for change in changes], state)


def _capture(commit: Commit, files: list[str], state: CodeState) -> Capture:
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


def _anchors(repository: Repository, changes: list[FileChange]) -> Iterator[Anchor]:
    yield from (Anchor(target=c.path, fingerprint=ABSENT) for c in changes if c.blob is None)

    edits = [change for change in changes if change.blob]
    for change, data in zip(edits, repository.blobs([c.blob or "" for c in edits]), strict=True):
        if data is not None:
            yield from anchors_for(Source(change.path, data), change.lines)


def _is_anchorable(path: str) -> bool:
    return len(path) <= 400 and path.isprintable() and bool(path.strip()) and ":" not in path
