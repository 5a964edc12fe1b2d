"""Chooses the words of a long query that the model reads, as its time grows with each token.

Ids and the commonest words go. Keyword search still has them all.
"""

import re
from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bethink import Storage
from bethink_plugins.memory.indexing.keywords import has_outgrown
from bethink_plugins.memory.indexing.term_sets import COUNT_BITS, term_hash
from bethink_plugins.memory.search.query import Query, words_as_typed
from bethink_support.languages.detection import function_words, is_among
from bethink_support.terms import STOP_TERMS, chunks

_SAMPLE = 1000  # memories
# Ids, times and numbers are rare, and a pasted log is full of them, but they tell a model nothing.
_DIGITS = re.compile(r"\d\D*\d")


class Shortener:
    """Judges words by a sample that it keeps, so that the model need not wait for the index."""

    def __init__(self, storage: Storage, query: Query) -> None:
        self._storage = storage
        self._spaces = list(query.totals)
        self.documents = query.documents

    def suits(self, query: Query) -> bool:
        is_stale = has_outgrown(self.documents, query.documents)
        return self._spaces == list(query.totals) and not is_stale

    def shortened(self, text: str, count_tokens: Callable[[str], int], budget: int) -> str:
        if not budget or count_tokens(text) <= budget:
            return text

        words = words_as_typed(text)
        terms = _terms_by_word(words, function_words(text))
        counts = self._counts([term for own in terms.values() for term in own])
        commonness = {
            word: (_DIGITS.search(word) is not None, min(map(counts.__getitem__, own)))
            for word, own in terms.items()
            if own
        }

        kept: set[str] = set()
        for word in sorted(commonness, key=commonness.__getitem__) or words:
            if (cost := count_tokens(word)) <= budget or not kept:
                kept.add(word)
                budget -= cost
            if budget <= 0:
                break

        return " ".join(word for word in words if word in kept) or text

    def _counts(self, terms: list[str]) -> dict[str, int]:
        """How many memories of the sample hold each."""
        hashes, counts = self._sampled_terms
        wanted = np.array([term_hash(term) for term in terms], np.uint32)
        places = hashes.searchsorted(wanted)
        return dict(zip(terms, (counts[places] * (hashes[places] == wanted)).tolist(), strict=True))

    @cached_property
    def _sampled_terms(self) -> tuple[NDArray[np.uint32], NDArray[np.intp]]:
        """Their hashes in order, and the count of each."""
        # Not every nth, as spaces that are written in turns would each get all or none.
        rows = self._storage.query(
            "SELECT terms FROM index_documents WHERE seq IN"
            " (SELECT seq FROM index_documents WHERE space IN ? AND seq * 7919 % 10007 <= ?)",
            [self._spaces, 10007 * _SAMPLE // self.documents],
        )
        entries = np.frombuffer(b"".join(terms for (terms,) in rows), "<u4")
        # The last is above every hash, so that a search for one always ends on an entry.
        hashes = np.append(entries >> COUNT_BITS, np.uint32(2**32 - 1))
        return np.unique(hashes, return_counts=True)


def _terms_by_word(words: list[str], empty: frozenset[str]) -> dict[str, set[str]]:
    """Without stop words, and without the `empty` words of another language."""
    return {
        word: {term for chunk in chunks(word) for term in chunk.parts} - STOP_TERMS
        for word in words
        if not (empty and is_among(word, empty))
    }
