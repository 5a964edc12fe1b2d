"""Brings the index of a working tree up to date."""

import math
import os
import threading
import time
from collections import defaultdict
from pathlib import Path

from bethink import Clock, Event, InvalidInputError, Storage
from bethink.clock import to_micros
from bethink.contracts.host import Announce
from bethink.contracts.project_index import Scanned
from bethink_plugins.code.project_index.file_info import FileInfo, FileInspector
from bethink_plugins.code.project_index.manifests import read_manifests
from bethink_plugins.code.project_index.rows import FileRows
from bethink_plugins.code.project_index.settings import IndexSettings
from bethink_plugins.code.project_index.trees import IndexedTree, TreeStore
from bethink_plugins.code.project_index.walk import TreeWalk
from bethink_support.git import storable

_BATCH = 500
_MOST_WARNINGS = 10
_ORPHANED_MICROS = 24 * 3600 * 10**6


class Scanner:
    def __init__(
        self, storage: Storage, clock: Clock, settings: IndexSettings, announce: Announce
    ) -> None:
        self._storage = storage
        self._clock = clock
        self._settings = settings
        self._announce = announce
        self._trees = TreeStore(storage)
        self._inspector = FileInspector(settings)
        self._locks: dict[Path, threading.Lock] = defaultdict(threading.Lock)
        # Binary files have no row, so this keeps them from being read again.
        self._binary: dict[Path, dict[str, str]] = defaultdict(dict)
        # What the earlier steps of an unfinished scan took.
        self._spent: dict[Path, float] = defaultdict(float)

    def scan(
        self, project: str, root: Path, *, is_asked_for: bool, max_seconds: float | None = None
    ) -> tuple[Scanned, list[str]]:
        """Also gives the folders walked. Unless asked for, it is recorded only after a change."""
        if not root.is_dir():
            raise InvalidInputError(f"The folder {storable(str(root))} does not exist")

        with self._locks[root]:
            began, now = time.monotonic(), to_micros(self._clock.now())
            tree = self._trees.ensure(project, root, now)
            rows = FileRows(self._storage, tree)
            stamps = rows.stamps()
            walk = TreeWalk(root, self._settings, stamps)

            # Each step walks again, so a large tree takes longer steps.
            budget = math.inf if max_seconds is None else max_seconds
            if max_seconds:
                budget = max(max_seconds, 3 * (time.monotonic() - began))
            scanned = self._read(root, rows, walk, stamps, budget)

            if not scanned.remaining:
                rows.delete_orphans(now if is_asked_for else now - _ORPHANED_MICROS)
                scanned.removed = _remove(root, rows, walk, stamps, now)

            self._spent[root] += time.monotonic() - began
            if not scanned.remaining:
                tree = self._trees.ensure(project, root, now)
                self._finish(tree, root, walk, scanned, is_asked_for)

        return scanned, walk.folders

    def _read(
        self, root: Path, rows: FileRows, walk: TreeWalk, stamps: dict[str, str], seconds: float
    ) -> Scanned:
        binary, until = self._binary[root], time.monotonic() + seconds
        unread = [path for path, found in walk.files.items() if stamps.get(path) != found.stamp]
        scanned = Scanned()
        batch: list[FileInfo] = []

        for done, path in enumerate(unread, 1):
            found = walk.files[path]
            try:
                is_binary = binary.get(path) == found.stamp
                info = None if is_binary else self._inspector.describe(path, found)
            except OSError as error:
                walk.unreadable[path] = str(error.strerror).lower()
                continue

            if info is None:
                binary[path] = walk.files.pop(path).stamp
                continue

            batch.append(info)
            if path in stamps:
                scanned.changed += 1
            else:
                scanned.added += 1

            if time.monotonic() >= until:
                scanned.remaining = len(unread) - done
                break
            if len(batch) == _BATCH:
                rows.write(batch, to_micros(self._clock.now()))
                batch = []

        if batch:
            rows.write(batch, to_micros(self._clock.now()))

        return scanned

    def _finish(
        self, tree: IndexedTree, root: Path, walk: TreeWalk, scanned: Scanned, is_asked_for: bool
    ) -> None:
        began, spent = time.monotonic(), self._spent.pop(root)
        has_changed = any((scanned.added, scanned.changed, scanned.removed, not tree.is_linked))
        if not (has_changed or is_asked_for):
            return

        if not tree.is_linked:
            FileRows(self._storage, tree).link()

        manifests = read_manifests(walk.files, tree.manifests) if has_changed else tree.manifests
        seconds = round(spent + time.monotonic() - began, 3)
        self._trees.record_scan(tree, to_micros(self._clock.now()), seconds, manifests)

        problems = [f"Cannot read {path or '.'}: {why}" for path, why in walk.unreadable.items()]
        scanned.warnings = list(dict.fromkeys(problems + manifests.problems))
        if (more := len(scanned.warnings) - _MOST_WARNINGS) > 1:
            scanned.warnings[_MOST_WARNINGS:] = [f"and {more} more"]

        if has_changed:
            self._announce(Event("project.indexed", {"project": tree.project}))


def _remove(root: Path, rows: FileRows, walk: TreeWalk, stamps: dict[str, str], now: int) -> int:
    hidden = tuple(walk.unreadable)
    unseen = [path for path in stamps.keys() - walk.files.keys() if not path.startswith(hidden)]

    # One that is still there has come to be ignored, and is no orphan.
    rows.remove([path for path in unseen if os.path.exists(root / path)], "deleted", now)
    rows.remove(unseen, "orphaned", now)
    return len(unseen)
