"""The `.gitignore` files that apply in a folder."""

import os
import re
import zlib
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from pathspec import GitIgnoreSpec
from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern


@dataclass(frozen=True)
class IgnoreRules:
    # The innermost first, each with its folder, as "" or "src/".
    files: tuple[tuple[str, str], ...] = ()
    # Changes whenever the rules do.
    checksum: int = 0

    def with_file(self, file: Path, folder: str) -> "IgnoreRules":
        # Git follows no link here either.
        if file.is_symlink() or not file.is_file():
            return self

        data = file.read_bytes()
        text = os.fsdecode(data).removeprefix("\ufeff")
        return IgnoreRules(((folder, text), *self.files), zlib.crc32(data, self.checksum))

    def ignore(self, path: str) -> bool:
        """A folder's path ends in a slash."""
        for folder, text in self.files:
            if (verdict := _parsed(text).check_file(path.removeprefix(folder)).include) is not None:
                return verdict

        return False


@lru_cache(maxsize=500)
def _parsed(text: str) -> GitIgnoreSpec:
    patterns: list[GitIgnoreSpecPattern] = []

    for line in text.replace("\r\n", "\n").split("\n"):
        with suppress(ValueError, re.error):  # to git, a broken pattern matches nothing
            patterns.append(GitIgnoreSpecPattern(line))

    return GitIgnoreSpec(patterns)
