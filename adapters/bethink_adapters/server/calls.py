"""The protocol of the CLI: a JSON line with an operation, then one with its result or error."""

import json
from dataclasses import replace
from typing import Any

import anyio
import msgspec
from anyio.streams.buffered import BufferedByteStream

from bethink import BethinkError, Caller, InvalidInputError
from bethink.contracts.host import Dispatch
from bethink.validation import MAX_REQUEST_BYTES, REQUEST_TOO_LARGE

HANGUPS = (anyio.IncompleteRead, anyio.BrokenResourceError, anyio.ClosedResourceError)


async def read_message(stream: BufferedByteStream) -> Any:
    # Not msgspec: a working directory need not be valid Unicode.
    return json.loads(await stream.receive_until(b"\n", MAX_REQUEST_BYTES))


async def send_message(stream: BufferedByteStream, message: object) -> None:
    await stream.send(msgspec.json.encode(message) + b"\n")


async def serve_calls(dispatch: Dispatch, stream: BufferedByteStream, caller: Caller) -> None:
    def answer(message: dict[str, Any]) -> dict[str, Any]:
        this_caller = replace(caller, resent=message.get("resent", False))
        try:
            return {"result": dispatch.call(message["operation"], message["request"], this_caller)}
        except BethinkError as error:
            text = str(error).encode(errors="backslashreplace").decode()
            return {"error": {"code": error.code, "message": text}}

    while True:
        try:
            message = await read_message(stream)
        except anyio.DelimiterNotFound:
            refusal = {"code": InvalidInputError.code, "message": REQUEST_TOO_LARGE}
            await send_message(stream, {"error": refusal})
            await _skip_line(stream)
        else:
            await send_message(stream, await anyio.to_thread.run_sync(answer, message))


async def _skip_line(stream: BufferedByteStream) -> None:
    """Without holding it. The client is still sending, and would miss the reply if cut off."""
    async for chunk in stream:
        if b"\n" in chunk:
            stream.feed_data(chunk.partition(b"\n")[2])
            return
