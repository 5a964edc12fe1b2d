"""Stores the messages of a repository's unread commits as memories, the newest first."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from bethink import Caller, Migration, Projects, Request, Result, Storage
from bethink.contracts.memory import CaptureBatch, Memories
from bethink.contracts.project import Place
from bethink.operations import Limit
from bethink_plugins.code.git.commits.backlog import Backlog
from bethink_plugins.code.git.commits.captures import ReadCommit
from bethink_plugins.code.git.contexts import TreeContext, TreeContexts
from bethink_plugins.code.git.repository.repository import Repository
from bethink_plugins.code.git.states import NO_REPOSITORY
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

# A prompt that writes may have to wait for one.
_PER_TRANSACTION = 25
# A caller that stays away for so long was interrupted.
_ABANDONED_SECONDS = 60


class IndexCommits(Request, kw_only=True):
    # How many to read in this call.
    limit: Limit = 100


class IndexedCommits(Result, kw_only=True):
    stored: int = 0
    skipped: int = 0
    remaining: int = 0


_Key = tuple[str, Path, str]


@dataclass(eq=False)
class CommitIndexer:
    storage: Storage
    contexts: TreeContexts
    projects: Projects
    memories: Callable[[], Memories]
    max_commits: int
    # Those that wait for their caller's next step, by project, tree and HEAD.
    _waiting: dict[_Key, tuple[Backlog, threading.Timer]] = field(default_factory=dict)
    # Two callers at once share one backlog.
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def run(self, request: IndexCommits, caller: Caller) -> IndexedCommits:
        context = self.contexts.around(caller)
        if not (context and context.tree.location.git_dir):
            return IndexedCommits(warnings=[NO_REPOSITORY])
        if (repository := context.tree.repository) is None:
            return IndexedCommits(warnings=["The git program is not installed"])

        self.projects.checkout(caller)
        place = self.projects.place(caller)
        if (head := repository.head().commit) is None:
            return IndexedCommits()

        key = place.project, context.tree.root, head
        with self._lock:
            backlog = self._resume(key) or self._backlog(key, context, repository)
            try:
                result = self._store(backlog.take(request.limit), place, caller)
                if backlog.remaining:
                    self._set_aside(key, backlog)
            finally:
                if key not in self._waiting:
                    backlog.close()

        result.remaining = backlog.remaining
        return result

    def merge_projects(self, source: str, target: str) -> None:
        merge_rows(self.storage, "git_commits", "id", source, target)

    def split_project(self, source: str) -> None:
        """Some may have left with the workspace. A commit that is read again is stored once."""
        self.storage.execute("DELETE FROM git_commits WHERE project = ?", [source])

    def close(self) -> None:
        for key in list(self._waiting):
            self._abandon(key)

    def _backlog(self, key: _Key, context: TreeContext, repository: Repository) -> Backlog:
        project, _, head = key
        ids = repository.rev_list([head], [], "--no-merges", f"--max-count={self.max_commits}")
        rows = self.storage.query("SELECT id FROM git_commits WHERE project = ?", [project])
        read = {id for (id,) in rows}
        unread = [id for id in ids if id not in read]

        refs = repository.refs()
        trunk_tips = refs.tips.get(refs.trunk or "")
        off_trunk = repository.rev_list(unread, trunk_tips) if trunk_tips else []
        return Backlog(context, unread, set(off_trunk))

    def _store(self, commits: list[ReadCommit], place: Place, caller: Caller) -> IndexedCommits:
        # The oldest first, so that memories which follow each other are neighbours in search.
        items = [commit.capture for commit in reversed(commits) if commit.capture]
        result = IndexedCommits(warnings=[each for commit in commits for each in commit.warnings])

        for start in range(0, len(items), _PER_TRANSACTION):
            batch = CaptureBatch(project=place.name, items=items[start : start + _PER_TRANSACTION])
            page = self.memories().capture_batch(
                batch, replace(caller, resent=False)
            )  # it has keys
            result.stored += sum(captured.status == "created" for captured in page.items)
            result.warnings += page.warnings

        # After a crash before this, the commits are read again, and their keys keep them single.
        with self.storage.transaction():
            self.storage.execute_many(
                "INSERT INTO git_commits VALUES (?, ?) ON CONFLICT DO NOTHING",
                [(place.project, commit.id) for commit in commits],
            )

        result.skipped = len(commits) - result.stored
        result.warnings = list(dict.fromkeys(result.warnings))
        return result

    def _resume(self, key: _Key) -> Backlog | None:
        """It then belongs to this thread alone."""
        if (waiting := self._waiting.pop(key, None)) is None:
            return None

        waiting[1].cancel()
        return waiting[0]

    def _set_aside(self, key: _Key, backlog: Backlog) -> None:
        timer = threading.Timer(_ABANDONED_SECONDS, self._abandon, [key])
        timer.daemon = True
        self._waiting[key] = backlog, timer
        timer.start()

    def _abandon(self, key: _Key) -> None:
        if backlog := self._resume(key):
            backlog.close()
