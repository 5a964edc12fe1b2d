"""Tells a server that the code on disk is no longer the code that it runs."""

import os
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec

from bethink import version
from bethink.loading import installed_plugins


class Installation:
    """The files of Bethink and of the installed plugins, as they were when this was made."""

    def __init__(self) -> None:
        entries = [entry for same_name in installed_plugins().values() for entry in same_name]
        names = {"bethink", "bethink_support", *(e.module.partition(".")[0] for e in entries)}
        packages = [_files_of(name) for name in names]

        self._stamps = {file: _stamp(file) for files in packages for file in files}
        self._one_of_each = [files[0] for files in packages if files]
        self._last_seen = self._stamps

    def has_changed(self, *, quickly: bool) -> bool:
        """An installer writes every file anew, so a quick look misses only an edit in place."""
        files = self._one_of_each if quickly else self._stamps
        return any(_stamp(file) != self._stamps[file] for file in files)

    def has_changed_and_settled(self) -> bool:
        """But not since the last call, as no server could start from half an install."""
        before, self._last_seen = self._last_seen, {file: _stamp(file) for file in self._stamps}
        return before == self._last_seen != self._stamps

    def is_older_than(self, version_file: str) -> bool:
        """Than another installation. Two thus never replace each other's servers in turn."""
        with suppress(OSError, ValueError):
            return os.stat(version_file).st_ctime_ns > os.stat(version.__file__).st_ctime_ns

        return False


def _files_of(name: str) -> list[str]:
    if (spec := find_spec(name)) is None:
        return []

    folders = spec.submodule_search_locations or ()
    files = [file for folder in folders for file in _sources_in(folder)]
    return [spec.origin, *files] if spec.origin else files


def _sources_in(top: str) -> Iterator[str]:
    for folder, inner, names in os.walk(top):
        inner[:] = [name for name in inner if name != "__pycache__"]
        yield from (f"{folder}/{name}" for name in names if name.endswith(".py"))


def _stamp(file: str) -> tuple[int, int, int] | None:
    try:
        found = os.stat(file)
    except OSError:
        return None

    return found.st_ino, found.st_size, found.st_mtime_ns
