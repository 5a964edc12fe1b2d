"""The meaning side of the index. Memories are embedded after their commit, a few at a time."""

import logging
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from bethink import Clock, Embedder, Embedding, EmbeddingModel, Row, Storage, UnavailableError
from bethink_plugins.memory.indexing.jobs import Job, JobQueue, Stage
from bethink_plugins.memory.indexing.model_guard import ModelGuard
from bethink_plugins.memory.indexing.outbox import VectorOutbox
from bethink_plugins.memory.records.repository import MemoryRepository
from bethink_plugins.memory.schema import advance_counter, bump_revision, read_state
from bethink_plugins.memory.settings import MemorySettings
from bethink_plugins.memory.text.chunker import Chunker, Passage
from bethink_plugins.memory.text.fields import embedding_text

log = logging.getLogger(__name__)

_JOBS_PER_STEP = 32
_CHARACTERS_PER_STEP = 6000

# More waiting jobs than this are a bulk load.
_BULK = 128
# A search first embeds what was just captured, but of a bulk load only the very end.
_CATCH_UP_SECONDS = 2

# Embedding takes every core, so a run of writes goes first. It has ended after a pause this long.
_PAUSE_SECONDS = 0.03
# The same for an import, whose next batch keeps the cores busy before it is written.
_IMPORT_PAUSE_SECONDS = 4
# Meanwhile the backlog gets a step this often.
_LONGEST_YIELD_SECONDS = 15
_POLLS_PER_STEP = 7


class _EmbeddingWork(NamedTuple):
    job: Job
    space: int
    passages: list[Passage]
    texts: list[str]


