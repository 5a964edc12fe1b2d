"""The owner-only socket through which clients share one server."""

from collections.abc import Iterator
from typing import Annotated

from msgspec import Meta

from bethink import Host, Service, Settings, Transport, hookimpl
from bethink.contracts.scheduling import Scheduler
from bethink.contracts.transport import McpEndpoint
from bethink_adapters.server.lifetime import Lifetime


class ServerSettings(Settings, frozen=True):
    idle_seconds: Annotated[float, Meta(gt=0)] = 600


@hookimpl
def bethink_settings() -> type[Settings]:
    return ServerSettings


@hookimpl
def bethink_services() -> Iterator[Service]:
    yield Service(Lifetime, Lifetime)


@hookimpl
def bethink_transports(host: Host) -> Iterator[Transport]:
    from bethink_adapters.server.installation import Installation
    from bethink_adapters.server.listener import Listener

    listener = Listener(
        dispatch=host,
        home=host.home,
        config_text=host.config_text,
        installation=Installation(),
        lifetime=host.use(Lifetime),
        scheduler=host.optional(Scheduler),
        load_mcp=lambda: host.use(McpEndpoint),
        idle_seconds=host.settings(ServerSettings).idle_seconds,
        started_at=host.clock.now().isoformat(),
    )
    yield Transport("server", listener.serve)
