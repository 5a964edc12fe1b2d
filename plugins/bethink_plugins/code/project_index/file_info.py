"""Reads one file for the index."""

from typing import NamedTuple

from pathspec import GitIgnoreSpec

from bethink_plugins.code.project_index import imports
from bethink_plugins.code.project_index.frameworks import frameworks_among
from bethink_plugins.code.project_index.kinds import PRIORITY, FileKind, kind_of
from bethink_plugins.code.project_index.settings import IndexSettings
from bethink_plugins.code.project_index.walk import FileStat
from bethink_support.files.text_files import decode
from bethink_support.wheels import has_parser

# Git looks as far for a NUL.
_SNIFFED = 8000
_READ_FOR_IMPORTS = 200_000


class FileInfo(NamedTuple):
    path: str
    found: FileStat
    kind: FileKind
    framework: str | None
    imports: list[str]


class FileInspector:
    def __init__(self, settings: IndexSettings) -> None:
        self._priority = GitIgnoreSpec.from_lines(settings.priority)

    def kind(self, path: str) -> FileKind:
        kind = kind_of(path)
        return kind._replace(importance=PRIORITY) if self._priority.match_file(path) else kind

    def describe(self, path: str, found: FileStat) -> FileInfo | None:
        """None for a binary file. It raises OSError."""
        kind = self.kind(path)
        has_imports = kind.language in imports.LANGUAGES and kind.purpose != "generated"
        has_imports = has_imports and has_parser()

        with open(found.location, "rb") as file:
            text, _ = decode(file.read(_READ_FOR_IMPORTS if has_imports else _SNIFFED), "replace")

        if "\0" in text[:_SNIFFED]:
            return None

        imported = imports.read_imports(path, kind.language or "", text) if has_imports else []
        framework = kind.language if kind.language in ("vue", "svelte") else None
        framework = next(iter(frameworks_among(imported)), framework)
        return FileInfo(path, found, kind, framework, imported)
