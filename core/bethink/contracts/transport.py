"""Ways in."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from bethink.operations import Caller

if TYPE_CHECKING:
    from anyio.abc import ByteStream


@dataclass(frozen=True)
class Transport:
    """A listener that the server runs under anyio, and cancels at shutdown."""

    name: str
    serve: Callable[[], Awaitable[None]]


class McpEndpoint(Protocol):
    async def serve(
        self, stream: ByteStream, caller: Caller, resent: Collection[str | int] = ()
    ) -> None:
        """Speak MCP, a message a line, until the stream ends.

        `resent` holds the ids of requests that an earlier connection left unanswered.
        """
