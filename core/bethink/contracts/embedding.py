"""Models that turn text into vectors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeAlias

from bethink.operations import Record

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Floats: TypeAlias = NDArray[np.float32]
else:
    Floats = Any  # the core does not import numpy


@dataclass(frozen=True)
class Embedding:
    vector: Floats  # of unit length
    # A model that exposes its tokens also gives each word, and a row of `word_vectors` for it.
    words: Sequence[str] = ()
    word_vectors: Floats | None = None


class EmbedderStatus(Record, kw_only=True):
    state: Literal["idle", "loading", "downloading", "ready", "throttled", "unavailable", "off"]
    model: str | None = None
    detail: str | None = None
    downloaded_bytes: int | None = None
    total_bytes: int | None = None


class EmbeddingModel(Protocol):
    """A loaded model, safe to share between threads. It raises UnavailableError when away."""

    @property
    def identity(self) -> str:
        """Differs between any two models whose vectors must not be compared."""

    @property
    def dimensions(self) -> int: ...

    @property
    def max_tokens(self) -> int:
        """The longest text that it reads whole, as `count_tokens` counts."""

    @property
    def query_tokens(self) -> int:
        """A longer query gives up its commonest words, to save time. 0 keeps every word."""

    def count_tokens(self, text: str) -> int: ...

    def embed(self, texts: Sequence[str]) -> list[Embedding]: ...

    def embed_query(self, text: str) -> Embedding: ...


class Embedder(Protocol):
    def status(self) -> EmbedderStatus:
        """Answers at once, and loads nothing."""

    def model(self) -> EmbeddingModel:
        """The model, loaded if need be.

        It may wait for seconds, never for a long download. Raises UnavailableError with the reason.
        """
