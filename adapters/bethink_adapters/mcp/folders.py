"""Finds the folder that an MCP call is about, which need not be where its server was started."""

import logging
import os
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import mcp_types as types
from mcp import MCPError
from mcp.server.session import ServerSession
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from bethink import Caller
from bethink_adapters.mcp.relay import MOVED_TO
from bethink_adapters.mcp.tool_call import ToolCall
from bethink_support.git import holds_everything, locate

log = logging.getLogger(__name__)

_ROOTS_SECONDS = 5
_ROOTS = "roots"
# In a macOS application, and where VS Code starts the servers of its background agents.
_PROGRAM_PATHS = (".app/Contents/", "/agentPlugins/")
# What the installation of an Electron program holds, as most editors are.
_PROGRAM_FILES = ("resources/app/product.json", "resources/app.asar")


def after_a_move(caller: Caller, call: ToolCall) -> Caller:
    moved = call.meta.get(MOVED_TO)
    return replace(caller, cwd=Path(moved)) if caller.cwd and isinstance(moved, str) else caller


def is_adrift(caller: Caller) -> bool:
    """Some clients start every server in the home folder, in `/`, or in a folder of their own."""
    if (cwd := caller.cwd) is None:
        return False

    return holds_everything(cwd) or (_is_in_a_program(cwd) and locate(cwd).git_dir is None)


@lru_cache(maxsize=256)
def _is_in_a_program(folder: Path) -> bool:
    files = (each / file for each in (folder, *folder.parents) for file in _PROGRAM_FILES)
    return any(part in f"{folder}/" for part in _PROGRAM_PATHS) or any(map(os.path.exists, files))


def roots_question(
    session: ServerSession, params: types.CallToolRequestParams
) -> types.InputRequiredResult | None:
    """From 2026-07-28 on, a server asks by its reply, and the client then repeats the call."""
    is_modern = session.protocol_version in MODERN_PROTOCOL_VERSIONS
    if is_modern and params.request_state != _ROOTS:
        asked: types.InputRequests = {_ROOTS: types.ListRootsRequest()}
        return types.InputRequiredResult(input_requests=asked, request_state=_ROOTS)

    return None


async def open_folder(session: ServerSession, params: types.CallToolRequestParams) -> Path | None:
    """By the client's MCP roots. None unless they are all in one checkout."""
    listed = (params.input_responses or {}).get(_ROOTS)

    if session.can_send_request:
        try:
            request = types.ListRootsRequest()
            listed = await session.send_request(request, types.ListRootsResult, _ROOTS_SECONDS)
        except (MCPError, ValueError) as error:
            log.warning("The MCP client did not list its roots: %s", error)

    if not isinstance(listed, types.ListRootsResult):
        return None

    paths = [unquote(urlsplit(str(root.uri)).path) for root in listed.roots]
    folders = [Path(os.path.realpath(path)) for path in paths if os.path.isdir(path)]
    return folders[0] if len({locate(folder).root for folder in folders}) == 1 else None


def has_roots(session: ServerSession) -> bool:
    return bool(session.client_capabilities and session.client_capabilities.roots)


def in_its_worktree(caller: Caller, turn_folder: Path | None) -> Caller:
    """An agent may have entered another worktree since it started its server."""
    if caller.cwd is None or turn_folder is None:
        return caller

    here, there = locate(caller.cwd), locate(turn_folder)
    return replace(caller, cwd=there.root) if there.is_another_worktree_of(here) else caller
