"""The `Corpus` contract: what a ranker may ask about the memories in one search."""

from collections.abc import Sequence
from datetime import datetime
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bethink import Evidence, Storage, TextIndex
from bethink.contracts.embedding import Floats
from bethink.contracts.storage import Row
from bethink_plugins.memory.indexing.encoding import (
    significant_words,
)
from bethink_plugins.memory.indexing.term_sets import COUNT_BITS, MAX_COUNT, STOP_HASHES, term_hash
from bethink_plugins.memory.records.filters import Condition
from bethink_plugins.memory.search.candidates import Candidates
from bethink_plugins.memory.search.meaning import VectorQuery
from bethink_plugins.memory.search.passages import Passages
from bethink_plugins.memory.search.query import Query
from bethink_plugins.memory.search.relevance import Measure, Measurer, WordMatches, log_odds
from bethink_plugins.memory.search.rivals import Rivals
from bethink_support.agents.turns import HISTORY_TYPES
from bethink_support.terms import STOP_TERMS, count_terms

# BM25's saturation and length normalisation.
_K1 = 1.2
_B = 0.6

_DOCUMENTS = """
    SELECT seq, length, timestamp, importance, position, author, opening, ends_in_question,
        mentions_time, terms, event_type
    FROM index_documents AS d JOIN memories USING (seq)
"""
_POSITION, _TERMS, _TYPE = 4, 9, 10
_SIEVE = 4096
_NO_FORMS = np.empty((3, 0), np.int64)
_STOP_HASHES = np.array(sorted(STOP_HASHES), np.uint32)


class _Forms(NamedTuple):
    """An entry for each stored term that counts as one of the query's."""

    hashes: NDArray[np.int64]
    columns: NDArray[np.int64]
    shares: NDArray[np.number]
    # True at the low bits of each hash, which rules most other terms out in one step.
    sieve: NDArray[np.bool_]


