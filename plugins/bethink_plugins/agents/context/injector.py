"""Builds context, and remembers what each session has been given."""

import time
import uuid
from datetime import timedelta
from typing import Annotated

import msgspec
from msgspec import Meta

from bethink import (
    Caller,
    Context,
    DeadlineError,
    Host,
    Migration,
    SessionEvent,
    Sessions,
    Storage,
)
from bethink.clock import to_micros
from bethink.contracts.context import InjectionRequest, Size
from bethink.contracts.memory import Content, Filters, InProject, Reads
from bethink_plugins.agents.context.block import Entry, distinct, lay_out
from bethink_plugins.agents.context.choosing import Chooser
from bethink_plugins.agents.context.settings import ContextSettings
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


class Build(InProject, kw_only=True):
    query: Content
    max_size: Size | None = None
    min_score: Annotated[float, Meta(ge=0, le=1)] = 0.2
    filters: Filters | None = None


class ContextInjector:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._storage = host.use(Storage)
        self._settings = host.settings(ContextSettings)

    def build(self, request: Build, caller: Caller) -> Context:
        chooser = Chooser(self._host, caller, request.project)
        max_size = self._settings.max_size if request.max_size is None else request.max_size
        entries = chooser.for_query(
            request.query,
            request.min_score,
            filters=msgspec.to_builtins(request.filters),
            limit=min(max(max_size // 200, 10), _MOST_IN_A_BLOCK),
        )

        return self._deliver(lay_out(entries, max_size, _MOST_IN_A_BLOCK), chooser)

    def inject(self, request: InjectionRequest, caller: Caller) -> Context:
        settings, chooser = self._settings, Chooser(self._host, caller, request.project)
        starting = request.query is None and request.files is None and request.error is None
        session = request.session_id

        if session and request.compacted:
            sql = "DELETE FROM context_given WHERE session = ? AND subagent = ?"
            self._storage.execute(sql, _reader(request, caller))

        entries = chooser.for_start() if starting else self._choose(chooser, request)
        if session and entries:
            entries = self._new_to_the_session(entries, request, caller)

        if starting:
            max_size, most = settings.brief_size, _MOST_IN_A_BLOCK
        else:
            max_size, most = settings.max_size, settings.max_memories
            most = most if request.query else min(most, _MOST_FOR_A_TOOL)

        context = lay_out(entries, max_size if request.max_size is None else request.max_size, most)
        if session and context.ids:
            self._note_given(context.ids, request, session, caller)

        return self._deliver(context, chooser)

    def sweep(self) -> None:
        oldest = to_micros(self._host.clock.now() - _REMEMBERED_FOR)
        self._storage.execute("DELETE FROM context_given WHERE given_at < ?", [oldest])

    def _choose(self, chooser: Chooser, request: InjectionRequest) -> list[Entry]:
        threshold, entries = self._settings.threshold, []

        if request.error:
            entries += chooser.for_error(request.error, threshold)
        if request.files:
            entries += chooser.for_files(request.files)
        if request.query and not is_small_talk(request.query):
            entries += chooser.for_query(request.query, threshold)

        return entries

    def _new_to_the_session(
        self, entries: list[Entry], request: InjectionRequest, caller: Caller
    ) -> list[Entry]:
        rows = self._storage.query(
            "SELECT memory FROM context_given WHERE session = ? AND subagent = ? AND memory IN ?",
            [*_reader(request, caller), [entry.memory.id for entry in entries]],
        )
        given = {memory for (memory,) in rows}

        # A near-duplicate of what it was given is not new either, so those go first.
        return [
            entry
            for entry in distinct(entries)
            if entry.memory.id not in given
            and (request.compacted or entry.memory.session_id != request.session_id)
        ]

    def _note_given(
        self, ids: list[str], request: InjectionRequest, session: str, caller: Caller
    ) -> None:
        now = self._host.clock.now()

        with self._storage.transaction():
            # A hook that has given up would never pass them on.
            if caller.deadline is not None and time.monotonic() > caller.deadline:
                raise DeadlineError("The deadline passed before the context was ready")

            self._storage.execute_many(
                "INSERT INTO context_given VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
                [(*_reader(request, caller), id, to_micros(now)) for id in ids],
            )

            sessions = self._host.use(Sessions) if self._host.provides(Sessions) else None
            if sessions and sessions.find(caller, session):
                event = SessionEvent(
                    id=uuid.uuid4().hex, kind="injection", at=now, text=" ".join(ids)
                )
                sessions.record(session, event)
                sessions.count(session, memory_reads=len(ids))

    def _deliver(self, context: Context, chooser: Chooser) -> Context:
        self._host.use(Reads).count_reads(context.ids)
        context.warnings = list(dict.fromkeys(chooser.warnings))
        return context


def _reader(request: InjectionRequest, caller: Caller) -> tuple[str, str]:
    """With the user, who could otherwise keep memories from another's session."""
    return f"{caller.user}/{request.session_id}", request.subagent or ""
