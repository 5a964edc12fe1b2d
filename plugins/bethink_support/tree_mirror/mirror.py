"""Keeps the mirrors of a working tree's files in step with them. It never writes to a file.

The tables alone say what is left to do, so threads and processes can share the work without a
lock, and a crash or a rollback only causes some to be repeated.
"""

import hashlib
import logging
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from bethink import Caller, Clock, Mirror, Mirrors, Projects, Storage, StorageError, Task
from bethink.contracts.mirrors import Tree
from bethink.contracts.project import Place
from bethink_support.files.text_files import UnreadableError
from bethink_support.tree_mirror.keys import tree_key
from bethink_support.tree_mirror.source import Piece, Source, read_inside
from bethink_support.tree_mirror.tables import FileRow, TreeTables
from bethink_support.tree_mirror.watch import Snapshot, TreeWatch

log = logging.getLogger(__name__)

# A transaction ends with the file that brings it to this many.
_MIRRORS_PER_BATCH = 40
# Of the time that a hook has left. The background task does the rest.
_SHARE_OF_A_HOOK = 0.3
_STEP_SECONDS = 0.5
_FOLLOWED_SECONDS = 600


class Report(NamedTuple):
    files: int
    problems: list[str]


@dataclass(eq=False)
class _Visit:
    watch: TreeWatch
    # On the monotonic clock.
    at: float = 0
    deadline: float | None = None
    # Since when each thread's request has been at work on it. The background task would repeat it.
    requests: dict[int, float] = field(default_factory=dict)
    failure: str | None = None

    @property
    def is_read_at_length(self) -> bool:
        return any(time.monotonic() - at > _STEP_SECONDS for at in list(self.requests.values()))


