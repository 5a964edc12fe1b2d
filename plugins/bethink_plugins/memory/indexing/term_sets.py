"""A document's terms in four bytes each, 28 bits of hash and 4 of count: enough to score it."""

import sys
import zlib
from array import array
from collections.abc import Mapping

from bethink_support.terms import STOP_TERMS

COUNT_BITS = 4
MAX_COUNT = (1 << COUNT_BITS) - 1


def term_hash(term: str) -> int:
    return zlib.crc32(term.encode()) >> COUNT_BITS


STOP_HASHES = frozenset(map(term_hash, STOP_TERMS))


def pack_terms(counts: Mapping[str, int]) -> bytes:
    entries = (term_hash(term) << COUNT_BITS | min(n, MAX_COUNT) for term, n in counts.items())
    return _little_endian(array("I", entries)).tobytes()


def hashes_in(packed: bytes) -> list[int]:
    return [entry >> COUNT_BITS for entry in _little_endian(array("I", packed))]


def hashes_beyond(packed: bytes, known: Mapping[str, int]) -> frozenset[int]:
    """Of a document's terms, stop words aside, those that it has more often than is known."""
    entries = _little_endian(array("I", packed))
    spent = {term_hash(term) << COUNT_BITS | n for term, n in known.items() if n < MAX_COUNT}
    return frozenset([e >> COUNT_BITS for e in entries if e not in spent]) - STOP_HASHES


def resemblance(first: frozenset[int], second: frozenset[int]) -> float:
    """Dice's coefficient: 1 for the same terms, 0 for none in common."""
    return 2 * len(first & second) / max(len(first) + len(second), 1)


def _little_endian(entries: "array[int]") -> "array[int]":
    if sys.byteorder == "big":
        entries.byteswap()

    return entries
