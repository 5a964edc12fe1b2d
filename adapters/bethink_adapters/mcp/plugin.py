"""The Model Context Protocol, for agents."""

from collections.abc import Iterator

from bethink import Host, Service, Sessions, Settings, hookimpl
from bethink.contracts.session import EventQueue
from bethink.contracts.transport import McpEndpoint
from bethink_support.agents.spool import Spool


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
    from bethink_adapters.mcp.opening import Opening
    from bethink_adapters.mcp.session_tracker import SessionTracker
    from bethink_adapters.mcp.tools import tools_for

    tools = tools_for(host.operations, host.settings(McpSettings).operations, host.home.config_file)
    spool = Spool(host.home.path)
    tracker = SessionTracker(host.optional(Sessions), host.optional(EventQueue), spool)
    return Endpoint(host, tools, tracker, Opening(host, spool, host.clock))
