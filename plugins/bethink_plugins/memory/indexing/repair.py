"""Compares every index with the records, and queues whatever is missing."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass

from bethink import Caller, InvalidInputError, Record, Request, Result, Storage
from bethink.contracts.storage import Params
from bethink_plugins.memory.indexing.indexer import Indexer
from bethink_plugins.memory.schema import EMBEDDED, SEARCHABLE, bump_revision

log = logging.getLogger(__name__)

# Ids are compared a range at a time, so memory stays level however large the store is.
_RANGE = 5000


class Rebuild(Request, kw_only=True):
    embed: bool = False


class Repairs(Record, kw_only=True):
    keywords: int = 0
    passages: int = 0
    vectors: int = 0


@dataclass
class IndexRepair:
    storage: Storage
    indexer: Indexer
    _run: Iterator[bool] | None = None

    def run(self, *, fix: bool = True) -> Repairs:
        repairs = Repairs()
        for _ in self._steps(repairs, fix):
            pass

        return repairs

    def step(self) -> bool:
        """A small part of a run, so that a large store holds up no prompt. True if more is left."""
        # After a failure, the next step begins anew.
        run, self._run = self._run or self._steps(Repairs(), fix=True), None
        if next(run, False):
            self._run = run

        return self._run is not None

    def _steps(self, repairs: Repairs, fix: bool) -> Iterator[bool]:
        for span in self._spans():
            repairs.keywords += self._repair_keywords(span, fix)
            repairs.passages += self._repair_passages(span, fix)
            repairs.vectors += self._repair_vectors(span, fix)
            yield True

        if fix and repairs != Repairs():
            log.warning("Index rows were missing or left over, and are being repaired: %s", repairs)
            self.indexer.work_arrived.set()

    def repair(self, request: Request, caller: Caller) -> Repairs:
        return self.run()

    def rebuild(self, request: Rebuild, caller: Caller) -> Result:
        if request.embed and not self.indexer.vectors.enabled:
            raise InvalidInputError('embed: the config says embedder = "none"')
        if request.embed:
            self.indexer.vectors.guard.model()  # the old vectors stay unless new ones can be made

        self.indexer.rebuild(embed=request.embed)
        for span in self._spans():
            self._repair_passages(span, fix=True)

        return Result()

    def _spans(self) -> list[list[int]]:
        [(last,)] = self.storage.query(
            "SELECT coalesce(max(value), 0) FROM memory_counters WHERE name IN ?",
            [["memory", "passage"]],
        )
        return [[low, low + _RANGE - 1] for low in range(0, last + 1, _RANGE)]

    def _repair_keywords(self, span: list[int], fix: bool) -> int:
        with self.storage.snapshot():
            wanted = self._searchable(span)
            queued = self._queued("text", span)
            held = [self._ids("SELECT seq FROM index_documents WHERE seq BETWEEN ? AND ?", span)]
            if self.indexer.keywords.text:
                held.append(set(self.indexer.keywords.text.ids(*span)))

        wrong = {seq for ids in held for seq in (wanted - ids - queued) | (ids - wanted)}
        if wrong and fix:
            with self.storage.transaction():
                # Asked again under the lock, as a memory may have come back since the snapshot.
                self.indexer.keywords.remove(list(wrong - self._searchable(span)))
                self.indexer.keywords.jobs.add(list(wrong))
                self._recount()

        return len(wrong)

    def _repair_passages(self, span: list[int], fix: bool) -> int:
        with self.storage.snapshot():
            wanted = self._searchable(span, EMBEDDED)
            queued = self._queued("vector", span)
            rows = self.storage.query(
                "SELECT seq, count(*) - max(ordinal), max(is_last) FROM index_passages"
                " WHERE seq BETWEEN ? AND ? GROUP BY seq",
                span,
            )

        whole = {seq for seq, gapless, ended in rows if gapless == 1 and ended}
        wrong = list((wanted - whole - queued) | ({row[0] for row in rows} - wanted))
        if wrong and fix:
            with self.storage.transaction():
                self.indexer.vectors.remove(wrong)
                self.indexer.vectors.jobs.add(wrong)

        return len(wrong)

    def _repair_vectors(self, span: list[int], fix: bool) -> int:
        outbox = self.indexer.vectors.outbox
        if not outbox.prepare_index():
            return 0

        # The index is in no snapshot. What was delivered before it is read must be in it, and
        # what is in it must still be known afterwards.
        with self.storage.snapshot():
            delivered = self._passages(span) - self._in_outbox(span)
        held = set(outbox.index().ids(*span))
        with self.storage.snapshot():
            known = self._passages(span)
            extra = held - known - self._in_outbox(span)

        missing = (delivered & known) - held
        if (missing or extra) and fix:
            with self.storage.transaction():
                outbox.queue(list(missing), removal=False)
                outbox.queue(list(extra), removal=True)

        return len(missing) + len(extra)

    def _recount(self) -> None:
        self.storage.execute("DELETE FROM index_totals")
        self.storage.execute(
            "INSERT INTO index_totals"
            " SELECT space, count(*), sum(length) FROM index_documents GROUP BY space"
        )
        bump_revision(self.storage)

    def _searchable(self, span: list[int], condition: str = SEARCHABLE) -> set[int]:
        sql = f"SELECT seq FROM memories WHERE seq BETWEEN ? AND ? AND {condition}"
        return self._ids(sql, span)

    def _queued(self, kind: str, span: list[int]) -> set[int]:
        sql = "SELECT seq FROM index_jobs WHERE kind = ? AND seq BETWEEN ? AND ?"
        return self._ids(sql, [kind, *span])

    def _passages(self, span: list[int]) -> set[int]:
        return self._ids("SELECT id FROM index_passages WHERE id BETWEEN ? AND ?", span)

    def _in_outbox(self, span: list[int]) -> set[int]:
        sql = "SELECT passage FROM index_outbox WHERE removal IN (0, 1) AND passage BETWEEN ? AND ?"
        return self._ids(sql, span)

    def _ids(self, sql: str, params: Params) -> set[int]:
        return {id for (id,) in self.storage.query(sql, params)}
