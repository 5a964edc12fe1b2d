"""Embeds a query in another thread, so that the search can read its keywords meanwhile."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from cachetools import LRUCache

from bethink import Caller, Embedding, EmbeddingModel, UnavailableError, VectorIndex
from bethink.contracts.memory import Search
from bethink_plugins.memory.indexing.calibration import Calibration
from bethink_plugins.memory.indexing.keywords import KeywordIndex
from bethink_plugins.memory.indexing.vectors import VectorIndexer
from bethink_plugins.memory.schema import revision
from bethink_plugins.memory.search.patience import run_within, wait_within
from bethink_plugins.memory.search.query import Query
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
    query: Query
    model: EmbeddingModel
    embedding: Future[Embedding]
    # Of the store, from before the query's terms were counted.
    revision: int | None = None


@dataclass(eq=False)
class QueryEmbedder:
    indexer: VectorIndexer
    keywords: KeywordIndex
    _lock: threading.Lock = field(default_factory=threading.Lock)
    # For each kind of caller, the spaces and the model of its last search.
    _last: LRUCache[Hashable, tuple[list[int], EmbeddingModel]] = field(
        default_factory=lambda: LRUCache(256)
    )

    def head_start(self, request: Search, caller: Caller) -> Started | None:
        """Begins before the caller's spaces are known, as they are mostly those of its last search.

        A wrong guess is dropped, and changes no answer.
        """
        with self._lock:
            last = None if request.keywords_only else self._last.get(_kind_of(request, caller))

        if last is None:
            return None

        (spaces, model), before = last, revision(self.keywords.storage)
        query = Query(request.query, self.keywords, spaces)
        return _start(request, query, model)._replace(revision=before)

    def query(self, text: str, spaces: list[int], started: Started | None) -> Query:
        """That of the head start, if it was guessed right and nothing has been written since."""
        if (
            started
            and started.query.spaces == spaces
            and started.revision == revision(self.keywords.storage)
        ):
            return started.query

        return Query(text, self.keywords, spaces)

    def embed(
        self,
        request: Search,
        caller: Caller,
        query: Query,
        started: Started | None,
        warnings: list[str],
    ) -> VectorQuery:
        indexer, deadline = self.indexer, caller.deadline
        if not (loaded := run_within(_QUERY_SHARE, deadline, self._load)):
            raise UnavailableError(_TOO_LATE)

        model, calibration = loaded
        if not (started and started.query is query and started.model is model):
            started = _start(request, query, model)
        wait = wait_within(_QUERY_SHARE, deadline, started.embedding)

        # Only a model on this machine shortens queries. Another would be paid for a wrong guess.
        if model.query_tokens:
            with self._lock:
                self._last[_kind_of(request, caller)] = query.spaces, model

        # After a switch, the index may still hold another model's vectors.
        indexer.outbox.prepare_index()

        reads_it = calibration.is_multilingual or is_english(query.text)
        meaning = VectorQuery(wait, indexer.outbox.index(), calibration if reads_it else None)

        if indexer.has_backlog():
            meaning.embedding()  # the query goes first, and shows whether the model answers at all
            run_within(BACKLOG_SHARE, deadline, partial(indexer.catch_up, model))

            if indexer.has_backlog():
                warnings.append("Some memories are not embedded yet, and are found by keyword only")

        return meaning

    def _load(self) -> tuple[EmbeddingModel, Calibration]:
        return self.indexer.guard.model(), self.indexer.guard.calibration()


def _start(request: Search, query: Query, model: EmbeddingModel) -> Started:
    budget = round(model.query_tokens * widening(query.documents))
    budget = budget and max(budget, _WHOLE_QUERY_TOKENS * request.whole_query)

    text = query.text_to_embed(model.count_tokens, budget)
    return Started(query, model, in_background(partial(model.embed_query, text)))


def _kind_of(request: Search, caller: Caller) -> Hashable:
    return caller.user, caller.cwd, caller.project, request.project, request.include_tree
