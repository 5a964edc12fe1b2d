"""Lists the files of a project that belong in its index."""

import os
import stat
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from bethink_plugins.code.project_index.kinds import BINARY_SUFFIXES
from bethink_plugins.code.project_index.settings import IndexSettings
from bethink_support.files.ignore_rules import IgnoreRules
from bethink_support.git import locate, storable

# Raise it to have every file described again.
_INSPECTOR_VERSION = 1


class FileStat(NamedTuple):
    location: str
    size: int
    modified_ns: int
    # While it stays the same, so does all that is known of the file.
    stamp: str


class TreeWalk:
    """Leaves out what is binary by its name; the rest can only be told by reading."""

    def __init__(self, root: Path, settings: IndexSettings, stamps: Mapping[str, str]) -> None:
        self._root = root
        self._stamps = stamps
        self._skipped = frozenset(settings.skip_folders)
        self._ignored = GitIgnoreSpec.from_lines(settings.ignore)

        self.files: dict[str, FileStat] = {}
        self.folders: list[str] = []
        # The path of each, and why.
        self.unreadable: dict[str, str] = {}

        rules = IgnoreRules(checksum=zlib.crc32(ascii(settings).encode(), _INSPECTOR_VERSION))
        if (location := locate(root)).git_dir:
            rules = rules.with_file(location.common_dir / "info/exclude", "")

        waiting = [("", rules)]
        while waiting:
            folder, rules = waiting.pop()
            try:
                waiting += self._read(folder, rules)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError as error:
                self.unreadable[storable(folder)] = str(error.strerror).lower()

    def _read(self, folder: str, rules: IgnoreRules) -> list[tuple[str, IgnoreRules]]:
        """Returns the folders inside."""
        with os.scandir(self._root / folder) as listing:
            entries = {entry.name: entry for entry in listing}

        # Another repository, or a Python environment under any name.
        if folder and (".git" in entries or "pyvenv.cfg" in entries):
            return []
        if ".gitignore" in entries:
            rules = rules.with_file(self._root / folder / ".gitignore", folder)

        self.folders.append(str(self._root / folder))
        inside = []

        for name, entry in entries.items():
            if name.startswith("."):
                continue

            if not entry.is_dir(follow_symlinks=False):
                self._add(folder + name, entry, rules)
            elif name not in self._skipped and not self._ignores(f"{folder}{name}/", rules):
                inside.append((f"{folder}{name}/", rules))

        return inside

    def _add(self, path: str, entry: os.DirEntry[str], rules: IgnoreRules) -> None:
        if entry.name.lower().endswith(BINARY_SUFFIXES):
            return
        if entry.is_symlink() and not Path(os.path.realpath(entry)).is_relative_to(self._root):
            return

        try:
            found = entry.stat()
        except OSError:  # just removed, or a link to nothing
            return

        key = path if path.isascii() else storable(path)
        stamp = f"{found.st_size}:{found.st_ctime_ns}:{rules.checksum}"

        # Matching patterns is most of a walk's work, and a known stamp has been through it.
        if stat.S_ISREG(found.st_mode) and (
            self._stamps.get(key) == stamp or not self._ignores(path, rules)
        ):
            self.files[key] = FileStat(entry.path, found.st_size, found.st_mtime_ns, stamp)

    def _ignores(self, path: str, rules: IgnoreRules) -> bool:
        return self._ignored.match_file(path) or rules.ignore(path)
