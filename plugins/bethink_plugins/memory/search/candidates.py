"""The first stage of a search: a few hundred memories that pass the filters."""

import math
from collections.abc import Sequence
from functools import cached_property
from heapq import nlargest

import numpy as np

from bethink import Storage, TextIndex, VectorIndex
from bethink.contracts.embedding import Floats
from bethink_plugins.memory.indexing.encoding import unpack_vectors
from bethink_plugins.memory.records.filters import Condition
from bethink_plugins.memory.schema import SEARCHABLE
from bethink_plugins.memory.search.passages import Passages
from bethink_plugins.memory.search.query import Query
from bethink_plugins.memory.search.term_matching import TermMatcher

# When a filter leaves no more than this, comparing them all beats asking the index.
_NARROW_FILTER = 1500
_MAX_NEIGHBOURS = 4096
_SCAN_PAGE = 2000

# Common terms cost the most and tell the least, so the rarest are read until a budget is spent:
# this many postings for the square root of the number of documents, within these bounds.
_BUDGET_FACTOR = 16
_SMALLEST_BUDGET, _LARGEST_BUDGET = 800, 12_000
_UNLIMITED = 2**62

# Memories in ascending order, and for each the summed IDF of the query terms that it holds.
_Weighed = tuple[np.ndarray, np.ndarray]


