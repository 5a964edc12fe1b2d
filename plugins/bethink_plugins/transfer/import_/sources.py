"""Finds out what a path holds, and reads all of it as one stream."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from bethink import (
    Importer,
    IncomingLink,
    IncomingMemory,
    InvalidInputError,
    NotFoundError,
    Skipped,
)
from bethink.contracts.host import FilterText
from bethink.contracts.transfer import Incoming, IncomingRecord, Source, Tally
from bethink.hook_calls import blame
from bethink_plugins.transfer.import_.unrecognised import SQLITE, describe_files, why_unrecognised
from bethink_support.attribution import recorded_place
from bethink_support.files import text_files
from bethink_support.git import storable

_LINE_ENDINGS = (".jsonl", ".ndjson")
_DATA_ENDINGS = (*_LINE_ENDINGS, ".json", ".db", ".sqlite", ".sqlite3")
# A subagent's work reaches the transcript of its parent.
_IGNORED_FOLDERS = (".git", "node_modules", "subagents")
_LINE_NUMBER = re.compile(r":\d+\Z")
_ONLY_BY_NAME = (
    "What it holds would pass for your own, so it is not taken from a folder."
    " If you know that it is yours, import this file by its name"
)


class Origin(NamedTuple):
    importer: Importer
    # As the ledger keeps it.
    file: str


class Traced(NamedTuple):
    item: IncomingMemory | IncomingLink
    origin: Origin

    @property
    def place(self) -> str:
        return self.item.place


Read = Traced | IncomingRecord | Skipped | Tally


@dataclass(eq=False)
class SourceReader:
    source: Source
    importers: list[Importer]
    own_database: Path
    filter_text: FilterText
    # The names of the formats that have been met.
    formats: dict[str, None] = field(default_factory=dict)
    # Each file that has been read or reported, with its name for the ledger.
    _files: dict[str, str] = field(default_factory=dict)

    def __iter__(self) -> Iterator[Read]:
        path = self.source.path
        if path.is_dir():
            yield from self._read_folder(path)
        elif path.is_file():
            yield from self._read(path, self._importers_of(path))
        else:
            raise NotFoundError(f"There is no file or folder {path}")

    def name_of(self, file: str) -> str:
        if file not in self._files:
            self._files[file] = self.filter_text(storable(file)).text

        return self._files[file]

    def _read_folder(self, folder: Path) -> Iterator[Read]:
        for importer in self.importers:
            if _recognises(importer, folder):
                yield from self._read_or_skip(folder, [importer])

        data, others, unlisted = _files_in(folder)
        yield from (each for each in unlisted if each.place not in self._files)
        for file in data:
            yield from self._read_or_skip(file, [])

        unread = describe_files(f.relative_to(folder) for f in others if str(f) not in self._files)
        if not (self.formats or data or unlisted):
            holds = self.filter_text(f"it holds {unread}").text if unread else "it is empty"
            raise NotFoundError(f"There is nothing in {folder} that Bethink can import: {holds}")
        if unread:
            yield Tally(warnings=[f"These files were not read: {unread}"])

    def _read_or_skip(self, path: Path, importers: list[Importer]) -> Iterator[Read]:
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
            is_a_database = file.read(len(SQLITE)) == SQLITE

        if found := list(islice(fitting, None if is_a_database else 1)):
            return found

        reason = why_unrecognised(path, [importer.name for importer in self.importers])
        raise InvalidInputError(f"{path}: {self.filter_text(reason).text}")

    def _read(self, path: Path, importers: list[Importer]) -> Iterator[Read]:
        for importer in importers:
            self.formats[importer.name] = None
            if importer.only_by_name and path != self.source.path:
                yield Skipped(str(path), _ONLY_BY_NAME)
                continue

            with blame(importer.name, f"read {path}"), _explaining_os_errors(path):
                try:
                    items = importer.read(self.source._replace(path=path))
                    yield from self._traced(items, importer, path)
                except text_files.UnreadableError as error:  # what came before it is kept
                    yield Skipped(str(path), f"Reading stopped: {error}")

    def _traced(self, items: Iterable[Incoming], importer: Importer, path: Path) -> Iterator[Read]:
        """Labels each memory with its file. Here, so that no importer can leave that out."""
        # Any other kind of place may quote the record.
        within = re.compile(re.escape(str(path)) + (r"/[\s\S]+" if path.is_dir() else r":\d+"))

        for item in items:
            if isinstance(item, Tally | IncomingRecord):
                yield item
                continue

            place = item.place if within.fullmatch(item.place) else str(path)
            origin = Origin(importer, self.name_of(_LINE_NUMBER.sub("", place)))

            if isinstance(item, IncomingMemory):
                label = recorded_place(place)
                label += f", about the user {item.about[:60]}" if item.about else ""
                item = replace(item, fields=item.fields | {"importedFrom": label})

            yield item if isinstance(item, Skipped) else Traced(item, origin)


def _recognises(importer: Importer, path: Path) -> bool:
    with blame(importer.name, f"look at {path}"), _explaining_os_errors(path):
        return importer.recognises(path)


@contextmanager
def _explaining_os_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InvalidInputError(f"{path}: it cannot be read: {error.strerror}") from error


def _files_in(folder: Path) -> tuple[list[Path], list[Path], list[Skipped]]:
    """Those that may hold data, the oldest first; the other visible ones; and failures."""
    data, others, unlisted = list[Path](), list[Path](), list[Skipped]()

    def report(error: OSError) -> None:
        unlisted.append(Skipped(error.filename, f"It cannot be read: {error.strerror}"))

    for parent, folders, names in os.walk(folder, onerror=report):
        folders[:] = sorted(name for name in folders if name not in _IGNORED_FOLDERS)
        # Agents keep their transcripts in hidden folders, whose other files are settings.
        is_hidden = any(part[0] == "." for part in Path(parent).relative_to(folder).parts)
        endings = _LINE_ENDINGS if is_hidden else _DATA_ENDINGS

        for path in (Path(parent, name) for name in sorted(names)):
            is_data = path.name.lower().endswith(endings) and path.is_file()
            if is_data:
                data.append(path)
            elif not (is_hidden or path.name[0] == "."):
                others.append(path)

    return sorted(data, key=lambda file: (file.stat().st_mtime, file)), others, unlisted
