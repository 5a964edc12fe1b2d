"""The caller's working tree: its files, read safely and at most once, and its repository."""

import os
import re
import stat
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from bethink.contracts.code import Anchor
from bethink_plugins.code.git import fingerprints
from bethink_plugins.code.git.caches import Memo, Watched
from bethink_plugins.code.git.fingerprints import Sighting
from bethink_plugins.code.git.repository.renames import Renames
from bethink_plugins.code.git.repository.repository import Repository
from bethink_plugins.code.git.repository.search import TreeSearch
from bethink_plugins.code.git.syntax.languages import language_of
from bethink_plugins.code.git.syntax.source import Source, blob_id
from bethink_support.git import Location

_LARGEST_FILE = 16 * 1024 * 1024


class Entry(NamedTuple):
    kind: Literal["file", "folder", "absent", "outside", "unreadable"]
    # Of a file, its blob id. Of one that is unreadable, the reason.
    detail: str = ""


class WorkingTree:
    def __init__(self, location: Location, *, has_git: bool) -> None:
        self.location = location
        self.root = location.root
        self.repository = Repository(location) if location.git_dir and has_git else None
        self.renames = Renames(self.repository) if self.repository else None
        self.search = TreeSearch(self.root, self.repository, self._words_in)

        self._entries: Memo[Watched[Entry]] = Memo(5000)
        # A syntax tree takes thirty times its file's size, so few are kept, and many answers.
        self._sources: Memo[Source] = Memo(8)
        self._sightings: Memo[Sighting] = Memo(10_000)
        self._words: Memo[frozenset[str]] = Memo(200)
        self._marks: Memo[frozenset[int]] = Memo(200)

    def entry(self, path: str) -> Entry:
        return self._entries.get(path, lambda: Watched(partial(self._look_at, path))).get()

    def source(self, path: str) -> Source | None:
        if (entry := self.entry(path)).kind != "file":
            return None

        def read() -> Source:
            return Source(path, self._read(path)[1])

        source = self._sources.get((path, entry.detail), read)
        # It may have been half written when it was read.
        return source if source.blob == entry.detail else read()

    def find(self, anchor: Anchor, path: str) -> Sighting:
        """Look for the anchor's code in this file, which need not be its own."""
        key = (
            path,
            self.entry(path),
            anchor.target,
            anchor.symbol,
            anchor.fingerprint,
            anchor.blob,
        )

        def look() -> Sighting:
            source = self.source(path)
            return fingerprints.find(source, anchor) if source else Sighting("absent")

        return self._sightings.get((*key, anchor.lines), look)

    def marks(self, path: str) -> frozenset[int]:
        def read() -> frozenset[int]:
            return source.marks if (source := self.source(path)) else frozenset()

        return self._marks.get(self.entry(path), read)

    def may_define(self, path: str, word: str) -> bool:
        return language_of(path) is not None and word in self._words_in(path)

    def text(self, path: str) -> str:
        """For a quick look, which leaves the parsed files in their cache."""
        return self._read(path)[1].decode(errors="replace")

    def _words_in(self, path: str) -> frozenset[str]:
        return self._words.get(
            self.entry(path), lambda: frozenset(re.findall(r"\w+", self.text(path)))
        )

    def _look_at(self, path: str) -> tuple[Entry, list[Path]]:
        entry, data = self._read(path)
        return Entry("file", blob_id(data)) if entry.kind == "file" else entry, [self.root / path]

    def _read(self, path: str) -> tuple[Entry, bytes]:
        try:
            real = Path(os.path.realpath(self.root / path))
            if not real.is_relative_to(self.root):
                return Entry("outside"), b""

            found = real.stat()
            if stat.S_ISDIR(found.st_mode):
                return Entry("folder"), b""
            if not stat.S_ISREG(found.st_mode):
                return Entry("unreadable", "it is no regular file"), b""
            if found.st_size > _LARGEST_FILE:
                return Entry("unreadable", "it is over 16 MiB"), b""

            return Entry("file"), real.read_bytes()
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return Entry("absent"), b""
        except OSError as error:
            return Entry("unreadable", str(error.strerror).lower()), b""
