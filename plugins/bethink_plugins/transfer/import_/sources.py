"""Finds out what a path holds, and reads all of it as one stream."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from bethink import Importer, IncomingMemory, InvalidInputError, NotFoundError, Skipped
from bethink.contracts.transfer import Incoming, Source
from bethink.hook_calls import blame
from bethink_support.attribution import recorded_place
from bethink_support.files import text_files

_SQLITE = b"SQLite format 3"
_DATA_ENDINGS = (".jsonl", ".json", ".db", ".sqlite", ".sqlite3")
# A subagent's work reaches the transcript of its parent.
_IGNORED_FOLDERS = (".git", "node_modules", "subagents")
_ONLY_BY_NAME = (
    "What it holds would pass for your own, so it is not taken from a folder."
    " If you know that it is yours, import this file by its name"
)


@dataclass(eq=False)
class SourceReader:
    source: Source
    importers: list[Importer]
    own_database: Path
    # The names of the formats that have been met.
    formats: dict[str, None] = field(default_factory=dict)

    def __iter__(self) -> Iterator[Incoming]:
        path = self.source.path
        if not (path.is_dir() or path.is_file()):
            raise NotFoundError(f"There is no file or folder {path}")

        if path.is_file():
            yield from self._read(path, self._importers_of(path))
            return

        for importer in self.importers:
            if _recognises(importer, path):
                yield from self._read_or_skip(path, [importer])
        for file in _data_files(path):
            yield from self._read_or_skip(file, [])

        if not self.formats:
            raise NotFoundError(f"There is nothing in {path} that Bethink can import")

    def _read_or_skip(self, path: Path, importers: list[Importer]) -> Iterator[Incoming]:
        try:
            yield from self._read(path, importers or self._importers_of(path))
        except InvalidInputError as error:
            yield Skipped(str(path), str(error).removeprefix(f"{path}: "))

    def _importers_of(self, path: Path) -> list[Importer]:
        # Even closing the live database after a look would drop this process's locks on it.
        if self.own_database.exists() and path.samefile(self.own_database):
            raise InvalidInputError(f"{path}: it is this store's own database")

        fitting = (importer for importer in self.importers if _recognises(importer, path))
        with _explaining_os_errors(path), path.open("rb") as file:
            # One database can hold the tables of several tools.
            is_a_database = file.read(len(_SQLITE)) == _SQLITE

        if found := list(islice(fitting, None if is_a_database else 1)):
            return found
        if path.suffix in (".json", ".jsonl") and "\0" in text_files.head_of(path, 100):
            raise InvalidInputError(f"{path}: {text_files.BINARY}")

        names = ", ".join(importer.name for importer in self.importers)
        raise InvalidInputError(f"{path}: its format is none of {names}")

    def _read(self, path: Path, importers: list[Importer]) -> Iterator[Incoming]:
        for importer in importers:
            self.formats[importer.name] = None
            if importer.only_by_name and path != self.source.path:
                yield Skipped(str(path), _ONLY_BY_NAME)
                continue

            with blame(importer.name, f"read {path}"), _explaining_os_errors(path):
                try:
                    yield from _attributed(importer.read(self.source._replace(path=path)), path)
                except text_files.UnreadableError as error:  # what came before it is kept
                    yield Skipped(str(path), f"Reading stopped: {error}")


def _attributed(items: Iterable[Incoming], path: Path) -> Iterator[Incoming]:
    """Here, so that no importer can leave it out."""
    # Any other kind of place may quote the record.
    file_and_line = re.compile(re.escape(str(path)) + (r"/[\s\S]+" if path.is_dir() else r":\d+"))

    for item in items:
        if isinstance(item, IncomingMemory):
            place = recorded_place(item.place if file_and_line.fullmatch(item.place) else path)
            place += f", about the user {item.about[:60]}" if item.about else ""
            item = replace(item, fields=item.fields | {"importedFrom": place})

        yield item


def _recognises(importer: Importer, path: Path) -> bool:
    with blame(importer.name, f"look at {path}"), _explaining_os_errors(path):
        return importer.recognises(path)


@contextmanager
def _explaining_os_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InvalidInputError(f"{path}: it cannot be read: {error.strerror}") from error


def _data_files(folder: Path) -> list[Path]:
    """The oldest first."""
    files = []

    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in _IGNORED_FOLDERS]
        # Agents keep their transcripts in hidden folders, whose other files are settings.
        is_hidden = any(part[0] == "." for part in Path(parent).relative_to(folder).parts)
        endings = ".jsonl" if is_hidden else _DATA_ENDINGS

        paths = (Path(parent, name) for name in names if name.endswith(endings))
        files += [path for path in paths if path.is_file()]

    return sorted(files, key=lambda file: (file.stat().st_mtime, file))
