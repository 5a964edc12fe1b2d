"""Answers a hook that waits for context."""

import time
from contextlib import nullcontext
from dataclasses import dataclass, replace

import msgspec

from bethink import BethinkError, Caller, Context, ForbiddenError, Request, Storage
from bethink.contracts.context import InjectionRequest, Injector
from bethink.contracts.scheduling import Scheduler
from bethink.contracts.session import TRAIL_TYPES
from bethink_plugins.agents.capture.events import HookEvent
from bethink_plugins.agents.capture.ingestion import Ingestion
from bethink_plugins.agents.capture.spool_drain import SpoolDrain
from bethink_support.agents.inserted import strip_inserted
from bethink_support.agents.spool import trial_reply

_LONGEST_WAIT = 600


class HookRequest(Request, kw_only=True):
    event: HookEvent
    # When the hook gives up, in seconds since 1970.
    until: float
    # Whether the agent can show notices to the user now.
    notices: bool = True
    # The doctor asks, so nothing is injected or recorded.
    trial: bool = False


@dataclass(eq=False)
class HookResponder:
    storage: Storage
    drain: SpoolDrain
    ingestion: Ingestion
    injector: Injector | None
    scheduler: Scheduler | None

    def respond(self, request: HookRequest, caller: Caller) -> Context:
        """The warnings are failures of capture, which the hook reports."""
        if caller.cwd is None:
            raise ForbiddenError("Only a hook on the server's machine can ask this")

        if request.trial:
            return Context(text=trial_reply(request.event.session, self.drain.spool))

        with self.scheduler.held() if self.scheduler else nullcontext():
            return self._context_for(request)

    def _context_for(self, request: HookRequest) -> Context:
        event, seconds_left = request.event, min(request.until - time.time(), _LONGEST_WAIT)
        deadline, waiting, failures = time.monotonic() + seconds_left, self.drain.spool.waiting, []

        # A turn that has just ended may hold the answer, and a tool's prompt tells its project.
        # Anything else can wait for the task.
        lacks_prompt = (event.kind in TRAIL_TYPES or event.postponed) and waiting("-prompt.json")
        if event.kind == "start" or lacks_prompt or waiting("-answer.json"):
            try:
                self.drain.run(seconds_left / 3)
            except BethinkError as error:
                failures.append(str(error))

        caller = replace(self.ingestion.caller_of(event), deadline=deadline)
        if not (self.injector and (injection := self._injection_request(event, caller))):
            return Context(warnings=failures)

        injection.wants_notices &= request.notices
        with self.storage.deadline(caller.deadline):
            context = self.injector.inject(injection, caller)

        return msgspec.structs.replace(context, warnings=failures)

    def _injection_request(self, event: HookEvent, caller: Caller) -> InjectionRequest | None:
        request = InjectionRequest(session_id=event.session, subagent=event.subagent)
        request.agent, request.event_id = event.agent, event.id
        # A notice is given once, so it waits for a moment at which the user is looking.
        request.wants_notices = event.kind in ("start", "prompt") and not event.subagent

        if event.kind == "start":
            request.compacted = event.text == "compact" or event.has_lost_context
            request.open_prompts = self.ingestion.open_prompts_beside(event.session, caller)
            if request.compacted or event.subagent:
                request.task = strip_inserted(self.ingestion.open_prompt(event.session))
        elif event.kind == "prompt":
            text = self.ingestion.open_prompt(event.session) if event.postponed else event.text
            request.query = strip_inserted(text)
        elif event.kind == "answer":  # nothing reaches the model any more
            request.files, request.max_size, request.wants_notices = [], 0, True
        elif event.kind in TRAIL_TYPES and (step := self.ingestion.step_of(event)):
            request.files, request.error = step.paths, step.error
            if step.kind != "command_run":  # it has an event for each of its files
                request.event_id = f"{step.id}/0"
        else:
            return None

        return request
