"""A client's connection, on which plain tool calls are answered without the SDK.

The SDK checks each message several times and hands it through four tasks and a thread, which takes
as long as storing a memory does. Here the thread that reads a call also runs and answers it, and
another takes over the reading. The SDK gets every other message, and any call that is not plain.
"""

import logging
import socket
import threading
from collections.abc import AsyncIterator, Callable, Container
from contextlib import suppress
from typing import Any, Literal, Self

import anyio
import msgspec
from anyio.from_thread import run_sync
from anyio.lowlevel import current_token
from mcp_types import PROTOCOL_VERSION_META_KEY

from bethink_adapters.mcp import jsonrpc
from bethink_adapters.mcp.jsonrpc import RequestId
from bethink_adapters.mcp.tool_call import ToolCall, ToolResult

log = logging.getLogger(__name__)

# Further calls at the same time queue in the SDK.
_MOST_CALLS = 4


class _PlainCall(msgspec.Struct):
    jsonrpc: Literal["2.0"]
    id: RequestId
    method: Literal["tools/call"]
    params: ToolCall


class _Cancellation(msgspec.Struct):
    method: Literal["notifications/cancelled"]
    params: dict[str, Any]


_read_call = msgspec.json.Decoder(_PlainCall).decode
_read_cancellation = msgspec.json.Decoder(_Cancellation).decode


class Connection:
    """To the SDK's stdio transport, it is the two text files that are read and written."""

    def __init__(
        self,
        client: socket.socket,
        tools: Container[str],
        call: Callable[[ToolCall, RequestId], ToolResult],
    ) -> None:
        client.setblocking(True)
        self._client, self._lines = client, client.makefile("rb")
        self._tools = tools
        self._call = call
        self._loop = current_token()
        self._to_sdk, self._for_sdk = anyio.create_memory_object_stream[str](float("inf"))

        self._reading, self._sending = threading.Lock(), threading.Lock()
        self._threads: list[threading.Thread] = []
        self._running: list[_PlainCall] = []
        self._due: dict[RequestId, _PlainCall] = {}
        # Set once the SDK has accepted a call, and shown that the client need be asked nothing.
        self.answers_calls = False

    async def __aenter__(self) -> Self:
        self._add_thread()
        return self

    async def __aexit__(self, *failure: object) -> None:
        """Calls that have begun are finished, as the store is closed next."""
        self.answers_calls = False
        with suppress(OSError):  # macOS, if the client has gone
            self._client.shutdown(socket.SHUT_RDWR)

        with anyio.CancelScope(shield=True), self._lines, self._to_sdk, self._for_sdk:
            for thread in self._threads:
                await anyio.to_thread.run_sync(thread.join)

    def __aiter__(self) -> AsyncIterator[str]:
        return self._for_sdk

    async def write(self, text: str) -> None:
        await anyio.to_thread.run_sync(self._send, text.encode(), abandon_on_cancel=True)

    async def flush(self) -> None:
        """`write` has sent it all."""

    def _add_thread(self) -> None:
        self._threads.append(thread := threading.Thread(target=self._work, name="mcp", daemon=True))
        thread.start()

    def _work(self) -> None:
        while call := self._next_call():
            reply = self._reply_to(call)
            self._running.remove(call)

            if self._due.get(call.id) is call:  # a cancelled call is due no reply
                self._due.pop(call.id, None)
                self._send(reply + b"\n")

    def _next_call(self) -> _PlainCall | None:
        """None once the client has hung up."""
        with self._reading, suppress(OSError):
            while (line := self._lines.readline()).endswith(b"\n"):
                if call := self._plain_call(line):
                    self._running.append(call)
                    self._due[call.id] = call
                    if len(self._threads) <= len(self._running):
                        self._add_thread()
                    return call

                self._note_cancellation(line)
                run_sync(self._to_sdk.send_nowait, line.decode(errors="replace"), token=self._loop)

        run_sync(self._to_sdk.close, token=self._loop)
        return None

    def _plain_call(self, line: bytes) -> _PlainCall | None:
        if not self.answers_calls or len(self._running) >= _MOST_CALLS:
            return None

        try:
            call = _read_call(line)
        except (ValueError, RecursionError):
            return None

        meta = call.params.meta
        is_odd = PROTOCOL_VERSION_META_KEY in meta or type(meta.get("progressToken", 0)) not in (
            int,
            str,
        )
        return None if is_odd or call.params.name not in self._tools else call

    def _note_cancellation(self, line: bytes) -> None:
        with suppress(ValueError, RecursionError):  # it is some other message
            if (id := jsonrpc.id_in(_read_cancellation(line).params, "requestId")) is not None:
                self._due.pop(id, None)

    def _reply_to(self, call: _PlainCall) -> bytes:
        try:
            blocks, failed = self._call(call.params, call.id)
            content = [{"text": text, "type": "text"} for text in blocks]
            result = {"content": content, "isError": failed}
            return msgspec.json.encode({"jsonrpc": "2.0", "id": call.id, "result": result})
        except Exception as error:
            log.exception("The call to %s failed", call.params.name)
            reason = f"{type(error).__name__}: {error}"
            return jsonrpc.error_reply(call.id, jsonrpc.INTERNAL_ERROR, reason)

    def _send(self, data: bytes) -> None:
        # If the client has gone, the thread that reads finds out and ends the connection.
        with self._sending, suppress(OSError):
            self._client.sendall(data)
