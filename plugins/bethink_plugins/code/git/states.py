"""The state of a repository, the history of its states, and the announcing of a new branch."""

import socket
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bethink import Caller, Clock, Event, Migration, Page, Record, Request, Result, Storage
from bethink.clock import from_micros, to_micros
from bethink.contracts.host import Announce
from bethink.contracts.storage import Row
from bethink.operations import Cursor, Limit, Time
from bethink_plugins.code.git.contexts import TreeContexts
from bethink_plugins.code.git.repository.repository import Head
from bethink_support.git import GitError, Location, locate, storable

MIGRATION = Migration(
    "create_states",
    """
    CREATE TABLE git_states (
        tree TEXT NOT NULL,
        number INTEGER NOT NULL,
        seen_at INTEGER NOT NULL,
        branch TEXT,
        head TEXT,
        changed_files INTEGER NOT NULL,
        PRIMARY KEY (tree, number)
    )
    """,
)

NO_REPOSITORY = "Not a git repository"

_STATES_KEPT = 1000
_FILES_LISTED = 1000
_ACTIVE_SECONDS = 3600
_COLUMNS = "seen_at, branch, head, changed_files"
_INSERT = "INSERT INTO git_states VALUES (?, ?, ?, ?, ?, ?)"


class GitState(Result, kw_only=True):
    is_repository: bool
    root: str | None = None
    branch: str | None = None
    commit: str | None = None
    dirty: bool = False
    changed_files: list[str] = []
    detached: bool = False
    rebasing: bool = False
    shallow: bool = False


class PastState(Record, kw_only=True):
    seen_at: Time
    branch: str | None
    commit: str | None
    dirty: bool
    changed_file_count: int


class TreeState(PastState, kw_only=True):
    # `host:path`.
    tree: str


class HistoryRequest(Request, kw_only=True):
    limit: Limit = 50
    cursor: Cursor | None = None


@dataclass(eq=False)
class StateLog:
    storage: Storage
    clock: Clock
    contexts: TreeContexts
    project_at: Callable[[Path], str | None]
    announce: Announce
    visited: threading.Event = field(default_factory=threading.Event)
    _lock: threading.Lock = field(default_factory=threading.Lock)
    _active: dict[Location, float] = field(default_factory=dict)
    _last: dict[Location, Head] = field(default_factory=dict)

    def visit(self, request: Any, caller: Caller, run: Callable[[Any], Any]) -> Any:
        """Wraps an operation, and has its caller's repository followed for a while."""
        if caller.cwd and (location := locate(caller.cwd)).git_dir:
            self._active[location] = time.monotonic()

            if location not in self._last or self._last[location].branch != location.branch:
                self.visited.set()

        return run(request)

    def follow(self) -> None:
        for location, visited_at in list(self._active.items()):
            if time.monotonic() - visited_at > _ACTIVE_SECONDS or locate(location.root) != location:
                self._active.pop(location, None)
                continue

            # Asking for the changed files is what takes time, so an edit alone goes unrecorded.
            repository = self.contexts.at(location).tree.repository
            try:
                if repository and repository.head() != self._last.get(location):
                    self._describe(location)
            except GitError:
                self._active.pop(location, None)
                raise

    def state(self, request: Request, caller: Caller) -> GitState:
        location = locate(caller.cwd) if caller.cwd else None
        if not (location and location.git_dir):
            return GitState(is_repository=False, warnings=[NO_REPOSITORY])

        self._active[location] = time.monotonic()
        return self._describe(location)

    def history(self, request: HistoryRequest, caller: Caller) -> Page[PastState]:
        state = self.state(request, caller)
        rows = self._latest(_key(state.root or ""), request.limit + 1, request.cursor)
        return Page(
            items=[PastState(**_fields(*row[1:])) for row in rows[: request.limit]],
            next=str(rows[-2][0]) if len(rows) > request.limit else None,
            warnings=state.warnings,
        )

    def all(self) -> Iterator[TreeState]:
        sql = f"SELECT tree, {_COLUMNS} FROM git_states ORDER BY tree, number"
        return (TreeState(tree=row[0], **_fields(*row[1:])) for row in self.storage.query(sql))

    def load(self, state: TreeState) -> bool:
        """A tree's history only grows at its end."""
        row = (to_micros(state.seen_at), state.branch, state.commit, state.changed_file_count)
        select = f"SELECT {_COLUMNS} FROM git_states WHERE tree = ? AND seen_at >= ?"
        since = self.storage.query(select, [state.tree, row[0]])
        if row in since or any(seen_at > row[0] for seen_at, *_ in since):
            return False

        number = rows[0][0] + 1 if (rows := self._latest(state.tree, 1)) else 1
        self.storage.execute(_INSERT, [state.tree, number, *row])
        return True

    def _latest(self, tree: str, limit: int, before: str | None = None) -> list[Row]:
        return self.storage.query(
            f"SELECT number, {_COLUMNS} FROM git_states WHERE tree = ? AND number < ?"
            " ORDER BY number DESC LIMIT ?",
            [tree, int(before or 2**62), limit],
        )

    def _describe(self, location: Location) -> GitState:
        root = storable(str(location.root))
        state = GitState(is_repository=True, root=root, branch=location.branch)
        if (repository := self.contexts.at(location).tree.repository) is None:
            state.warnings.append("The git program is not installed, so only the branch is known")
            return state

        with self._lock:
            state.branch, state.commit = repository.head()
            changed = repository.changes_now().paths
            self._record(location, state, len(changed))

        state.dirty = bool(changed)
        state.changed_files = list(map(storable, changed[:_FILES_LISTED]))
        state.rebasing, state.shallow = repository.is_rebasing, repository.is_shallow
        state.detached = state.branch is None or state.rebasing

        if len(changed) > _FILES_LISTED:
            state.warnings.append(f"changedFiles has the first {_FILES_LISTED} of {len(changed)}")

        return state

    def _record(self, location: Location, state: GitState, changed: int) -> None:
        tree, now = _key(state.root or ""), to_micros(self.clock.now())
        seen = (state.branch, state.commit, changed)
        project = self.project_at(location.root)

        with self.storage.transaction():
            rows = self._latest(tree, 1)
            number = rows[0][0] + 1 if rows else 1

            if not rows or rows[0][2:] != seen:
                self.storage.execute(_INSERT, [tree, number, now, *seen])
                trim = "DELETE FROM git_states WHERE tree = ? AND number <= ?"
                self.storage.execute(trim, [tree, number - _STATES_KEPT])

            if rows and rows[0][2] != state.branch:
                change = {"from": rows[0][2], "to": state.branch, "commit": state.commit}
                where = {"project": project, "root": state.root}
                self.announce(Event("git.branchChanged", change | where))

        self._last[location] = Head(state.branch, state.commit)


def _key(root: str) -> str:
    return f"{socket.gethostname()}:{root}"


def _fields(seen_at: int, branch: str | None, head: str | None, changed: int) -> dict[str, Any]:
    return {
        "seen_at": from_micros(seen_at),
        "branch": branch,
        "commit": head,
        "dirty": changed > 0,
        "changed_file_count": changed,
    }
