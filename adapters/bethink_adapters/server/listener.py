"""Accepts connections on the home's socket, and answers each hello."""

import logging
import os
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import anyio
import msgspec
from anyio.abc import ByteStream
from anyio.streams.buffered import BufferedByteStream
from packaging.version import Version

from bethink import BethinkError
from bethink.contracts.host import Dispatch
from bethink.contracts.scheduling import Scheduler
from bethink.contracts.transport import McpEndpoint
from bethink.home import Home
from bethink.version import VERSION
from bethink_adapters.server.calls import HANGUPS, read_message, send_message, serve_calls
from bethink_adapters.server.installation import Installation
from bethink_adapters.server.lifetime import Lifetime

log = logging.getLogger(__name__)

_CODE_CHANGED = "its code was reinstalled or edited"


class Handshake(msgspec.Struct):
    protocol: str
    version: str = VERSION
    # The client's bethink/version.py, which stands for its installation.
    installation: str = ""
    hurried: bool = False
    config: str = ""
    causes: tuple[str, ...] = ()
    cwd: str = "/"
    variables: dict[str, str] = {}
    resent: list[str | int] = []


@dataclass(frozen=True, kw_only=True)
class Listener:
    dispatch: Dispatch
    home: Home
    # As it was when this server read it.
    config_text: str
    installation: Installation
    lifetime: Lifetime
    scheduler: Scheduler | None
    load_mcp: Callable[[], McpEndpoint]
    idle_seconds: float
    started_at: str

    async def serve(self) -> None:
        path = self.home.socket_path()
        # The server lock is ours, so any socket here was left by one that was killed.
        path.unlink(missing_ok=True)

        try:
            async with (
                await anyio.create_unix_listener(path, mode=0o600) as listener,
                anyio.create_task_group() as tasks,
            ):
                tasks.start_soon(self._watch, path)
                self.lifetime.listening()
                await listener.serve(self._serve_client, tasks)
        finally:
            if self._holds_lock():
                path.unlink(missing_ok=True)

    async def _watch(self, socket: Path) -> None:
        lifetime, scheduler = self.lifetime, self.scheduler

        while True:
            await anyio.sleep(min(1, self.idle_seconds / 4))

            is_busy = scheduler is not None and await anyio.to_thread.run_sync(scheduler.busy)
            if is_busy:
                lifetime.touch()

            if not (socket.exists() and self._holds_lock()):
                lifetime.stop("its home or socket was removed")
            elif lifetime.on_demand and self.home.damage_mark.exists():
                lifetime.stop("the database is damaged, and the next server will recover it")
            elif lifetime.on_demand and lifetime.idle_seconds > self.idle_seconds:
                lifetime.stop("idle")
            elif lifetime.on_demand and not is_busy and await self._code_is_replaced():
                lifetime.stop(_CODE_CHANGED)

    async def _code_is_replaced(self) -> bool:
        return await anyio.to_thread.run_sync(self.installation.has_changed_and_settled)

    def _holds_lock(self) -> bool:
        try:
            return self.home.server_lock.read_text() == str(os.getpid())
        except FileNotFoundError:
            return False

    async def _serve_client(self, connection: ByteStream) -> None:
        async with BufferedByteStream(connection) as stream:
            try:
                with self.lifetime.client():
                    hello = msgspec.convert(await read_message(stream), Handshake)
                    with self.lifetime.hook() if hello.hurried else nullcontext():
                        await self._greet(stream, hello)
            except* HANGUPS:
                log.debug("A client hung up")
            except* Exception:
                log.exception("A connection failed")

    async def _greet(self, stream: BufferedByteStream, hello: Handshake) -> None:
        async def answer(status: str, **more: Any) -> None:
            about = {"pid": os.getpid(), "version": VERSION, "startedAt": self.started_at}
            about["onDemand"] = self.lifetime.on_demand
            await send_message(stream, {"status": status, **about, **more})

        if hello.protocol in ("info", "stop"):
            await answer("ready")
            if hello.protocol == "stop":
                self.lifetime.stop("asked to stop")
            return

        try:
            reason = self._reason_to_leave(hello)
            mine = self._has_my_config(hello)
            wants_mcp = hello.protocol == "mcp" and mine and not reason
            mcp = await self._mcp() if wants_mcp else None
        except BethinkError as error:
            await answer("failed", code=error.code, message=str(error))
            return

        if reason:
            await answer("leaving")
            self.lifetime.stop(reason)
            return
        if not mine or hello.protocol not in ("mcp", "calls"):
            await answer("declined")
            return

        await answer("ready")
        caller = replace(self.dispatch.caller(Path(hello.cwd)), causes=hello.causes)

        if mcp:
            await mcp.serve(stream, caller, hello.resent)
        else:
            await serve_calls(self.dispatch, stream, caller)

    async def _mcp(self) -> McpEndpoint:
        await self.lifetime.started.wait()  # importing the SDK would hold the first hooks up
        return await anyio.to_thread.run_sync(self.load_mcp)

    def _has_my_config(self, hello: Handshake) -> bool:
        """With other values for its variables, the same file may name another database."""
        alike = all(os.environ.get(name, value) == value for name, value in hello.variables.items())
        return alike and hello.config == str(self.home.config_file)

    def _reason_to_leave(self, hello: Handshake) -> str | None:
        home = self.home

        if Version(hello.version).release > Version(VERSION).release:
            return f"a client runs the newer version {hello.version}"

        if self.installation.has_changed(quickly=hello.hurried):
            return _CODE_CHANGED

        # A server that the user has started is not for another installation to take over.
        is_rival = hello.version == VERSION and self.lifetime.on_demand
        if is_rival and self.installation.is_older_than(hello.installation):
            return f"a client runs a later installation, {hello.installation}"

        if hello.config == str(home.config_file) and home.read_config() != self.config_text:
            return "its config file was edited"

        return None
