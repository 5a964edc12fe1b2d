"""Writes every plugin's records to one JSON Lines file, or memories and notes to a folder."""

import os
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import BinaryIO, Literal

import msgspec

from bethink import (
    Caller,
    Exported,
    ForbiddenError,
    Forwarding,
    Host,
    InvalidInputError,
    Operation,
    Request,
    Result,
    Storage,
    StorageError,
    hookimpl,
)
from bethink.contracts.export import FORMAT_VERSION
from bethink.version import VERSION
from bethink_plugins.transfer.export.markdown import write_folder


class Export(Request):
    path: str
    format: Literal["jsonl", "markdown"] = "jsonl"


class Written(Result, kw_only=True):
    path: str
    counts: dict[str, int]


@hookimpl
def bethink_operations(host: Host) -> Iterator[Operation]:
    yield Operation(
        name="store.export",
        summary="Write the whole store to a JSON Lines file.",
        access="admin",
        request=Export,
        result=Written,
        handler=lambda request, caller: _export(host, request, caller),
        repeatable=True,
        forwarding=Forwarding(),
    )


def _export(host: Host, request: Export, caller: Caller) -> Written:
    if caller.cwd is None:
        raise ForbiddenError("Only a caller on the server's machine can export to a path")

    path = (caller.cwd / request.path).resolve()
    if request.format == "markdown":
        return _export_markdown(host, path)

    if path.exists() and not path.is_file():
        raise InvalidInputError(f"path must name a regular file, and {path} is not one")

    if _is_our_own(host, path):
        raise InvalidInputError(f"path would overwrite Bethink's own {path.name}")

    try:
        # A failure half-way leaves an earlier export at this path as it was.
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".bethink-") as folder:
            with tempfile.NamedTemporaryFile(dir=folder, delete=False) as draft:
                counts = _write(host, draft.file, caller)  # type: ignore[arg-type]
                draft.flush()
                os.fsync(draft.fileno())

            Path(draft.name).replace(path)
    except OSError as error:
        raise StorageError(f"Cannot write {path}: {error.strerror}") from error

    return Written(path=str(path), counts=counts)


def _is_our_own(host: Host, path: Path) -> bool:
    """Whatever the home holds, but for an earlier export."""
    if path.is_relative_to(host.home.path.resolve()) and path.suffix != ".jsonl":
        return path.exists() or path.name.startswith("bethink.db")

    return path == host.home.config_file


def _export_markdown(host: Host, folder: Path) -> Written:
    try:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise InvalidInputError(
                f"path must name a new or empty folder, and {folder} is not one"
            )

        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".bethink-") as around:
            (draft := Path(around, "export")).mkdir(0o700)
            with _all_records(host) as records:
                counts, warnings = write_folder(records, draft)
            draft.replace(folder)
    except OSError as error:
        raise StorageError(f"Cannot write {folder}: {error.strerror}") from error

    return Written(path=str(folder), counts=counts, warnings=warnings)


@contextmanager
def _all_records(host: Host) -> Iterator[Iterator[Exported]]:
    # Hooks are called before the snapshot opens, so that they can write out what they buffer.
    sources = host.answers("bethink_export")

    with host.use(Storage).snapshot():
        yield chain.from_iterable(sources)


def _write(host: Host, file: BinaryIO, caller: Caller) -> dict[str, int]:
    def write(**line: object) -> None:
        file.write(msgspec.json.encode(line) + b"\n")

    counts: Counter[str] = Counter()
    write(
        type="header",
        format="bethink",
        version=FORMAT_VERSION,
        writtenBy=VERSION,
        exportedAt=host.clock.now(),
        user=caller.user,
    )

    with _all_records(host) as records:
        for record in records:
            write(type=record.type, data=record.data)
            counts[record.type] += 1

    write(type="end", counts=counts)
    return dict(counts)
