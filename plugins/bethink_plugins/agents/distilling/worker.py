"""Has the distiller read each stored turn once, and stores the rules and links that it finds."""

import logging
import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from bethink import (
    Caller,
    Filters,
    Get,
    Listing,
    Memories,
    Memory,
    NewLink,
    NotFoundError,
    Sessions,
)
from bethink.contracts.distilling import Distiller
from bethink.contracts.rules import LONGEST_RULE, AddRule, Rules
from bethink.contracts.session import PromptedTurn
from bethink_support.agents.thread_links import link_type
from bethink_support.agents.turns import TURN_TYPE, parts_of_turn

log = logging.getLogger(__name__)

_BATCH = 20
_EARLIER_TURNS = 12
_STEP_SECONDS = 0.05
_CATCH_UP_SECONDS = 5


@dataclass(eq=False)
class DistillingWorker:
    sessions: Sessions
    memories: Memories
    rules: Rules | None
    # Lazy, as most processes never read a turn.
    distiller: Callable[[], Distiller]
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def step(self) -> bool:
        """In short steps, so that a hook that waits for its turn soon gets it."""
        with self._lock:
            return self._distil_until(time.monotonic() + _STEP_SECONDS)

    def catch_up(self, caller: Caller) -> None:
        if not (self.sessions.undistilled(1) and self.distiller().is_fast):
            return

        now = time.monotonic()
        seconds = min(_CATCH_UP_SECONDS, ((caller.deadline or math.inf) - now) / 4)
        if self._lock.acquire(timeout=max(seconds, 0)):
            try:
                self._distil_until(now + seconds)
            except Exception as error:  # the task tries again, and reports it
                log.info("Could not distil before an injection: %s", error)
            finally:
                self._lock.release()

    def _distil_until(self, until: float) -> bool:
        """A turn that fails stays pending, and holds up no other."""
        waiting, failures = self.sessions.undistilled(_BATCH), []

        for turn in waiting:
            try:
                self._distil(turn)
            except Exception as error:
                failures.append(error)
                continue

            self.sessions.mark_distilled(turn.memory)
            if time.monotonic() >= until:
                return True

        if failures:
            raise failures[0]
        return len(waiting) == _BATCH

    def _distil(self, prompted: PromptedTurn) -> None:
        caller = Caller(user=prompted.session.user)
        if not (turn := self._find(prompted, caller)) or turn.private or turn.superseded_by:
            return

        place, earlier = turn.workspace or turn.project, self._earlier(turn, caller)
        texts = [parts_of_turn(each.content) for each in earlier]
        reading = self.distiller().read(parts_of_turn(turn.content), texts)

        if reading.follows is not None:
            target, type = earlier[reading.follows].id, link_type(reading)
            link = NewLink(project=place, source=turn.id, target=target, type=type)
            self.memories.link(link, caller)

        for text, scope in reading.rules:
            if self.rules and len(text) <= LONGEST_RULE:
                rule = AddRule(project=place, content=text, scope=scope, turn=turn.id)
                self.rules.add(rule, caller)

    def _find(self, turn: PromptedTurn, caller: Caller) -> Memory | None:
        """None if it is gone. If it was moved, its session has moved with it."""
        for project in dict.fromkeys(filter(None, [turn.place, turn.session.project])):
            with suppress(NotFoundError):
                return self.memories.get(Get(project=project, id=turn.memory, peek=True), caller)

        return None

    def _earlier(self, turn: Memory, caller: Caller) -> list[Memory]:
        filters = Filters(event_type=TURN_TYPE, session_id=turn.session_id, until=turn.timestamp)
        request = Listing(project=turn.project, filters=filters, limit=_EARLIER_TURNS + 1)
        turns = self.memories.list(request, caller).items[::-1]

        ids = [each.id for each in turns]
        return [t for t in turns[: ids.index(turn.id) if turn.id in ids else 0] if not t.private]
