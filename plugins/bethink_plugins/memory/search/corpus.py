"""The `Corpus` contract: what a ranker may ask about the memories in one search.

The query is embedded meanwhile. Only what needs the embedding waits for it.
"""

from collections.abc import Sequence
from datetime import datetime
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bethink import Evidence, Storage, TextIndex
from bethink.contracts.embedding import Floats
from bethink_plugins.memory.indexing.encoding import significant_words
from bethink_plugins.memory.records.filters import Condition
from bethink_plugins.memory.search.candidates import Candidates
from bethink_plugins.memory.search.documents import Documents
from bethink_plugins.memory.search.meaning import VectorQuery
from bethink_plugins.memory.search.query import Query
from bethink_plugins.memory.search.relevance import Measure, Measurer, WordMatches, log_odds
from bethink_plugins.memory.search.rivals import count_chosen
from bethink_plugins.memory.search.term_matching import resemblances
from bethink_support.agents.turns import HISTORY_TYPES
from bethink_support.terms import count_terms


class SearchCorpus:
    def __init__(
        self,
        storage: Storage,
        query: Query,
        condition: Condition,
        text: TextIndex | None,
        meaning: VectorQuery | None,
        now: datetime,
        *,
        explains: bool,
    ) -> None:
        self._storage = storage
        self._query = query
        self._text = text
        self._meaning = meaning
        self._candidates = Candidates(storage, query, condition)
        self._documents = Documents(storage, query, self._candidates.eligible)
        self._chosen = count_chosen(storage, query)
        self._measurer = Measurer(query, meaning.calibration if meaning else None)

        self.query = query.text
        self.now = now
        self.explains = explains
        self.size = query.documents
        self.term_weights = np.array([term.weight for term in query.terms], np.float32)
        self.embedded_share = self._share_in(meaning.text) if meaning else 1.0
        self.passages = self._candidates.passages

        # The test of relevance asks for the same memories as the ranker.
        self._word_matches: dict[tuple[int, ...], Floats] = {}

    def terms_in(self, text: str) -> NDArray[np.bool_]:
        present = count_terms(text)
        return np.array([term.text in present for term in self._query.terms], bool)

    @property
    def query_vector(self) -> Floats | None:
        return self._meaning.embedding().vector if self._meaning else None

    def nearest(self, k: int) -> list[int]:
        if self._meaning is None:
            return []

        return self._candidates.nearest(self._meaning.vectors, self._meaning.embedding().vector, k)

    def matching(self, k: int) -> list[int]:
        found = self._candidates.matching(self._text, k) if self._text else []
        self._read(found)  # the model is probably still at work
        return found

    def evidence(self, ids: Sequence[int]) -> Evidence:
        self._read(ids)
        if (query := self.query_vector) is not None:
            self.passages.compare(query)

        seqs = sorted(self._documents.known.keys() & ids)
        return self._documents.evidence(seqs, *self.passages.vectors_and_cosines(seqs))

    def neighbours(self, ids: Sequence[int], reach: int) -> list[int]:
        steps = range(-reach, reach + 1)
        wanted = {self._documents.known[id].position + step for id in ids for step in steps}

        rows = self._storage.query(
            "SELECT seq FROM index_documents WHERE space IN ? AND position IN ?",
            [list(self._query.totals), list(wanted)],
        )
        return [seq for (seq,) in rows]

    @cached_property
    def word_weights(self) -> Floats | None:
        return np.array(self._query.idf_of(self._words), np.float32) if self._words else None

    def word_matches(self, ids: Sequence[int]) -> Floats:
        vectors = self._meaning.embedding().word_vectors if self._meaning else None
        if vectors is None or not self._words:
            return np.zeros((len(ids), len(self._words)), np.float32)

        if (asked := tuple(ids)) not in self._word_matches:
            self._word_matches[asked] = self.passages.closest_words(ids, vectors[self._word_places])

        return self._word_matches[asked]

    def relevance(self, evidence: Evidence) -> Floats:
        types = [self._documents.known[id].event_type for id in evidence.ids.tolist()]
        is_history = np.array([event_type in HISTORY_TYPES for event_type in types], bool)
        rivals = np.where(is_history, self._query.documents, self._chosen)
        return log_odds(self.measures(evidence), evidence.cosines != 0, rivals, is_history)

    def measures(self, evidence: Evidence) -> dict[str, Measure]:
        words = None
        if self.word_weights is not None:
            cosines = self.word_matches(evidence.ids.tolist())
            words = WordMatches(self._words, self.word_weights, cosines)

        return self._measurer.measure(evidence, words)

    def resemblance(self, ids: Sequence[int]) -> Floats:
        return resemblances([self._documents.known[id].terms for id in ids])

    def similarity(self, seq: int) -> float | None:
        if self.passages.best(seq) is None:
            return None

        return round(float(self.passages.vectors_and_cosines([seq])[1][0]), 4)

    def _share_in(self, text: str) -> float:
        if text == self.query or not len(self.term_weights):
            return 1

        return float(self.term_weights @ self.terms_in(text) / self.term_weights.sum())

    def _read(self, seqs: Sequence[int]) -> None:
        self._documents.read(seqs)
        if self._meaning:
            self.passages.read(seqs)

    @cached_property
    def _word_places(self) -> list[int]:
        return significant_words(self._meaning.embedding()) if self._meaning else []

    @cached_property
    def _words(self) -> list[str]:
        words = self._meaning.embedding().words if self._meaning else ()
        return [words[place] for place in self._word_places]
