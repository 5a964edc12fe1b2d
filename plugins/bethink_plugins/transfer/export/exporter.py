"""Writes every plugin's records to one JSON Lines file, or memories and notes to a folder."""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Literal

import msgspec

from bethink import Caller, Clock, Exported, Request, Result, Storage
from bethink.contracts.transfer import FORMAT_VERSION
from bethink.errors import ForbiddenError, InvalidInputError, StorageError
from bethink.home import Home
from bethink.version import VERSION
from bethink_plugins.transfer.export.markdown import write_folder
from bethink_support.files.atomic import write_atomically


class Export(Request):
    path: str
    format: Literal["jsonl", "markdown"] = "jsonl"


class ExportResult(Result, kw_only=True):
    path: str
    counts: dict[str, int]


@dataclass(eq=False)
class Exporter:
    storage: Storage
    home: Home
    clock: Clock
    # Asks each plugin for its records.
    sources: Callable[[], list[Iterable[Exported]]]

    def export(self, request: Export, caller: Caller) -> ExportResult:
        if caller.cwd is None:
            raise ForbiddenError("Only a caller on the server's machine can export to a path")

        path = (caller.cwd / request.path).resolve()
        try:
            if request.format == "markdown":
                return self._write_markdown(path)
            return self._write_jsonl(path, caller.user)
        except OSError as error:
            raise StorageError(f"Cannot write {path}: {error.strerror}") from error

    def _write_jsonl(self, path: Path, user: str) -> ExportResult:
        if path.exists() and not path.is_file():
            raise InvalidInputError(f"path must name a regular file, and {path} is not one")
        if self._is_home_file(path):
            raise InvalidInputError(f"path would overwrite Bethink's own {path.name}")

        counts: Counter[str] = Counter()
        with self._all_records() as records:
            lines = map(msgspec.json.encode, self._lines(records, counts, user))
            write_atomically(path, (line + b"\n" for line in lines), private=True)

        return ExportResult(path=str(path), counts=dict(counts))

    def _is_home_file(self, path: Path) -> bool:
        """Whatever the home holds, but for an earlier export."""
        if path.is_relative_to(self.home.path.resolve()) and path.suffix != ".jsonl":
            return path.exists() or path.name.startswith("bethink.db")

        return path == self.home.config_file

    def _write_markdown(self, folder: Path) -> ExportResult:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise InvalidInputError(
                f"path must name a new or empty folder, and {folder} is not one"
            )

        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".bethink-") as around:
            (draft := Path(around, "export")).mkdir(0o700)
            with self._all_records() as records:
                counts, warnings = write_folder(records, draft)
            draft.replace(folder)

        return ExportResult(path=str(folder), counts=counts, warnings=warnings)

    @contextmanager
    def _all_records(self) -> Iterator[Iterator[Exported]]:
        # Hooks are called before the snapshot opens, so that they can write out what they buffer.
        sources = self.sources()

        with self.storage.snapshot():
            yield chain.from_iterable(sources)

    def _lines(
        self, records: Iterable[Exported], counts: Counter[str], user: str
    ) -> Iterator[dict[str, object]]:
        """Fills `counts` as it goes."""
        header = {"type": "header", "format": "bethink", "version": FORMAT_VERSION}
        yield header | {"writtenBy": VERSION, "exportedAt": self.clock.now(), "user": user}

        for record in records:
            yield {"type": record.type, "data": record.data}
            counts[record.type] += 1

        yield {"type": "end", "counts": counts}
