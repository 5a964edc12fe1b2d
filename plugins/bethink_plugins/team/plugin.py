"""Team use: memories, notes and chats are on a server, and the code is looked at here."""

import time
from collections.abc import Iterator
from functools import partial

from bethink import BethinkError, Host, Service, Settings, hookimpl
from bethink.contracts.remote import Forwarder
from bethink_plugins.team.forwarding import TeamForwarder
from bethink_plugins.team.server import TeamServer
from bethink_plugins.team.settings import TeamSettings

_STATUS_SECONDS = 3


@hookimpl
def bethink_settings() -> type[Settings]:
    return TeamSettings


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    yield Service(TeamServer, partial(TeamServer, host))
    yield Service(Forwarder, partial(TeamForwarder, host))


@hookimpl
def bethink_status(host: Host) -> dict[str, object]:
    try:
        status = host.use(TeamServer).call(
            "system.status", {}, None, time.monotonic() + _STATUS_SECONDS
        )
    except BethinkError as error:
        return {"team": {"failure": str(error)}}

    return {"team": {"failure": None, "user": status["user"], "version": status["version"]}}
