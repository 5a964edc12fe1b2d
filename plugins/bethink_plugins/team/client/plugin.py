"""Team use: memories, notes and chats are on a server, and the code is looked at here."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from bethink import BethinkError, Caller, Host, Page, Projects, Service, Settings, Wrapper, hookimpl
from bethink.contracts.remote import Forwarder
from bethink_plugins.team.client.forwarding import TeamForwarder
from bethink_plugins.team.client.server import TeamServer
from bethink_plugins.team.client.settings import TeamSettings

_TIMEOUT_SECONDS = 3


@hookimpl
def bethink_settings() -> type[Settings]:
    return TeamSettings


@hookimpl
def bethink_requires() -> list[type]:
    return [Projects]


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    yield Service(TeamServer, partial(TeamServer, host.settings(TeamSettings), host.home))
    yield Service(Forwarder, partial(_forwarder, host))


def _forwarder(host: Host) -> TeamForwarder:
    server, areas = partial(host.use, TeamServer), host.settings(TeamSettings).areas
    return TeamForwarder(server, host.use(Projects), areas, host.filter_text, host.announce)


@hookimpl
def bethink_wrappers(host: Host) -> Iterator[Wrapper]:
    def only_what_works(request: Any, caller: Caller, run: Callable[[Any], Page[Any]]) -> Page[Any]:
        """Leaves out what would go to the team's server and is switched off there."""
        page = run(request)
        try:
            theirs = {listed["name"] for listed in _ask(host, "system.operations")["items"]}
        except BethinkError as error:
            page.warnings.append(str(error))
            return page

        forwarded = filter(host.use(Forwarder).forwards, host.operations.values())
        missing = {operation.name for operation in forwarded} - theirs
        page.items = [ours for ours in page.items if ours.name not in missing]
        return page

    yield Wrapper("system.operations", only_what_works)


@hookimpl
def bethink_status(host: Host) -> dict[str, object]:
    try:
        status = _ask(host, "system.status")
    except BethinkError as error:
        return {"team": {"failure": str(error)}}

    return {"team": {"failure": None, "user": status["user"], "version": status["version"]}}


def _ask(host: Host, operation: str) -> Any:
    return host.use(TeamServer).call(operation, {}, None, time.monotonic() + _TIMEOUT_SECONDS)
