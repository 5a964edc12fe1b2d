"""The stored form of a passage's vectors."""

from collections.abc import Sequence

import numpy as np

from bethink import Embedding
from bethink.contracts.embedding import Floats
from bethink_support.terms import STOP_TERMS, stem

_SCALE = 32767
# As floats, these still fit the processor's cache.
_WORDS_AT_ONCE = 160


def pack_vector(vector: Floats) -> bytes:
    """Sixteen bits a dimension: half the size, and a unit vector loses nothing that matters."""
    return np.rint(vector * _SCALE).astype("<i2").tobytes()


def unpack_vectors(blobs: Sequence[bytes]) -> Floats:
    vectors = np.frombuffer(b"".join(blobs), "<i2").reshape(len(blobs), -1).astype(np.float32)
    vectors *= 1 / _SCALE
    return vectors


def significant_words(embedding: Embedding) -> list[int]:
    """The places of the words that are neither punctuation nor stop words."""
    words = [place for place, word in enumerate(embedding.words) if word[:1].isalnum()]
    return [place for place in words if stem(embedding.words[place]) not in STOP_TERMS] or words


def pack_words(embedding: Embedding) -> bytes:
    """One sign bit a dimension, for each telling word."""
    if embedding.word_vectors is None:
        return b""

    return np.packbits(embedding.word_vectors[significant_words(embedding)] > 0, axis=1).tobytes()


def closest_words(query_words: Floats, passages: Sequence[bytes]) -> Floats:
    """A row a passage, a column a query word: about the cosine of the passage's closest word."""
    dimensions = query_words.shape[1]
    width = -(-dimensions // 8)
    packed = np.frombuffer(b"".join(passages), np.uint8).reshape(-1, width)
    starts = np.cumsum([0, *(len(words) // width for words in passages[:-1])])

    # With bits b as signs 2b - 1, q . signs = 2 (q . b) - sum(q).
    units = query_words / np.sqrt((query_words * query_words).sum(axis=1, keepdims=True))
    bits = np.unpackbits(packed, axis=1, count=dimensions)
    blocks = (bits[at : at + _WORDS_AT_ONCE] for at in range(0, len(bits), _WORDS_AT_ONCE))
    products = np.concatenate([block.astype(np.float32) @ units.T for block in blocks])
    best = 2 * np.maximum.reduceat(products, starts) - units.sum(axis=1)

    # A vector's cosine with its own signs is about 0.8.
    return np.asarray(best / (0.8 * dimensions**0.5), np.float32)
