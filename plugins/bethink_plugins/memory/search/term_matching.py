"""Compares the packed terms of documents with a query's, and with each other's."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bethink.contracts.embedding import Floats
from bethink_plugins.memory.indexing.term_sets import COUNT_BITS, MAX_COUNT, STOP_HASHES, term_hash
from bethink_plugins.memory.search.query import Query

# BM25's saturation and length normalisation.
_K1 = 1.2
_B = 0.6

_SIEVE = 4096
_STOP_HASHES = np.array(sorted(STOP_HASHES), np.uint32)


class TermMatcher:
    def __init__(self, query: Query) -> None:
        self._width, self._mean_length = len(query.terms), query.mean_length

        # An entry for each stored term that counts as one of the query's.
        forms = [
            (term_hash(form), column, share)
            for column, term in enumerate(query.terms)
            for form, (share, _) in term.forms.items()
        ]
        hashes, columns, shares = zip(*forms, strict=True) if forms else ((), (), ())
        self._hashes, self._columns = np.array(hashes, np.uint32), np.array(columns, np.intp)
        self._shares = np.array(shares)
        self._idfs = np.array([term.weight for term in query.terms])

        # True at the low bits of each hash, which rules most other terms out in one step.
        self._sieve = np.zeros(_SIEVE, bool)
        self._sieve[self._hashes % _SIEVE] = True

    def weights(self, packed: Sequence[bytes]) -> NDArray[np.floating]:
        """For each document, the summed IDF of the query terms that it holds."""
        rows, form, _ = self._find(packed)
        weights = self._shares[form] * self._idfs[self._columns[form]]
        return np.bincount(rows, weights, len(packed)).astype(float)

    def matches(self, packed: Sequence[bytes], lengths: NDArray[np.int64]) -> Floats:
        """A row a document, a column a query term: its BM25 weight without the IDF."""
        rows, form, counts = self._find(packed)

        # A very long memory is matched by a passage of it, so its length counts only so far.
        relative = np.minimum(lengths[rows] / self._mean_length, 6)
        saturated = (_K1 + 1) * counts / (counts + (_K1 * (1 - _B) + _K1 * _B * relative))
        weights = saturated * self._shares[form]

        matches = np.zeros(len(packed) * self._width, np.float32)
        np.maximum.at(matches, rows * self._width + self._columns[form], weights.astype(np.float32))
        return matches.reshape(len(packed), self._width)

    def _find(self, packed: Sequence[bytes]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each stored term that matches: its document, its form in the query, and its count."""
        owners, entries = _unpack(packed)
        hashes = entries >> COUNT_BITS

        likely = self._sieve.take(hashes & (_SIEVE - 1)).nonzero()[0]
        entry, form = (hashes[likely, None] == self._hashes).nonzero()
        return owners[likely[entry]], form, entries[likely[entry]] & MAX_COUNT


def resemblances(packed: Sequence[bytes]) -> Floats:
    """For each pair of documents, Dice's coefficient of their terms, stop words aside."""
    rows, entries = _unpack(packed)
    order = entries.argsort()
    rows, hashes = rows[order], entries[order] >> COUNT_BITS

    significant = _STOP_HASHES.take(_STOP_HASHES.searchsorted(hashes), mode="clip") != hashes
    rows, hashes = rows[significant], hashes[significant]

    # Only a term that occurs twice can be shared, which keeps the matrix narrow.
    repeats = (hashes[1:] == hashes[:-1]).nonzero()[0]
    columns = hashes[repeats].searchsorted(hashes[repeats])
    holds = np.zeros((len(packed), len(repeats)), np.float32)
    holds[rows[repeats], columns] = holds[rows[repeats + 1], columns] = 1

    sizes = np.maximum(np.bincount(rows, minlength=len(packed)), 1)
    return np.asarray(2 * (holds @ holds.T) / (sizes[:, None] + sizes), np.float32)


def _unpack(packed: Sequence[bytes]) -> tuple[NDArray[np.intp], NDArray[np.uint32]]:
    """Every entry of these documents, and beside it the index of its document."""
    sizes = [len(terms) // 4 for terms in packed]
    return np.arange(len(packed)).repeat(sizes), np.frombuffer(b"".join(packed), "<u4")
