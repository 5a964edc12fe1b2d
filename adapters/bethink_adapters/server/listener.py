"""Accepts connections on the home's socket, and answers each hello."""

import logging
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import anyio
import msgspec
from anyio.abc import ByteStream
from anyio.streams.buffered import BufferedByteStream

from bethink import BethinkError, Host
from bethink.contracts.scheduling import Scheduler
from bethink.contracts.transport import McpEndpoint
from bethink.version import VERSION
from bethink_adapters.server.calls import HANGUPS, read_message, send_message, serve_calls
from bethink_adapters.server.lifetime import Lifetime

log = logging.getLogger(__name__)


class Hello(msgspec.Struct):
    protocol: str
    version: str = VERSION
    config: str = ""
    causes: tuple[str, ...] = ()
    cwd: str = "/"
    variables: dict[str, str] = {}
    resent: list[str | int] = []


class Listener:
    def __init__(self, host: Host, idle_seconds: float) -> None:
        self._host = host
        self._idle_seconds = idle_seconds
        self._lifetime = host.use(Lifetime)
        self._started = host.clock.now().isoformat()

    async def serve(self) -> None:
        path = self._host.home.socket_path()
        # The server lock is ours, so any socket here was left by one that was killed.
        path.unlink(missing_ok=True)

        try:
            async with (
                await anyio.create_unix_listener(path, mode=0o600) as listener,
                anyio.create_task_group() as tasks,
            ):
                tasks.start_soon(self._watch, path)
                self._lifetime.listening()
                await listener.serve(self._converse, tasks)
        finally:
            if self._holds_lock():
                path.unlink(missing_ok=True)

    async def _watch(self, socket: Path) -> None:
        host, lifetime = self._host, self._lifetime

        while True:
            await anyio.sleep(min(1, self._idle_seconds / 4))

            if host.provides(Scheduler) and await anyio.to_thread.run_sync(
                host.use(Scheduler).busy
            ):
                lifetime.touch()

            if not (socket.exists() and self._holds_lock()):
                lifetime.stop("its home or socket was removed")
            elif lifetime.on_demand and host.home.damage_mark.exists():
                lifetime.stop("the database is damaged, and the next server will recover it")
            elif lifetime.on_demand and lifetime.idle_seconds > self._idle_seconds:
                lifetime.stop("idle")

    def _holds_lock(self) -> bool:
        try:
            return self._host.home.server_lock.read_text() == str(os.getpid())
        except FileNotFoundError:
            return False

    async def _converse(self, connection: ByteStream) -> None:
        async with BufferedByteStream(connection) as stream:
            try:
                with self._lifetime.client():
                    await self._greet(stream, msgspec.convert(await read_message(stream), Hello))
            except* HANGUPS:
                log.debug("A client hung up")
            except* Exception:
                log.exception("A connection failed")

    async def _greet(self, stream: BufferedByteStream, hello: Hello) -> None:
        async def answer(status: str, **more: Any) -> None:
            about = {"pid": os.getpid(), "version": VERSION, "startedAt": self._started}
            about["onDemand"] = self._lifetime.on_demand
            await send_message(stream, {"status": status, **about, **more})

        if hello.protocol in ("info", "stop"):
            await answer("ready")
            if hello.protocol == "stop":
                self._lifetime.stop("asked to stop")
            return

        try:
            reason = self._reason_to_leave(hello)
            mine = self._has_my_config(hello)
            wants_mcp = hello.protocol == "mcp" and mine and not reason
            mcp = await anyio.to_thread.run_sync(self._host.use, McpEndpoint) if wants_mcp else None
        except BethinkError as error:
            await answer("failed", code=error.code, message=str(error))
            return

        if reason:
            await answer("leaving")
            self._lifetime.stop(reason)
            return
        if not mine or hello.protocol not in ("mcp", "calls"):
            await answer("declined")
            return

        await answer("ready")
        caller = replace(self._host.caller(Path(hello.cwd)), causes=hello.causes)

        if mcp:
            await mcp.serve(stream, caller, hello.resent)
        else:
            await serve_calls(self._host, stream, caller)

    def _has_my_config(self, hello: Hello) -> bool:
        """With other values for its variables, the same file may name another database."""
        alike = all(os.environ.get(name, value) == value for name, value in hello.variables.items())
        return alike and hello.config == str(self._host.home.config_file)

    def _reason_to_leave(self, hello: Hello) -> str | None:
        home = self._host.home

        if _release(hello.version) > _release(VERSION):
            return f"a client runs the newer version {hello.version}"

        if hello.config == str(home.config_file) and home.read_config() != self._host.config_text:
            return "its config file was edited"

        return None


def _release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]
