"""The caller's working tree: its files, read safely and at most once, and its repository."""

import os
import re
import shutil
import stat
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from bethink.contracts.code import Anchor
from bethink_plugins.code.git import fingerprints
from bethink_plugins.code.git.fingerprints import Match
from bethink_plugins.code.git.omissions import Omissions
from bethink_plugins.code.git.repository.renames import Renames
from bethink_plugins.code.git.repository.repository import Repository
from bethink_plugins.code.git.repository.search import TreeSearch
from bethink_plugins.code.git.syntax.languages import language_of
from bethink_plugins.code.git.syntax.source import Source, blob_id
from bethink_support.caches import StatCache, memoize
from bethink_support.git import LARGEST_CODE_FILE, GitError, Location


class Entry(NamedTuple):
    kind: Literal["file", "folder", "absent", "outside", "unreadable"]
    # Of a file, its blob id. Of one that is unreadable, the reason.
    detail: str = ""


class WorkingTree:
    def __init__(self, location: Location) -> None:
        self.location = location
        self.root = location.root
        self.repository = Repository(location) if location.git_dir and shutil.which("git") else None
        self.renames = Renames(self.repository) if self.repository else None
        self._omissions = Omissions(self.root, self.repository)
        self._words_in = memoize(self._read_words, 200, self.entry)
        self.search = TreeSearch(self.root, self.repository, self._words_in)

        self._entries = memoize(lambda path: StatCache(partial(self._read_entry, path)), 5000)
        # A syntax tree takes thirty times its file's size, so few are kept, and many answers.
        self._sources = memoize(self._read_source, 8, lambda path: (path, self.entry(path)))
        self.find = memoize(self._find, 10_000, self._find_key)
        self.marks = memoize(self._read_marks, 200, self.entry)
        self._blobs = memoize(self._read_blob, 20)

    def entry(self, path: str) -> Entry:
        entry = self._entries(path).get()
        reason = entry.kind == "absent" and self._omissions.reason_for(path)
        return Entry("unreadable", reason) if reason else entry

    def source(self, path: str) -> Source | None:
        if (entry := self.entry(path)).kind != "file":
            return None

        # It may have been half written when it was read.
        source = self._sources(path)
        return source if source.blob == entry.detail else self._read_source(path)

    def may_define(self, path: str, word: str) -> bool:
        return language_of(path) is not None and word in self._words_in(path)

    def text(self, path: str) -> str:
        """For a quick look, which leaves the parsed files in their cache."""
        return self._read(path)[1].decode(errors="replace")

    def _find(self, anchor: Anchor, path: str) -> Match:
        """Look for the anchor's code in this file, which need not be its own."""
        if (source := self.source(path)) is None:
            return Match("absent")

        return fingerprints.find(source, anchor, partial(self._blobs, anchor.blob))

    def _find_key(self, anchor: Anchor, path: str) -> tuple[object, ...]:
        code = anchor.target, anchor.symbol, anchor.fingerprint, anchor.blob, anchor.lines
        return path, self.entry(path), code

    def _read_blob(self, blob: str | None) -> bytes | None:
        with suppress(GitError):  # the anchor is then judged without it
            return self.repository.blobs([blob])[0] if self.repository and blob else None

        return None

    def _read_source(self, path: str) -> Source:
        return Source(path, self._read(path)[1])

    def _read_marks(self, path: str) -> frozenset[int]:
        return source.marks if (source := self.source(path)) else frozenset()

    def _read_words(self, path: str) -> frozenset[str]:
        return frozenset(re.findall(r"\w+", self.text(path)))

    def _read_entry(self, path: str) -> tuple[Entry, list[Path]]:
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
            if found.st_size > LARGEST_CODE_FILE:
                return Entry("unreadable", "it is over 16 MiB"), b""

            return Entry("file"), real.read_bytes()
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return Entry("absent"), b""
        except OSError as error:
            return Entry("unreadable", str(error.strerror).lower()), b""
