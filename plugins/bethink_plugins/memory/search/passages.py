"""For one search: each candidate's passage that is nearest the query."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bethink import Storage
from bethink.contracts.embedding import Floats
from bethink.contracts.storage import Row
from bethink_plugins.memory.indexing.encoding import closest_words, unpack_vectors

# Of a long memory, these are compared, and the passage that the vector index found.
LEADING_PASSAGES = 8

_SELECT = "SELECT seq, id, start, stop, vector FROM index_passages"


class Passage(NamedTuple):
    id: int
    start: int
    stop: int


class Passages:
    """Reading needs no embedding of the query, and so can come before `compare`."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._read: set[int] = set()
        self._read_later: set[int] = set()
        self._rows: list[Row] = []
        self._blocks: list[Floats] = []
        # For each memory, the index of its best passage among the rows.
        self._best: dict[int, int] = {}
        # A row for each passage that has been compared, and a last one of zeros.
        self._vectors: Floats = np.zeros((1, 0), np.float32)
        self._cosines: Floats = np.zeros(1, np.float32)

    def read(self, seqs: Sequence[int], later: Mapping[int, int]) -> None:
        """`later` has, for some memories, a passage that is not among their leading ones."""
        if new := [seq for seq in seqs if seq not in self._read]:
            self._read.update(new)
            self._select("seq IN ? AND ordinal < ?", new, LEADING_PASSAGES)

        if ids := {later[seq] for seq in later.keys() & seqs} - self._read_later:
            self._read_later |= ids
            self._select("id IN ?", list(ids))

    def compare(self, query: Floats) -> None:
        if self._vectors.shape == (len(self._rows) + 1, len(query)):
            return

        self._vectors = np.concatenate([*self._blocks, np.zeros((1, len(query)), np.float32)])
        self._cosines = self._vectors @ query
        order = self._cosines[:-1].argsort().tolist()
        self._best = {self._rows[index][0]: index for index in order}  # the best is written last

    def best(self, seq: int) -> Passage | None:
        return Passage(*self._rows[self._best[seq]][1:4]) if seq in self._best else None

    def vectors_and_cosines(self, seqs: Sequence[int]) -> tuple[Floats, Floats]:
        """Zeros for a memory that has no passage yet."""
        rows = np.array([self._best.get(seq, -1) for seq in seqs], np.intp)
        return self._vectors.take(rows, axis=0), self._cosines[rows]

    def closest_words(self, seqs: Sequence[int], query_words: Floats) -> Floats:
        """A row a memory, a column a query word: the cosine of its passage's closest word."""
        best = self._best
        places = {self._rows[best[seq]][1]: at for at, seq in enumerate(seqs) if seq in best}
        rows = self._storage.query(
            "SELECT id, words FROM index_passages WHERE id IN ? AND length(words) > 0",
            [list(places)],
        )

        matches = np.zeros((len(seqs), len(query_words)), np.float32)
        if rows:
            ids, words = zip(*rows, strict=True)
            matches[[places[id] for id in ids]] = closest_words(query_words, words)

        return matches

    def _select(self, condition: str, *params: object) -> None:
        if rows := self._storage.query(f"{_SELECT} WHERE {condition}", params):
            self._rows += rows
            self._blocks.append(unpack_vectors([row[4] for row in rows]))
