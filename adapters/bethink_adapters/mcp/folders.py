"""Finds the folder that an MCP call is about, which need not be where its server was started."""

import logging
import os
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import mcp_types as types
from mcp import MCPError
from mcp.server.session import ServerSession

from bethink import Caller, InvalidInputError
from bethink.contracts.project import UNKNOWN_PROJECT
from bethink_adapters.mcp.relay import MOVED_TO
from bethink_support.git import holds_everything, locate

log = logging.getLogger(__name__)

_ROOTS_SECONDS = 5


def after_a_move(caller: Caller, params: types.CallToolRequestParams) -> Caller:
    moved = dict(params.meta or {}).get(MOVED_TO)
    return replace(caller, cwd=Path(moved)) if caller.cwd and isinstance(moved, str) else caller


def is_adrift(caller: Caller) -> bool:
    """Some clients start every server in the home folder, or in `/`."""
    return caller.cwd is not None and holds_everything(caller.cwd)


async def open_folder(session: ServerSession) -> Path | None:
    """By the client's MCP roots. None unless they are all in one checkout."""
    capabilities = session.client_capabilities
    if not (capabilities and capabilities.roots and session.can_send_request):
        return None

    try:
        request = types.ListRootsRequest()
        listed = await session.send_request(request, types.ListRootsResult, _ROOTS_SECONDS)
    except (MCPError, ValueError) as error:
        log.warning("The MCP client did not list its roots: %s", error)
        return None

    paths = [unquote(urlsplit(str(root.uri)).path) for root in listed.roots]
    folders = [Path(os.path.realpath(path)) for path in paths if os.path.isdir(path)]
    return folders[0] if len({locate(folder).root for folder in folders}) == 1 else None


def in_its_worktree(caller: Caller, turn_folder: Path | None) -> Caller:
    """An agent may have entered another worktree since it started its server."""
    if caller.cwd is None or turn_folder is None:
        return caller

    here, there = locate(caller.cwd), locate(turn_folder)
    return replace(caller, cwd=there.root) if there.is_another_worktree_of(here) else caller


def without_a_folder(caller: Caller, arguments: dict[str, Any]) -> Caller:
    if arguments.get("project"):
        return caller
    if arguments.get("scope") == "global":
        return replace(caller, project=UNKNOWN_PROJECT)

    raise InvalidInputError(
        f"project is required: this server was started in {caller.cwd}, and the client names no"
        " single open folder. Give a project's name or id, or start it with"
        " `bethink mcp --folder FOLDER`"
    )
