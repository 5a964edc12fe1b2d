"""The signals of the contextual ranker. Each is an array with an entry for each candidate."""

import re
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bethink import Corpus, Evidence
from bethink.contracts.embedding import Floats
from bethink_support.dates import Dates

Signal = NDArray[np.floating]

# How much a neighbour's match counts, by its offset. An answer follows its question.
_NEIGHBOURS = {-1: 1.0, -2: 0.8, 1: 0.7, 2: 0.5}
REACH = max(_NEIGHBOURS)

# A memory from hours later or earlier is not context, even if it is the next one.
_MAX_CONTEXT_GAP_SECONDS = 6 * 3600
_NEARBY_POSITIONS = 6
# People tell of a day for a while after it.
_DATE_FADE_BEFORE, _DATE_FADE_AFTER = 86_400 / 2, 86_400 * 3
# The cosine of a word with the closest word of an unrelated text.
_CHANCE_WORD_MATCH = 0.3
# About what one occurrence of a term scores in the longest of memories.
_ANY_MATCH = 0.38
# Without a model, little else tells a memory that is on the subject from a long one.
_BM25_SHARE, _BM25_SHARE_WITHOUT_MODEL = 1 / 3, 2 / 3

_ASKS_WHEN = re.compile(r"\W*(when|how long|(in )?(what|which) (year|month|day|date|time))\b", re.I)


