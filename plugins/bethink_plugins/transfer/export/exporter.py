"""Writes the plugins' records to one JSON Lines file, or memories and notes to a folder."""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import UNSET, UnsetType

from bethink import Caller, Clock, Exported, Projects, Request, Result, Storage
from bethink.contracts.memory import Names
from bethink.contracts.transfer import FORMAT_VERSION
from bethink.errors import (
    ConflictError,
    ForbiddenError,
    InvalidInputError,
    NotFoundError,
    StorageError,
)
from bethink.home import Home
from bethink.operations import Name
from bethink.version import VERSION
from bethink_plugins.transfer.export.handover import Handover, Reason
from bethink_plugins.transfer.export.markdown import write_folder
from bethink_support.files.atomic import write_atomically
from bethink_support.files.home_id import home_id
from bethink_support.listing import first_few

_LONGEST_HEADER = 4096
_MOST_TYPES_NAMED = 20


class Export(Request):
    path: str
    format: Literal["jsonl", "markdown"] = "jsonl"
    # Replace whatever file is there.
    overwrite: bool = False
    # In Markdown too, write what is private to the caller.
    private: bool = False
    # With either of these it is a handover: one project, by default the caller's, for someone else.
    project: Name | UnsetType | None = UNSET
    event_type: Name | Names | UnsetType | None = UNSET
    # In a handover, also what agents were asked and what they answered.
    turns: bool = False

    def __post_init__(self) -> None:
        # A script's empty variable must not lead to an export of everything.
        if self.project is None or self.event_type in (None, []):
            raise ValueError("project and eventType must not be empty; leave them out instead")
        if self.private and self.is_handover:
            raise ValueError("private cannot go with project or eventType, which are for others")
        if self.turns and not self.is_handover:
            raise ValueError("turns needs project or eventType, as a whole export has everything")

    @property
    def is_handover(self) -> bool:
        return self.project is not UNSET or self.event_type is not UNSET


class _Header(msgspec.Struct, rename="camel"):
    home: str
    exported_at: str
    # Of a handover.
    project: str | None = None


class ExportResult(Result, kw_only=True):
    path: str
    counts: dict[str, int]
    # Of a handover: its project's name, and what stayed behind.
    project: str | None = None
    memories_left_out: dict[Reason, int] = {}
    records_left_out: dict[str, int] = {}


