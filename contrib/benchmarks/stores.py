"""In-process stores for the recall benchmarks, which share one model and its results."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from bethink import Embedder, EmbedderStatus, Embedding, Service, UnavailableError, hookimpl
from bethink.testing import Instance
from bethink_plugins.onnx.embedder import OnnxEmbedder
from bethink_plugins.onnx.settings import OnnxSettings

# What an embedder can give, and the config that asks for it.
MODES = {"words": "", "sentences": "", "keywords": 'embedder = "none"'}


class SharedModel:
    """The default model as a plugin. It embeds a text once, however many stores ask."""

    def __init__(self) -> None:
        self._embedder = OnnxEmbedder(OnnxSettings(cache_entries=10_000), Path.home())
        self._known: dict[str, Embedding] = {}
        self.gives_words = True

        while self._embedder.status().state != "ready":
            try:
                self._embedder.model()
            except UnavailableError as error:
                if self._embedder.status().state == "unavailable":
                    raise SystemExit(str(error)) from None
                time.sleep(1)

    def __getattr__(self, name: str) -> object:
        return getattr(self._embedder.model(), name)

    @hookimpl
    def bethink_services(self) -> Iterator[Service]:
        yield Service(Embedder, lambda: self)

    def status(self) -> EmbedderStatus:
        return self._embedder.status()

    def model(self) -> "SharedModel":
        return self

    def embed(self, texts: Sequence[str]) -> list[Embedding]:
        new = [text for text in texts if text not in self._known]
        self._known.update(zip(new, self._embedder.model().embed(new), strict=True))
        return [self._known[text] for text in texts]

    def embed_query(self, text: str) -> Embedding:
        embedding = self._embedder.model().embed_query(text)
        return embedding if self.gives_words else Embedding(embedding.vector)

    def open(
        self, folder: Path, mode: str = "words", config: str = "", **plugins: object
    ) -> Instance:
        self.gives_words = mode == "words"
        folder.mkdir(parents=True, exist_ok=True)
        return Instance(folder, f"{MODES[mode]}\n{config}", plugins={"onnx": self, **plugins})
