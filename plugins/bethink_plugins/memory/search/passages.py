"""For one search: each candidate's passage that is nearest the query."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bethink import Storage
from bethink.contracts.embedding import Floats
from bethink.contracts.storage import Params
from bethink_plugins.memory.indexing.encoding import closest_words, unpack_vectors
from bethink_plugins.memory.records.filters import Condition

# Of a long memory, these are compared, and the passage that the vector index found.
_LEADING_PASSAGES = 8

# A short memory's words come with its only passage. A long one's wait until its best is known.
_SELECT = """
    SELECT seq, id, start, stop, vector, ordinal, is_last,
        CASE WHEN ordinal = 0 AND is_last = 1 THEN words END
    FROM index_passages
"""


class Passage(NamedTuple):
    seq: int
    id: int
    start: int
    stop: int
    vector: bytes
    ordinal: int
    is_last: int
    # None if they have not been read.
    words: bytes | None


class Passages:
    """Reading needs no embedding of the query, and so can come before `compare`."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._read: set[int] = set()
        # By memory, what `memories_of` has come across: its only passage, or one that is far down.
        self._only: dict[int, Passage] = {}
        self._later: dict[int, Passage] = {}
        self._rows: list[Passage] = []
        self._blocks: list[Floats] = []
        # For each memory, the index of its best passage among the rows.
        self._best: dict[int, int] = {}
        # A row for each passage that has been compared, and a last one of zeros.
        self._vectors: Floats = np.zeros((1, 0), np.float32)
        self._cosines: Floats = np.zeros(1, np.float32)

    def read(self, seqs: Sequence[int]) -> None:
        new = [seq for seq in seqs if seq not in self._read]
        self._read.update(new)

        rows = [self._later.pop(seq) for seq in self._later.keys() & seqs]
        rows += [self._only[seq] for seq in new if seq in self._only]
        if unknown := [seq for seq in new if seq not in self._only]:
            rows += self._select("WHERE seq IN ? AND ordinal < ?", [unknown, _LEADING_PASSAGES])

        if rows:
            self._rows += rows
            self._blocks.append(unpack_vectors([row.vector for row in rows]))

    def memories_of(self, ids: list[int], condition: Condition | None = None) -> list[int]:
        """Those that pass it, in the order of these passages, which are the nearest first."""
        clauses, params = "AS p WHERE id IN ?", condition.params if condition else []
        if condition:
            clauses += (
                f" AND EXISTS (SELECT 1 FROM memories AS m WHERE m.seq = p.seq AND {condition.sql})"
            )

        rows = {row.id: row for row in self._select(clauses, [ids, *params])}
        firsts: dict[int, Passage] = {}
        for id in filter(rows.__contains__, ids):
            firsts.setdefault(rows[id].seq, rows[id])

        for seq, row in firsts.items():
            if seq not in self._read and row.ordinal == 0 and row.is_last:
                self._only[seq] = row
            elif row.ordinal >= _LEADING_PASSAGES:
                self._later[seq] = row

        return list(firsts)

    def compare(self, query: Floats) -> None:
        if self._vectors.shape == (len(self._rows) + 1, len(query)):
            return

        self._vectors = np.concatenate([*self._blocks, np.zeros((1, len(query)), np.float32)])
        self._cosines = self._vectors @ query
        order = self._cosines[:-1].argsort().tolist()
        self._best = {self._rows[index].seq: index for index in order}  # the best is written last

    def best(self, seq: int) -> Passage | None:
        return self._rows[self._best[seq]] if seq in self._best else None

    def vectors_and_cosines(self, seqs: Sequence[int]) -> tuple[Floats, Floats]:
        """Zeros for a memory that has no passage yet."""
        rows = np.array([self._best.get(seq, -1) for seq in seqs], np.intp)
        return self._vectors.take(rows, axis=0), self._cosines[rows]

    def closest_words(self, seqs: Sequence[int], query_words: Floats) -> Floats:
        """A row a memory, a column a query word: the cosine of its passage's closest word."""
        rows = {at: self._rows[self._best[seq]] for at, seq in enumerate(seqs) if seq in self._best}
        words = {row.id: row.words for row in rows.values()}
        if unread := [id for id, packed in words.items() if packed is None]:
            select = "SELECT id, words FROM index_passages WHERE id IN ?"
            words.update(self._storage.query(select, [unread]))

        matches = np.zeros((len(seqs), len(query_words)), np.float32)
        if found := {at: packed for at, row in rows.items() if (packed := words[row.id])}:
            matches[list(found)] = closest_words(query_words, list(found.values()))

        return matches

    def _select(self, clauses: str, params: Params) -> list[Passage]:
        return list(map(Passage._make, self._storage.query(f"{_SELECT} {clauses}", params)))
