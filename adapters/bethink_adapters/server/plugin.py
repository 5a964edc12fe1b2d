"""The owner-only socket through which clients share one server."""

from collections.abc import Iterator
from typing import Annotated

from msgspec import Meta

from bethink import Host, Service, Settings, Transport, hookimpl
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
    from bethink_adapters.server.listener import Listener

    yield Transport("server", Listener(host, host.settings(ServerSettings).idle_seconds).serve)
