"""The sessions plugin's operations. A session is seen only by its user."""

import uuid
from collections.abc import Iterator
from typing import Annotated, Any, ClassVar

from msgspec import Meta

from bethink import (
    Caller,
    ConflictError,
    Host,
    InvalidInputError,
    NotFoundError,
    Operation,
    Page,
    Projects,
    Request,
    Session,
    SessionEvent,
    Storage,
)
from bethink.clock import to_micros
from bethink.contracts.session import EventKind, FeedItem, Status
from bethink.operations import Access, Limit, Name
from bethink_plugins.agents.sessions.registry import TOO_LARGE, SessionRegistry
from bethink_plugins.agents.sessions.trail import Trail


class Create(Request, kw_only=True):
    identifiers: ClassVar[frozenset[str]] = frozenset({"id", "project"})
    text_limit: ClassVar[tuple[int, str]] = (2 * 2**20, TOO_LARGE)

    id: Name | None = None
    project: Name | None = None
    agent: Name | None = None
    context: dict[str, Any] = {}


class Which(Request, kw_only=True):
    verbatim: ClassVar[frozenset[str]] = frozenset({"id"})

    id: Name


class Update(Which, kw_only=True):
    text_limit: ClassVar[tuple[int, str]] = Create.text_limit

    data: dict[str, Any]


class End(Which, kw_only=True):
    reason: Name = "ended"


class Timeline(Which, kw_only=True):
    limit: Limit = 200
    cursor: Name | None = None


class Listing(Request, kw_only=True):
    project: Name | None = None
    status: Status | None = None
    limit: Limit = 20
    cursor: Name | None = None


class Feed(Request, kw_only=True):
    project: Name | None = None
    kind: EventKind | None = None
    limit: Annotated[int, Meta(ge=1, le=100)] = 20


class SessionOperations:
    def __init__(self, host: Host) -> None:
        self._clock = host.clock
        self._storage = host.use(Storage)
        self._projects = host.use(Projects)
        self._registry = host.use(SessionRegistry)
        self._trail = host.use(Trail)

    def __iter__(self) -> Iterator[Operation]:
        declared: list[tuple[str, str, Access, type[Request], Any, Any]] = [
            ("create", "Start a session.", "write", Create, Session, self.create),
            ("get", "Show a session and its counters.", "read", Which, Session, self.get),
            ("update", "Merge data into a session.", "write", Update, Session, self.update),
            ("end", "End a session, with a reason.", "write", End, Session, self.end),
            ("resume", "Make a session active again.", "write", Which, Session, self.resume),
            ("list", "List sessions, latest first.", "read", Listing, Page[Session], self.page),
            ("timeline", "List its events.", "read", Timeline, Page[SessionEvent], self.timeline),
            ("feed", "List all sessions' latest events.", "read", Feed, Page[FeedItem], self.feed),
        ]

        for verb, summary, access, request, result, handler in declared:
            yield Operation(
                name=f"session.{verb}",
                summary=summary,
                access=access,
                request=request,
                result=result,
                handler=handler,
            )

    def create(self, request: Create, caller: Caller) -> Session:
        id = request.id or str(uuid.uuid4())
        self._projects.checkout(caller)

        with self._storage.transaction():
            project = self._projects.ensure(caller, request.project)
            now = self._clock.now()
            self._registry.create(caller, id, project, request.agent, now, request.context)
            return self._record(Which(id=id), caller, "start", "created")

    def get(self, request: Which, caller: Caller) -> Session:
        if session := self._registry.find(caller, request.id):
            return session

        raise NotFoundError(f"Session not found: {request.id}")

    def update(self, request: Update, caller: Caller) -> Session:
        with self._storage.transaction():
            self._registry.merge_data(self._active(request, caller), request.data)
            self._registry.touch(request.id, self._clock.now())
            return self.get(request, caller)

    def end(self, request: End, caller: Caller) -> Session:
        with self._storage.transaction():
            self._active(request, caller)
            return self._record(request, caller, "end", request.reason)

    def resume(self, request: Which, caller: Caller) -> Session:
        with self._storage.transaction():
            return self._record(request, caller, "start", "resume")

    def page(self, request: Listing, caller: Caller) -> Page[Session]:
        where = "WHERE project = ? AND owner = ?"
        params: list[object] = [self._projects.find(caller, request.project) or "", caller.user]

        if request.status:
            overdue = "status = 'active' AND last_active_at <= ?"
            where += f" AND CASE WHEN {overdue} THEN 'expired' ELSE status END = ?"
            params += [self._registry.idle_limit(), request.status]
        if request.cursor:
            active_at, _, id = request.cursor.partition(":")
            where += " AND (last_active_at, id) < (?, ?)"
            params += [_number(active_at), id]

        found = self._registry.select(
            f"{where} ORDER BY last_active_at DESC, id DESC LIMIT ?", [*params, request.limit + 1]
        )
        items, more = found[: request.limit], len(found) > request.limit
        after = f"{to_micros(items[-1].last_active_at)}:{items[-1].id}" if more else None
        return Page(items=items, next=after)

    def timeline(self, request: Timeline, caller: Caller) -> Page[SessionEvent]:
        session = self.get(request, caller)
        found = self._trail.events(session.id, _number(request.cursor or "0"), request.limit + 1)
        shown, more = found[: request.limit], len(found) > request.limit

        return Page(items=[event for _, event in shown], next=str(shown[-1][0]) if more else None)

    def feed(self, request: Feed, caller: Caller) -> Page[FeedItem]:
        sessions = self.page(Listing(project=request.project, limit=request.limit), caller).items
        items = [
            FeedItem(session=session.id, agent=session.agent, event=event)
            for session in sessions
            for event in self._trail.latest(session.id, request.kind, request.limit)
        ]

        items.sort(key=lambda item: item.event.at, reverse=True)
        return Page(items=items[: request.limit])

    def _active(self, request: Which, caller: Caller) -> Session:
        if (session := self.get(request, caller)).status != "active":
            raise ConflictError(f"The session {session.id} has {session.status}; resume it first")

        return session

    def _record(self, request: Which, caller: Caller, kind: EventKind, text: str) -> Session:
        # An agent's clock may run ahead of ours.
        at = max(self._clock.now(), self.get(request, caller).last_active_at)
        self._trail.record(
            request.id, SessionEvent(id=uuid.uuid4().hex, kind=kind, at=at, text=text)
        )
        return self.get(request, caller)


def _number(digits: str) -> int:
    if not (digits.isascii() and digits.isdigit() and len(digits) < 19):
        raise InvalidInputError("cursor must be the `next` of an earlier page")

    return int(digits)
