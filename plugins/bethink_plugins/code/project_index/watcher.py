"""Keeps current the indexes of the trees that callers have lately come from."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Generator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from posixpath import basename
from typing import Any, Literal

from bethink import Caller
from bethink_plugins.code.project_index.scanner import Scanner
from bethink_plugins.code.project_index.trees import TreeStore
from bethink_support.git import locate

log = logging.getLogger(__name__)

TICK_SECONDS = 1
_ACTIVE_SECONDS = 3600
_RESCAN_SECONDS = 2
_RETRY_SECONDS = 300
_LOOK_AGAIN_SECONDS = 60
_STEP_SECONDS = 2


@dataclass(eq=False)
class _TreeWatch:
    """One tree. Each folder is watched alone, so that `node_modules` uses up no watches."""

    project: str
    root: Path
    is_current: bool = False
    polled_at: float = 0
    _folders: set[str] = field(default_factory=set)
    _changes: Generator[set[Any], None, None] | None = None
    _has_changed: bool = True
    _scan_at: float = 0
    _retry_at: float = 0

    @property
    def is_watching(self) -> bool:
        return self._changes is not None

    def poll(self, scanner: Scanner) -> bool:
        """True if a long scan is under way."""
        began = self.polled_at = time.monotonic()
        self._has_changed |= self._read_changes()
        if not self._has_changed or began < self._scan_at:
            return False

        self.is_current = False
        scanned, folders = scanner.scan(
            self.project, self.root, is_asked_for=False, max_seconds=_STEP_SECONDS
        )
        if scanned.remaining:
            return True

        took = time.monotonic() - began
        self._has_changed, self.is_current = False, True

        if self._folders != set(folders) and began >= self._retry_at:
            self._start(folders)

        # A file that is written all the time must not keep a core busy.
        self._scan_at = began + max(2 * took, 0 if self.is_watching else _RESCAN_SECONDS)
        return False

    def close(self) -> None:
        changes, self._changes, self._folders = self._changes, None, set()
        if changes:
            with suppress(ValueError):  # the task is reading it, and lets go of it next
                changes.close()

    def _start(self, folders: list[str]) -> None:
        import watchfiles

        logging.getLogger("watchfiles").setLevel(logging.WARNING)
        self.close()

        # On macOS one watch covers a whole tree, and each further one is slow to add.
        is_recursive = sys.platform == "darwin"
        self._folders = set(folders)
        self._changes = watchfiles.watch(
            *([self.root] if is_recursive else folders),
            recursive=is_recursive,
            watch_filter=lambda change, path: _may_matter(basename(path)),
            yield_on_timeout=True,
            rust_timeout=1,
            step=1,
            debounce=50,
        )
        self._read_changes()
        # Something may have changed between the scan and now.
        self._has_changed = True

    def _read_changes(self) -> bool:
        """Whether anything may have changed."""
        if self._changes is None:
            return True

        try:
            changes = next(self._changes, set())
        except (OSError, RuntimeError, UnicodeError) as error:
            self.close()

            if "limit" in str(error) or not isinstance(error, FileNotFoundError):
                log.warning("Cannot watch %s, so it is rescanned instead: %s", self.root, error)
                self._retry_at = time.monotonic() + _RETRY_SECONDS

            return True

        # A watch ends with its folder, even if another of the same name follows at once.
        self._folders -= {path for change, path in changes if change.name == "deleted"}
        return bool(changes)


@dataclass(eq=False)
class Watcher:
    trees: TreeStore
    scanner: Scanner
    project_at: Callable[[Path], str | None]
    wake: threading.Event = field(default_factory=threading.Event)
    _visited: dict[Path, float] = field(default_factory=dict)
    _watches: dict[Path, _TreeWatch] = field(default_factory=dict)
    # When each folder was found to have no index.
    _unindexed: dict[Path, float] = field(default_factory=dict)

    def visit(self, request: Any, caller: Caller, run: Callable[[Any], Any]) -> Any:
        """Wraps an operation, and has its caller's tree watched for a while."""
        if caller.cwd:
            self._visited[caller.cwd] = time.monotonic()

        return run(request)

    def start(self, root: Path) -> None:
        self._visited[root] = time.monotonic()
        self._unindexed.pop(root, None)
        self.wake.set()

    def method(self, root: Path) -> Literal["watching", "rescans"] | None:
        """None unless the index can be taken as current."""
        watch = self._watches.get(root)
        if not (watch and watch.is_current and time.monotonic() - watch.polled_at < 3):
            return None

        return "watching" if watch.is_watching else "rescans"

    def poll(self) -> bool:
        now = time.monotonic()
        for cwd, visited_at in list(self._visited.items()):
            if now - visited_at > _ACTIVE_SECONDS or not cwd.is_dir():
                self._visited.pop(cwd, None)

        roots = {locate(cwd).root for cwd in list(self._visited)}
        for root in self._watches.keys() - roots:
            self._watches.pop(root).close()

        # A list, so that each is polled whatever the others say.
        polled = [watch.poll(self.scanner) for root in roots if (watch := self._watch(root, now))]
        return any(polled)

    def close(self) -> None:
        for watch in list(self._watches.values()):
            watch.close()

    def _watch(self, root: Path, now: float) -> _TreeWatch | None:
        if root in self._unindexed and now - self._unindexed[root] < _LOOK_AGAIN_SECONDS:
            return None

        # Asked each time, as the folder may have come to hold another project.
        tree = self.trees.at(self.project_at(root), root)

        if root in self._watches and self._watches[root].project != (tree and tree.project):
            self._watches.pop(root).close()
        if not (tree and tree.scans):
            self._unindexed[root] = now
            return None

        return self._watches.setdefault(root, _TreeWatch(tree.project, root))


def _may_matter(name: str) -> bool:
    return name == ".gitignore" or not name.startswith(".")