class Signals:
    def __init__(self, corpus: Corpus, evidence: Evidence, dates: Dates) -> None:
        self._corpus = corpus
        self._dates = dates
        self.evidence = evidence
        self.word_matches: Floats | None = None
        self.embedded: NDArray[np.bool_] = evidence.cosines != 0
        self._all_embedded = self.embedded.all()
        self._none: Signal = np.zeros(len(evidence.ids))

    @cached_property
    def coverage(self) -> Signal:
        """The share of the query's terms, by IDF, that a memory holds."""
        return self._by_term(self.evidence.term_matches.clip(0, 0.7) / 0.7)

    @cached_property
    def exact(self) -> NDArray[np.bool_]:
        """Holds every term of the query, the words of its dates aside."""
        needed = ~self._corpus.terms_in(self._dates.wording)
        return np.asarray((self.evidence.term_matches[:, needed] > 0).all(axis=1) & needed.any())

    @cached_property
    def keywords(self) -> Signal:
        """As a share of the best: by BM25, and by the terms that a memory holds at any length.

        Among many short memories, BM25 alone would lose a long one that has all the words.
        """
        matches, weights = self.evidence.term_matches, self._corpus.term_weights
        bm25, held = matches @ weights, np.minimum(matches, _ANY_MATCH) @ weights
        bm25, held = (each / max(each.max(), 1e-9) for each in (bm25, held))
        share = _BM25_SHARE_WITHOUT_MODEL if self._corpus.query_vector is None else _BM25_SHARE
        return np.asarray(share * bm25 + (1 - share) * held)

    @cached_property
    def cosines(self) -> Signal:
        """A memory that is not embedded yet is taken to mean what its words say."""
        if self._all_embedded:
            return self.evidence.cosines

        return np.where(self.embedded, self.evidence.cosines, 0.1 + 0.5 * self.coverage)

    @cached_property
    def meaning(self) -> Signal:
        """The cosine, from 0 for a middling candidate to 1 for the best: models differ in range."""
        in_order = np.sort(self.cosines).tolist()
        middle = min(in_order[len(in_order) // 2], in_order[-1] - 0.2)
        return np.asarray((self.cosines - middle) / (in_order[-1] - middle))

    @cached_property
    def words(self) -> Signal:
        """Late interaction: how well each query word is matched by some word, weighted by IDF."""
        if self.word_matches is None:
            return self._none

        measured = self._by_word(self.word_matches) - _CHANCE_WORD_MATCH
        return (
            measured
            if self._all_embedded
            else np.where(self.embedded, measured, 0.55 * self.coverage)
        )

    @cached_property
    def date(self) -> Signal:
        if not self._dates.periods:
            return self._none

        starts, ends = np.array(self._dates.periods).T
        times = self.evidence.timestamps[:, None]
        after = np.minimum(ends - starts, _DATE_FADE_AFTER)
        outside = np.maximum((starts - times) / _DATE_FADE_BEFORE, (times - ends) / after)
        return np.asarray(np.exp(-outside.clip(0, 50)).max(axis=1))

    @cached_property
    def dialogue(self) -> float:
        """From 0 to 1, by the share of questions: commits and notes ask none, and stand alone."""
        asking = int(np.count_nonzero(self.evidence.ends_in_question))
        return min(max(asking - 1, 0) / (0.05 * len(self.evidence.ids) + 1), 1)

    @cached_property
    def first_pass_score(self) -> Signal:
        """Good enough to choose what deserves a closer look."""
        score = self.keywords + 0.6 * self.meaning + 0.5 * self.date
        if self.dialogue:
            score += (
                0.3 * self.dialogue * (self.evidence.author_named | self.evidence.opening_named)
            )

        return np.asarray(score)

    def all(self) -> dict[str, Signal]:
        evidence, dialogue = self.evidence, self.dialogue
        match = self.keywords + 0.6 * self.meaning + 3 * self.words
        lead = np.maximum(match - np.sort(match)[-50:][0], 0)
        asks_when = _ASKS_WHEN.match(self._corpus.query) is not None
        read = self._corpus.embedded_share

        return {
            "keywords": self.keywords,
            "meaning": read * self.meaning,
            "words": read * self.words,
            "topic": read * self._topic(lead),
            "author": (evidence.author_named | evidence.opening_named & bool(dialogue)) * 1.0,
            "date": self.date,
            "when": evidence.mentions_time * float(asks_when),
            **self._in_dialogue(lead),
            "importance": evidence.importances / 50 - 1,
        }

    def _in_dialogue(self, lead: Signal) -> dict[str, Signal]:
        measures = {
            "context": self._context,
            "reply": lambda: self._neighbour_values(lead * self.evidence.ends_in_question, -1),
            "session": lambda: self._nearby(lead),
            "statement": self._statement,
        }
        return {
            name: self.dialogue * measure() if self.dialogue else self._none
            for name, measure in measures.items()
        }

    def _topic(self, lead: Signal) -> Signal:
        """Likeness to the best few, which finds more of the same."""
        vectors = self.evidence.vectors
        if not self.embedded.any():
            return self._none

        centred = vectors - vectors.sum(axis=0) / int(np.count_nonzero(self.embedded))
        scales = self.embedded / np.maximum(np.sqrt(np.vecdot(centred, centred)), 1e-6)
        best = lead.argsort()[-5:]
        topic = (lead * scales)[best].astype(np.float32) @ centred[best]
        return np.asarray(centred @ topic * scales / max(lead[best].sum(), 1e-9))

    def _context(self) -> Signal:
        """How much of the query that a memory lacks is said just before or after it."""
        terms = self.evidence.term_matches.clip(0, 1)
        gain = self._by_term(self._with_neighbours(terms) - terms)

        if self.word_matches is not None:
            above = (self.word_matches - _CHANCE_WORD_MATCH).clip(0)
            gain = (gain + 2 * self._by_word(self._with_neighbours(above) - above)) / 2

        return gain

    def _nearby(self, lead: Signal) -> Signal:
        """How well the stretch of the session around a memory matches."""
        strong = np.flatnonzero(lead)
        distances = np.abs(self.evidence.positions[:, None] - self.evidence.positions[strong])
        closeness = np.exp(-distances.clip(0, 300) / _NEARBY_POSITIONS) * (distances > 0)
        return np.asarray(np.log1p(closeness @ lead[strong]))

    def _statement(self) -> Signal:
        """In a conversation, a long statement tells more than a question or a nod."""
        lengths = np.log1p(self.evidence.lengths.clip(0, 60)) - np.log1p(15)
        return np.asarray(lengths / 2 - 0.5 * self.evidence.ends_in_question)

    def _with_neighbours(self, matches: Signal) -> Signal:
        shifted = [
            share * self._neighbour_values(matches, step) for step, share in _NEIGHBOURS.items()
        ]
        return np.asarray(np.maximum.reduce([matches, *shifted]))

    def _neighbour_values(self, values: Signal, step: int) -> Signal:
        """Each memory's neighbour's value, or 0 where it has none in the pool."""
        positions, times = self.evidence.positions, self.evidence.timestamps
        order = np.argsort(positions)
        rows = order[np.searchsorted(positions, positions + step, sorter=order) % len(order)]
        close_in_time = abs(times[rows] - times) < _MAX_CONTEXT_GAP_SECONDS
        there = (positions[rows] == positions + step) & close_in_time

        return np.asarray((values[rows].T * there).T)

    def _by_term(self, matches: Signal) -> Signal:
        weights = self._corpus.term_weights
        return np.asarray(matches @ weights / max(weights.sum(), 1e-9))

    def _by_word(self, matches: Signal) -> Signal:
        weights = self._corpus.word_weights
        assert weights is not None
        return np.asarray(matches @ weights / weights.sum())
