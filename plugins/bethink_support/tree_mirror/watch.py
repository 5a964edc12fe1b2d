"""Notices that a working tree's files have changed, at little cost to a prompt."""

import hashlib
import os
import time
from pathlib import Path
from typing import NamedTuple

from bethink_support.caches import StatCache, is_settled
from bethink_support.tree_mirror.source import FileList, Source

# So few files are looked at for every request.
_FEW_FILES = 200
# About twenty times what it takes to look at one.
_REST_SECONDS_PER_FILE = 0.00005
# A prompt relies on the background task for this long.
_REST_SECONDS_FOR_A_HOOK = 5
# A list may depend on more folders than are worth watching.
_LISTING_KEPT_SECONDS = 30


class Snapshot(NamedTuple):
    listing: FileList
    # For each path, a text that changes when the file does.
    stamps: dict[str, str]
    digest: str
    # On the monotonic clock.
    taken_at: float
    # No file was so new that another write could have left its stamp the same.
    is_settled: bool


class TreeWatch:
    """Git and most editors replace a file, which shows in its folder at once.

    Only an edit in place, among many files, can go unseen for a moment.
    """

    def __init__(self, source: Source, root: Path) -> None:
        def listed() -> tuple[FileList, list[Path]]:
            listing = source.files(root)
            return listing, listing.watched

        self._root = root
        self._listing = StatCache(listed, _LISTING_KEPT_SECONDS)
        self._last: Snapshot | None = None

    def look(self, *, for_a_hook: bool = False) -> Snapshot:
        last = self._last
        keeps_the_list = last and for_a_hook and last.listing.is_slow
        listing = last.listing if last and keeps_the_list else self._listing.get()

        if last and last.listing is listing and last.is_settled and len(last.stamps) > _FEW_FILES:
            rest = len(last.stamps) * _REST_SECONDS_PER_FILE
            if time.monotonic() - last.taken_at < (
                _REST_SECONDS_FOR_A_HOOK if for_a_hook else rest
            ):
                return last

        self._last = snapshot = self._take(listing)
        return snapshot

    def _take(self, listing: FileList) -> Snapshot:
        began, now, top = time.monotonic(), time.time_ns(), str(self._root)
        stamps, all_settled = {}, True

        for path in listing.paths:
            try:
                found = os.lstat(f"{top}/{path}")
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError as error:  # reading it names the cause
                stamps[path] = f"error {error.errno}"
                continue

            stamps[path] = f"{found.st_ctime_ns}:{found.st_size}:{found.st_ino}"
            if found.st_ctime_ns <= now and not is_settled(found.st_ctime_ns, now):
                stamps[path], all_settled = f"{stamps[path]}:{now}", False

        state = "\0".join([listing.version, *stamps, *stamps.values()])
        digest = hashlib.sha256(os.fsencode(state)).hexdigest()[:32]
        return Snapshot(listing, stamps, digest, began, all_settled)
