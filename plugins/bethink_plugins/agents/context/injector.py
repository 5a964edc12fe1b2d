"""Answers requests for context, and records what was given."""

import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated

from msgspec import Meta

from bethink import Caller, Context, Projects, Storage
from bethink.contracts.context import InjectionRequest, Size
from bethink.contracts.distilling import Distilling
from bethink.contracts.memory import Filters, InProject
from bethink.contracts.session import EventQueue
from bethink.errors import BethinkError, DeadlineError, InvalidInputError
from bethink_plugins.agents.context.composer import Composer, Composition
from bethink_plugins.agents.context.given import GivenLog, Recipient
from bethink_plugins.agents.context.reporter import Reporter

# Left for the answer to reach the hook.
_DELIVERY_SECONDS = 0.02


class BuildContext(InProject, kw_only=True):
    # Without one, the brief. Some models send an empty text for what they leave out.
    query: str | None = None
    max_size: Size | None = None
    min_score: Annotated[float, Meta(ge=0, le=1)] = 0.2
    filters: Filters | None = None


@dataclass(eq=False)
class ContextInjector:
    storage: Storage
    given: GivenLog
    projects: Projects
    new_composer: Callable[[InjectionRequest, Caller], Composer]
    reporter: Reporter
    distilling: Distilling | None
    # Lazy, as capture needs the injector.
    queue: Callable[[], EventQueue | None]

    def build(self, request: BuildContext, caller: Caller) -> Context:
        asked = InjectionRequest(project=request.project, max_size=request.max_size)
        if not request.query:
            if request.filters:
                raise InvalidInputError("filters needs a query")
            return self._brief(asked, caller)

        composer = self._composer(asked, caller)
        return composer.for_search(request.query, request.min_score, request.filters).context

    def _brief(self, request: InjectionRequest, caller: Caller) -> Context:
        """As at a session's start, it has what other agents' hooks have only just reported."""
        failures = []

        if caller.cwd and (queue := self.queue()):
            try:
                queue.drain(caller)
            except BethinkError as error:
                failures.append(f"The latest turns may be missing: {error}")

            in_project = replace(caller, project=request.project or caller.project)
            request.open_prompts = queue.open_prompts(in_project)

        context = self._composer(request, caller).for_request().context
        context.warnings += failures
        return context

    def inject(self, request: InjectionRequest, caller: Caller) -> Context:
        composer = self._composer(request, caller)

        try:
            context, is_in_time = self._inject(composer, request, caller)
        except BethinkError as error:
            self.reporter.report_failure(request, caller, composer.explanation, error)
            raise

        if is_in_time:
            self.reporter.report(request, caller, composer.explanation, context)
        else:
            self.reporter.report_failure(request, caller, composer.explanation, _too_late())

        return context

    def _inject(
        self, composer: Composer, request: InjectionRequest, caller: Caller
    ) -> tuple[Context, bool]:
        if request.session_id and request.compacted:
            self.given.clear(Recipient.of(caller, request.session_id, request.subagent))

        composition = composer.for_request()
        if request.wants_notices and request.query is None:
            self._add_project_notices(composition, caller)

        session, context = request.session_id, composition.context
        if session and (composition.given or composition.told):
            return context, self._record(composition, session, request.subagent, caller)

        return context, True

    def _composer(self, request: InjectionRequest, caller: Caller) -> Composer:
        if self.distilling:
            self.distilling.catch_up(caller)

        return self.new_composer(request, caller)

    def _add_project_notices(self, composition: Composition, caller: Caller) -> None:
        for line in self.projects.notices(caller):
            key = f"project {zlib.crc32(ascii((self.projects.find(caller), line)).encode())}"
            if not self.given.among(Recipient.of(caller), [key]):
                composition.context.notices.append(line)
                composition.told.append(key)

    def _record(
        self, composition: Composition, session: str, subagent: str | None, caller: Caller
    ) -> bool:
        """Returns whether the hook is still waiting."""
        agent, user = Recipient.of(caller, session, subagent), Recipient.of(caller)

        with self.storage.transaction():
            # A hook that has given up would never pass them on.
            if _is_late(caller):
                raise _too_late()

            self.given.add(agent, composition.given)
            self.given.add(user, composition.told)

        if is_late := _is_late(caller):  # the commit was slow, so offer them again
            self.given.remove(agent, composition.given)
            self.given.remove(user, composition.told)

        return not is_late


def _too_late() -> DeadlineError:
    return DeadlineError("The deadline passed before the context was ready")


def _is_late(caller: Caller) -> bool:
    return caller.deadline is not None and time.monotonic() > caller.deadline - _DELIVERY_SECONDS
