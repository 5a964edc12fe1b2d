"""Chooses a client's instructions, by whether hooks give it the brief and its project is known."""

import logging
import re
import time
from dataclasses import dataclass, replace
from typing import Any

import anyio

from bethink import BethinkError, Caller, Clock
from bethink.contracts.host import Dispatch
from bethink.contracts.project import UNKNOWN_PROJECT
from bethink_adapters.mcp import folders, instructions
from bethink_adapters.mcp.paging import as_json
from bethink_adapters.mcp.relay import HOOKED_AGENT, HOOKS_OFF
from bethink_support.agents.spool import Spool
from bethink_support.git import storable

log = logging.getLogger(__name__)

BUILD_CONTEXT = "context.build"

# Some clients go on without a server that is slow to open.
_BRIEF_SECONDS = 1
# Hooks that have been silent for longer may have been removed.
_HEARD_SECONDS = 7 * 86_400


@dataclass(frozen=True)
class Opening:
    """Each `context` is the SDK's, for one request."""

    dispatch: Dispatch
    spool: Spool
    clock: Clock

    def has_hooks(self, context: Any, caller: Caller) -> bool:
        """Clients read each other's settings, so an entry does not prove who has started it."""
        meta, client = context.meta or {}, _words(_client_name(context))
        if meta.get(HOOKS_OFF):  # the user wants nothing given unasked
            return True

        # As in qwen-code, whose client calls itself qwen-cli-mcp-client.
        if (set_up := _words(str(meta.get(HOOKED_AGENT, "")))) and set_up[0] in client:
            return True

        # An entry that was written by hand names no agent, but its hooks may have been heard.
        heard = (self.spool.last_event_of("-".join(client[:words])) for words in (1, 2, 3))
        return bool(caller.cwd) and any(at and time.time() - at < _HEARD_SECONDS for at in heard)

    async def instructions(self, context: Any, caller: Caller) -> str:
        if self.has_hooks(context, caller):
            return instructions.with_hooks()
        if BUILD_CONTEXT not in self.dispatch.operations:
            return instructions.without_a_brief()
        # Its folders are not known yet, and VS Code shows one window's instructions in the others.
        if _offers_roots(context):
            return instructions.to_fetch_the_brief()

        if folders.is_adrift(caller):
            brief = await self._brief(replace(caller, project=UNKNOWN_PROJECT))
            return instructions.without_a_project(brief)
        if not (brief := await self._brief(caller)):
            return instructions.to_fetch_the_brief()

        project = as_json(storable(str(caller.cwd or caller.project)))
        return instructions.with_the_brief(brief, project, self.clock.now())

    async def _brief(self, caller: Caller) -> str:
        """Empty if it cannot be had in time, and the client is then told to ask for it."""
        caller = replace(caller, deadline=time.monotonic() + _BRIEF_SECONDS)

        try:
            with anyio.fail_after(_BRIEF_SECONDS):
                brief = await anyio.to_thread.run_sync(
                    self.dispatch.call, BUILD_CONTEXT, {}, caller, abandon_on_cancel=True
                )
        except (BethinkError, TimeoutError) as error:
            log.warning("An MCP client's instructions go without the brief: %r", error)
            return ""

        return str(brief.text)


def _client_name(context: Any) -> str:
    if context.method == "initialize":  # the session learns of it only after the reply
        return str(context.params["clientInfo"]["name"])

    client = context.session.client_params
    return str(client.client_info.name) if client else ""


def _offers_roots(context: Any) -> bool:
    if context.method == "initialize":
        return context.params["capabilities"].get("roots") is not None

    return folders.has_roots(context.session)


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.casefold())
