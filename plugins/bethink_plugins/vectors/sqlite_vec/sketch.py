"""One sign bit a dimension, held in memory: a fast shortlist for the exact search."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bethink.contracts.embedding import Floats

# Small enough for the work arrays to stay in the processor's cache.
_BLOCK = 32_768
# A column for each byte, with its eight bits.
_BITS_OF_BYTES = np.unpackbits(np.arange(256, dtype=np.uint8)[None], axis=0).astype(np.float32)


class Sketch:
    def __init__(self, sample: Floats) -> None:
        # A project's vectors lean the same way; only around their mean do the signs tell apart.
        self._centre = sample.mean(axis=0)
        self.sample_size = len(sample)
        self.size = 0

        self._ids = np.empty(0, np.int64)
        self._bits = self._encode(sample[:0])
        self._rows_of_sums = 256 * np.arange(8 * len(self._bits))
        self._ones = np.ones(8 * len(self._bits), np.float32)

    def add(self, ids: NDArray[np.int64], vectors: Floats) -> None:
        end = self.size + len(ids)

        if end > len(self._ids):
            spare = end + end // 2 - len(self._ids)
            self._ids = np.pad(self._ids, (0, spare))
            self._bits = np.pad(self._bits, ((0, 0), (0, spare)))

        self._ids[self.size : end] = ids
        self._bits[:, self.size : end] = self._encode(vectors)
        self.size = end

    def discard(self, ids: list[int]) -> None:
        kept = ~np.isin(self._ids[: self.size], ids)
        self._ids = self._ids[: self.size][kept]
        self._bits = np.ascontiguousarray(self._bits[:, : self.size][:, kept])
        self.size = len(self._ids)

    def shortlist(self, vector: Floats, k: int) -> list[int]:
        if self.size <= k:
            return list(self._ids[: self.size].tolist())

        # The more vectors there are, the more pass for near by their signs alone.
        near = self._near_in_signs(vector, max(int(70 * self.size**0.25), 4 * k))

        # The query's own numbers against those signs tell much more, and take much longer.
        codes = np.ascontiguousarray(self._bits.take(near, axis=1).T).view(np.uint8)
        sums = self._widened(vector).reshape(-1, 8) @ _BITS_OF_BYTES
        products = sums.take(codes + self._rows_of_sums) @ self._ones

        return list(self._ids[near[products.argpartition(-k)[-k:]]].tolist())

    def _near_in_signs(self, vector: Floats, k: int) -> NDArray[np.intp]:
        """The places of `k` vectors at least, by Hamming distance."""
        query = self._encode(vector[None])
        distances = np.empty(self.size, np.uint16)

        for start in range(0, self.size, _BLOCK):
            block = slice(start, min(start + _BLOCK, self.size))
            np.bitwise_count(self._bits[:, block] ^ query).sum(axis=0, out=distances[block])

        farthest = np.bincount(distances).cumsum().searchsorted(k)
        return (distances <= int(farthest)).nonzero()[0]

    def _encode(self, vectors: Floats) -> NDArray[np.uint64]:
        """A row for each 64 dimensions, and a column for each vector."""
        signs = self._widened(vectors > self._centre)
        return np.ascontiguousarray(np.packbits(signs, axis=1).view(np.uint64).T)

    def _widened(self, values: NDArray[Any]) -> NDArray[Any]:
        """With zeros, to a multiple of 64 dimensions."""
        missing = -len(self._centre) % 64
        return np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, missing)]) if missing else values
