"""What one import has met so far."""

import os
from collections import Counter
from dataclasses import dataclass, field

from bethink import Importer


def is_within(file: str, path: str) -> bool:
    return file == path or file.startswith(os.path.join(path, ""))


@dataclass(eq=False)
class Visit:
    # The file or folder that the user has named.
    root: str
    # By project: the importers that have brought memories to it.
    importers: dict[str, dict[str, Importer]] = field(default_factory=dict)
    # The projects and identities of the ledger's entries.
    entries: set[tuple[str, str]] = field(default_factory=set)
    memories: set[str] = field(default_factory=set)
    # Hashes of each link, with its weight and without.
    links: set[str] = field(default_factory=set)
    # By project and file: the id of its first memory.
    first_memories: dict[tuple[str, str], str] = field(default_factory=dict)
    # By project: those of the first memories whose file had not been known, with that file.
    unplaced: dict[str, dict[str, str]] = field(default_factory=dict)
    # The identities and digests of what a dry run would have stored.
    imagined: set[str] = field(default_factory=set)
    warnings: dict[str, None] = field(default_factory=dict)

    _file: str = ""
    _repeats: Counter[str] = field(default_factory=Counter)

    def distinct(self, identity: str, file: str) -> str:
        """A file may give two records one identity, and neither may replace the other."""
        if file != self._file:
            self._file, self._repeats = file, Counter()

        self._repeats[identity] += 1
        count = self._repeats[identity]
        return identity if count == 1 else f"{identity}\n{count}"

    def includes(self, file: str) -> bool:
        return is_within(file, self.root)

    def speaks_for(self, file: str) -> bool:
        """Whether what this import lacks is lacking in that file too. A missing file has moved."""
        return self.includes(file) or not os.path.exists(file)
