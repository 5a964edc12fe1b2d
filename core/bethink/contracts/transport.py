"""Ways in."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Collection
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from bethink.operations import Caller

if TYPE_CHECKING:
    from anyio.abc import ByteStream


@dataclass(frozen=True)
class Transport:
    """A listener that the server runs under anyio, and cancels at shutdown."""

    name: str
    serve: Callable[[], Awaitable[None]]
    # False: only under `bethink serve`, and not in a server that a client started.
    on_demand: bool = True


class McpEndpoint(Protocol):
    async def serve(
        self, stream: ByteStream, caller: Caller, resent: Collection[str | int] = ()
    ) -> None:
        """Speak MCP, a message a line, on the socket behind the stream, until it ends.

        `resent` holds the ids of requests that an earlier connection left unanswered.
        """

    def over_http(self, max_body_bytes: int) -> AbstractAsyncContextManager[Any]:
        """An ASGI app for streamable HTTP. Each request's scope must have its `bearer`."""
