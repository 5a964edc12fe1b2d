"""The keyword side of the index. It changes in the same transaction as the records."""

import logging
import zlib
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from bethink import Host, Storage, StorageError, TextIndex
from bethink_plugins.memory.indexing.jobs import JobQueue
from bethink_plugins.memory.indexing.term_sets import pack_terms
from bethink_plugins.memory.records.repository import Records, Stored
from bethink_plugins.memory.schema import note_change, read_state, write_state
from bethink_plugins.memory.text import terms, traits
from bethink_plugins.memory.text.fields import other_keywords

log = logging.getLogger(__name__)

_REBUILD_STEP = 200
_THREAD_SHIFT = 32

# Counting a common term is slow, and its IDF hardly moves until the space has grown or shrunk.
_COMMON_TERM = 25
_RECOUNT_AFTER_CHANGE = 0.02


class Totals(NamedTuple):
    documents: int
    length: int


class KeywordIndex:
    def __init__(self, host: Host) -> None:
        self._storage = host.use(Storage)
        self._records = host.use(Records)
        self.text = host.use(TextIndex) if host.provides(TextIndex) else None
        self.jobs = JobQueue(self._storage, host.clock, "text")
        self._common_counts: dict[int, tuple[int, dict[str, int]]] = {}

        wanted = f"{terms.VERSION}:{host.config.storage if self.text else 'off'}"
        if read_state(self._storage).get("keywords") != wanted:
            with self._storage.transaction():
                if read_state(self._storage).get("keywords") != wanted:
                    write_state(self._storage, keywords=wanted)
                    self.start_over()

    def start_over(self) -> None:
        if self.text:
            self.text.clear()

        self.jobs.add_all()

    def put(self, stored: Stored, content_terms: Counter[str] | None = None) -> None:
        memory = stored.memory
        content = terms.count_terms(memory.content) if content_terms is None else content_terms
        counts = content + terms.count_terms(other_keywords(memory))
        telling = [term for term in content if term not in terms.STOP_TERMS]
        length = sum(n for term, n in counts.items() if term not in terms.STOP_TERMS)

        position = self._position(stored, self._drop_document(stored.seq))
        self._storage.execute(
            "INSERT INTO index_documents VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            [
                stored.seq,
                stored.space,
                position,
                length,
                telling[0] if telling else "",
                int(traits.ends_in_question(memory.content)),
                int(traits.mentions_time(memory.content)),
                pack_terms(counts),
            ],
        )
        self._add_to_totals(stored.space, 1, length)

        if self.text:
            self.text.put(stored.seq, stored.space, list(counts))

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

        with self._storage.transaction():
            seqs = self.jobs.seqs(_REBUILD_STEP)
            for seq in seqs:
                if stored := self._readable(seq):
                    self.put(stored)

            self.jobs.cancel(seqs)
            note_change(self._storage)

        return True

    def totals(self, spaces: list[int]) -> dict[int, Totals]:
        """Of those spaces that hold anything."""
        rows = self._storage.query(
            "SELECT space, documents, length FROM index_totals WHERE space IN ? AND documents > 0",
            [spaces],
        )
        return {space: Totals(documents, length) for space, documents, length in rows}

    def frequencies(self, totals: dict[int, Totals], wanted: Sequence[str]) -> Counter[str]:
        """For each term, how many documents of these spaces hold it."""
        found: Counter[str] = Counter()

        for space, (documents, _) in totals.items() if self.text else ():
            counted_at, common = self._common_counts.get(space, (0, {}))
            if abs(documents - counted_at) > _RECOUNT_AFTER_CHANGE * counted_at:
                common = {}
                self._common_counts[space] = documents, common

            assert self.text
            unknown = [term for term in wanted if term not in common]
            counts = dict(zip(unknown, self.text.count(space, unknown), strict=True))
            common.update({term: n for term, n in counts.items() if n >= _COMMON_TERM})
            found.update({term: common.get(term) or counts[term] for term in wanted})

        return found

    def _readable(self, seq: int) -> Stored | None:
        try:
            return self._records.by_seq([seq]).get(seq)
        except StorageError as error:
            log.error("Left out of the index: %s", error)
            return None

    def _drop_document(self, seq: int) -> int | None:
        """Returns the position that it had."""
        for space, length, position in self._storage.execute(
            "DELETE FROM index_documents WHERE seq = ? RETURNING space, length, position", [seq]
        ):
            self._add_to_totals(space, -1, -length)
            return int(position)

        return None

    def _position(self, stored: Stored, earlier: int | None) -> int:
        """A hash of the session in the high bits, and the place within it in the low ones."""
        thread = zlib.crc32(f"{stored.space}|{stored.memory.session_id or ''}".encode()) >> 2
        if earlier is not None and earlier >> _THREAD_SHIFT == thread:
            return earlier

        first = thread << _THREAD_SHIFT
        [(last,)] = self._storage.query(
            "SELECT max(position) FROM index_documents"
            " WHERE space = ? AND position >= ? AND position < ?",
            [stored.space, first, first + (1 << _THREAD_SHIFT)],
        )
        return first if last is None else int(last) + 1

    def _add_to_totals(self, space: int, documents: int, length: int) -> None:
        self._storage.execute(
            """
            INSERT INTO index_totals VALUES (?, ?, ?) ON CONFLICT (space) DO UPDATE
            SET documents = index_totals.documents + excluded.documents,
                length = index_totals.length + excluded.length
            """,
            [space, documents, length],
        )
