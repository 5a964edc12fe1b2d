"""The Model Context Protocol, for agents."""

from collections.abc import Iterator

from bethink import Host, Service, Settings, hookimpl
from bethink.contracts.transport import McpEndpoint


class McpSettings(Settings, frozen=True):
    operations: list[str] = []


@hookimpl
def bethink_settings() -> type[Settings]:
    return McpSettings


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    yield Service(McpEndpoint, lambda: _endpoint(host))


def _endpoint(host: Host) -> McpEndpoint:
    # The SDK takes over a second to import, which only an MCP client should wait for.
    from bethink_adapters.mcp.endpoint import Endpoint

    return Endpoint(host, host.settings(McpSettings).operations)
