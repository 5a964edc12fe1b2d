import numpy as np

from bethink import Embedder, Embedding, Service, hookimpl


class SentencesOnly:
    """The real model, with its word vectors withheld."""

    def __init__(self, embedder):
        self._model = embedder.model()
        self.status = embedder.status

    def __getattr__(self, name):
        return getattr(self._model, name)

    @hookimpl
    def bethink_services(self):
        yield Service(Embedder, lambda: self)

    def model(self):
        return self

    def embed(self, texts):
        return [Embedding(embedding.vector) for embedding in self._model.embed(texts)]

    def embed_query(self, text):
        return Embedding(self._model.embed_query(text).vector)


class NarrowRange(SentencesOnly):
    """Like the models that give any two texts a cosine of 0.75 or more."""

    identity = "narrow"

    def embed(self, texts):
        return list(map(self._squeezed, super().embed(texts)))

    def embed_query(self, text):
        return self._squeezed(super().embed_query(text))

    def _squeezed(self, embedding):
        common = np.full(self.dimensions, self.dimensions**-0.5, np.float32)
        vector = embedding.vector + 1.8 * common
        return Embedding(vector / np.linalg.norm(vector))
