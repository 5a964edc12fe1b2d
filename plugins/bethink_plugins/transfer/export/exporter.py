"""Writes every plugin's records to one JSON Lines file, or memories and notes to a folder."""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Literal

import msgspec

from bethink import Caller, Clock, Exported, Request, Result, Storage
from bethink.contracts.transfer import FORMAT_VERSION
from bethink.errors import ConflictError, ForbiddenError, InvalidInputError, StorageError
from bethink.home import Home
from bethink.version import VERSION
from bethink_plugins.transfer.export.markdown import write_folder
from bethink_support.files.atomic import write_atomically
from bethink_support.files.home_id import home_id

_LONGEST_HEADER = 4096


class Export(Request):
    path: str
    format: Literal["jsonl", "markdown"] = "jsonl"
    # Replace whatever file is there.
    overwrite: bool = False
    # In Markdown too, write what is private to the caller.
    private: bool = False


class _Header(msgspec.Struct, rename="camel"):
    home: str
    exported_at: str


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
                return self._write_markdown(path, caller.user, request.private)
            return self._write_jsonl(path, caller.user, request.overwrite)
        except OSError as error:
            raise StorageError(f"Cannot write {path}: {error.strerror}") from error

    def _write_jsonl(self, path: Path, user: str, overwrite: bool) -> ExportResult:
        if path.exists() and not path.is_file():
            raise InvalidInputError(f"path must name a regular file, and {path} is not one")
        if self._is_home_file(path):
            raise InvalidInputError(f"path would overwrite Bethink's own {path.name}")

        warnings = []
        if not overwrite and path.exists() and path.stat().st_size:
            warnings.append(f"Replaced the export of {self._own_export(path).exported_at}")

        counts: Counter[str] = Counter()
        with self._all_records() as records:
            lines = map(msgspec.json.encode, self._lines(records, counts, user))
            write_atomically(path, (line + b"\n" for line in lines), private=True)

        return ExportResult(path=str(path), counts=dict(counts), warnings=warnings)

    def _own_export(self, path: Path) -> _Header:
        """Another home's export may be the only copy of its data, so it is refused too."""
        with suppress(msgspec.DecodeError, UnicodeDecodeError), path.open("rb") as file:
            header = msgspec.json.decode(file.readline(_LONGEST_HEADER), type=_Header)
            if header.home == home_id(self.home):
                return header

        raise ConflictError(
            f"{path} exists, and is no export of this store; pass --overwrite to replace it"
        )

    def _is_home_file(self, path: Path) -> bool:
        """Whatever the home holds, but for an earlier export."""
        if path.is_relative_to(self.home.path.resolve()) and path.suffix != ".jsonl":
            return path.exists() or path.name.startswith("bethink.db")

        return path == self.home.config_file

    def _write_markdown(self, folder: Path, user: str, with_private: bool) -> ExportResult:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise InvalidInputError(
                f"path must name a new or empty folder, and {folder} is not one"
            )

        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".bethink-") as around:
            (draft := Path(around, "export")).mkdir(0o700)
            with self._all_records() as records:
                counts, warnings = write_folder(records, draft, user, with_private=with_private)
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
        header |= {"writtenBy": VERSION, "exportedAt": self.clock.now()}
        yield header | {"user": user, "home": home_id(self.home)}

        for record in records:
            yield {"type": record.type, "data": record.data}
            counts[record.type] += 1

        yield {"type": "end", "counts": counts}