class Candidates:
    def __init__(self, storage: Storage, query: Query, condition: Condition) -> None:
        self._storage = storage
        self._query = query
        self._condition = condition
        self._spaces = list(query.totals)
        self.passages = Passages(storage)

    def eligible(self, seqs: Sequence[int]) -> list[int]:
        """Those that pass the filters, in the same order."""
        if not self._condition:
            return list(seqs)

        if self._narrow_matches is not None:
            passing = self._narrow_matches
        else:
            sql = f"SELECT seq FROM memories AS m WHERE seq IN ? AND {self._condition.sql}"
            rows = self._storage.query(sql, [list(seqs), *self._condition.params])
            passing = {seq for (seq,) in rows}

        return [seq for seq in seqs if seq in passing]

    def nearest(self, index: VectorIndex, vector: Floats, k: int) -> list[int]:
        if self._narrow_matches is not None:
            return self._scan(list(self._narrow_matches), vector, k)

        ask = k
        while True:
            hits = index.nearest(vector, self._spaces, ask)
            seqs = self.passages.memories_of([id for id, _ in hits], self._condition)

            # A long memory has many passages, so a few short of k is no reason to ask again.
            if len(seqs) >= 0.6 * k or len(hits) < ask:
                return seqs[:k]
            if ask >= _MAX_NEIGHBOURS:
                return self._scan(self._passing(_UNLIMITED), vector, k)

            ask = min(_more_to_ask(ask, k, len(seqs)), _MAX_NEIGHBOURS)

    def matching(self, index: TextIndex, k: int) -> list[int]:
        if self._narrow_matches is not None:
            ranked = self._best_first(*self._weigh_documents(list(self._narrow_matches)), k)
            return list(ranked[:k].tolist())

        budget = _BUDGET_FACTOR * math.isqrt(self._query.documents)
        budget = min(max(budget, _SMALLEST_BUDGET), _LARGEST_BUDGET)
        found = self._matching_within(budget, index, k)

        # With a filter, the only match may lie anywhere in any list.
        if self._condition.is_selective and len(found) < k:
            return self._matching_within(_UNLIMITED, index, k)

        return found

    def _matching_within(self, budget: int, index: TextIndex, k: int) -> list[int]:
        ranked = self._best_first(*self._weigh_postings(index, budget), k)
        found: list[int] = []
        start, stop = 0, k

        while start < len(ranked) and len(found) < k:
            found += self.eligible(ranked[start:stop].tolist())
            start, stop = stop, _more_to_ask(stop, k, len(found))

        return found[:k]

    @cached_property
    def _narrow_matches(self) -> set[int] | None:
        """Every memory that passes a narrow filter. None for a wide filter, or none."""
        if not self._condition.is_selective:
            return None

        passing = self._passing(_NARROW_FILTER + 1)
        return set(passing) if len(passing) <= _NARROW_FILTER else None

    def _passing(self, limit: int) -> list[int]:
        seqs = []

        for where, params in map(self._condition.in_space, self._spaces):
            sql = f"SELECT seq FROM memories AS m WHERE {where} AND {SEARCHABLE} LIMIT ?"
            seqs += [seq for (seq,) in self._storage.query(sql, [*params, limit])]

        return seqs

    def _scan(self, seqs: list[int], vector: Floats, k: int) -> list[int]:
        best: dict[int, tuple[float, int]] = {}

        for start in range(0, len(seqs), _SCAN_PAGE):
            rows = self._storage.query(
                "SELECT seq, id, vector FROM index_passages WHERE seq IN ?",
                [seqs[start : start + _SCAN_PAGE]],
            )
            cosines = (unpack_vectors([row[2] for row in rows]) @ vector).tolist() if rows else []

            for (seq, passage, _), cosine in zip(rows, cosines, strict=True):
                best[seq] = max(best.get(seq, (-2, 0)), (cosine, passage))

        return self.passages.memories_of([passage for _, passage in nlargest(k, best.values())])

    def _weigh_documents(self, seqs: list[int]) -> _Weighed:
        """For a few memories, their own terms are far less to read than the store's postings."""
        select = "SELECT seq, terms FROM index_documents WHERE seq IN ? ORDER BY seq"
        rows = self._storage.query(select, [seqs])

        weights = TermMatcher(self._query).weights([terms for _, terms in rows])
        held = weights > 0
        return np.array([seq for seq, _ in rows], np.int64)[held], weights[held]

    def _weigh_postings(self, index: TextIndex, budget: int) -> _Weighed:
        forms = sorted(
            (frequency, form, term.weight * share)
            for term in self._query.terms
            for form, (share, frequency) in term.forms.items()
            if frequency
        )
        spent = np.cumsum([frequency for frequency, _, _ in forms])
        # Two terms at least: their overlap is what singles a memory out when all are common.
        forms = forms[: max(int(np.searchsorted(spent, budget, "right")), 2)]

        ids, weights = [np.empty(0, np.int64)], [np.empty(0)]
        for space in self._spaces if forms else ():
            lists = index.postings(space, [form for _, form, _ in forms], budget)
            for postings, (_, _, weight) in zip(lists, forms, strict=True):
                ids.append(np.array(postings, np.int64))
                weights.append(np.full(len(postings), weight))

        seqs, places = np.unique(np.concatenate(ids), return_inverse=True)
        return seqs, np.bincount(places, np.concatenate(weights), len(seqs))

    def _best_first(self, seqs: np.ndarray, scores: np.ndarray, k: int) -> np.ndarray:
        ranked = seqs[np.argsort(scores, kind="stable")[::-1]]

        # Too many are the best for all to be compared, and what is imported arrives in any order.
        if (tied := int(np.count_nonzero(scores == scores.max(initial=0)))) > k:
            latest = np.array(self._latest(ranked[:tied].tolist(), k), np.int64)
            return np.concatenate([latest, ranked[~np.isin(ranked, latest)]])

        return ranked

    def _latest(self, seqs: list[int], k: int) -> list[int]:
        # "+ 0" has the planner walk the index of times, which soon meets enough of a long list.
        seq, space = ("seq + 0", "space") if len(seqs) > _NARROW_FILTER else ("seq", "space + 0")
        select = f"SELECT timestamp, seq FROM memories WHERE {space} = ? AND {seq} IN ?"
        select += " ORDER BY timestamp DESC, seq DESC LIMIT ?"

        rows = [
            row for each in self._spaces for row in self._storage.query(select, [each, seqs, k])
        ]
        return [row[1] for row in nlargest(k, rows)]


def _more_to_ask(asked: int, wanted: int, passed: int) -> int:
    """Enough to end it in one more round, if a filter goes on passing the same share."""
    return max(round(1.1 * asked * wanted / (passed + 1)), asked + asked // 4 + 1)
