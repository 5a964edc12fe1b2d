"""Finds the text files in those of a working tree's folders that may hold guidance."""

import os
from collections import deque
from pathlib import Path

from bethink_plugins.code.guidance.choice import is_text, may_hold_guidance
from bethink_support.files.ignore_rules import IgnoreRules
from bethink_support.git import locate, storable

_MOST_FOLDERS = 20_000


class Walk:
    """The folders nearest to the root come first. It enters none through a link."""

    def __init__(self, root: Path) -> None:
        self._root = root
        # From the root. A folder is "" or ends in a slash.
        self.files: dict[str, os.DirEntry[str]] = {}
        self.folders: list[str] = []
        self.ignore_files: list[Path] = []
        # By path, why it was not read.
        self.problems: dict[str, str] = {}

        if (location := locate(root)).git_dir:
            self.ignore_files.append(location.common_dir / "info/exclude")

        self._waiting = deque([("", IgnoreRules())])
        while self._waiting and len(self.folders) < _MOST_FOLDERS:
            folder, rules = self._waiting.popleft()
            try:
                self._read(folder, rules)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError as error:
                self.problems[storable(folder) or "."] = str(error.strerror).lower()

        if self._waiting:
            self.problems["the deepest folders"] = f"there are over {_MOST_FOLDERS:,}"

    def _read(self, folder: str, rules: IgnoreRules) -> None:
        with os.scandir(self._root / folder) as listing:
            entries = {entry.name: entry for entry in listing}

        if folder and not entries.keys().isdisjoint((".git", "pyvenv.cfg")):
            return  # another repository, or a Python environment

        if not folder and self.ignore_files:
            rules = rules.with_file(self.ignore_files[0], "")
        if ".gitignore" in entries:
            self.ignore_files.append(file := self._root / folder / ".gitignore")
            rules = rules.with_file(file, folder)

        self.folders.append(folder)
        for name, entry in entries.items():
            if entry.is_dir(follow_symlinks=False):
                inner = f"{folder}{name}/"
                if may_hold_guidance(f"/{inner.lower()}") and not rules.ignore(inner):
                    self._waiting.append((inner, rules))
            elif is_text(name) and not rules.ignore(folder + name):
                self.files[folder + name] = entry
