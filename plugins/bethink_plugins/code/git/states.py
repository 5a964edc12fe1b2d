"""The state of a repository, the history of its states, and the announcing of a new branch."""

import socket
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from bethink import (
    Caller,
    Event,
    Host,
    Migration,
    Page,
    Projects,
    Record,
    Request,
    Result,
    Storage,
)
from bethink.clock import from_micros, to_micros
from bethink.operations import Cursor, Limit, Time
from bethink_plugins.code.git.sites import Sites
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


class History(Request, kw_only=True):
    limit: Limit = 50
    cursor: Cursor | None = None


class StateLog:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._storage = host.use(Storage)
        self._sites = host.use(Sites)
        self._lock = threading.Lock()
        self._active: dict[Location, float] = {}
        self._last: dict[Location, PastState] = {}
        self.visited = threading.Event()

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
            repository, last = self._sites.at(location).tree.repository, self._last.get(location)
            try:
                if repository and (not last or repository.head() != (last.branch, last.commit)):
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

    def history(self, request: History, caller: Caller) -> Page[PastState]:
        state = self.state(request, caller)
        rows = self._storage.query(
            f"SELECT number, {_COLUMNS} FROM git_states WHERE tree = ? AND number < ?"
            " ORDER BY number DESC LIMIT ?",
            [_key(state.root or ""), int(request.cursor or 2**62), request.limit + 1],
        )
        return Page(
            items=[PastState(**_fields(*row[1:])) for row in rows[: request.limit]],
            next=str(rows[-2][0]) if len(rows) > request.limit else None,
            warnings=state.warnings,
        )

    def all(self) -> Iterator[TreeState]:
        sql = f"SELECT tree, {_COLUMNS} FROM git_states ORDER BY tree, number"
        return (TreeState(tree=row[0], **_fields(*row[1:])) for row in self._storage.query(sql))

    def load(self, state: TreeState) -> bool:
        """A tree's history only grows at its end."""
        row = (to_micros(state.seen_at), state.branch, state.commit, state.changed_file_count)
        since = self._storage.query(
            f"SELECT {_COLUMNS} FROM git_states WHERE tree = ? AND seen_at >= ?",
            [state.tree, row[0]],
        )
        if row in since or any(seen_at > row[0] for seen_at, *_ in since):
            return False

        last = "SELECT coalesce(max(number), 0) FROM git_states WHERE tree = ?"
        number = self._storage.query(last, [state.tree])[0][0] + 1
        self._storage.execute(
            "INSERT INTO git_states VALUES (?, ?, ?, ?, ?, ?)", [state.tree, number, *row]
        )
        return True

    def _describe(self, location: Location) -> GitState:
        state = GitState(
            is_repository=True, root=storable(str(location.root)), branch=location.branch
        )
        if (repository := self._sites.at(location).tree.repository) is None:
            state.warnings.append("The git program is not installed, so only the branch is known")
            return state

        with self._lock:
            state.branch, state.commit = repository.head()
            changed = repository.changes_now().paths
            self._record(location, state, len(changed))

        state.dirty, state.changed_files = (
            bool(changed),
            list(map(storable, changed[:_FILES_LISTED])),
        )
        state.rebasing, state.shallow = repository.is_rebasing, repository.is_shallow
        state.detached = state.branch is None or state.rebasing

        if len(changed) > _FILES_LISTED:
            state.warnings.append(f"changedFiles has the first {_FILES_LISTED} of {len(changed)}")

        return state

    def _record(self, location: Location, state: GitState, changed: int) -> None:
        tree, now = _key(state.root or ""), to_micros(self._host.clock.now())
        seen = (state.branch, state.commit, changed)
        project = self._host.use(Projects).find(self._host.caller(location.root))

        with self._storage.transaction():
            rows = self._storage.query(
                f"SELECT number, {_COLUMNS} FROM git_states WHERE tree = ?"
                " ORDER BY number DESC LIMIT 1",
                [tree],
            )
            number = rows[0][0] + 1 if rows else 1

            if not rows or rows[0][2:] != seen:
                insert = "INSERT INTO git_states VALUES (?, ?, ?, ?, ?, ?)"
                self._storage.execute(insert, [tree, number, now, *seen])
                trim = "DELETE FROM git_states WHERE tree = ? AND number <= ?"
                self._storage.execute(trim, [tree, number - _STATES_KEPT])

            if rows and rows[0][2] != state.branch:
                change = {"from": rows[0][2], "to": state.branch, "commit": state.commit}
                where = {"project": project, "root": state.root}
                self._host.announce(Event("git.branchChanged", change | where))

        self._last[location] = PastState(**_fields(now, *seen))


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
