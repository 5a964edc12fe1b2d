"""Brings the index of a working tree up to date."""

import math
import os
import threading
import time
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import msgspec

from bethink import Event, Host, InvalidInputError, Storage
from bethink.clock import to_micros
from bethink.contracts.project_index import Scanned
from bethink_plugins.code.project_index.describing import Describer, Description
from bethink_plugins.code.project_index.manifests import read_manifests
from bethink_plugins.code.project_index.rows import FileRows
from bethink_plugins.code.project_index.settings import IndexSettings
from bethink_plugins.code.project_index.trees import Tree, Trees
from bethink_plugins.code.project_index.walking import Walk
from bethink_support.git import storable

_BATCH = 500
_MOST_WARNINGS = 10
_ORPHANED_MICROS = 24 * 3600 * 10**6


class Outcome(NamedTuple):
    scanned: Scanned
    folders: list[str]


class Scanner:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._storage = host.use(Storage)
        self._trees = Trees(self._storage)
        self._settings = host.settings(IndexSettings)
        self._describer = Describer(self._settings)
        self._locks: dict[Path, threading.Lock] = defaultdict(threading.Lock)
        # Binary files have no row, so this keeps them from being read again.
        self._binary: dict[Path, dict[str, str]] = defaultdict(dict)
        # What the earlier steps of an unfinished scan took.
        self._spent: dict[Path, float] = defaultdict(float)

    def scan(
        self, project: str, root: Path, *, is_asked_for: bool, max_seconds: float | None = None
    ) -> Outcome:
        """One that nobody asked for leaves no trace unless something has changed."""
        if not root.is_dir():
            raise InvalidInputError(f"The folder {storable(str(root))} does not exist")

        with self._locks[root]:
            began, now = time.monotonic(), to_micros(self._host.clock.now())
            tree = self._trees.ensure(project, root, now)
            rows = FileRows(self._storage, tree)
            stamps = rows.stamps()
            walk = Walk(root, self._settings, stamps)

            # Each step walks again, so a large tree takes longer steps.
            budget = (
                max(max_seconds, 3 * (time.monotonic() - began)) if max_seconds else max_seconds
            )
            scanned = self._read(root, rows, walk, stamps, math.inf if budget is None else budget)

            if not scanned.remaining:
                rows.delete_orphans(now if is_asked_for else now - _ORPHANED_MICROS)
                scanned.removed = self._remove(root, rows, walk, stamps, now)

            self._spent[root] += time.monotonic() - began
            if not scanned.remaining:
                self._finish(
                    self._trees.ensure(project, root, now), root, walk, scanned, is_asked_for
                )

        return Outcome(scanned, walk.folders)

    def _read(
        self, root: Path, rows: FileRows, walk: Walk, stamps: dict[str, str], seconds: float
    ) -> Scanned:
        binary, until = self._binary[root], time.monotonic() + seconds
        unread = [path for path, found in walk.files.items() if stamps.get(path) != found.stamp]
        scanned = Scanned()
        batch: list[Description] = []

        for done, path in enumerate(unread, 1):
            found = walk.files[path]
            try:
                is_binary = binary.get(path) == found.stamp
                description = None if is_binary else self._describer.describe(path, found)
            except OSError as error:
                walk.unreadable[path] = str(error.strerror).lower()
                continue

            if description is None:
                binary[path] = walk.files.pop(path).stamp
                continue

            batch.append(description)
            scanned.changed += path in stamps
            scanned.added += path not in stamps

            if time.monotonic() >= until:
                scanned.remaining = len(unread) - done
                break
            if len(batch) == _BATCH:
                rows.write(batch, to_micros(self._host.clock.now()))
                batch = []

        if batch:
            rows.write(batch, to_micros(self._host.clock.now()))

        return scanned

    def _remove(
        self, root: Path, rows: FileRows, walk: Walk, stamps: dict[str, str], now: int
    ) -> int:
        hidden = tuple(walk.unreadable)
        unseen = [path for path in stamps.keys() - walk.files.keys() if not path.startswith(hidden)]

        # One that is still there has come to be ignored, and is no orphan.
        rows.remove([path for path in unseen if os.path.exists(root / path)], "deleted", now)
        rows.remove(unseen, "orphaned", now)
        return len(unseen)

    def _finish(
        self, tree: Tree, root: Path, walk: Walk, scanned: Scanned, is_asked_for: bool
    ) -> None:
        began, spent = time.monotonic(), self._spent.pop(root)
        has_changed = bool(
            scanned.added or scanned.changed or scanned.removed or not tree.is_linked
        )
        if not (has_changed or is_asked_for):
            return

        if not tree.is_linked:
            FileRows(self._storage, tree).link()

        manifests = read_manifests(walk.files) if has_changed else tree.manifests
        self._storage.execute(
            "UPDATE project_trees SET scans = scans + 1, scanned_at = ?, scan_seconds = ?,"
            " manifests = ? WHERE id = ?",
            [
                to_micros(self._host.clock.now()),
                round(spent + time.monotonic() - began, 3),
                msgspec.json.encode(manifests).decode(),
                tree.id,
            ],
        )

        problems = [f"Cannot read {path or '.'}: {why}" for path, why in walk.unreadable.items()]
        scanned.warnings = list(dict.fromkeys(problems + manifests.problems))
        if (more := len(scanned.warnings) - _MOST_WARNINGS) > 1:
            scanned.warnings[_MOST_WARNINGS:] = [f"and {more} more"]

        if has_changed:
            self._host.announce(Event("project.indexed", {"project": tree.project}))
