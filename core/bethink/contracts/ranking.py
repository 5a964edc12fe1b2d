"""Rankers decide the order of hits. The search gathers the evidence that they ask for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from bethink.contracts.embedding import Floats


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """What is known of some memories for one query: an entry for each, in the order of `ids`."""

    ids: NDArray[np.int64]
    # False for a neighbour that the search's filters exclude: context, never a hit.
    eligible: NDArray[np.bool_]
    # A column for each query term: its BM25 weight without the IDF, 0 where it is absent.
    term_matches: Floats
    # The memory's passage that is nearest the query; zeros where there is none yet.
    vectors: Floats
    cosines: Floats
    # In terms, stop words aside.
    lengths: NDArray[np.int64]
    # In seconds since 1970.
    timestamps: NDArray[np.float64]
    importances: NDArray[np.float64]
    # Consecutive memories of a session, or of a project without sessions, differ by one.
    positions: NDArray[np.int64]
    # The query names the memory's author, or else its opening word.
    author_named: NDArray[np.bool_]
    opening_named: NDArray[np.bool_]
    ends_in_question: NDArray[np.bool_]
    mentions_time: NDArray[np.bool_]


class Corpus(Protocol):
    """The memories that one search may return, `size` at most. Ids only mean something in it."""

    query: str
    now: datetime
    size: int
    # The share of the query's terms, by IDF, that the model has read: below 1 for a long query.
    embedded_share: float
    explains: bool  # whether the caller wants each hit's `signals`

    @property
    def term_weights(self) -> Floats:
        """The IDF of each query term."""

    def terms_in(self, text: str) -> NDArray[np.bool_]:
        """For each query term, whether this text has it."""

    @property
    def query_vector(self) -> Floats | None:
        """None when there is no model to ask."""

    def nearest(self, k: int) -> list[int]:
        """The memories closest in meaning."""

    def matching(self, k: int) -> list[int]:
        """The memories that hold most of the query's rarer terms."""

    def evidence(self, ids: Sequence[int]) -> Evidence:
        """In ascending order of id, without any memory that has gone in the meantime."""

    # The rest takes only ids that `evidence` has described.

    def neighbours(self, ids: Sequence[int], reach: int) -> list[int]:
        """The memories up to `reach` positions before or after these, filters aside."""

    @property
    def word_weights(self) -> Floats | None:
        """The IDF of each query word that has a vector. None if the model gives no such vectors."""

    def word_matches(self, ids: Sequence[int]) -> Floats:
        """A row a memory, a column a query word: the cosine of the memory's closest word."""

    def relevance(self, evidence: Evidence) -> Floats:
        """For each memory, the log odds that it bears on the query at all."""

    def resemblance(self, ids: Sequence[int]) -> Floats:
        """For each pair, the share of their terms that they have in common."""


@dataclass(frozen=True)
class Ranked:
    id: int
    # From 0 to 1.
    score: float
    # Each signal's share of the score.
    signals: dict[str, float] = field(default_factory=dict)


class Ranker(Protocol):
    def rank(self, corpus: Corpus, limit: int) -> list[Ranked]:
        """Best first."""
