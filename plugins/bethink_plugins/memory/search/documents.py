"""For one search: what the keyword index knows of each candidate."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bethink import Evidence, Storage
from bethink.contracts.embedding import Floats
from bethink_plugins.memory.search.query import Query
from bethink_plugins.memory.search.term_matching import TermMatcher
from bethink_support.terms import STOP_TERMS, count_terms

_SELECT = """
    SELECT seq, length, timestamp, position, ends_in_question, mentions_time,
        author, opening, importance, terms, event_type
    FROM index_documents JOIN memories USING (seq) WHERE seq IN ?
"""


class Document(NamedTuple):
    # In the arrays.
    row: int
    position: int
    terms: bytes
    event_type: str


class Documents:
    """Reading needs no embedding of the query, and so can come before `evidence`."""

    def __init__(
        self, storage: Storage, query: Query, eligible: Callable[[Sequence[int]], list[int]]
    ) -> None:
        self._storage = storage
        self._query = query
        self._eligible = eligible
        self._matcher = TermMatcher(query)
        self.known: dict[int, Document] = {}

        # A row for each of the whole numbers that `read` lists, and a column for each memory.
        self._numbers: NDArray[np.int64] = np.empty((9, 0), np.int64)
        self._importances: NDArray[np.float64] = np.empty(0)
        self._term_matches: Floats = np.empty((0, len(query.terms)), np.float32)

    def read(self, seqs: Sequence[int]) -> None:
        new = [seq for seq in seqs if seq not in self.known]
        if not (rows := self._storage.query(_SELECT, [new]) if new else []):
            return

        *plain, authors, openings, importances, terms, types = zip(*rows, strict=True)
        found, _, _, positions, _, _ = plain
        named, eligible = self._query.named, set(self._eligible(found))
        numbers = np.array(
            [
                *plain,
                [seq in eligible for seq in found],
                [bool(name) and not named.isdisjoint(_name_terms(name)) for name in authors],
                [term in named for term in openings],
            ],
            np.int64,
        )

        places = range(len(self.known), len(self.known) + len(found))
        documents = map(Document._make, zip(places, positions, terms, types, strict=True))
        self.known.update(zip(found, documents, strict=True))

        matches = self._matcher.matches(terms, lengths=numbers[1])
        self._numbers = np.concatenate([self._numbers, numbers], axis=1)
        self._importances = np.concatenate([self._importances, importances])
        self._term_matches = np.concatenate([self._term_matches, matches])

    def evidence(self, seqs: Sequence[int], vectors: Floats, cosines: Floats) -> Evidence:
        rows = np.array([self.known[seq].row for seq in seqs], np.intp)
        numbers = self._numbers.take(rows, axis=1)
        ids, lengths, times, positions = numbers[:4]
        asks, dated, eligible, author_named, opening_named = numbers[4:].astype(bool)

        return Evidence(
            ids=ids,
            eligible=eligible,
            term_matches=self._term_matches.take(rows, axis=0),
            vectors=vectors,
            cosines=cosines,
            lengths=lengths,
            timestamps=times / 1e6,
            importances=self._importances[rows],
            positions=positions,
            author_named=author_named,
            opening_named=opening_named,
            ends_in_question=asks,
            mentions_time=dated,
        )


@lru_cache(maxsize=1024)
def _name_terms(author: str) -> frozenset[str]:
    return frozenset(count_terms(author)) - STOP_TERMS
