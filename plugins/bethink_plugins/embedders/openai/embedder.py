"""The `Embedder` contract on a remote model."""

import re
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from functools import lru_cache

import numpy as np

from bethink import Clock, EmbedderStatus, Embedding, EmbeddingModel
from bethink.errors import InvalidInputError, UnavailableError
from bethink_plugins.embedders.openai.endpoint import Endpoint
from bethink_plugins.embedders.openai.settings import OpenAiSettings

# The endpoint's tokeniser is unknown. These pieces are shorter than most of its tokens.
_TOKEN = re.compile(r"[A-Za-z][a-z]{0,4}|[0-9]{1,2}|\S")
_CACHED_QUERIES = 256
# An endpoint may need longer to load its model; meanwhile, search goes by keyword.
_WAIT_SECONDS = 4


class OpenAiEmbedder:
    def __init__(self, settings: OpenAiSettings, clock: Clock) -> None:
        self._settings = settings
        self._endpoint = Endpoint(settings, clock)
        self._lock = threading.Lock()
        self._loading: Future[RemoteModel] | None = None
        self._load_started = 0.0

    def status(self) -> EmbedderStatus:
        name, outage = self._settings.model, self._endpoint.outage

        if outage:
            return EmbedderStatus(state=outage.state, model=name, detail=outage.message)
        if self._loading is None:
            return EmbedderStatus(state="idle", model=name)

        return EmbedderStatus(state="ready" if self._loading.done() else "loading", model=name)

    def model(self) -> EmbeddingModel:
        self._endpoint.check_not_paused()

        with self._lock:
            # What comes back after an outage may be another model, and is checked as one.
            if self._loading is None or (self._loading.done() and self._endpoint.outage):
                self._loading, self._load_started = Future(), time.monotonic()
                threading.Thread(target=self._load, args=[self._loading], daemon=True).start()

        try:
            return self._loading.result(self._load_started + _WAIT_SECONDS - time.monotonic())
        except TimeoutError:
            raise UnavailableError(f"{self._endpoint.name} has not answered yet") from None

    def close(self) -> None:
        self._endpoint.close()

    def _load(self, loading: "Future[RemoteModel]") -> None:
        try:
            loading.set_result(RemoteModel(self._endpoint, self._settings))
        except UnavailableError as error:
            loading.set_exception(error)
        except Exception as error:
            loading.set_exception(self._endpoint.record_outage(str(error)))


class RemoteModel:
    # The round trip costs more than the tokens do.
    query_tokens = 0

    def __init__(self, endpoint: Endpoint, settings: OpenAiSettings) -> None:
        self._endpoint = endpoint
        self._settings = settings
        self.embed_query = lru_cache(_CACHED_QUERIES)(self._embed_query)

        self.dimensions = self._probe_dimensions()
        # Not the URL: a model that moves to another machine keeps its vectors.
        self.identity = f"openai:{settings.model}:{settings.document_prefix}"
        self.max_tokens = max(settings.max_tokens - self.count_tokens(settings.document_prefix), 8)

    def count_tokens(self, text: str) -> int:
        return len(_TOKEN.findall(text))

    def embed(self, texts: Sequence[str]) -> list[Embedding]:
        size = self._settings.batch_size
        inputs = [self._truncate(self._settings.document_prefix + text) for text in texts]
        batches = (inputs[start : start + size] for start in range(0, len(inputs), size))

        try:
            timeout = self._settings.timeout_seconds
            return [embedding for batch in batches for embedding in self._request(batch, timeout)]
        except InvalidInputError:
            self._probe_dimensions()  # if it refuses every text, the fault is not in these
            raise

    def _embed_query(self, text: str) -> Embedding:
        timeout = min(self._settings.timeout_seconds, _WAIT_SECONDS)

        try:
            return self._request([self._truncate(self._settings.query_prefix + text)], timeout)[0]
        except InvalidInputError as error:
            raise UnavailableError(f"{self._endpoint.name} refused the query ({error})") from error

    def _probe_dimensions(self) -> int:
        try:
            return len(self._endpoint.embed(["width"], self._settings.timeout_seconds)[0])
        except InvalidInputError as error:
            raise self._endpoint.record_outage(str(error)) from error

    def _request(self, texts: list[str], timeout: float) -> list[Embedding]:
        rows = self._endpoint.embed(texts, timeout)
        if any(len(row) != self.dimensions for row in rows):
            raise self._endpoint.record_outage(f"its vectors are no longer {self.dimensions} wide")

        vectors = np.array(rows)
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        if not (np.isfinite(lengths).all() and lengths.all()):
            raise InvalidInputError("the endpoint gave a vector without a direction")

        return [Embedding(vector) for vector in (vectors / lengths).astype(np.float32)]

    def _truncate(self, text: str) -> str:
        """Endpoints refuse a text that is too long, or empty."""
        for number, token in enumerate(_TOKEN.finditer(text)):
            if number == self._settings.max_tokens:
                return text[: token.start()]

        return text if text.strip() else "."
