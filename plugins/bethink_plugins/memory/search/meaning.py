"""Embeds a query in another thread, so that the search can read its keywords meanwhile."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from cachetools import LRUCache

from bethink import Caller, Embedding, EmbeddingModel, Storage, UnavailableError, VectorIndex
from bethink.contracts.memory import Search
from bethink_plugins.memory.indexing.calibration import Calibration
from bethink_plugins.memory.indexing.vectors import VectorIndexer
from bethink_plugins.memory.search.patience import end_of_share, run_until, wait_until
from bethink_plugins.memory.search.query import LONGEST_QUERY, Query
from bethink_plugins.memory.search.shortening import Shortener
from bethink_support.background import in_background
from bethink_support.languages.detection import is_english
from bethink_support.widening import widening

_WHOLE_QUERY_TOKENS = 128
# Of the time left to a caller with a deadline. After it, the search makes do with what there is.
_QUERY_SHARE = 0.6
BACKLOG_SHARE = 0.1

_TOO_LATE = "The model did not answer in time"


@dataclass(eq=False)
class VectorQuery:
    """The query's embedding, and the index to look it up in."""

    # What the model reads of the query.
    text: str
    # None if the time runs out.
    wait: Callable[[], Embedding | None]
    vectors: VectorIndex
    # None if the model cannot read the query's language.
    calibration: Calibration | None
    _embedding: Embedding | None = None

    def embedding(self) -> Embedding:
        """Waits for the model. Raises UnavailableError."""
        self._embedding = self._embedding or self.wait()
        if self._embedding is None:
            raise UnavailableError(_TOO_LATE)

        return self._embedding


class Started(NamedTuple):
    shortener: Shortener
    model: EmbeddingModel
    text: str
    embedding: Future[Embedding]


@dataclass(eq=False)
class QueryEmbedder:
    storage: Storage
    indexer: VectorIndexer
    _lock: threading.Lock = field(default_factory=threading.Lock)
    # For each kind of caller, what its last search used.
    _last: LRUCache[Hashable, tuple[Shortener, EmbeddingModel]] = field(
        default_factory=lambda: LRUCache(256)
    )

    def head_start(self, request: Search, caller: Caller) -> Started | None:
        """Begins before the caller's spaces are known, as they are mostly those of its last search.

        A wrong guess is dropped, and changes no answer.
        """
        with self._lock:
            last = None if request.keywords_only else self._last.get(_kind_of(request, caller))

        return _start(request, *last) if last else None

    def embed(
        self,
        request: Search,
        caller: Caller,
        query: Query,
        started: Started | None,
        warnings: list[str],
    ) -> VectorQuery:
        indexer, end = self.indexer, end_of_share(_QUERY_SHARE, caller.deadline)
        if not (loaded := run_until(end, indexer.guard.calibrated_model)):
            raise UnavailableError(_TOO_LATE)

        model, calibration = loaded
        if not (started and started.model is model and started.shortener.suits(query)):
            started = _start(request, Shortener(self.storage, query), model)

        # Only a model on this machine shortens queries. Another would be paid for a wrong guess.
        if model.query_tokens:
            with self._lock:
                self._last[_kind_of(request, caller)] = started.shortener, model

        # After a switch, the index may still hold another model's vectors.
        indexer.outbox.prepare_index()

        reads_it = calibration.is_multilingual or is_english(query.text)
        meaning = VectorQuery(
            started.text,
            partial(wait_until, end, started.embedding),
            indexer.outbox.index(),
            calibration if reads_it else None,
        )

        if indexer.has_backlog():
            meaning.embedding()  # the query goes first, and shows whether the model answers at all
            end = end_of_share(BACKLOG_SHARE, caller.deadline)
            run_until(end, partial(indexer.catch_up, model))

            if indexer.has_backlog():
                warnings.append("Some memories are not embedded yet, and are found by keyword only")

        return meaning


def _start(request: Search, shortener: Shortener, model: EmbeddingModel) -> Started:
    budget = round(model.query_tokens * widening(shortener.documents))
    budget = budget and max(budget, _WHOLE_QUERY_TOKENS * request.whole_query)

    text = shortener.shortened(request.query[:LONGEST_QUERY], model.count_tokens, budget)
    return Started(shortener, model, text, in_background(partial(model.embed_query, text)))


def _kind_of(request: Search, caller: Caller) -> Hashable:
    return caller.user, caller.cwd, caller.project, request.project, request.include_tree
