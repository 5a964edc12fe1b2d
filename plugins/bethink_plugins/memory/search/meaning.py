"""Embeds a query in another thread, so that the search can read its keywords meanwhile."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from bethink import Embedding, EmbeddingModel, UnavailableError, VectorIndex
from bethink_plugins.memory.indexing.calibration import Calibration
from bethink_plugins.memory.indexing.vectors import VectorIndexer
from bethink_plugins.memory.search.patience import run_within, start_within
from bethink_plugins.memory.search.query import Query
from bethink_support.languages.detection import is_english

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


def start_embedding(
    indexer: VectorIndexer,
    query: Query,
    deadline: float | None,
    warnings: list[str],
    *,
    whole: bool,
) -> VectorQuery:
    def load() -> tuple[EmbeddingModel, Calibration]:
        return indexer.guard.model(), indexer.guard.calibration()

    if not (loaded := run_within(_QUERY_SHARE, deadline, load)):
        raise UnavailableError(_TOO_LATE)
    model, calibration = loaded

    budget = model.query_tokens and max(model.query_tokens, _WHOLE_QUERY_TOKENS * whole)
    embed = partial(model.embed_query, query.text_to_embed(model.count_tokens, budget))
    wait = start_within(_QUERY_SHARE, deadline, embed)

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