@dataclass(eq=False)
class TreeMirror:
    # The plugin's. It starts the names of the tables and the tasks.
    name: str
    # It starts the mirrors' ids.
    prefix: str
    source: Source
    storage: Storage
    mirrors: Mirrors
    projects: Projects
    local_caller: Callable[[Path], Caller]
    home_id: str
    clock: Clock
    # Then any other home's rows came with a backup or a move.
    serves_one_home: bool

    def __post_init__(self) -> None:
        self.tables = TreeTables(self.storage, self.name)
        self._visits: dict[Path, _Visit] = {}
        self._unfinished = threading.Event()

    def tasks(self) -> list[Task]:
        follow, sweep = f"{self.name}.follow", f"{self.name}.sweep"
        return [
            Task(name=follow, run=self.follow, every_seconds=2, wake=self._unfinished),
            Task(name=sweep, run=self.sweep, every_seconds=3600),
        ]

    def id_of(self, root: Path, path: str, name: str = "") -> str:
        identity = f"{self.key(root)}\0{path}\0{name}"
        return f"{self.prefix}_{hashlib.sha256(identity.encode()).hexdigest()[:20]}"

    def key(self, root: Path) -> str:
        return tree_key(self.home_id, root)

    def roots(self) -> list[Path]:
        """Of this machine's trees that have been read."""
        trees = (tree.partition(":") for tree in self.tables.trees())
        return [Path(root) for home, _, root in trees if home == self.home_id]

    def refresh(self, root: Path, project: str | None, deadline: float | None = None) -> None:
        """Before a read. With a deadline, it may leave some of the work to the background."""
        visit = self._visits.get(root) or _Visit(TreeWatch(self.source, root))
        self._visits[root], visit.at = visit, (now := time.monotonic())
        if deadline and deadline == visit.deadline:  # one hook reads a dozen times
            return
        if deadline and visit.is_read_at_length:  # it would spend its time on the same files
            return

        visit.deadline, until = deadline, deadline and now + _SHARE_OF_A_HOOK * (deadline - now)
        visit.requests[threading.get_ident()] = now
        try:
            snapshot = visit.watch.look(for_a_hook=bool(deadline))
            if not self._update(root, project, snapshot, until):
                self._unfinished.set()
            visit.failure = None
        except StorageError as error:  # as on a full disk, where reading must go on
            log.error("Cannot store what has changed in %s: %s", root, error)
            visit.failure = f"Changes to the files cannot be stored: {error}"
        finally:
            visit.requests.pop(threading.get_ident(), None)

    def report(self, root: Path) -> Report:
        """It brings the tree up to date first."""
        self.refresh(root, self.projects.find(self.local_caller(root)))
        visit, key = self._visits[root], self.key(root)

        reasons = visit.watch.look().listing.problems | self.tables.problems(key)
        problems = [f"Cannot read {path}: {why}" for path, why in sorted(reasons.items())]
        return Report(len(self.tables.labels(key)), [*filter(None, [visit.failure]), *problems])

    def follow(self) -> bool:
        """In the trees that were read of late. True if there is more to do."""
        is_finished = True

        for root, visit in list(self._visits.items()):
            is_in_use = time.monotonic() - visit.at <= _FOLLOWED_SECONDS
            if not root.is_dir():
                self._visits.pop(root, None)
            elif (
                is_in_use and not visit.requests and self.tables.digest(self.key(root)) is not None
            ):
                project = self.projects.find(self.local_caller(root))
                until = time.monotonic() + _STEP_SECONDS
                is_finished &= self._update(root, project, visit.watch.look(), until)

        return not is_finished

    def sweep(self) -> None:
        """Of trees that are gone. One that comes back is read again."""
        for tree in self.tables.trees():
            home, _, root = tree.partition(":")
            if self.serves_one_home if home != self.home_id else not os.path.isdir(root):
                with self.storage.transaction():
                    self.mirrors.remove(self.tables.drop(tree))

    def recheck(self) -> None:
        """Have `Source.finish` run again before each tree's next read."""
        self.tables.reset(stamps=False)

    def reset(self) -> None:
        """Have every file read again. Text that is still indexed keeps its vectors."""
        self.tables.reset(stamps=True)

    def _update(
        self, root: Path, project: str | None, snapshot: Snapshot, until: float | None
    ) -> bool:
        """Returns whether it has finished."""
        key = self.key(root)
        digest = self.tables.digest(key)
        if digest == f"{snapshot.digest}:{project}":
            return True
        if digest is None and not (snapshot.stamps or self.source.has_had_files(project)):
            return True

        self.projects.checkout(caller := self.local_caller(root))
        place = self.projects.place(caller)
        # With the project, as a folder that starts a new one may keep its files.
        wanted = {path: f"{stamp}:{place.project}" for path, stamp in snapshot.stamps.items()}

        stale = _stale(wanted, self.tables.stamps(key))
        while stale:
            del stale[: self._store_batch(root, place, stale, wanted)]
            if stale and until and time.monotonic() > until:
                return False

        self.source.finish(Tree(root, place, self.name), self.tables.labels(key))
        with self.storage.transaction():
            # If not, another thread has seen other files, and the next read looks again.
            agrees = self.tables.stamps(key) == wanted
            self.tables.set_digest(key, f"{snapshot.digest}:{place.project}" if agrees else "")

        return True

    def _store_batch(
        self, root: Path, place: Place, paths: list[str], stamps: dict[str, str]
    ) -> int:
        """Returns how many of the paths it has taken."""
        rows, mirrors, taken, key = list[FileRow](), list[Mirror](), 0, self.key(root)

        while taken < len(paths) and max(taken, len(mirrors)) < _MIRRORS_PER_BATCH:
            path, taken = paths[taken], taken + 1
            if path not in stamps:
                continue

            try:
                pieces, label = self.source.parse(root, path, read_inside(root, path)[0])
            except UnreadableError as error:
                rows.append(FileRow(path, stamps[path], [], problem=str(error)))
            else:
                mirrors += (own := [self._mirror(root, path, piece, place) for piece in pieces])
                rows.append(FileRow(path, stamps[path], [mirror.id for mirror in own], label))

        with self.storage.transaction():
            earlier = self.tables.take_out(key, paths[:taken])
            self.mirrors.remove(list(set(earlier) - {mirror.id for mirror in mirrors}))
            self.mirrors.put(mirrors)
            self.tables.add(key, rows)
            self.tables.set_digest(key, "")

        return taken

    def _mirror(self, root: Path, path: str, piece: Piece, place: Place) -> Mirror:
        now = self.clock.now()
        return Mirror(
            id=self.id_of(root, path, piece.name),
            project=place.project,
            workspace=place.workspace,
            tree=Tree(root, place, self.name),
            owner=self.local_caller(root).user,
            event_type=piece.event_type,
            content=piece.content,
            summary=piece.summary,
            source=f"{path}:{piece.line}" if piece.line else path,
            # A date ahead would keep it on top of every list.
            timestamp=min(piece.timestamp or _written_at(root / path) or now, now),
            tags=piece.tags,
            metadata={**piece.metadata, "path": path, "line": piece.line or 1},
            author=piece.author,
            files=piece.files,
            code=piece.code,
        )


def _stale(wanted: dict[str, str], known: dict[str, str]) -> list[str]:
    """What is gone or changed comes first, as wrong text does more harm than none."""
    wrong = [path for path, stamp in known.items() if wanted.get(path) != stamp]
    return sorted(wrong, key=wanted.__contains__) + [path for path in wanted if path not in known]


def _written_at(file: Path) -> datetime | None:
    with suppress(OSError, ValueError, OverflowError):
        return datetime.fromtimestamp(max(file.stat().st_mtime, 0), UTC)

    return None
