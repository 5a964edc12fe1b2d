"""Loads the model in the background, so that nothing has to wait for a download."""

import logging
import threading
import time
from pathlib import Path
from typing import Any

from bethink import EmbedderStatus, EmbeddingModel, UnavailableError
from bethink_plugins.embedders.onnx.files import ModelSource
from bethink_plugins.embedders.onnx.settings import OnnxSettings
from bethink_support.wheels import require_wheel

log = logging.getLogger(__name__)

# A quick download is worth waiting for, counted from its start and not for each caller.
_DOWNLOAD_WAIT_SECONDS = 4
_RETRY_SECONDS = 15

_NO_WHEEL = "Alpine, nor for Python 3.14 on an Intel Mac or macOS 13"
_WITHOUT_WHEEL = (
    "Install Bethink on another Python or system, or settle for keywords with"
    " `bethink config set embedder none`"
)


class OnnxEmbedder:
    def __init__(self, settings: OnnxSettings, config_folder: Path) -> None:
        self._settings = settings
        self._source = ModelSource(settings, config_folder)
        self._changed = threading.Condition()
        self._model: EmbeddingModel | None = None
        self._status = EmbedderStatus(state="idle", model=settings.model)
        self._started = self._failed = 0.0

    def status(self) -> EmbedderStatus:
        return self._status

    def model(self) -> EmbeddingModel:
        with self._changed:
            if self._should_load():
                self._started = time.monotonic()
                self._report("loading")
                threading.Thread(target=self._load, name="model-loader", daemon=True).start()

            while self._status.state in ("loading", "downloading"):
                remaining = self._started + _DOWNLOAD_WAIT_SECONDS - time.monotonic()
                if self._status.state == "downloading" and remaining <= 0:
                    break
                self._changed.wait(remaining if remaining > 0 else None)

            if self._model is None:
                raise UnavailableError(self._status.detail)

            return self._model

    def _should_load(self) -> bool:
        if self._status.state == "unavailable":
            return time.monotonic() > self._failed + _RETRY_SECONDS

        return self._status.state == "idle"

    def _load(self) -> None:
        name = self._settings.model

        try:
            require_wheel("onnxruntime", _NO_WHEEL, _WITHOUT_WHEEL)

            if (files := self._source.on_disk()) is None:
                self._downloading(0, None)
                files = self._source.download(self._downloading)
                self._report("loading")

            from bethink_plugins.embedders.onnx.model import OnnxModel

            self._model = OnnxModel(files, self._settings)
        except Exception as error:
            self._failed = time.monotonic()
            self._report("unavailable", detail=f"The model {name} is unavailable: {error}")
        else:
            log.info("Loaded the model %s on %s", name, self._model.provider)
            self._report("ready")

    def _downloading(self, done: int, total: int | None) -> None:
        share = f" ({done / 1e6:.0f} of {total / 1e6:.0f} MB)" if total and total > 1e6 else ""
        detail = f"The model {self._settings.model} is still downloading{share}"
        self._report("downloading", detail=detail, downloaded_bytes=done, total_bytes=total)

    def _report(self, state: Any, **more: Any) -> None:
        with self._changed:
            self._status = EmbedderStatus(state=state, model=self._settings.model, **more)
            self._changed.notify_all()
