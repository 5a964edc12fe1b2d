"""Answers a hook that waits for context."""

import time
from dataclasses import replace

from bethink import BethinkError, Caller, Context, ForbiddenError, Host, Request, Storage
from bethink.contracts.context import InjectionRequest, Injector
from bethink.contracts.session import TRAIL_TYPES
from bethink_plugins.agents.capture.draining import SpoolDrain
from bethink_plugins.agents.capture.events import HookEvent
from bethink_plugins.agents.capture.ingestion import Ingestion
from bethink_plugins.agents.capture.summary import own_words
from bethink_support.agents.spool import Spool


class Waiting(Request, kw_only=True):
    event: HookEvent
    # When the hook gives up, in seconds since 1970.
    until: float


def answer_hook(host: Host, request: Waiting, caller: Caller) -> Context:
    """Its warnings are failures of capture, which the hook reports."""
    if caller.cwd is None:
        raise ForbiddenError("Only a hook on the server's machine can ask this")

    event, patience = request.event, request.until - time.time()
    caller = replace(host.use(Ingestion).caller_of(event), deadline=time.monotonic() + patience)
    failures = []

    # A turn that has just ended may hold the answer. Anything else can wait for the task.
    if event.kind == "start" or Spool(host.home.path).waiting("-answer.json"):
        try:
            host.use(SpoolDrain).drain(patience / 3)
        except BethinkError as error:
            failures.append(str(error))

    if not (host.provides(Injector) and (occasion := _occasion(host, event))):
        return Context(warnings=failures)

    with host.use(Storage).deadline(caller.deadline):
        context = host.use(Injector).inject(occasion, caller)

    return Context(text=context.text, ids=context.ids, warnings=failures)


def _occasion(host: Host, event: HookEvent) -> InjectionRequest | None:
    occasion = InjectionRequest(session_id=event.session, subagent=event.subagent)

    if event.kind == "start":
        occasion.compacted = event.text == "compact"
    elif event.kind == "prompt":
        occasion.query = own_words(event.text)
    elif event.kind in TRAIL_TYPES and (step := host.use(Ingestion).step_of(event)):
        occasion.files, occasion.error = step.paths, step.error
    else:
        return None

    return occasion
