"""Finds a model's files in a folder or the Hugging Face cache, and downloads them."""

import io
import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from bethink.errors import UnavailableError
from bethink_plugins.embedders.onnx.settings import DEFAULT_MODEL, DEFAULT_REVISION, OnnxSettings

_GRAPHS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"
# Any of these may state how many tokens the model reads.
_CONFIGS = ("config.json", "tokenizer_config.json", "sentence_bert_config.json")
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")

Progress = Callable[[int, int | None], None]


class ModelFiles(NamedTuple):
    graph: Path
    tokenizer: Path
    configs: list[Path]


class ModelSource:
    def __init__(self, settings: OnnxSettings, config_folder: Path) -> None:
        self._name = settings.model
        self._revision = DEFAULT_REVISION if settings.model == DEFAULT_MODEL else "main"
        self._graphs = _graphs_to_try(settings)
        self._folder = config_folder / Path(settings.model).expanduser()

    def on_disk(self) -> ModelFiles | None:
        """The files, without touching the network. None if they have to be downloaded."""
        if _HUB_NAME.fullmatch(self._name) and not self._folder.is_dir():
            # What was once downloaded from main keeps working, offline and with its vectors.
            revisions = dict.fromkeys([self._revision, "main"])
            cached = (self._gather(partial(self._cached, revision)) for revision in revisions)
            return next(filter(None, cached), None)

        if files := self._gather(self._in_folder):
            return files

        raise UnavailableError(
            f"{self._folder} is not a folder with {_TOKENIZER} and {' or '.join(self._graphs)}"
        )

    def download(self, progress: Progress) -> ModelFiles:
        hub = _hub()
        import huggingface_hub.utils  # noqa: F401

        _route_like_our_clients(hub)

        class Bar(hub.utils.tqdm):  # type: ignore[misc, name-defined]
            def __init__(self, *args: Any, **options: Any) -> None:
                super().__init__(*args, **{**options, "file": io.StringIO(), "disable": False})

            def display(self, *args: Any, **options: Any) -> None:
                progress(int(self.n), int(self.total or 0) or None)

        def fetch(name: str) -> Path | None:
            try:
                return Path(
                    hub.hf_hub_download(self._name, name, revision=self._revision, tqdm_class=Bar)
                )
            except Exception as error:
                if _is_not_found(error):
                    return None
                raise

        if hub.constants.HF_HUB_OFFLINE:
            raise UnavailableError("it is not downloaded, and HF_HUB_OFFLINE is set")

        try:
            files = self._gather(fetch)
        except Exception as error:
            reason = str(error.__cause__ or error).strip().partition("\n")[0]
            raise UnavailableError(f"its download failed ({reason})") from error

        if files is None:
            raise UnavailableError(
                f"the hub has no such model with {_TOKENIZER} and {' or '.join(self._graphs)}"
            )

        return files

    def _gather(self, find: Callable[[str], Path | None]) -> ModelFiles | None:
        # The graph comes last, so that finding it in the cache means that the rest is there.
        tokenizer = find(_TOKENIZER)
        configs = [path for path in map(find, _CONFIGS) if path]
        graph = next(filter(None, map(find, self._graphs)), None) if tokenizer else None

        return ModelFiles(graph, tokenizer, configs) if graph and tokenizer else None

    def _in_folder(self, name: str) -> Path | None:
        return self._folder / name if (self._folder / name).is_file() else None

    def _cached(self, revision: str, name: str) -> Path | None:
        """By the cache's documented layout. Importing the library's look-up takes 70 ms."""
        folder = Path(_hub().constants.HF_HUB_CACHE, f"models--{self._name.replace('/', '--')}")
        if (reference := folder / "refs" / revision).is_file():
            revision = reference.read_text()

        file = folder / "snapshots" / revision / name
        return file if file.is_file() else None


def _graphs_to_try(settings: OnnxSettings) -> tuple[str, ...]:
    if settings.file:
        return (settings.file,)

    # Other programs cache this model's slower float graph, which must not stand in for ours.
    return _GRAPHS[:1] if settings.model == DEFAULT_MODEL else _GRAPHS


def _is_not_found(error: Exception) -> bool:
    """A mirror's 404 lacks the hub's error code, and arrives wrapped as a failed connection."""
    responses = (getattr(found, "response", None) for found in (error, error.__cause__))
    return any(response is not None and response.status_code == 404 for response in responses)


def _route_like_our_clients(hub: Any) -> None:
    """A mirror may be on loopback. The hub's client is the whole process's, so only if need be."""
    from urllib.request import getproxies

    from bethink_support.http import http_client

    if getproxies().keys() & {"http", "https", "all"}:
        hub.set_client_factory(partial(http_client, follow_redirects=True, timeout=None))


def _hub() -> Any:
    # The library reads this when it is imported.
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    import huggingface_hub.constants

    return huggingface_hub
