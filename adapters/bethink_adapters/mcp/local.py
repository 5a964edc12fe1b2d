"""Serves the relay from its own process, when there is to be no shared server."""

import socket
import threading
from pathlib import Path

import anyio
from anyio.abc import UNIXSocketStream

from bethink.contracts.transport import McpEndpoint
from bethink.home import Home, working_directory
from bethink.loading import Plugins
from bethink.runtime import Runtime


class LocalServer:
    def __init__(self, home: Home) -> None:
        self._runtime = Runtime(Plugins(home)).start(background=True)

        try:
            self._endpoint = self._runtime.use(McpEndpoint)
        except BaseException:
            self._runtime.close()
            raise

    def connect(self, resent: list[str | int]) -> socket.socket:
        # An unnamed pair, which even a sandbox that forbids sockets allows: asyncio needs one too.
        ours, theirs = socket.socketpair()
        caller = self._runtime.own_caller(Path(working_directory()))

        async def serve() -> None:
            async with await UNIXSocketStream.from_socket(theirs) as stream:
                await self._endpoint.serve(stream, caller, resent)

        threading.Thread(target=anyio.run, args=[serve], name="mcp", daemon=True).start()
        return ours

    def close(self) -> None:
        self._runtime.close(finish=True)
