"""Finds the agent's session behind an MCP call. One connection may serve several in turn."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

from bethink import BethinkError, Caller, Operation, Sessions
from bethink.contracts.session import EventQueue
from bethink_adapters.mcp.tool_call import ToolCall
from bethink_support.agents.events import call_fingerprint
from bethink_support.agents.spool import Spool

log = logging.getLogger(__name__)

_LONGEST_ID = 200


@dataclass(frozen=True)
class SessionTracker:
    sessions: Sessions | None
    events: EventQueue | None
    spool: Spool

    def in_its_session(self, caller: Caller, call: ToolCall) -> Caller:
        """Codex names the session. For the others, a hook has announced the call."""
        if session := _as_id(call.meta.get("sessionId")):
            return replace(caller, session_id=session)

        if not self.sessions:
            return caller

        try:
            if caller.cwd and self.events and self.spool.waiting("_call.json"):
                self.events.drain(caller)

            id = _as_id(call.meta.get("claudecode/toolUseId"))
            session = self.sessions.making_call(
                caller, id or call_fingerprint(call.name, call.arguments)
            )
            return caller if session == caller.session_id else replace(caller, session_id=session)
        except BethinkError as error:  # the call matters more than its count
            log.warning("Cannot tell the session of a call to %s: %s", call.name, error)
            return caller

    def folder_of(self, caller: Caller) -> Path | None:
        """Where the turn that makes this call works."""
        if not (caller.cwd and caller.session_id and self.events):
            return None

        if self.spool.waiting("-prompt.json"):
            self.events.drain(caller)
        return self.events.folder_of(caller.session_id)

    def count_call(self, caller: Caller, operation: Operation) -> None:
        session, reads = caller.session_id, operation.access == "read"

        try:
            if session and self.sessions and self.sessions.find(caller, session):
                self.sessions.count(session, memory_reads=reads, memory_writes=not reads)
        except BethinkError as error:  # the call has succeeded, and its reply must say so
            log.warning("Cannot count a call for the session %s: %s", session, error)


def _as_id(value: object) -> str | None:
    usable = isinstance(value, str) and value.isprintable() and len(value) <= _LONGEST_ID
    return str(value).strip() or None if usable else None
