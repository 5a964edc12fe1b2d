"""Makes sure that all stored vectors come from the model that is in use."""

import json
import logging
import threading
from collections.abc import Callable

from bethink import Embedder, EmbeddingModel, Storage, UnavailableError
from bethink_plugins.memory.indexing.calibration import Calibration, calibrate
from bethink_plugins.memory.schema import read_state, write_state

log = logging.getLogger(__name__)

# An endpoint can serve another model under the same name; this sentence's vector gives it away.
_PROBE = "Bethink remembers what the agent learned about the code."
_SAME_MODEL_COSINE = 0.98


class ModelGuard:
    def __init__(self, storage: Storage, embedder: Embedder, on_switch: Callable[[], None]) -> None:
        self._storage = storage
        self._embedder = embedder
        self._on_switch = on_switch
        self._lock = threading.Lock()
        self._adopted: EmbeddingModel | None = None
        self._stamp = ""
        self._calibration_lock = threading.Lock()
        self._calibration: Calibration | None = None

    def model(self) -> EmbeddingModel:
        """Raises UnavailableError with the reason."""
        model = self._embedder.model()

        with self._lock:
            if model is not self._adopted:
                self._adopt(model)

        self.check()
        return model

    def check(self) -> None:
        """A process adopts its model once. Taking the store back would rebuild it without end."""
        if read_state(self._storage).get("model_stamp") != self._stamp:
            raise UnavailableError(
                "Another process has switched this store to a different model; restart this one"
            )

    def calibrated_model(self) -> tuple[EmbeddingModel, Calibration]:
        """A calibration takes dozens of embeddings, so the store keeps it."""
        model = self.model()

        with self._calibration_lock:
            if self._calibration is None:
                stored = read_state(self._storage).get("calibration")
                self._calibration = Calibration(*json.loads(stored)) if stored else calibrate(model)

            return model, self._calibration

    def save_calibration(self) -> None:
        """Apart from measuring it, so that no search has to write."""
        _, calibration = self.calibrated_model()

        if not read_state(self._storage).get("calibration"):
            with self._storage.transaction():
                self.check()
                write_state(self._storage, calibration=json.dumps(calibration))

    def _adopt(self, model: EmbeddingModel) -> None:
        probe = model.embed([_PROBE])[0].vector.tolist()
        state = read_state(self._storage)

        if not _is_same(state, model, probe):
            with self._storage.transaction():
                if not _is_same(state := read_state(self._storage), model, probe):
                    self._switch(model, probe, state)
                    state = read_state(self._storage)

        if state["model_stamp"] != self._stamp:
            self._calibration = None
        self._adopted, self._stamp = model, state["model_stamp"]

    def _switch(self, model: EmbeddingModel, probe: list[float], state: dict[str, str]) -> None:
        if previous := state.get("model"):
            log.info("The model changed from %s to %s; embedding anew", previous, model.identity)

        write_state(
            self._storage,
            model=model.identity,
            model_stamp=str(int(state.get("model_stamp", 0)) + 1),
            calibration="",
            dimensions=str(model.dimensions),
            probe=json.dumps([round(number, 5) for number in probe]),
        )
        self._on_switch()


def _is_same(state: dict[str, str], model: EmbeddingModel, probe: list[float]) -> bool:
    if (state.get("model"), state.get("dimensions")) != (model.identity, str(model.dimensions)):
        return False

    cosine: float = sum(a * b for a, b in zip(json.loads(state["probe"]), probe, strict=True))
    return cosine >= _SAME_MODEL_COSINE
