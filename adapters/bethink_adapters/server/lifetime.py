"""When the server should stop."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

import anyio

log = logging.getLogger(__name__)

# Long enough for a waiting hook to connect, and for a prompt to follow its session's start.
_LULL_SECONDS = 0.15
_LONGEST_WAIT_FOR_A_LULL = 3


class Lifetime:
    def __init__(self) -> None:
        self.on_demand = False
        self.stopping = anyio.Event()
        # Set once the work that can wait for the first hooks has begun.
        self.started = anyio.Event()
        self._is_listening = anyio.Event()
        self._clients = self._hooks = 0
        self._last_active = self._last_hook = time.monotonic()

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

    @contextmanager
    def hook(self) -> Iterator[None]:
        self._hooks += 1
        try:
            yield
        finally:
            self._hooks -= 1
            self._last_hook = time.monotonic()

    async def lull_in_hooks(self) -> None:
        with anyio.move_on_after(_LONGEST_WAIT_FOR_A_LULL):
            await self._is_listening.wait()

            while self._hooks or time.monotonic() < self._last_hook + _LULL_SECONDS:
                await anyio.sleep(_LULL_SECONDS / 5)

    def listening(self) -> None:
        """The client that started this server is waiting for its stdout to close."""
        self._last_hook = time.monotonic()
        self._is_listening.set()
        if self.on_demand:
            os.dup2(2, 1)

    def stop(self, reason: str) -> None:
        if not self.stopping.is_set():
            log.info("Shutting down: %s", reason)
            self.stopping.set()
