"""Finds out what a path holds, and reads all of it as one stream."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from bethink import Host, Importer, InvalidInputError, NotFoundError, Skipped
from bethink.contracts.importing import Incoming, Source
from bethink.hook_calls import blame

_SQLITE = b"SQLite format 3"
_DATA_ENDINGS = (".jsonl", ".json", ".db", ".sqlite", ".sqlite3")
# A subagent's work reaches the transcript of its parent.
_PASSED_OVER = (".git", "node_modules", "subagents")


class Sources:
    def __init__(self, host: Host, source: Source) -> None:
        self._home = host.home
        self._source = source
        self._importers: list[Importer] = host.collect("bethink_importers")
        # The names of the formats that have been met.
        self.formats: dict[str, None] = {}

    def __iter__(self) -> Iterator[Incoming]:
        path = self._source.path
        if not (path.is_dir() or path.is_file()):
            raise NotFoundError(f"There is no file or folder {path}")

        if path.is_file():
            yield from self._read(path, self._importers_of(path))
            return

        for importer in self._importers:
            if _recognises(importer, path):
                yield from self._or_skipped(path, [importer])
        for file in _data_files(path):
            yield from self._or_skipped(file, [])

        if not self.formats:
            raise NotFoundError(f"There is nothing in {path} that Bethink can import")

    def _or_skipped(self, path: Path, importers: list[Importer]) -> Iterator[Incoming]:
        try:
            yield from self._read(path, importers or self._importers_of(path))
        except InvalidInputError as error:
            yield Skipped(str(path), str(error).removeprefix(f"{path}: "))

    def _importers_of(self, path: Path) -> list[Importer]:
        # Even closing the live database after a look would drop this process's locks on it.
        own = self._home.path / "bethink.db"
        if own.exists() and path.samefile(own):
            raise InvalidInputError(f"{path}: it is this store's own database")

        fitting = (importer for importer in self._importers if _recognises(importer, path))
        with _readable(path), path.open("rb") as file:
            # One database can hold the tables of several tools.
            is_a_database = file.read(len(_SQLITE)) == _SQLITE

        if found := list(islice(fitting, None if is_a_database else 1)):
            return found

        names = ", ".join(importer.name for importer in self._importers)
        raise InvalidInputError(f"{path}: its format is none of {names}")

    def _read(self, path: Path, importers: list[Importer]) -> Iterator[Incoming]:
        for importer in importers:
            self.formats[importer.name] = None

            with blame(importer.name, f"read {path}"), _readable(path):
                yield from importer.read(self._source._replace(path=path))


def _recognises(importer: Importer, path: Path) -> bool:
    with blame(importer.name, f"look at {path}"), _readable(path):
        return importer.recognises(path)


@contextmanager
def _readable(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InvalidInputError(f"{path}: it cannot be read: {error.strerror}") from error


def _data_files(folder: Path) -> list[Path]:
    """The oldest first."""
    files = []

    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in _PASSED_OVER]
        # Agents keep their transcripts in hidden folders, whose other files are settings.
        is_hidden = any(part[0] == "." for part in Path(parent).relative_to(folder).parts)
        endings = ".jsonl" if is_hidden else _DATA_ENDINGS

        paths = (Path(parent, name) for name in names if name.endswith(endings))
        files += [path for path in paths if path.is_file()]

    return sorted(files, key=lambda file: (file.stat().st_mtime, file))
