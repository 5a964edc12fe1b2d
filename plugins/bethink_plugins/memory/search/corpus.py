"""The `Corpus` contract: what a ranker may ask about the memories in one search."""

from collections.abc import Sequence
from datetime import datetime
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from bethink import Embedding, Evidence, Storage, TextIndex, VectorIndex
from bethink.contracts.embedding import Floats
from bethink_plugins.memory.filters import Condition
from bethink_plugins.memory.indexing.encoding import unpack_vectors
from bethink_plugins.memory.indexing.term_sets import COUNT_BITS, MAX_COUNT, term_hash
from bethink_plugins.memory.search.candidates import Candidates
from bethink_plugins.memory.search.query import Query
from bethink_plugins.memory.text.terms import STOP_TERMS, count_terms

# BM25's saturation and length normalisation.
_K1 = 1.2
_B = 0.6

# Of a long memory, these and the passage that the vector index found.
_LEADING_PASSAGES = 8

_DOCUMENTS = """
    SELECT seq, length, timestamp, importance, position, author, opening, ends_in_question,
        mentions_time, terms
    FROM index_documents AS d JOIN memories USING (seq)
"""


class Meaning(NamedTuple):
    """The query's embedding, and the index to look it up in."""

    embedding: Embedding
    vectors: VectorIndex


class BestPassage(NamedTuple):
    id: int
    start: int
    stop: int


class SearchCorpus:
    def __init__(
        self,
        storage: Storage,
        query: Query,
        condition: Condition,
        text: TextIndex | None,
        meaning: Meaning | None,
        now: datetime,
    ) -> None:
        self._storage = storage
        self._query = query
        self._text = text
        self._meaning = meaning
        self._candidates = Candidates(storage, query, condition)

        self.query = query.text
        self.now = now
        self.term_weights = np.array([term.weight for term in query.terms], np.float32)
        self.query_vector = meaning.embedding.vector if meaning else None
        self.best_passages: dict[int, BestPassage] = {}

    def nearest(self, k: int) -> list[int]:
        if self._meaning is None:
            return []

        return self._candidates.nearest(self._meaning.vectors, self._meaning.embedding.vector, k)

    def matching(self, k: int) -> list[int]:
        return self._candidates.matching(self._text, k) if self._text else []

    def evidence(self, ids: Sequence[int]) -> Evidence:
        rows = self._storage.query(f"{_DOCUMENTS} WHERE seq IN ? ORDER BY seq", [list(ids)])
        columns = list(zip(*rows, strict=True)) or [()] * 10
        seqs, lengths, times, importances, positions, authors, openings, asks, dated, terms = (
            columns
        )

        named = self._query.named
        vectors = self._best_vectors(seqs)

        return Evidence(
            ids=np.array(seqs, np.int64),
            eligible=np.isin(seqs, self._candidates.eligible(seqs)),
            term_matches=self._term_matches(terms, lengths),
            vectors=vectors,
            cosines=vectors.sum(axis=1)
            if self.query_vector is None
            else vectors @ self.query_vector,
            lengths=np.array(lengths, np.int64),
            timestamps=np.array(times, np.float64) / 1e6,
            importances=np.array(importances, np.float64),
            positions=np.array(positions, np.int64),
            author_named=np.array([not named.isdisjoint(_name_terms(a)) for a in authors], bool),
            opening_named=np.array([opening in named for opening in openings], bool),
            ends_in_question=np.array(asks, bool),
            mentions_time=np.array(dated, bool),
        )

    @cached_property
    def _forms(self) -> list[tuple[int, int, float]]:
        """For each stored term that counts: its hash, its query term's column, and its share."""
        return [
            (term_hash(form), column, share)
            for column, term in enumerate(self._query.terms)
            for form, (share, _) in term.forms.items()
        ]

    def _term_matches(self, packed: Sequence[bytes], lengths: Sequence[int]) -> Floats:
        matches = np.zeros((len(packed), len(self._query.terms)), np.float32)
        if not matches.size:
            return matches

        entries = np.frombuffer(b"".join(packed), "<u4")
        ends = np.cumsum([len(terms) // 4 for terms in packed])
        hashes, columns, shares = map(np.array, zip(*self._forms, strict=True))

        present = np.flatnonzero(np.isin(entries >> COUNT_BITS, hashes.astype(np.uint32)))
        entry, form = np.nonzero((entries[present] >> COUNT_BITS)[:, None] == hashes)
        rows = np.searchsorted(ends, present[entry], "right")
        counts = entries[present[entry]] & MAX_COUNT

        # A very long memory is matched by a passage of it, so its length counts only so far.
        relative = np.minimum(np.array(lengths) / self._query.mean_length, 6)
        saturated = counts * (_K1 + 1) / (counts + _K1 * (1 - _B + _B * relative[rows]))

        np.maximum.at(matches, (rows, columns[form]), (saturated * shares[form]).astype(np.float32))
        return matches

    def _best_vectors(self, seqs: Sequence[int]) -> Floats:
        if self.query_vector is None:
            return np.zeros((len(seqs), 0), np.float32)

        vectors = np.zeros((len(seqs), len(self.query_vector)), np.float32)
        found = self._candidates.found_passages
        select = "SELECT seq, id, start, stop, vector FROM index_passages"

        rows = self._storage.query(
            f"{select} WHERE seq IN ? AND ordinal < ?"
            f" UNION ALL {select} WHERE id IN ? AND ordinal >= ?",
            [
                list(seqs),
                _LEADING_PASSAGES,
                [found[s] for s in seqs if s in found],
                _LEADING_PASSAGES,
            ],
        )
        if rows:
            passages = unpack_vectors([row[4] for row in rows])
            worst_first = np.argsort(passages @ self.query_vector).tolist()
            best = {rows[index][0]: index for index in worst_first}

            vectors[np.searchsorted(seqs, list(best))] = passages[list(best.values())]
            self.best_passages.update({seq: BestPassage(*rows[i][1:4]) for seq, i in best.items()})

        return vectors


@lru_cache(maxsize=1024)
def _name_terms(author: str | None) -> frozenset[str]:
    return frozenset(count_terms(author or "")) - STOP_TERMS
