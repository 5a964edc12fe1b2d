"""Hands what came of each request to its session, for `bethink why`."""

import logging
import uuid
from collections.abc import Callable
from dataclasses import dataclass

from bethink import BethinkError, Caller, Clock, Context, DeadlineError, Projects, Sessions
from bethink.contracts.context import InjectionRequest
from bethink.contracts.host import FilterText
from bethink.contracts.session import EventQueue, Injection
from bethink_plugins.agents.context.explanation import Explanation
from bethink_plugins.agents.context.quotes import size

log = logging.getLogger(__name__)

_PREVIEW = 200
_LONGEST_NOTE = 300
_TOO_LATE = "the hook's time ran out before it could be given"


@dataclass(eq=False)
class Reporter:
    clock: Clock
    projects: Projects
    sessions: Sessions | None
    # Lazy, as capture needs the injector.
    queue: Callable[[], EventQueue | None]
    filter_text: FilterText

    def report(
        self, request: InjectionRequest, caller: Caller, why: Explanation, context: Context
    ) -> None:
        """A start, a file or an error is worth a record only if it was given something."""
        if not (context.text or request.query):
            return

        injection = self._new(request)
        injection.given, injection.held_back = why.given(), why.best_held_back()
        injection.size = size(context.text)

        if request.query:
            notes = [] if context.text or injection.held_back else [why.if_silent]
            injection.note = " ".join([*notes, *context.warnings[:1]])

        self._hand_over(injection, request, caller)

    def report_failure(
        self, request: InjectionRequest, caller: Caller, why: Explanation, error: BethinkError
    ) -> None:
        if not request.query:
            return

        injection = self._new(request)
        if isinstance(error, DeadlineError) and (ready := why.given()):
            injection.held_back, ready[0].objection = ready[0], _TOO_LATE
        elif isinstance(error, DeadlineError):
            injection.note = "The hook's time ran out before the search had finished."
        else:
            injection.note = f"The search failed: {error}"

        self._hand_over(injection, request, caller)

    def _new(self, request: InjectionRequest) -> Injection:
        injection = Injection(
            id=uuid.uuid4().hex,
            session_id=request.session_id or "",
            at=self.clock.now(),
            kind="start",
            subagent=request.subagent,
            event_id=request.event_id,
            size=0,
        )
        if request.query is not None:
            injection.kind = "prompt"
        elif request.error or request.files:
            injection.kind = "error" if request.error else "file"

        return injection

    def _hand_over(self, injection: Injection, request: InjectionRequest, caller: Caller) -> None:
        if not (self.sessions and request.session_id):
            return

        try:
            queue = self.queue()
            is_capturing = bool(queue and queue.is_capturing(caller))
            self._keep_words(injection, request, is_capturing)
            if not request.event_id:  # capture knows the project of a hook's turn
                injection.project = self.projects.find(caller, request.project)

            # A program may read the timeline next. A hook's event has yet to be stored.
            if injection.given and not request.event_id:
                self.sessions.record_injection(caller, injection)
            elif queue and is_capturing:
                queue.add_injection(caller, injection)
        except (BethinkError, OSError) as error:  # the agent is better off with its context
            log.warning("Could not record what %s was given: %s", request.session_id, error)

    def _keep_words(self, injection: Injection, request: InjectionRequest, allowed: bool) -> None:
        """Only those that capture would keep."""
        asked = request.query or request.error or ""
        kept = self.filter_text(asked).text if asked and allowed else ""

        if request.query and not request.event_id:
            injection.text = " ".join(kept.split())[:_PREVIEW]
        if injection.note:
            injection.note = self.filter_text(injection.note).text[:_LONGEST_NOTE]

        # The search saw the whole text, and no filter knows a secret by one of its words.
        for candidate in filter(None, [*injection.given, injection.held_back]):
            if kept != asked and candidate.score is not None:
                candidate.evidence = []
