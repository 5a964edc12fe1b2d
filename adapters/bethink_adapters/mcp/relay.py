"""`bethink mcp`: carries lines between an agent and the server, and outlives a dying server.

It imports only the standard library, so that it starts in milliseconds.
"""

import json
import os
import signal
import socket
import sys
import threading
from contextlib import suppress
from typing import TYPE_CHECKING, Any, BinaryIO

from bethink.errors import BethinkError, InvalidInputError
from bethink.home import Home, working_directory
from bethink_adapters.mcp.line_repair import repair_line
from bethink_support.server import link

if TYPE_CHECKING:
    from bethink_adapters.mcp.local import LocalServer

_REPLAY_ID = "bethink-relay-replay"
_DRAIN_SECONDS = 30
_INTERNAL_ERROR = -32603

# The key in a call's `_meta` for the relay's folder, once that has been moved.
MOVED_TO = "bethink/cwd"

RequestId = str | int


def run_relay(config: str | None, folder: str | None = None) -> int:
    # Only the relay may write to the real stdout: plugins can come to run in this process.
    requests, replies = open(os.dup(0), "rb"), open(os.dup(1), "wb")  # noqa: SIM115
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    try:
        home = Home.find(config)
        if folder:
            _enter(folder)
        Relay(home, replies).run(requests)
    except BethinkError as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 0

    return 0


class Relay:
    def __init__(self, home: Home, replies: BinaryIO) -> None:
        self._home = home
        self._replies = replies
        self._local: LocalServer | None = None
        self._started_in, self._has_moved = working_directory(), False

        self._sending = threading.Lock()
        self._server: socket.socket | None = None
        self._closed = False
        # What a new server must hear to take over the session.
        self._handshake: list[bytes] = []

        self._answering = threading.Condition()
        self._unanswered: dict[RequestId, bytes] = {}
        self._resent: set[RequestId] = set()

    def run(self, requests: BinaryIO) -> None:
        try:
            with self._sending:
                self._connect([])

            for line in requests:
                if line.strip():
                    self._forward(repair_line(line))

            with self._answering:
                self._answering.wait_for(lambda: not self._unanswered, _DRAIN_SECONDS)
        finally:
            self._closed = True
            if self._local:
                self._local.close()

    def _forward(self, line: bytes) -> None:
        message = _parse(line)
        method, id = message.get("method"), _id_in(message)
        if method == "tools/call":
            line = self._with_folder(message) or line

        with self._sending:
            if method == "notifications/cancelled":
                self._settle(_id_in(message.get("params"), "requestId"))
            elif method and id is not None:
                self._unanswered[id] = line

            if self._server or (id is not None and self._reconnect([])):
                self._send([line])

            if method == "notifications/initialized":
                self._handshake[1:] = [line]

    def _with_folder(self, call: dict[str, Any]) -> bytes | None:
        """The server knows our folder by its path, which a move of the repository changes."""
        try:
            folder = os.getcwd()
        except FileNotFoundError:
            return None

        self._has_moved |= folder != self._started_in
        params = call.get("params")
        if not (self._has_moved and isinstance(params, dict)):
            return None

        meta = given if isinstance(given := params.get("_meta"), dict) else {}
        return _encode(call | {"params": params | {"_meta": meta | {MOVED_TO: folder}}})

    def _connect(self, resent: list[RequestId]) -> None:
        if not self._local and (shared := link.connect(self._home, "mcp", resent=resent)):
            self._server = shared.socket
        else:
            from bethink_adapters.mcp.local import LocalServer

            self._local = self._local or LocalServer(self._home)
            self._server = self._local.connect(resent)

        threading.Thread(target=self._carry_replies, args=[self._server], daemon=True).start()
        self._send(self._handshake)

    def _reconnect(self, resent: list[RequestId]) -> bool:
        try:
            self._connect(resent)
        except BethinkError as error:
            self._fail(list(self._unanswered), str(error))

        return self._server is not None

    def _send(self, lines: list[bytes]) -> None:
        assert self._server
        # If the server has died, the thread that reads from it finds out and recovers.
        with suppress(OSError):
            self._server.sendall(b"".join(lines))

    def _carry_replies(self, server: socket.socket) -> None:
        with suppress(OSError), server.makefile("rb") as lines:
            for line in lines:
                if line.endswith(b"\n"):
                    self._deliver(line)

        with self._sending:
            server.close()
            self._server = None
            if not self._closed:
                self._recover()

    def _deliver(self, line: bytes) -> None:
        message = _parse(line)
        id = None if "method" in message else _id_in(message)
        if id == _REPLAY_ID:
            return

        if b'"initialize"' in (request := self._unanswered.get(id, b"") if id is not None else b""):
            opening = _parse(request)
            if opening.get("method") == "initialize" and "result" in message:
                self._handshake[:1] = [_encode({**opening, "id": _REPLAY_ID})]

        self._write(line)
        self._settle(id)

    def _recover(self) -> None:
        """Ask a new server what the old one left unanswered. With nothing left, wait for more."""
        # A request that has outlived two servers may be what kills them.
        self._fail(list(self._resent), f"The server stopped twice; see {self._home.log_file}")

        if (waiting := dict(self._unanswered)) and self._reconnect(list(waiting)):
            self._resent = set(waiting)
            self._send(list(waiting.values()))

    def _fail(self, ids: list[RequestId], reason: str) -> None:
        for id in ids:
            error = {"code": _INTERNAL_ERROR, "message": reason}
            self._write(_encode({"jsonrpc": "2.0", "id": id, "error": error}))
            self._settle(id)

    def _settle(self, id: RequestId | None) -> None:
        if id is not None:
            with self._answering:
                self._unanswered.pop(id, None)
                self._resent.discard(id)
                self._answering.notify_all()

    def _write(self, line: bytes) -> None:
        # An agent that has gone closes our stdin too, which ends the relay.
        with self._answering, suppress(BrokenPipeError):
            self._replies.write(line)
            self._replies.flush()


def _enter(folder: str) -> None:
    if "${" in folder and not os.path.isdir(folder):  # an editor's window with no open folder
        return

    try:
        os.chdir(os.path.expanduser(folder))
    except OSError as error:
        raise InvalidInputError(f"--folder: cannot enter {folder}: {error.strerror}") from error


def _parse(line: bytes) -> dict[str, Any]:
    """Nothing, for a line that is not a JSON object: the server answers those."""
    try:
        message = json.loads(line.decode(errors="replace"))
    except (ValueError, RecursionError):
        return {}

    return message if isinstance(message, dict) else {}


def _id_in(message: Any, key: str = "id") -> RequestId | None:
    id = message.get(key) if isinstance(message, dict) else None
    return id if isinstance(id, str | int) else None


def _encode(message: dict[str, Any]) -> bytes:
    return json.dumps(message).encode() + b"\n"
