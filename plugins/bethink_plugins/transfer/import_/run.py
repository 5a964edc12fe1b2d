"""Carries out imports a batch at a time, pausing between calls."""

import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated

from cachetools import FIFOCache
from msgspec import Meta

from bethink import Caller, Record, Request, Result, Skipped, Storage
from bethink.contracts.host import FilterText
from bethink.contracts.transfer import IncomingRecord, Source, Tally
from bethink.errors import ConflictError, ForbiddenError, InvalidInputError, NotFoundError
from bethink.operations import Name
from bethink_plugins.transfer.import_.sources import Read, SourceReader, Traced
from bethink_plugins.transfer.import_.writer import ItemWriter
from bethink_support.sql.transactions import trial_transaction

_BATCH = 100
# Reading takes time in proportion to size, so this also bounds a batch's memory.
_READING_SECONDS = 0.05
_MOST_RETRIED = 100_000
_MOST_PAUSED = 8


class Import(Request, kw_only=True):
    path: str
    # Put everything there.
    project: Name | None = None
    # Read only this format, as an agent's folder also holds plans and logs of any project.
    format: Name | None = None
    dry_run: bool = False
    # Return after about this long, with a `next`.
    max_seconds: Annotated[float, Meta(ge=0, le=3600)] | None = None
    cursor: Name | None = None


class SkippedRecord(Record):
    place: str
    reason: str
    # It was understood, and is not wanted: it has been forgotten here, for example.
    on_purpose: bool = False


class Imported(Result, kw_only=True):
    formats: list[str] = []
    # These three are of this call alone.
    stored: int = 0
    known: int = 0
    skipped: list[SkippedRecord] = []
    # The last call gives these two. First, the memories of earlier imports that it has replaced.
    superseded: int = 0
    # It understood no record, or could not read the named file to its end.
    failed: bool = False
    # Send it as `cursor` to go on.
    next: str | None = None


@dataclass(eq=False)
class ImportRun:
    storage: Storage
    sources: SourceReader
    writer: ItemWriter
    filter_text: FilterText

    def __post_init__(self) -> None:
        self._dry_run = self.sources.source.dry_run
        self._retries: list[Read] | None = []
        self._items = iter(self.sources)
        self._has_understood = self._has_skipped = self._has_warned = self._is_unread = False

    def advance(self, seconds: float | None) -> tuple[Imported, bool]:
        """Also gives whether it has finished."""
        result, started = Imported(), time.monotonic()

        while batch := self._next_batch():
            self._write_batch(batch, result)
            if seconds is not None and time.monotonic() - started >= seconds:
                break

        self._has_understood |= bool(result.stored or result.known)
        self._has_warned |= bool(result.warnings)
        if not batch:
            self._finish(result)

        result.formats = list(self.sources.formats)
        warnings = dict.fromkeys([*result.warnings, *self.writer.visit.warnings])
        result.warnings = list(map(self._shown, warnings))
        return result, not batch

    def _finish(self, result: Imported) -> None:
        result.failed = self._is_unread or (self._has_skipped and not self._has_understood)
        if not (self._has_understood or self._has_skipped or self._has_warned):
            result.warnings.append("The source holds no records")

        if self._dry_run:
            result.warnings += self.writer.preview()
        else:
            result.superseded, warnings = self.writer.finish()
            result.warnings += warnings

    def _next_batch(self) -> list[Read]:
        batch, deadline = [], time.monotonic() + _READING_SECONDS

        for item in self._items:
            batch.append(item)
            if len(batch) == _BATCH or time.monotonic() > deadline:
                break

        if batch or not self._retries:
            return batch

        self._items, self._retries = iter(self._retries), None
        return self._next_batch()

    def _write_batch(self, batch: list[Read], result: Imported) -> None:
        for item in batch:
            self.writer.prepare(item)

        with trial_transaction(self.storage, dry_run=self._dry_run):
            for item in batch:
                if isinstance(item, Tally):
                    result.stored += item.stored
                    result.known += item.known
                    result.warnings += item.warnings
                elif isinstance(item, Skipped):
                    self._skip(item, result)
                else:
                    self._write(item, result)

    def _write(self, item: Traced | IncomingRecord, result: Imported) -> None:
        try:
            with self.storage.transaction():
                is_new = self.writer.write(item)
        except NotFoundError as error:
            if self._dry_run:  # what it refers to may be in a batch that was rolled back
                result.stored += 1
            elif self._retries is not None and len(self._retries) < _MOST_RETRIED:
                self._retries.append(item)
            else:
                self._skip(Skipped(item.place, str(error)), result)
        except (InvalidInputError, ConflictError) as error:
            self._skip(Skipped(item.place, str(error), isinstance(error, ConflictError)), result)
        else:
            result.stored += is_new
            result.known += not is_new

    def _skip(self, skipped: Skipped, result: Imported) -> None:
        place, reason, on_purpose = skipped
        self._has_skipped = True
        self._has_understood |= on_purpose
        self._is_unread |= place == str(self.sources.source.path) and not on_purpose
        result.skipped.append(
            SkippedRecord(self._shown(place)[:1000], self._shown(reason)[:1000], on_purpose)
        )

    def _shown(self, text: str) -> str:
        """It may quote the source, and a file's name need not be Unicode."""
        return self.filter_text(text.encode(errors="replace").decode()).text


class ImportService:
    def __init__(self, start: Callable[[Source, str | None], ImportRun]) -> None:
        self._start = start
        self._lock = threading.Lock()
        self._paused: FIFOCache[str, ImportRun] = FIFOCache(_MOST_PAUSED)

    def run(self, request: Import, caller: Caller) -> Imported:
        if caller.cwd is None:
            raise ForbiddenError("Only a caller on the server's machine can import from a path")
        if "\0" in request.path:
            raise InvalidInputError("path must name a file or a folder")

        # After a restart no cursor is known. Starting again is safe, and soon catches up.
        with self._lock:
            run = self._paused.pop(request.cursor or "", None)

        path, asking = (caller.cwd / request.path).resolve(), replace(caller, resent=False)
        source = Source(path, request.project, request.dry_run, asking)
        run = run or self._start(source, request.format)
        result, has_finished = run.advance(request.max_seconds)

        if not has_finished:
            result.next = secrets.token_hex(8)
            with self._lock:
                self._paused[result.next] = run

        return result
