"""Listens, with uvicorn."""

import ipaddress
import logging
import socket
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, contextmanager
from typing import Any

import anyio
import uvicorn

from bethink import ConfigError, UnavailableError
from bethink.contracts.transport import McpEndpoint
from bethink.home import Home
from bethink_adapters.http.guard import Guard
from bethink_adapters.http.settings import HttpSettings

log = logging.getLogger(__name__)

# For requests under way at shutdown.
_GRACE_SECONDS = 2


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Bethink's server has them."""
        yield


async def serve(
    settings: HttpSettings,
    home: Home,
    build: Callable[[Any], Guard],
    load_mcp: Callable[[], McpEndpoint | None],
) -> None:
    """`build` makes the application, around the handler for MCP if there is one."""
    async with AsyncExitStack() as stack:
        listener = stack.enter_context(_listen(settings))
        mcp = None

        if endpoint := await anyio.to_thread.run_sync(load_mcp):
            mcp = await stack.enter_async_context(endpoint.over_http(settings.max_body_bytes))

        server = _Server(_config(settings, home, build(mcp)))
        _log_address(settings, listener)

        async def run() -> None:
            with anyio.CancelScope(shield=True):
                await server.serve([listener])

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(run)
            try:
                await anyio.sleep_forever()
            finally:
                server.should_exit = True


def _listen(settings: HttpSettings) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
        listener = socket.create_server((settings.host, settings.port), family=family, backlog=1024)
    except OSError as error:
        reason = (error.strerror or "").partition(" (while")[0]
        raise UnavailableError(
            f"Cannot listen on {settings.host}:{settings.port}: {reason}"
        ) from error

    # Otherwise each reply's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _config(settings: HttpSettings, home: Home, app: Guard) -> uvicorn.Config:
    cert, key = (path and home.named_path(path) for path in (settings.tls_cert, settings.tls_key))

    config = uvicorn.Config(
        app,
        interface="asgi3",
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        ssl_certfile=cert,
        ssl_keyfile=key,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    try:
        config.load()
    except OSError as error:
        raise ConfigError(f"plugins.http: cannot use tls_cert and tls_key: {error}") from error

    return config


def _log_address(settings: HttpSettings, listener: socket.socket) -> None:
    name = f"[{settings.host}]" if ":" in settings.host else settings.host
    log.info(
        "Listening on %s://%s:%d", "https" if settings.tls_cert else "http", name, settings.port
    )

    if not (settings.tls_cert or ipaddress.ip_address(listener.getsockname()[0]).is_loopback):
        log.warning(
            "HTTP is open to the network without TLS, so tokens and memories travel in the clear."
            " Set tls_cert and tls_key, or put a TLS proxy in front"
        )
