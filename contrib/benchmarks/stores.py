"""In-process stores for the recall benchmarks, which share one model and its results."""

import os
import secrets
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from bethink import Embedder, EmbedderStatus, Embedding, Service, UnavailableError, hookimpl
from bethink.testing import Instance
from bethink_plugins.embedders.onnx.embedder import OnnxEmbedder
from bethink_plugins.embedders.onnx.settings import OnnxSettings
from recall_sets import Case

# What an embedder can give, and the config that asks for it.
MODES = {"words": "", "sentences": "", "keywords": 'embedder = "none"'}


def name_a_new_store() -> None:
    """For a config that says `schema = "${BENCHMARK_STORE}"`."""
    os.environ["BENCHMARK_STORE"] = f"benchmark_{secrets.token_hex(4)}"


class SharedModel:
    """The default model as a plugin. It embeds a text once, however many stores ask."""

    def __init__(self) -> None:
        self._embedder = OnnxEmbedder(OnnxSettings(cache_entries=10_000, threads=1), Path.home())
        self._known: dict[str, Embedding] = {}
        self._mode = "words"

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

    @property
    def query_tokens(self) -> int:
        return 0 if self._mode == "whole queries" else self._embedder.model().query_tokens

    def embed(self, texts: Sequence[str]) -> list[Embedding]:
        new = [text for text in texts if text not in self._known]
        self._known.update(zip(new, self._embedder.model().embed(new), strict=True))
        return [self._known[text] for text in texts]

    def embed_query(self, text: str) -> Embedding:
        embedding = self._embedder.model().embed_query(text)
        return Embedding(embedding.vector) if self._mode == "sentences" else embedding

    def open(
        self, folder: Path, mode: str = "words", config: str = "", **plugins: object
    ) -> Instance:
        self._mode = mode
        folder.mkdir(parents=True, exist_ok=True)
        text = f"{MODES.get(mode, '')}\n{config}"
        return Instance(folder, text, plugins={"onnx": self, **plugins})


@contextmanager
def stored(model: SharedModel, case: Case, home: Path | None = None) -> Iterator[Path]:
    """A folder to open. With `home`, it has a copy of that one, which fill.py made of the case."""
    with tempfile.TemporaryDirectory() as folder:
        if home:
            shutil.copytree(home, Path(folder) / "home")

        with model.open(Path(folder)) as store:
            if not home:
                case.capture(store, text_alone=True)
            store.settle()

        yield Path(folder)