class SearchCorpus:
    def __init__(
        self,
        storage: Storage,
        query: Query,
        condition: Condition,
        text: TextIndex | None,
        meaning: VectorQuery | None,
        now: datetime,
    ) -> None:
        self._storage = storage
        self._query = query
        self._text = text
        self._meaning = meaning
        self._candidates = Candidates(storage, query, condition)
        self._rivals = Rivals(storage, query)
        self._measurer = Measurer(query, meaning.calibration if meaning else None)

        self.query = query.text
        self.now = now
        self.size = query.documents
        self.term_weights = np.array([term.weight for term in query.terms], np.float32)
        self.passages = Passages(storage)

        # A ranker asks again as its pool grows.
        self._documents: dict[int, Row] = {}
        self._word_matches: dict[int, Floats] = {}

    def terms_in(self, text: str) -> NDArray[np.bool_]:
        present = count_terms(text)
        return np.array([term.text in present for term in self._query.terms], bool)

    @property
    def query_vector(self) -> Floats | None:
        return self._meaning.embedding().vector if self._meaning else None

    def nearest(self, k: int) -> list[int]:
        if self._meaning is None:
            return []

        self._prepare()
        return self._candidates.nearest(self._meaning.vectors, self._meaning.embedding().vector, k)

    def matching(self, k: int) -> list[int]:
        found = self._candidates.matching(self._text, k) if self._text else []
        self._load(found)  # the model is probably still at work
        return found

    def _prepare(self) -> None:
        """Works out what needs only the query's text, in place of waiting for the model."""
        _ = self._forms, self._rivals.chosen, self._measurer.traits

    def evidence(self, ids: Sequence[int]) -> Evidence:
        self._load(ids)
        if (query := self.query_vector) is not None:
            self.passages.compare(query)

        rows = [self._documents[id] for id in sorted(self._documents.keys() & ids)]
        columns = list(zip(*rows, strict=True))[:_TYPE] or [()] * _TYPE
        seqs, lengths, times, importances, positions, authors, opening, asks, dated, terms = columns

        named, eligible = self._query.named, set(self._candidates.eligible(seqs))
        named_authors = {name for name in set(authors) if not named.isdisjoint(_name_terms(name))}
        vectors, sizes = self.passages.vectors(seqs), np.array(lengths, np.int64)

        return Evidence(
            ids=np.array(seqs, np.int64),
            eligible=np.array([seq in eligible for seq in seqs], bool),
            term_matches=self._term_matches(terms, sizes),
            vectors=vectors,
            cosines=vectors.sum(axis=1) if query is None else vectors @ query,
            lengths=sizes,
            timestamps=np.array(times, np.float64) / 1e6,
            importances=np.array(importances, np.float64),
            positions=np.array(positions, np.int64),
            author_named=np.array([name in named_authors for name in authors], bool),
            opening_named=np.array([term in named for term in opening], bool),
            ends_in_question=np.array(asks, bool),
            mentions_time=np.array(dated, bool),
        )

    def neighbours(self, ids: Sequence[int], reach: int) -> list[int]:
        steps = range(-reach, reach + 1)
        wanted = {self._documents[id][_POSITION] + step for id in ids for step in steps}

        rows = self._storage.query(
            "SELECT seq FROM index_documents WHERE space IN ? AND position IN ?",
            [list(self._query.totals), list(wanted)],
        )
        return [seq for (seq,) in rows]

    @cached_property
    def word_weights(self) -> Floats | None:
        if self._meaning is None or not self._word_places:
            return None

        words = self._meaning.embedding().words
        return np.array(self._query.idf_of([words[at] for at in self._word_places]), np.float32)

    def word_matches(self, ids: Sequence[int]) -> Floats:
        vectors = self._meaning.embedding().word_vectors if self._meaning else None
        if vectors is None or not self._word_places:
            return np.zeros((len(ids), len(self._word_places)), np.float32)

        if new := [id for id in ids if id not in self._word_matches]:
            closest = self.passages.closest_words(new, vectors[self._word_places])
            self._word_matches.update(zip(new, closest, strict=True))

        rows = [self._word_matches[id] for id in ids]
        return np.array(rows, np.float32).reshape(len(ids), len(self._word_places))

    def relevance(self, evidence: Evidence) -> Floats:
        types = [self._documents[id][_TYPE] for id in evidence.ids.tolist()]
        rivals = np.array([self._rivals.of(event_type) for event_type in types], float)
        is_history = np.array([event_type in HISTORY_TYPES for event_type in types], bool)
        embedded = np.asarray(evidence.vectors.any(axis=1))
        return log_odds(self.measures(evidence), embedded, rivals, is_history)

    def measures(self, evidence: Evidence) -> dict[str, Measure]:
        words = None
        if self._meaning and self.word_weights is not None:
            spelt = [self._meaning.embedding().words[place] for place in self._word_places]
            words = WordMatches(spelt, self.word_weights, self.word_matches(evidence.ids.tolist()))

        return self._measurer.measure(evidence, words)

    def resemblance(self, ids: Sequence[int]) -> Floats:
        rows, entries = _unpack_terms([self._documents[id][_TERMS] for id in ids])
        significant = ~_isin(entries >> COUNT_BITS, _STOP_HASHES)
        rows, hashes = rows[significant], entries[significant] >> COUNT_BITS

        # Only a term that occurs twice can be shared, which keeps the matrix narrow.
        _, columns, counts = np.unique(hashes, return_inverse=True, return_counts=True)
        shared = counts[columns] > 1
        holds = np.zeros((len(ids), np.count_nonzero(counts > 1)), np.float32)
        holds[rows[shared], (np.cumsum(counts > 1) - 1)[columns[shared]]] = 1

        sizes = np.bincount(rows, minlength=len(ids)).clip(1)
        return np.asarray(2 * (holds @ holds.T) / (sizes[:, None] + sizes), np.float32)

    @cached_property
    def _word_places(self) -> list[int]:
        return significant_words(self._meaning.embedding()) if self._meaning else []

    @cached_property
    def _forms(self) -> _Forms:
        found = [
            (term_hash(form), column, share)
            for column, term in enumerate(self._query.terms)
            for form, (share, _) in term.forms.items()
        ]
        hashes, columns, shares = map(np.array, zip(*found, strict=True)) if found else _NO_FORMS
        sieve = np.zeros(_SIEVE, bool)
        sieve[hashes % _SIEVE] = True
        return _Forms(hashes, columns, shares, sieve)

    def _term_matches(self, packed: Sequence[bytes], lengths: NDArray[np.int64]) -> Floats:
        matches = np.zeros((len(packed), len(self._query.terms)), np.float32)
        if not matches.size:
            return matches

        owners, entries = _unpack_terms(packed)
        hashes, columns, shares, sieve = self._forms

        present = sieve.take((entries >> COUNT_BITS) & (_SIEVE - 1)).nonzero()[0]
        entry, form = ((entries[present] >> COUNT_BITS)[:, None] == hashes).nonzero()
        rows = owners[present[entry]]
        counts = entries[present[entry]] & MAX_COUNT

        # A very long memory is matched by a passage of it, so its length counts only so far.
        relative = np.minimum(lengths / self._query.mean_length, 6)
        saturated = counts * (_K1 + 1) / (counts + _K1 * (1 - _B + _B * relative[rows]))

        np.maximum.at(matches, (rows, columns[form]), (saturated * shares[form]).astype(np.float32))
        return matches

    def similarity(self, seq: int) -> float | None:
        if self.query_vector is None or self.passages.best(seq) is None:
            return None

        return round(float(self.passages.vectors([seq])[0] @ self.query_vector), 4)

    def _load(self, seqs: Sequence[int]) -> None:
        if new := [seq for seq in seqs if seq not in self._documents]:
            rows = self._storage.query(f"{_DOCUMENTS} WHERE seq IN ?", [new])
            self._documents.update({row[0]: row for row in rows})

        if self._meaning:
            self.passages.read(seqs, self._candidates.later_passages)


def _isin(values: NDArray[np.integer], in_order: NDArray[np.uint32]) -> NDArray[np.bool_]:
    """Like np.isin, which would sort the many values and not the few to look for."""
    return np.asarray(in_order.take(in_order.searchsorted(values), mode="clip") == values)


def _unpack_terms(packed: Sequence[bytes]) -> tuple[NDArray[np.intp], NDArray[np.uint32]]:
    """Every entry of these documents, and beside it the index of its document."""
    sizes = np.array([len(terms) // 4 for terms in packed], np.intp)
    return np.repeat(np.arange(len(packed)), sizes), np.frombuffer(b"".join(packed), "<u4")


@lru_cache(maxsize=1024)
def _name_terms(author: str | None) -> frozenset[str]:
    return frozenset(count_terms(author or "")) - STOP_TERMS
