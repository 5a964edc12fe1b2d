"""Answers requests for context, and records what was given."""

import time
import uuid
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from bethink import Caller, Context, Projects, SessionEvent, Sessions, Storage
from bethink.clock import Clock
from bethink.contracts.context import InjectionRequest, Size
from bethink.contracts.distilling import Distilling
from bethink.contracts.memory import Content, Filters, InProject
from bethink.errors import DeadlineError
from bethink_plugins.agents.context.composer import Composer, Composition
from bethink_plugins.agents.context.given import GivenLog, Recipient

# Left for the answer to reach the hook.
_DELIVERY_SECONDS = 0.02


class BuildContext(InProject, kw_only=True):
    query: Content
    max_size: Size | None = None
    min_score: Annotated[float, Meta(ge=0, le=1)] = 0.2
    filters: Filters | None = None


@dataclass(eq=False)
class ContextInjector:
    storage: Storage
    clock: Clock
    given: GivenLog
    projects: Projects
    new_composer: Callable[[InjectionRequest, Caller], Composer]
    sessions: Sessions | None
    distilling: Distilling | None

    def build(self, request: BuildContext, caller: Caller) -> Context:
        asked = InjectionRequest(project=request.project, max_size=request.max_size)
        composer = self._composer(asked, caller)
        return composer.for_search(request.query, request.min_score, request.filters).context

    def inject(self, request: InjectionRequest, caller: Caller) -> Context:
        if request.session_id and request.compacted:
            self.given.clear(Recipient.of(caller, request.session_id, request.subagent))

        composition = self._composer(request, caller).for_request()
        if request.wants_notices and request.query is None:
            self._add_project_notices(composition, caller)

        if request.session_id and (composition.given or composition.told):
            self._record(composition, request.session_id, request.subagent, caller)

        return composition.context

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
    ) -> None:
        agent, user = Recipient.of(caller, session, subagent), Recipient.of(caller)
        ids = composition.context.ids

        with self.storage.transaction():
            # A hook that has given up would never pass them on.
            if _is_late(caller):
                raise DeadlineError("The deadline passed before the context was ready")

            self.given.add(agent, composition.given)
            self.given.add(user, composition.told)

            if ids and self.sessions and self.sessions.find(caller, session):
                now, text = self.clock.now(), " ".join(ids)
                event = SessionEvent(id=uuid.uuid4().hex, kind="injection", at=now, text=text)
                self.sessions.record(session, event)
                self.sessions.count(session, memory_reads=len(ids))

        if _is_late(caller):  # the commit was slow, so offer them again
            self.given.remove(agent, composition.given)
            self.given.remove(user, composition.told)


def _is_late(caller: Caller) -> bool:
    return caller.deadline is not None and time.monotonic() > caller.deadline - _DELIVERY_SECONDS