@dataclass
class VectorIndexer:
    storage: Storage
    records: MemoryRepository
    embedder: Embedder
    outbox: VectorOutbox
    settings: MemorySettings
    clock: Clock

    def __post_init__(self) -> None:
        self._lock = threading.Lock()
        self._in_bulk = False
        self._importing_until = 0.0
        self._yielding_since: float | None = None
        self.last_write = 0.0
        self.jobs = JobQueue(self.storage, self.clock, "vector")
        self.guard = ModelGuard(self.storage, self.embedder, self.reset)

        if read_state(self.storage).get("vectors") != self.outbox.backend:
            with self.storage.transaction():
                if read_state(self.storage).get("vectors") != self.outbox.backend:
                    self.outbox.reset()

    @property
    def enabled(self) -> bool:
        return self.embedder.status().state != "off"

    def reset(self) -> None:
        self.storage.execute("DELETE FROM index_passages")
        self.outbox.reset()
        self.jobs.add_all()

    def remove(self, seqs: Sequence[int]) -> None:
        self.jobs.cancel(seqs)
        sql = "DELETE FROM index_passages WHERE seq IN ? RETURNING id"

        if gone := [id for (id,) in self.storage.execute(sql, [list(seqs)])]:
            self.outbox.queue(gone, removal=True)

    def copy(self, source: int, seq: int, space: int) -> bool:
        """Inside a transaction, in place of a job. False if the source is not wholly embedded."""
        passages = self.storage.query(
            "SELECT ordinal, is_last, start, stop, vector, words FROM index_passages WHERE seq = ?",
            [source],
        )
        if not any(is_last for _, is_last, *_ in passages):
            return False

        first = advance_counter(self.storage, "passage", len(passages)) - len(passages) + 1
        self._insert([(id, seq, space, *row) for id, row in enumerate(passages, first)])
        self.jobs.cancel([seq])
        return True

    def pending(self, spaces: list[int] | None = None) -> int:
        """How many memories cannot be found by meaning yet."""
        if not self.enabled:
            return 0

        if self.embedder.status().state in ("loading", "ready"):
            with suppress(UnavailableError):  # status gives the reason
                self.guard.model()  # a swapped model makes everything pending

        [(count,)] = self.storage.query(
            f"""
            SELECT count(*) FROM memories WHERE seq IN (
                SELECT seq FROM index_jobs WHERE kind = 'vector'
                UNION SELECT seq FROM index_outbox JOIN index_passages ON id = passage
            ) {"" if spaces is None else "AND space + 0 IN ?"}
            """,
            [] if spaces is None else [spaces],
        )
        return int(count)

    def step(self) -> bool:
        """Do a little of the backlog. False when there is nothing to do."""
        if self.outbox.flush():
            return True

        waiting = len(self.jobs.stages(_BULK + 1)) if self.enabled else 0
        self._in_bulk = waiting > (0 if self._in_bulk else _BULK)
        if not waiting:
            self._yielding_since = None
            return False

        if self._yields_to_writes():
            return True

        model = self.guard.model()
        with self._lock:
            return self._embed(model, self.jobs.claim(_JOBS_PER_STEP))

    def catch_up(self, model: EmbeddingModel) -> None:
        """Embed what was just captured, so that a search finds it."""
        deadline = time.monotonic() + _CATCH_UP_SECONDS
        most = _JOBS_PER_STEP if self._in_bulk else _BULK

        while 0 < self.jobs.stages(most + 1).count(Stage.NEW) <= most:
            timeout = deadline - time.monotonic()
            if timeout <= 0 or not self._lock.acquire(timeout=timeout):
                break

            try:
                self._embed(model, self.jobs.claim(_JOBS_PER_STEP, urgent=True))
            finally:
                self._lock.release()

        if 0 < self.outbox.waiting(_BULK + _JOBS_PER_STEP) < _BULK + _JOBS_PER_STEP:
            self.outbox.flush()

    def has_backlog(self) -> bool:
        return bool(
            self.storage.query(
                "SELECT 1 WHERE EXISTS (SELECT 1 FROM index_jobs WHERE kind = 'vector')"
                " OR EXISTS (SELECT 1 FROM index_outbox WHERE removal = 0)"
            )
        )

    def expect_more_batches(self) -> None:
        self._importing_until = time.monotonic() + _IMPORT_PAUSE_SECONDS

    def _yields_to_writes(self) -> bool:
        """Waits only briefly, so that a shutdown need not."""
        self._yielding_since = self._yielding_since or time.monotonic()
        importing_until = self._importing_until if self._in_bulk else 0

        for _ in range(_POLLS_PER_STEP):
            busy_until = max(self.last_write + _PAUSE_SECONDS, importing_until)
            if time.monotonic() >= min(busy_until, self._yielding_since + _LONGEST_YIELD_SECONDS):
                self._yielding_since = None
                return False

            time.sleep(_PAUSE_SECONDS)

        return True

    def _embed(self, model: EmbeddingModel, jobs: list[Job]) -> bool:
        if not jobs:
            return False

        try:
            work = self._plan(model, jobs)
            embeddings = model.embed([text for item in work for text in item.texts])
        except UnavailableError:
            self.jobs.release(jobs)
            raise
        except Exception as error:
            self._isolate_failure(model, jobs, error)
            return True

        self._commit(work, embeddings, untouched=jobs[len(work) :])
        return True

    def _isolate_failure(self, model: EmbeddingModel, jobs: list[Job], error: Exception) -> None:
        """Halving finds the memory at fault, and lets the others through."""
        if len(jobs) > 1:
            self._embed(model, jobs[: len(jobs) // 2])
            self._embed(model, jobs[len(jobs) // 2 :])
        elif self.jobs.mark_failed(jobs[0]):
            log.error("Cannot embed memory number %d: %s", jobs[0].seq, error)

    def _plan(self, model: EmbeddingModel, jobs: list[Job]) -> list[_EmbeddingWork]:
        size = min(self.settings.chunk_tokens, model.max_tokens)
        chunker = Chunker(model.count_tokens, size, self.settings.chunk_overlap)
        room = _CHARACTERS_PER_STEP
        work: list[_EmbeddingWork] = []

        for job in jobs:
            if room <= 0:
                break

            stored = self.records.by_seq([job.seq]).get(job.seq)
            text = embedding_text(stored.memory) if stored else ""
            item = _EmbeddingWork(job, stored.space if stored else 0, [], [])
            start = job.resume_at if text else None

            while start is not None and room > 0:
                passage = chunker.passage_at(text, start)
                item.passages.append(passage)
                item.texts.append(text[passage.start : passage.stop])
                room -= passage.stop - passage.start
                start = passage.resume_at

            work.append(item)

        return work

    def _commit(
        self, work: list[_EmbeddingWork], embeddings: list[Embedding], untouched: list[Job]
    ) -> None:
        from bethink_plugins.memory.indexing.encoding import pack_vector, pack_words

        packed = iter([(pack_vector(e.vector), pack_words(e)) for e in embeddings])
        rows = []

        with self.storage.transaction():
            self.guard.check()
            last_id = advance_counter(self.storage, "passage", len(embeddings))
            ids = iter(range(last_id - len(embeddings) + 1, last_id + 1))

            for job, space, passages, _ in work:
                new = [
                    (next(ids), job.seq, space, n, int(more is None), start, stop, *next(packed))
                    for n, (start, stop, more) in enumerate(passages, job.ordinal)
                ]
                if self.jobs.advance(job, len(new), passages[-1].resume_at if passages else None):
                    rows += new

            self._insert(rows)
            self.jobs.release(untouched)

    def _insert(self, passages: Sequence[Row]) -> None:
        sql = "INSERT INTO index_passages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
        self.storage.execute_many(sql, passages)
        self.outbox.queue([row[0] for row in passages], removal=False)
        bump_revision(self.storage)
