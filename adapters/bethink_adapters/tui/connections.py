"""One client for all of the dashboard's workers."""

import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from queue import Empty, LifoQueue
from typing import Any

from bethink import UnavailableError
from bethink.client import Connection
from bethink.home import Home
from bethink.local import LocalConnection
from bethink_support.server import link
from bethink_support.server.connection import ServerConnection

_MOST_AT_ONCE = 4
_CLOSING_SECONDS = 1


class ConnectionPool:
    """A connection to the server carries one call at a time, and a slow one must hold up no other.

    It connects at its first call.
    """

    def __init__(self, home: Home) -> None:
        self._home = home
        self._turns = threading.Semaphore(_MOST_AT_ONCE)
        self._connecting = threading.Lock()
        self._idle: LifoQueue[Connection] = LifoQueue()
        self._local: LocalConnection | None = None
        self.on_loss: Callable[[], object] = bool

    def call(self, operation: str, request: Mapping[str, Any]) -> Any:
        with self._turns:
            connection = self._take()
            if connection is self._local:
                return connection.call(operation, request)

            try:
                return connection.call(operation, request)
            except UnavailableError:  # it may be dead for good
                connection.close()
                raise
            finally:
                if isinstance(connection, ServerConnection) and connection.is_open:
                    self._idle.put(connection)

    def close(self) -> None:
        # Calls under way get a moment, and no new one gets a turn.
        for _ in range(_MOST_AT_ONCE):
            self._turns.acquire(timeout=_CLOSING_SECONDS / _MOST_AT_ONCE)

        self._close_idle()
        if self._local:
            self._local.close()

    def _take(self) -> Connection:
        with suppress(Empty):
            return self._local or self._idle.get_nowait()

        with self._connecting:
            if self._local is None and (found := link.connect(self._home, "calls")):
                return ServerConnection(self._home, found, self._lost)

            self._local = self._local or LocalConnection.open(self._home, background=True)
            return self._local

    def _lost(self) -> None:
        self._close_idle()
        self.on_loss()

    def _close_idle(self) -> None:
        with suppress(Empty):
            while True:
                self._idle.get_nowait().close()