@dataclass(eq=False)
class Exporter:
    storage: Storage
    projects: Projects
    home: Home
    clock: Clock
    # Asks each plugin for its records.
    sources: Callable[[], list[Iterable[Exported]]]

    def export(self, request: Export, caller: Caller) -> ExportResult:
        if caller.cwd is None:
            raise ForbiddenError("Only a caller on the server's machine can export to a path")

        path = (caller.cwd / request.path).resolve()
        handover = self._handover(request, caller) if request.is_handover else None
        try:
            if request.format == "markdown":
                result = self._write_markdown(path, caller.user, request.private, handover)
            else:
                result = self._write_jsonl(path, caller.user, request.overwrite, handover)
        except OSError as error:
            raise StorageError(f"Cannot write {path}: {error.strerror}") from error

        if handover:
            result.project = handover.project.name
            result.memories_left_out = dict(handover.memories_left_out)
            result.records_left_out = dict(handover.records_left_out)
            result.warnings += handover.warnings()
        return result

    def _handover(self, request: Export, caller: Caller) -> Handover:
        if (id := self.projects.find(caller, request.project or None)) is None:
            unknown = (
                f"{request.project} is no project"
                if request.project
                else "this folder has none, so name one"
            )
            raise NotFoundError(f"project: {unknown}; `bethink project list` has the names")

        types = request.event_type or []
        wanted = {types} if isinstance(types, str) else set(types)
        return Handover(self.projects.get(id), caller.user, wanted, request.turns)

    def _write_jsonl(
        self, path: Path, user: str, overwrite: bool, handover: Handover | None
    ) -> ExportResult:
        if path.exists() and not path.is_file():
            raise InvalidInputError(f"path must name a regular file, and {path} is not one")
        if self._is_home_file(path):
            raise InvalidInputError(f"path would overwrite Bethink's own {path.name}")

        warnings = []
        if not overwrite and path.exists() and path.stat().st_size:
            earlier = self._own_export(path, handover.project.id if handover else None)
            warnings.append(f"Replaced the export of {earlier.exported_at}")

        counts: Counter[str] = Counter()
        with self._records(handover) as records:
            lines = map(msgspec.json.encode, self._lines(records, counts, user, handover))
            write_atomically(path, (line + b"\n" for line in lines), private=True)

        return ExportResult(path=str(path), counts=dict(counts), warnings=warnings)

    def _own_export(self, path: Path, project: str | None) -> _Header:
        """Another home's export may be the only copy of its data, so it is refused too."""
        with suppress(msgspec.DecodeError, UnicodeDecodeError), path.open("rb") as file:
            header = msgspec.json.decode(file.readline(_LONGEST_HEADER), type=_Header)
            if (header.home, header.project) == (home_id(self.home), project):
                return header
            # A handover would replace the only whole copy, or everything go out under its name.
            if header.home == home_id(self.home):
                what = "a handover of another project" if project else "a handover"
                what = what if header.project else "an export of the whole store"
                raise ConflictError(f"{path} is {what}; pass --overwrite to replace it")

        raise ConflictError(
            f"{path} exists, and is no export of this store; pass --overwrite to replace it"
        )

    def _is_home_file(self, path: Path) -> bool:
        """Whatever the home holds, but for an earlier export."""
        if path.is_relative_to(self.home.path.resolve()) and path.suffix != ".jsonl":
            return path.exists() or path.name.startswith("bethink.db")

        return path == self.home.config_file

    def _write_markdown(
        self, folder: Path, user: str, with_private: bool, handover: Handover | None
    ) -> ExportResult:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise InvalidInputError(
                f"path must name a new or empty folder, and {folder} is not one"
            )

        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".bethink-") as around:
            (draft := Path(around, "export")).mkdir(0o700)
            with self._records(handover) as records:
                counts, warnings = write_folder(records, draft, user, with_private=with_private)
            _refuse_if_empty(handover, counts)
            draft.replace(folder)

        return ExportResult(path=str(folder), counts=counts, warnings=warnings)

    @contextmanager
    def _records(self, handover: Handover | None) -> Iterator[Iterator[Exported]]:
        # Hooks are called before the snapshot opens, so that they can write out what they buffer.
        records = chain.from_iterable(self.sources())
        again = chain.from_iterable(self.sources() if handover else [])

        with self.storage.snapshot():
            if handover:
                handover.survey(again)
            yield handover.select(records) if handover else records

    def _lines(
        self,
        records: Iterable[Exported],
        counts: Counter[str],
        user: str,
        handover: Handover | None,
    ) -> Iterator[dict[str, object]]:
        """Fills `counts` as it goes."""
        header = {"type": "header", "format": "bethink", "version": FORMAT_VERSION}
        header |= {"writtenBy": VERSION, "exportedAt": self.clock.now()}
        header |= {"project": handover.project.id} if handover else {"user": user}
        yield header | {"home": home_id(self.home)}

        for record in records:
            yield {"type": record.type, "data": record.data}
            counts[record.type] += 1

        _refuse_if_empty(handover, counts)
        yield {"type": "end", "counts": counts}


def _refuse_if_empty(handover: Handover | None, counts: Mapping[str, int]) -> None:
    """Before the draft is renamed, so that nothing is left."""
    if handover is None or counts.keys() - {"project"}:
        return

    types = f" of the type {' or '.join(sorted(handover.types))}" if handover.types else ""
    others = first_few(sorted(handover.types_found - handover.types), _MOST_TYPES_NAMED)
    raise NotFoundError(
        f"The project {handover.project.name} has nothing{types} to hand over, so nothing was"
        " written. Private, superseded and muted memories stay behind"
        + (f". These types can be asked for: {others}" if others else "")
    )
