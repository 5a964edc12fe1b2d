"""Notices changes in a folder of Markdown files.

It compares listings, as no file watch sees a disk come back or an edit on a network share.
"""

import os
import stat
import time
from pathlib import Path
from typing import NamedTuple

SUFFIXES = (".md", ".markdown")

# An editor may remove or empty a file for a moment as it saves.
_SETTLING_SECONDS = 0.2

# Part of every stamp. Raise it when the rules for reading change, to have each file read again.
_READER_VERSION = 2

_SMALL_FOLDER_ENTRIES = 1000
# About fifty times what it takes to look at one.
_REST_SECONDS_PER_ENTRY = 0.0005
_LONGEST_REST_SECONDS = 10

_STEP_SECONDS = 1
_FEWEST_FILES_PER_STEP = 10


class Listing(NamedTuple):
    # For each path from the folder, a text that changes when the file does.
    stamps: dict[str, str]
    # What could not be listed or named, and why. Nothing under such a path counts as removed.
    problems: dict[str, str]
    # How many files and folders were looked at, Markdown or not.
    entries: int

    def hides(self, path: str) -> bool:
        return any(not top or f"{path}/".startswith(f"{top}/") for top in self.problems)


def stamp_of(path: Path | os.DirEntry[str]) -> str:
    """Empty if there is no such regular file."""
    try:
        found = path.stat()
    except OSError:
        return ""

    stamp = f"{found.st_ctime_ns}:{found.st_size}:{found.st_ino}:{_READER_VERSION}"
    return stamp if stat.S_ISREG(found.st_mode) else ""


def is_unchanged(path: Path, stamp: str) -> bool:
    """Whichever version of the reader took the stamp."""
    return stamp_of(path).split(":")[:3] == stamp.split(":")[:3]


def list_markdown(root: Path) -> Listing:
    """Without hidden files and folders, such as `.obsidian` and `.trash`."""
    stamps: dict[str, str] = {}
    problems: dict[str, str] = {}
    seen, waiting = 0, [""]
    tops = [Path(os.path.realpath(root))]

    while waiting:
        folder = waiting.pop()
        try:
            with os.scandir(root / folder) as found:
                entries = [entry for entry in found if not entry.name.startswith(".")]
        except FileNotFoundError:
            continue
        except OSError as error:
            problems[folder.rstrip("/")] = str(error.strerror).lower()
            continue

        seen += len(entries)
        for entry in entries:
            path, is_folder = folder + entry.name, entry.is_dir(follow_symlinks=False)
            if entry.is_symlink():
                is_folder = _leads_to_a_new_folder(entry, tops)
                if not os.path.exists(entry):
                    problems[path.encode(errors="replace").decode()] = "its link is broken"

            if not (is_folder or entry.name.lower().endswith(SUFFIXES)):
                continue

            if (readable := path.encode(errors="replace").decode()) != path:
                problems[readable] = "its name is not UTF-8; rename it"
            elif is_folder and entry.name != "node_modules":
                waiting.append(f"{path}/")
            elif stamp := stamp_of(entry):
                stamps[path] = stamp

    return Listing(stamps, problems, seen)


def _leads_to_a_new_folder(link: os.DirEntry[str], tops: list[Path]) -> bool:
    """One that overlaps none of those listed, so that no file is found twice."""
    target = Path(os.path.realpath(link))
    overlaps = any(target.is_relative_to(top) or top.is_relative_to(target) for top in tops)
    if overlaps or not os.path.isdir(target):
        return False

    tops.append(target)
    return True


def settled_listing(root: Path, known: dict[str, str]) -> Listing:
    """Looks a second time if a known file has just gone, or any has just changed."""
    listing = list_markdown(root)
    recently = time.time_ns() - _SETTLING_SECONDS * 1e9
    changed = (stamp for path, stamp in listing.stamps.items() if known.get(path) != stamp)

    if known.keys() - listing.stamps.keys() or any(
        int(s.split(":")[0]) > recently for s in changed
    ):
        time.sleep(_SETTLING_SECONDS)
        return list_markdown(root)

    return listing


class ScanThrottle:
    """Keeps the looking to a small share of the time, however large the folder."""

    def __init__(self) -> None:
        self._rest_until = 0.0

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._rest_until

    def rest_after(self, entries: int) -> None:
        """A small folder is always due, so that a read never misses an edit.

        It goes by size, as the time that a look took may include any pause of the process.
        """
        rest = min(entries * _REST_SECONDS_PER_ENTRY, _LONGEST_REST_SECONDS)
        self._rest_until = time.monotonic() + rest if entries > _SMALL_FOLDER_ENTRIES else 0


class StepBudget:
    """Ends a step of a sync in time, so that a flood of files holds up no read.

    A few files are always allowed, or one slow file or pause would hide the edits beside it.
    """

    def __init__(self) -> None:
        self._until = time.monotonic() + _STEP_SECONDS
        self._files = 0

    def spend(self) -> bool:
        """Count a file as done. True if another may follow."""
        self._files += 1
        return self._files < _FEWEST_FILES_PER_STEP or time.monotonic() < self._until
