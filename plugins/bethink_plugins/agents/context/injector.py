"""Builds context, and remembers what each session has been given."""

import time
import uuid
from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated

from msgspec import Meta

from bethink import (
    Caller,
    Context,
    Migration,
    SessionEvent,
    Sessions,
    Settings,
    Storage,
    Timekeeper,
)
from bethink.clock import Clock, to_micros
from bethink.contracts.context import InjectionRequest, Size
from bethink.contracts.memory import Content, Filters, InProject, Memories
from bethink.errors import DeadlineError
from bethink_plugins.agents.context.block import Entry, deduplicate, format_block
from bethink_plugins.agents.context.selection import MemorySelector
from bethink_support.phrases import is_small_talk

MIGRATION = Migration(
    "create_given",
    """
    CREATE TABLE context_given (
        session TEXT NOT NULL,
        subagent TEXT NOT NULL,
        memory TEXT NOT NULL,
        given_at INTEGER NOT NULL,
        PRIMARY KEY (session, subagent, memory)
    )
    """,
)

_REMEMBERED_FOR = timedelta(days=30)
_MOST_IN_A_BLOCK = 50
_MOST_FOR_A_TOOL = 3
# Left for the answer to reach the hook.
_DELIVERY_SECONDS = 0.02


# Agents cut or divert a hook's text at 10,000 bytes, and a notice may have to fit beside it.
_HookSize = Annotated[int, Meta(ge=0, le=9000)]


class ContextSettings(Settings, frozen=True):
    brief_size: _HookSize = 4000
    max_size: _HookSize = 2000
    threshold: Annotated[float, Meta(ge=0, le=1)] = 0.6
    max_memories: Annotated[int, Meta(ge=1, le=50)] = 5


class BuildContext(InProject, kw_only=True):
    query: Content
    max_size: Size | None = None
    min_score: Annotated[float, Meta(ge=0, le=1)] = 0.2
    filters: Filters | None = None


@dataclass(eq=False)
class ContextInjector:
    settings: ContextSettings
    storage: Storage
    clock: Clock
    memories: Memories
    sessions: Sessions | None

    def build(self, request: BuildContext, caller: Caller) -> Context:
        selector = MemorySelector(self.memories, caller, request.project)
        max_size = self.settings.max_size if request.max_size is None else request.max_size
        limit = min(max(max_size // 200, 10), _MOST_IN_A_BLOCK)
        entries = selector.for_query(request.query, request.min_score, limit, request.filters)

        return self._deliver(format_block(entries, max_size, _MOST_IN_A_BLOCK), selector)

    def inject(self, request: InjectionRequest, caller: Caller) -> Context:
        settings, selector = self.settings, MemorySelector(self.memories, caller, request.project)
        starting = request.query is None and request.files is None and request.error is None
        session = request.session_id

        if session and request.compacted:
            sql = "DELETE FROM context_given WHERE session = ? AND subagent = ?"
            self.storage.execute(sql, _recipient(request, caller))

        entries = selector.for_start() if starting else self._select(selector, request)
        if session and entries:
            entries = self._new_to_the_session(entries, request, caller)

        if starting:
            max_size, most = settings.brief_size, _MOST_IN_A_BLOCK
        else:
            max_size, most = settings.max_size, settings.max_memories
            most = most if request.query else min(most, _MOST_FOR_A_TOOL)

        max_size = max_size if request.max_size is None else request.max_size
        context = format_block(entries, max_size, most)
        if session and context.ids:
            self._record_given(context.ids, request, session, caller)

        return self._deliver(context, selector)

    def sweep(self, timekeeper: Timekeeper) -> None:
        old, times = timekeeper.ages().at_least(_REMEMBERED_FOR, "given_at")
        self.storage.execute(f"DELETE FROM context_given WHERE {old}", times)

    def _select(self, selector: MemorySelector, request: InjectionRequest) -> list[Entry]:
        threshold, entries = self.settings.threshold, []

        if request.error:
            entries += selector.for_error(request.error, threshold)
        if request.files:
            entries += selector.for_files(request.files)
        if request.query and not is_small_talk(request.query):
            entries += selector.for_query(request.query, threshold)

        return entries

    def _new_to_the_session(
        self, entries: list[Entry], request: InjectionRequest, caller: Caller
    ) -> list[Entry]:
        rows = self.storage.query(
            "SELECT memory FROM context_given WHERE session = ? AND subagent = ? AND memory IN ?",
            [*_recipient(request, caller), [entry.memory.id for entry in entries]],
        )
        given = {memory for (memory,) in rows}

        # A near-duplicate of what it was given is not new either, so those go first.
        return [
            entry
            for entry in deduplicate(entries)
            if entry.memory.id not in given
            and (request.compacted or entry.memory.session_id != request.session_id)
        ]

    def _record_given(
        self, ids: list[str], request: InjectionRequest, session: str, caller: Caller
    ) -> None:
        now = self.clock.now()

        with self.storage.transaction():
            # A hook that has given up would never pass them on.
            if _is_late(caller):
                raise DeadlineError("The deadline passed before the context was ready")

            self.storage.execute_many(
                "INSERT INTO context_given VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
                [(*_recipient(request, caller), id, to_micros(now)) for id in ids],
            )

            if self.sessions and self.sessions.find(caller, session):
                event = SessionEvent(
                    id=uuid.uuid4().hex, kind="injection", at=now, text=" ".join(ids)
                )
                self.sessions.record(session, event)
                self.sessions.count(session, memory_reads=len(ids))

        if _is_late(caller):  # the commit was slow, so offer them again
            self.storage.execute(
                "DELETE FROM context_given WHERE session = ? AND subagent = ? AND memory IN ?",
                [*_recipient(request, caller), ids],
            )

    def _deliver(self, context: Context, selector: MemorySelector) -> Context:
        context.warnings = list(dict.fromkeys(selector.warnings))
        return context


def _is_late(caller: Caller) -> bool:
    return caller.deadline is not None and time.monotonic() > caller.deadline - _DELIVERY_SECONDS


def _recipient(request: InjectionRequest, caller: Caller) -> tuple[str, str]:
    """It includes the user, so that nobody can withhold memories from another's session."""
    return f"{caller.user}/{request.session_id}", request.subagent or ""
