"""Calls operations in the home's shared server."""

import json
import threading
from collections.abc import Callable, Mapping
from typing import Any

import msgspec

from bethink.client import Connection
from bethink.errors import InvalidInputError, UnavailableError, error_from_code
from bethink.home import Home
from bethink.validation import MAX_REQUEST_BYTES, REQUEST_TOO_LARGE, check_json
from bethink_support.server import link


class ServerConnection:
    """If the server goes away, it starts another and asks once more."""

    def __init__(self, home: Home, first: link.Link, on_loss: Callable[[], object] = bool) -> None:
        self._home = home
        self._on_loss = on_loss
        self._lock = threading.Lock()
        self._attach(first)

    def call(self, operation: str, request: Mapping[str, Any]) -> Any:
        if check_json(request) > MAX_REQUEST_BYTES:
            raise InvalidInputError(REQUEST_TOO_LARGE)

        message = {"operation": operation, "request": request}

        with self._lock:
            reply = self._exchange(message) or self._resend(message)

        if "error" in reply:
            raise error_from_code(reply["error"]["code"], reply["error"]["message"])

        return reply["result"]

    @property
    def is_open(self) -> bool:
        return not self._replies.closed

    def close(self) -> None:
        self._replies.close()
        self._socket.close()

    def _attach(self, to: link.Link) -> None:
        self._socket = to.socket
        self._replies = to.socket.makefile("rb")

    def _exchange(self, message: dict[str, Any]) -> Any:
        text = json.dumps(message, ensure_ascii=False)  # escapes would count against the limit
        try:
            self._socket.sendall(text.encode(errors="backslashreplace") + b"\n")
            line = self._replies.readline()
        except OSError:
            return None

        return msgspec.json.decode(line) if line.endswith(b"\n") else None

    def _resend(self, message: dict[str, Any]) -> Any:
        self._on_loss()

        if again := link.connect(self._home, "calls"):
            self.close()
            self._attach(again)

            if reply := self._exchange({**message, "resent": True}):
                return reply

        raise UnavailableError(
            f"The server stopped during {message['operation']}; see {self._home.log_file}"
        )


def connect(home: Home, *, start: bool = True, background: bool = False) -> Connection:
    """For a short command: the server if there can be one, and otherwise this process."""
    if found := link.connect(home, "calls", start=start):
        return ServerConnection(home, found)

    from bethink.local import LocalConnection

    return LocalConnection.open(home, background=background)
