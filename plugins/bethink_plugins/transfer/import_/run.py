"""One import, carried out a batch at a time."""

import time
from contextlib import suppress

from bethink import (
    ConflictError,
    Host,
    IncomingLink,
    IncomingMemory,
    InvalidInputError,
    NotFoundError,
    Record,
    Result,
    Skipped,
    Storage,
)
from bethink.contracts.importing import Incoming, IncomingRecord, Source, Tally
from bethink_plugins.transfer.import_.sources import Sources
from bethink_plugins.transfer.import_.taking_in import Intake

_BATCH = 100
# Reading takes time in proportion to size, so this also bounds a batch's memory.
_READING_SECONDS = 0.05
_MOST_RETRIED = 100_000


class SkippedRecord(Record):
    place: str
    reason: str


class Imported(Result, kw_only=True):
    formats: list[str] = []
    # These three are of this call alone.
    stored: int = 0
    known: int = 0
    skipped: list[SkippedRecord] = []
    # Send it as `cursor` to go on.
    next: str | None = None


class _DryRunError(Exception):
    """Rolls a batch back."""


class ImportRun:
    def __init__(self, host: Host, source: Source) -> None:
        self._host, self._source = host, source
        self._storage = host.use(Storage)
        self._sources = Sources(host, source)
        self._intake = Intake(host, source)
        self._retries: list[Incoming] | None = []
        self._items = iter(self._sources)

    def advance(self, seconds: float | None) -> tuple[Imported, bool]:
        """Also gives whether it has finished."""
        result, started = Imported(), time.monotonic()

        while batch := self._next_batch():
            self._take_all(batch, result)
            if seconds is not None and time.monotonic() - started >= seconds:
                break

        result.formats = list(self._sources.formats)
        result.warnings = list(dict.fromkeys([*result.warnings, *self._intake.warnings]))
        return result, not batch

    def _next_batch(self) -> list[Incoming]:
        batch, deadline = [], time.monotonic() + _READING_SECONDS

        for item in self._items:
            batch.append(item)
            if len(batch) == _BATCH or time.monotonic() > deadline:
                break

        if batch or not self._retries:
            return batch

        self._items, self._retries = iter(self._retries), None
        return self._next_batch()

    def _take_all(self, batch: list[Incoming], result: Imported) -> None:
        for item in batch:
            self._intake.prepare(item)

        with suppress(_DryRunError), self._storage.transaction():
            for item in batch:
                if isinstance(item, Tally):
                    result.stored += item.stored
                    result.known += item.known
                    result.warnings += item.warnings
                elif isinstance(item, Skipped):
                    self._skip(item.place, item.reason, result)
                else:
                    self._take(item, result)

            if self._source.dry_run:
                raise _DryRunError

    def _take(self, item: IncomingMemory | IncomingLink | IncomingRecord, result: Imported) -> None:
        try:
            with self._storage.transaction():
                is_new = self._store(item)
        except NotFoundError as error:
            if self._source.dry_run:  # what it refers to may be in a batch that was rolled back
                result.stored += 1
            elif self._retries is not None and len(self._retries) < _MOST_RETRIED:
                self._retries.append(item)
            else:
                self._skip(item.place, str(error), result)
        except (InvalidInputError, ConflictError) as error:
            self._skip(item.place, str(error), result)
        else:
            result.stored += is_new
            result.known += not is_new

    def _store(self, item: IncomingMemory | IncomingLink | IncomingRecord) -> bool:
        if isinstance(item, IncomingMemory):
            return self._intake.memory(item)

        return (
            self._intake.link(item) if isinstance(item, IncomingLink) else self._intake.record(item)
        )

    def _skip(self, place: str, reason: str, result: Imported) -> None:
        """Either may quote the source, and a file's name need not be Unicode."""
        told = (
            self._host.filter_text(t.encode(errors="replace").decode()).text
            for t in (place, reason)
        )
        result.skipped.append(SkippedRecord(*(text[:1000] for text in told)))
