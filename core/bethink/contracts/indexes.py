"""Derived indexes. They hold integer ids in numbered spaces, and can always be rebuilt.

A search names the spaces that it covers, and nothing in another space can crowd out its results.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from bethink.contracts.embedding import Floats


def terms_in_space(space: int, terms: Sequence[str]) -> list[str]:
    """Behind its space's number, a term has a posting list for that space alone."""
    return [f"{space}|{term}" for term in terms]


class TextIndex(Protocol):
    """Which documents hold which terms. Writes join the storage's open transaction.

    Terms arrive tokenised, and scoring happens elsewhere, so every backend ranks alike.
    """

    def put(self, id: int, space: int, terms: Sequence[str]) -> None:
        """Add a document, or replace it."""

    def remove(self, ids: Sequence[int]) -> None: ...

    def clear(self) -> None: ...

    def ids(self, low: int, high: int) -> Sequence[int]:
        """The ids that it holds from `low` to `high`, both included."""

    def count(self, space: int, terms: Sequence[str]) -> list[int]:
        """For each term, how many documents hold it."""

    def postings(self, space: int, terms: Sequence[str], limit: int) -> list[Sequence[int]]:
        """For each term, the documents that hold it: the highest `limit` ids, in any order."""

    def complete(self, space: int, prefix: str, limit: int) -> list[str]:
        """Up to `limit` stored terms that start with the prefix."""


class VectorIndex(Protocol):
    """Nearest neighbours among unit vectors. Writes are durable on return, and safe to repeat."""

    def reset(self, generation: str, dimensions: int) -> None:
        """Drop every vector, and hold those of a new generation from now on."""

    def generation(self) -> str | None:
        """The name given to the last `reset`, by any process."""

    def add(self, ids: Sequence[int], spaces: Sequence[int], vectors: Floats) -> None:
        """An id always stands for the same vector in the same space."""

    def remove(self, ids: Sequence[int]) -> None: ...

    def ids(self, low: int, high: int) -> Sequence[int]:
        """The ids that it holds from `low` to `high`, both included."""

    def nearest(self, vector: Floats, spaces: Sequence[int], k: int) -> list[tuple[int, float]]:
        """Ids with their cosines, best first: `k` of them whenever the spaces hold as many."""
