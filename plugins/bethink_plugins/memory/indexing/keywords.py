"""The keyword side of the index. It changes in the same transaction as the records."""

import logging
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bethink import Clock, Storage, StorageError, TextIndex
from bethink_plugins.memory.indexing.jobs import JobQueue
from bethink_plugins.memory.indexing.term_sets import pack_terms
from bethink_plugins.memory.records.repository import MemoryRepository, StoredMemory
from bethink_plugins.memory.schema import bump_revision, read_state, write_state
from bethink_plugins.memory.text import traits
from bethink_plugins.memory.text.fields import other_keywords
from bethink_support import terms

log = logging.getLogger(__name__)

_REBUILD_STEP = 200
_THREAD_SHIFT = 32

# Counting a common term is slow, and its IDF hardly moves until the space has grown or shrunk.
_COMMON_TERM = 25
_RECOUNT_AFTER_CHANGE = 0.02


class Totals(NamedTuple):
    documents: int
    length: int


def has_outgrown(counted_at: int, documents: int) -> bool:
    """Whether counts of terms, taken among that many documents, are out of date."""
    return abs(documents - counted_at) > _RECOUNT_AFTER_CHANGE * counted_at


@dataclass
class KeywordIndex:
    storage: Storage
    records: MemoryRepository
    text: TextIndex | None
    # The name of the storage backend, which provides the text index.
    backend: str
    clock: Clock

    def __post_init__(self) -> None:
        self.jobs = JobQueue(self.storage, self.clock, "text")
        self._common_counts: dict[int, tuple[int, dict[str, int]]] = {}

        wanted = f"{terms.VERSION}:{self.backend if self.text else 'off'}"
        if read_state(self.storage).get("keywords") != wanted:
            with self.storage.transaction():
                if read_state(self.storage).get("keywords") != wanted:
                    write_state(self.storage, keywords=wanted)
                    self.reset()

    def reset(self) -> None:
        if self.text:
            self.text.clear()

        self.jobs.add_all()

    def put(self, stored: StoredMemory, content_terms: Counter[str] | None = None) -> None:
        seq, space, memory = stored
        content = terms.count_terms(memory.content) if content_terms is None else content_terms
        counts = content + terms.count_terms(other_keywords(memory))
        significant = [term for term in content if term not in terms.STOP_TERMS]
        length = sum(n for term, n in counts.items() if term not in terms.STOP_TERMS)

        position = self._position(stored, self._drop_document(seq))
        opening = significant[0] if significant else ""
        asks, dated = traits.ends_in_question(memory.content), traits.mentions_time(memory.content)
        self.storage.execute(
            "INSERT INTO index_documents VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            [seq, space, position, length, opening, int(asks), int(dated), pack_terms(counts)],
        )
        self._add_to_totals(space, 1, length)

        if self.text:
            self.text.put(seq, space, list(counts))

    def remove(self, seqs: Sequence[int]) -> None:
        for seq in seqs:
            self._drop_document(seq)

        self.jobs.cancel(seqs)
        if self.text:
            self.text.remove(seqs)

    def rebuild_step(self) -> bool:
        """Index some of the queued memories. False when none were left."""
        if not self.jobs.seqs(1):
            return False

        with self.storage.transaction():
            seqs = self.jobs.seqs(_REBUILD_STEP)
            for seq in seqs:
                if stored := self._readable(seq):
                    self.put(stored)

            self.jobs.cancel(seqs)
            bump_revision(self.storage)

        return True

    def totals(self, spaces: list[int]) -> dict[int, Totals]:
        """Of those spaces that hold anything."""
        rows = self.storage.query(
            "SELECT space, documents, length FROM index_totals WHERE space IN ? AND documents > 0",
            [spaces],
        )
        return {space: Totals(documents, length) for space, documents, length in rows}

    def frequencies(self, totals: dict[int, Totals], wanted: Sequence[str]) -> Counter[str]:
        """For each term, how many documents of these spaces hold it."""
        found: Counter[str] = Counter()

        for space, (documents, _) in totals.items() if self.text else ():
            counted_at, common = self._common_counts.get(space, (0, {}))
            if has_outgrown(counted_at, documents):
                common = {}
                self._common_counts[space] = documents, common

            assert self.text
            unknown = [term for term in wanted if term not in common]
            counts = dict(zip(unknown, self.text.count(space, unknown), strict=True))
            common.update({term: n for term, n in counts.items() if n >= _COMMON_TERM})
            found.update({term: common.get(term) or counts[term] for term in wanted})

        return found

    def _readable(self, seq: int) -> StoredMemory | None:
        try:
            return self.records.by_seq([seq]).get(seq)
        except StorageError as error:
            log.error("Left out of the index: %s", error)
            return None

    def _drop_document(self, seq: int) -> int | None:
        """Returns the position that it had."""
        for space, length, position in self.storage.execute(
            "DELETE FROM index_documents WHERE seq = ? RETURNING space, length, position", [seq]
        ):
            self._add_to_totals(space, -1, -length)
            return int(position)

        return None

    def _position(self, stored: StoredMemory, earlier: int | None) -> int:
        """A hash of the session in the high bits, and the place within it in the low ones."""
        thread = zlib.crc32(f"{stored.space}|{stored.memory.session_id or ''}".encode()) >> 2
        if earlier is not None and earlier >> _THREAD_SHIFT == thread:
            return earlier

        first = thread << _THREAD_SHIFT
        [(last,)] = self.storage.query(
            "SELECT max(position) FROM index_documents"
            " WHERE space = ? AND position >= ? AND position < ?",
            [stored.space, first, first + (1 << _THREAD_SHIFT)],
        )
        return first if last is None else int(last) + 1

    def _add_to_totals(self, space: int, documents: int, length: int) -> None:
        self.storage.execute(
            """
            INSERT INTO index_totals VALUES (?, ?, ?) ON CONFLICT (space) DO UPDATE
            SET documents = index_totals.documents + excluded.documents,
                length = index_totals.length + excluded.length
            """,
            [space, documents, length],
        )
