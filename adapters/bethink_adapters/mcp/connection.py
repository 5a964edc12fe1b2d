"""A client's connection, on which plain tool calls are answered without the SDK.

The SDK checks each message several times and hands it through four tasks, which takes longer than
storing a memory does. It still gets every other message, and any call that is not plainly valid.
"""

import logging
import sys
from collections.abc import AsyncIterator, Callable, Container
from typing import Any, Literal

import anyio
import msgspec
from anyio.abc import ByteStream, TaskGroup
from anyio.streams.buffered import BufferedByteReceiveStream
from mcp_types import PROTOCOL_VERSION_META_KEY

from bethink_adapters.mcp import jsonrpc
from bethink_adapters.mcp.jsonrpc import RequestId
from bethink_adapters.mcp.tool_call import ToolCall, ToolResult

log = logging.getLogger(__name__)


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
        stream: ByteStream,
        tasks: TaskGroup,
        tools: Container[str],
        call: Callable[[ToolCall, RequestId], ToolResult],
    ) -> None:
        self._stream = stream
        self._tasks = tasks
        self._tools = tools
        self._call = call
        self._sending = anyio.Lock(fast_acquire=True)
        self._running: dict[RequestId, _PlainCall] = {}
        # Set once the SDK has accepted a call, and shown that the client need be asked nothing.
        self.answers_calls = False

    async def __aiter__(self) -> AsyncIterator[str]:
        buffered = BufferedByteReceiveStream(self._stream)

        while True:
            try:
                line = await buffered.receive_until(b"\n", sys.maxsize)
            except (anyio.IncompleteRead, anyio.BrokenResourceError):
                return

            if self.answers_calls and (call := self._plain_call(line)):
                self._running[call.id] = call
                self._tasks.start_soon(self._answer, call)
            else:
                self._note_cancellation(line)
                yield line.decode(errors="replace")

    async def write(self, text: str) -> None:
        await self._send(text.encode())

    async def flush(self) -> None:
        """`write` has sent it all."""

    def _plain_call(self, line: bytes) -> _PlainCall | None:
        try:
            call = _read_call(line)
        except (ValueError, RecursionError):
            return None

        is_of_another_version = PROTOCOL_VERSION_META_KEY in call.params.meta
        return call if call.params.name in self._tools and not is_of_another_version else None

    def _note_cancellation(self, line: bytes) -> None:
        try:
            id = jsonrpc.id_in(_read_cancellation(line).params, "requestId")
        except (ValueError, RecursionError):
            return

        if id is not None:
            self._running.pop(id, None)

    async def _answer(self, call: _PlainCall) -> None:
        reply = await anyio.to_thread.run_sync(self._reply_to, call)

        if self._running.get(call.id) is call:  # a cancelled call is due no reply
            del self._running[call.id]
            await self._send(reply + b"\n")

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

    async def _send(self, data: bytes) -> None:
        async with self._sending:
            await self._stream.send(data)
