"""Stands in front of the SDK's HTTP transport, and reads each body as the relay reads a line."""

from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any

import anyio
from mcp_types import DEFAULT_NEGOTIATED_VERSION

from bethink_adapters.mcp import jsonrpc


@dataclass
class _Response:
    status: int
    body: bytes = b""
    headers: dict[bytes, bytes] = field(
        default_factory=lambda: {b"content-type": b"application/json"}
    )


class HttpMessages:
    """ASGI middleware."""

    def __init__(self, app: Any) -> None:
        self._app = app

    async def __call__(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        if scope["method"] != "POST":
            await self._app(scope, receive, send)
            return

        response = await self._answer(scope, receive)
        headers = response.headers | {b"content-length": b"%d" % len(response.body)}
        start = {"status": response.status, "headers": list(headers.items())}
        await send({"type": "http.response.start", **start})
        await send({"type": "http.response.body", "body": response.body})

    async def _answer(self, scope: dict[str, Any], receive: Any) -> _Response:
        body = (await receive())["body"]  # whole, as the HTTP server's guard has read it
        named = dict(scope["headers"]).get(b"mcp-protocol-version", b"").decode("latin-1")
        version = named or DEFAULT_NEGOTIATED_VERSION
        incoming = await anyio.to_thread.run_sync(jsonrpc.read, body, version)
        replies = list(incoming.errors)

        for message in incoming.messages:
            response = await self._pass_on(message, scope, receive)
            # Such as for a wrong Content-Type, which holds for the whole batch.
            is_refused = "method" in message and response.status >= HTTPStatus.BAD_REQUEST
            if is_refused or not incoming.is_batch:
                return response
            if jsonrpc.request_id(message) is not None:
                replies.append(response.body)

        if not replies:
            return _Response(HTTPStatus.ACCEPTED)
        if incoming.is_batch:
            return _Response(HTTPStatus.OK, jsonrpc.batch_reply(replies))

        return _Response(HTTPStatus.BAD_REQUEST, replies[0])

    async def _pass_on(
        self, message: jsonrpc.Message, scope: dict[str, Any], receive: Any
    ) -> _Response:
        unread = [{"type": "http.request", "body": jsonrpc.encode(message)}]
        sent: list[dict[str, Any]] = []

        async def receive_message() -> Any:
            return unread.pop() if unread else await receive()

        async def keep(event: dict[str, Any]) -> None:
            sent.append(event)

        await self._app(scope, receive_message, keep)
        start, *parts = sent
        body = b"".join(part.get("body", b"") for part in parts)
        return _Response(start["status"], jsonrpc.with_short_error(body), dict(start["headers"]))
