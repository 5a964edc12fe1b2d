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
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from bethink.errors import BethinkError, InvalidInputError
from bethink.home import Home, working_directory
from bethink_adapters.mcp import jsonrpc
from bethink_adapters.mcp.jsonrpc import Message, RequestId
from bethink_adapters.mcp.lines import MAX_LINE_BYTES, LongLine, read_lines
from bethink_support.agents.spool import HOOKED_VARIABLE, hooks_are_off
from bethink_support.server import link

if TYPE_CHECKING:
    from bethink_adapters.mcp.local import LocalServer

_REPLAY_ID = "bethink-relay-replay"
_DRAIN_SECONDS = 30
_TOO_LONG = f"A message may take {MAX_LINE_BYTES // 2**20} MiB"

# Keys in a request's `_meta` for what only the relay knows: its folder once that has been moved,
# the agent whose hooks were set up with it, and whether the user has switched injection off.
MOVED_TO = "bethink/cwd"
HOOKED_AGENT = "bethink/hookedAgent"
HOOKS_OFF = "bethink/hooksOff"
OPENINGS = ("initialize", "server/discover")


class _Batch(NamedTuple):
    """Its members go to the server one by one, and their replies to the agent together."""

    awaited: set[RequestId]
    replies: list[bytes]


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
        # The protocol version that the agent has asked for.
        self._version: object = None

        self._answering = threading.Condition()
        self._unanswered: dict[RequestId, bytes] = {}
        self._resent: set[RequestId] = set()
        self._batches: dict[RequestId, _Batch] = {}

    def run(self, requests: BinaryIO) -> None:
        try:
            with self._sending:
                self._connect([])

            for line in read_lines(requests):
                if isinstance(line, LongLine):
                    self._write(jsonrpc.error_reply(line.id, jsonrpc.INVALID_REQUEST, _TOO_LONG))
                else:
                    self._accept(jsonrpc.read(line, self._version))

            with self._answering:
                self._answering.wait_for(lambda: not self._unanswered, _DRAIN_SECONDS)
        finally:
            self._closed = True
            if self._local:
                self._local.close()

    def _accept(self, incoming: jsonrpc.Incoming) -> None:
        ids = {id for id in map(jsonrpc.request_id, incoming.messages) if id is not None}

        with self._answering:
            # Clients must not use an id twice, but some do, and each use is due its own reply.
            self._answering.wait_for(lambda: ids.isdisjoint(self._unanswered))

        if incoming.is_batch and ids:
            self._batches |= dict.fromkeys(ids, _Batch(ids, incoming.errors))
        elif errors := incoming.errors:
            self._write(jsonrpc.batch_reply(errors) if incoming.is_batch else errors[0])

        for message in incoming.messages:
            self._forward(message)

    def _forward(self, message: Message) -> None:
        method, id = message.get("method"), jsonrpc.request_id(message)
        line = jsonrpc.encode(_with_meta(message, self._meta_for(method)))
        if method == "initialize":
            # Not from the reply, which a batch need not wait for. The server grants all it knows.
            self._version = message.get("params", {}).get("protocolVersion")

        with self._sending:
            if method == "notifications/cancelled" and id is None:
                self._settle(jsonrpc.id_in(message.get("params"), "requestId"))
            elif id is not None:
                self._unanswered[id] = line

            if self._server or (id is not None and self._reconnect([])):
                self._send([line])

            if method == "notifications/initialized":
                self._handshake[1:] = [line]

    def _meta_for(self, method: object) -> dict[str, object]:
        if method in (*OPENINGS, "tools/list"):
            known = {HOOKED_AGENT: os.environ.get(HOOKED_VARIABLE), HOOKS_OFF: hooks_are_off()}
            return {key: value for key, value in known.items() if value}

        return self._moved_folder() if method == "tools/call" else {}

    def _moved_folder(self) -> dict[str, object]:
        """The server knows our folder by its path, which a move of the repository changes."""
        try:
            folder = os.getcwd()
        except FileNotFoundError:
            return {}

        self._has_moved |= folder != self._started_in
        return {MOVED_TO: folder} if self._has_moved else {}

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
            self._server.sendall(b"".join(line + b"\n" for line in lines))

    def _carry_replies(self, server: socket.socket) -> None:
        with suppress(OSError), server.makefile("rb") as lines:
            for line in lines:
                if line.endswith(b"\n"):
                    self._deliver(line.rstrip())

        with self._sending:
            server.close()
            self._server = None
            if not self._closed:
                self._recover()

    def _deliver(self, line: bytes) -> None:
        message = json.loads(line)
        id = None if "method" in message else jsonrpc.id_in(message)
        if id == _REPLAY_ID:
            return

        if b'"initialize"' in (request := self._unanswered.get(id, b"") if id is not None else b""):
            opening = json.loads(request)
            if opening.get("method") == "initialize" and "result" in message:
                self._handshake[:1] = [jsonrpc.encode({**opening, "id": _REPLAY_ID})]

        self._settle(id, jsonrpc.with_short_error(line))

    def _recover(self) -> None:
        """Ask a new server what the old one left unanswered. With nothing left, wait for more."""
        # A request that has outlived two servers may be what kills them.
        self._fail(list(self._resent), f"The server stopped twice; see {self._home.log_file}")

        if (waiting := dict(self._unanswered)) and self._reconnect(list(waiting)):
            self._resent = set(waiting)
            self._send(list(waiting.values()))

    def _fail(self, ids: list[RequestId], reason: str) -> None:
        for id in ids:
            self._settle(id, jsonrpc.error_reply(id, jsonrpc.INTERNAL_ERROR, reason))

    def _settle(self, id: RequestId | None, reply: bytes | None = None) -> None:
        """A request that was cancelled has no reply."""
        with self._answering:
            if id is not None:
                self._unanswered.pop(id, None)
                self._resent.discard(id)
                reply = self._collect(id, reply)

            if reply:
                self._write(reply)
            self._answering.notify_all()

    def _collect(self, id: RequestId, reply: bytes | None) -> bytes | None:
        """What to write now: the reply, or its whole batch once that is complete."""
        if (batch := self._batches.pop(id, None)) is None:
            return reply

        batch.awaited.remove(id)
        if reply:
            batch.replies.append(reply)

        return jsonrpc.batch_reply(batch.replies) if batch.replies and not batch.awaited else None

    def _write(self, line: bytes) -> None:
        # An agent that has gone closes our stdin too, which ends the relay.
        with self._answering, suppress(BrokenPipeError):
            self._replies.write(line + b"\n")
            self._replies.flush()


def _with_meta(request: Message, added: dict[str, object]) -> Message:
    if not added:
        return request

    params = request.get("params", {})
    meta = given if isinstance(given := params.get("_meta"), dict) else {}
    return request | {"params": params | {"_meta": meta | added}}


def _enter(folder: str) -> None:
    if "${" in folder and not os.path.isdir(folder):  # an editor's window with no open folder
        return

    try:
        os.chdir(os.path.expanduser(folder))
    except OSError as error:
        raise InvalidInputError(f"--folder: cannot enter {folder}: {error.strerror}") from error
