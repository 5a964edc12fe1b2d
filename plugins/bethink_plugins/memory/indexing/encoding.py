"""The stored form of a passage's vectors."""

from collections.abc import Sequence

import numpy as np

from bethink import Embedding
from bethink.contracts.embedding import Floats
from bethink_plugins.memory.text.terms import STOP_TERMS, stem

_SCALE = 32767


def pack_vector(vector: Floats) -> bytes:
    """Sixteen bits a dimension: half the size, and a unit vector loses nothing that matters."""
    return np.rint(vector * _SCALE).astype("<i2").tobytes()


def unpack_vectors(blobs: Sequence[bytes]) -> Floats:
    vectors = np.frombuffer(b"".join(blobs), "<i2").reshape(len(blobs), -1).astype(np.float32)
    vectors *= 1 / _SCALE
    return vectors


def telling_words(embedding: Embedding) -> list[int]:
    """The places of the words that are neither punctuation nor stop words."""
    words = [place for place, word in enumerate(embedding.words) if word[:1].isalnum()]
    return [place for place in words if stem(embedding.words[place]) not in STOP_TERMS] or words


def pack_words(embedding: Embedding) -> bytes:
    """One sign bit a dimension, for each telling word."""
    if embedding.word_vectors is None:
        return b""

    return np.packbits(embedding.word_vectors[telling_words(embedding)] > 0, axis=1).tobytes()
