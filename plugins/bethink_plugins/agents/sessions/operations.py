"""The sessions plugin's operations. A session is seen only by its user."""

import uuid
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from msgspec import Meta

from bethink import (
    Clock,
    ConflictError,
    InvalidInputError,
    Item,
    NotFoundError,
    Projects,
    Purged,
    Purges,
    Storage,
)
from bethink.clock import to_micros
from bethink.contracts.session import EventKind, FeedItem, Session, SessionEvent, Status
from bethink.operations import Caller, Limit, Name, Page, Request
from bethink_plugins.agents.sessions.eraser import turns_of
from bethink_plugins.agents.sessions.registry import TOO_LARGE, SessionRegistry
from bethink_plugins.agents.sessions.trail import Trail
from bethink_support.ids import full_id, ids_like


class CreateSession(Request, kw_only=True):
    identifiers: ClassVar[frozenset[str]] = frozenset({"id", "project"})
    text_limit: ClassVar[tuple[int, str]] = (2 * 2**20, TOO_LARGE)

    id: Name | None = None
    project: Name | None = None
    agent: Name | None = None
    context: dict[str, Any] = {}


class SessionRef(Request, kw_only=True):
    verbatim: ClassVar[frozenset[str]] = frozenset({"id"})

    id: Name


class GetSession(SessionRef, kw_only=True):
    # Only on request: programs choose their sessions' ids, and "user-1" is not "user-12".
    by_prefix: bool = False


class UpdateSession(SessionRef, kw_only=True):
    text_limit: ClassVar[tuple[int, str]] = CreateSession.text_limit

    data: dict[str, Any]


class EndSession(SessionRef, kw_only=True):
    reason: Name = "ended"


class PurgeSession(SessionRef, kw_only=True):
    # Only the turn of this prompt, counted from 1 in the timeline.
    prompt: Annotated[int, Meta(ge=1)] | None = None


class GetTimeline(SessionRef, kw_only=True):
    limit: Limit = 200
    cursor: Name | None = None


class ListSessions(Request, kw_only=True):
    project: Name | None = None
    status: Status | None = None
    limit: Limit = 20
    cursor: Name | None = None


class GetFeed(Request, kw_only=True):
    project: Name | None = None
    kind: EventKind | None = None
    limit: Annotated[int, Meta(ge=1, le=100)] = 20


@dataclass(eq=False)
class SessionOperations:
    storage: Storage
    clock: Clock
    projects: Projects
    registry: SessionRegistry
    trail: Trail
    purges: Purges

    def create(self, request: CreateSession, caller: Caller) -> Session:
        id = request.id or str(uuid.uuid4())
        self.projects.checkout(caller)

        with self.storage.transaction():
            place = self.projects.place(caller, request.project)
            now = self.clock.now()
            self.registry.create(caller, id, place, request.agent, now, request.context)
            return self._record(SessionRef(id=id), caller, "start", "created")

    def get(self, request: SessionRef, caller: Caller) -> Session:
        if session := self.registry.find(caller, request.id):
            return session

        raise NotFoundError(f"Session not found: {request.id}")

    def look_up(self, request: GetSession, caller: Caller) -> Session:
        if not request.by_prefix:
            return self.get(request, caller)

        where, params = "owner = ?", list[object]([caller.user])
        if caller.projects is not None:
            where, params = f"{where} AND project IN ?", [*params, list(caller.projects)]

        ids = ids_like(self.storage, request.id, "sessions", where, params)
        return self.get(SessionRef(id=full_id(request.id, ids)), caller)

    def update(self, request: UpdateSession, caller: Caller) -> Session:
        with self.storage.transaction():
            self.registry.merge_data(self._require_active(request, caller), request.data)
            self.registry.touch(request.id, self.clock.now())
            return self.get(request, caller)

    def end(self, request: EndSession, caller: Caller) -> Session:
        with self.storage.transaction():
            self._require_active(request, caller)
            return self._record(request, caller, "end", request.reason)

    def resume(self, request: SessionRef, caller: Caller) -> Session:
        with self.storage.transaction():
            return self._record(request, caller, "start", "resume")

    def purge(self, request: PurgeSession, caller: Caller) -> Purged:
        session = self.get(request, caller)
        turns, items = turns_of(self.storage, session.id), [Item("session", session.id)]

        if request.prompt:
            of_prompts = [(e.at, turn) for turn in turns for e in turn if e.kind == "prompt"]
            of_prompts.sort(key=lambda pair: pair[0])
            if request.prompt > len(of_prompts):
                raise NotFoundError(f"prompt: the session has only {len(of_prompts)}")
            turns, items = [of_prompts[request.prompt - 1][1]], []

        return self.purges.purge(items + [event.item for turn in turns for event in turn])

    def listing(self, request: ListSessions, caller: Caller) -> Page[Session]:
        where = "WHERE project = ? AND owner = ?"
        params: list[object] = [self.projects.find(caller, request.project) or "", caller.user]

        if request.status:
            idle, times = self.registry.idle()
            overdue = f"status = 'active' AND {idle}"
            where += f" AND CASE WHEN {overdue} THEN 'expired' ELSE status END = ?"
            params += [*times, request.status]
        if request.cursor:
            active_at, _, id = request.cursor.partition(":")
            where += " AND (last_active_at, id) < (?, ?)"
            params += [_cursor_number(active_at), id]

        where += " ORDER BY last_active_at DESC, id DESC LIMIT ?"
        found = self.registry.select(where, [*params, request.limit + 1])
        items, more = found[: request.limit], len(found) > request.limit
        after = f"{to_micros(items[-1].last_active_at)}:{items[-1].id}" if more else None
        return Page(items=items, next=after)

    def timeline(self, request: GetTimeline, caller: Caller) -> Page[SessionEvent]:
        session = self.get(request, caller)
        after = _cursor_number(request.cursor or "0")
        found = self.trail.events(session.id, after, request.limit + 1)
        shown, more = found[: request.limit], len(found) > request.limit

        return Page(items=[event for _, event in shown], next=str(shown[-1][0]) if more else None)

    def feed(self, request: GetFeed, caller: Caller) -> Page[FeedItem]:
        sessions = self.listing(ListSessions(project=request.project, limit=request.limit), caller)
        items = [
            FeedItem(session=session.id, agent=session.agent, event=event)
            for session in sessions.items
            for event in self.trail.latest(session.id, request.kind, request.limit)
        ]

        items.sort(key=lambda item: item.event.at, reverse=True)
        return Page(items=items[: request.limit])

    def _require_active(self, request: SessionRef, caller: Caller) -> Session:
        if (session := self.get(request, caller)).status != "active":
            raise ConflictError(f"The session {session.id} has {session.status}; resume it first")

        return session

    def _record(self, request: SessionRef, caller: Caller, kind: EventKind, text: str) -> Session:
        at = self.registry.now_for(self.get(request, caller))
        event = SessionEvent(id=uuid.uuid4().hex, kind=kind, at=at, text=text)
        self.trail.record(request.id, event)
        return self.get(request, caller)


def _cursor_number(digits: str) -> int:
    if not (digits.isascii() and digits.isdigit() and len(digits) < 19):
        raise InvalidInputError("cursor must be the `next` of an earlier page")

    return int(digits)
