import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from bethink.contracts.embedding import Embedder, EmbeddingModel
from bethink.contracts.host import Host
from bethink.errors import UnavailableError
from bethink.testing.instance import Instance
from bethink.testing.suites.base import Opener, Suite

_TEXTS = ["Prices are integer cents", "It rained all day", "The deploy failed on Tuesday"]
# Batching may move a quantised model's vectors a little.
_SAME = 0.98


def _loaded(embedder: Embedder) -> EmbeddingModel:
    while True:
        try:
            return embedder.model()
        except UnavailableError:
            if embedder.status().state not in ("loading", "downloading", "throttled"):
                raise
            time.sleep(0.2)


class EmbedderSuite(Suite):
    @pytest.fixture
    def model(self, host: Host) -> EmbeddingModel:
        return _loaded(host.use(Embedder))

    def test_status_loads_nothing(self, host: Host) -> None:
        embedder = host.use(Embedder)
        assert [embedder.status().state, embedder.status().state] == ["idle", "idle"]

        model = _loaded(embedder)
        assert embedder.status().state == "ready"
        assert embedder.model() is model

    def test_any_text_gives_a_unit_vector(self, model: EmbeddingModel) -> None:
        texts = ["a", " ", "\0\x1b", "記憶 🙂", "far too long " * 5000]

        for embedding in [*model.embed(texts), *map(model.embed_query, texts)]:
            assert embedding.vector.shape == (model.dimensions,)
            assert embedding.vector.dtype == np.float32
            assert np.linalg.norm(embedding.vector) == pytest.approx(1, abs=0.001)

            rows = () if embedding.word_vectors is None else embedding.word_vectors
            assert len(rows) == len(embedding.words)

    def test_a_batch_keeps_its_order_and_its_repeats(self, model: EmbeddingModel) -> None:
        alone = np.array([model.embed([text])[0].vector for text in _TEXTS])
        cosines = np.array([embedding.vector for embedding in model.embed(_TEXTS * 30)]) @ alone.T

        assert cosines.argmax(axis=1).tolist() == [0, 1, 2] * 30
        assert cosines.max(axis=1).min() > _SAME
        assert model.embed([]) == []

    def test_a_query_is_nearest_its_answer(self, model: EmbeddingModel) -> None:
        vectors = np.array([embedding.vector for embedding in model.embed(_TEXTS)])
        queries = ["how is money stored?", "what was the weather?", "which release broke?"]

        assert [(vectors @ model.embed_query(q).vector).argmax() for q in queries] == [0, 1, 2]

    def test_it_reads_to_the_end_of_its_window(self, model: EmbeddingModel) -> None:
        filler = "and so on "
        start = filler * ((model.max_tokens - 8) // model.count_tokens(filler))
        first, second = model.embed([start + "volcano", start + "invoice"])

        assert model.max_tokens / 2 < model.count_tokens(start + "volcano") <= model.max_tokens
        assert not np.allclose(first.vector, second.vector, atol=1e-4)
        assert model.query_tokens >= 0

    def test_threads_can_share_it(self, model: EmbeddingModel) -> None:
        expected = [embedding.vector for embedding in model.embed(_TEXTS)] * 8

        with ThreadPoolExecutor(6) as threads:
            found = threads.map(lambda text: model.embed([text])[0].vector, _TEXTS * 8)
            assert min(a @ b for a, b in zip(found, expected, strict=True)) > _SAME

    def test_its_identity_outlives_a_restart(
        self, model: EmbeddingModel, open_again: Opener
    ) -> None:
        assert _loaded(open_again().host.use(Embedder)).identity == model.identity != ""

    @pytest.mark.usefixtures("model")
    def test_memories_are_found_by_meaning(self, instance: Instance) -> None:
        for text in _TEXTS:
            instance.remember(text)

        found = instance.search("money")
        assert (found.items[0].content, found.warnings) == (_TEXTS[0], [])
