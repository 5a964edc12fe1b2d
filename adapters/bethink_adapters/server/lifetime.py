"""When the server should stop."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

import anyio

log = logging.getLogger(__name__)


class Lifetime:
    def __init__(self) -> None:
        self.on_demand = False
        self.stopping = anyio.Event()
        self._clients = 0
        self._last_active = time.monotonic()

    @property
    def idle_seconds(self) -> float:
        return 0 if self._clients else time.monotonic() - self._last_active

    def touch(self) -> None:
        self._last_active = time.monotonic()

    @contextmanager
    def client(self) -> Iterator[None]:
        self._clients += 1
        try:
            yield
        finally:
            self._clients -= 1
            self.touch()

    def listening(self) -> None:
        """The client that started this server is waiting for its stdout to close."""
        if self.on_demand:
            os.dup2(2, 1)

    def stop(self, reason: str) -> None:
        if not self.stopping.is_set():
            log.info("Shutting down: %s", reason)
            self.stopping.set()
