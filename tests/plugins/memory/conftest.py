import pytest

from bethink import Embedder


@pytest.fixture
def embedded(store, monkeypatch):
    """The texts that are embedded as queries."""
    model, texts = store.host.use(Embedder).model(), []
    embed = model.embed_query
    monkeypatch.setattr(model, "embed_query", lambda text: texts.append(text) or embed(text))
    return texts
