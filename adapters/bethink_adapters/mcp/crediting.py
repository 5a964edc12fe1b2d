"""Finds the agent's session behind an MCP call. One connection may serve several in turn."""

import logging
from dataclasses import replace

import mcp_types as types

from bethink import BethinkError, Caller, Host, Sessions
from bethink_support.agents.events import call_fingerprint
from bethink_support.agents.spool import Spool

log = logging.getLogger(__name__)

_LONGEST_ID = 200


def in_its_session(host: Host, caller: Caller, params: types.CallToolRequestParams) -> Caller:
    """Codex names the session. For the others, a hook has announced the call."""
    meta: dict[str, object] = dict(params.meta or {})
    if session := _as_id(meta.get("sessionId")):
        return replace(caller, session_id=session)

    if not host.provides(Sessions):
        return caller

    try:
        if (
            caller.cwd
            and "capture.drain" in host.operations
            and Spool(host.home.path).waiting("_call.json")
        ):
            host.call("capture.drain", {}, caller)

        call = _as_id(meta.get("claudecode/toolUseId"))
        call = call or call_fingerprint(params.name, params.arguments)
        return replace(caller, session_id=host.use(Sessions).making_call(caller, call))
    except BethinkError as error:  # the call matters more than its credit
        log.warning("Cannot tell the session of a call to %s: %s", params.name, error)
        return caller


def credit(host: Host, caller: Caller, operation: str) -> None:
    if not (caller.session_id and host.provides(Sessions)):
        return

    reads = host.operations[operation].access == "read"
    try:
        if (sessions := host.use(Sessions)).find(caller, caller.session_id):
            sessions.count(caller.session_id, memory_reads=reads, memory_writes=not reads)
    except BethinkError as error:  # the call has succeeded, and its reply must say so
        log.warning("Cannot count a call for the session %s: %s", caller.session_id, error)


def _as_id(value: object) -> str | None:
    usable = isinstance(value, str) and value.isprintable() and len(value) <= _LONGEST_ID
    return str(value).strip() or None if usable else None
