"""`session.injections`: the record of injections, with its prompts and memories looked up."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from bethink import (
    BethinkError,
    Caller,
    Filters,
    InvalidInputError,
    Listing,
    Memories,
    NotFoundError,
    Page,
    Projects,
    Request,
    Storage,
)
from bethink.clock import from_micros, to_micros
from bethink.contracts.session import Candidate, Injection
from bethink.contracts.storage import Row
from bethink.operations import Name
from bethink_plugins.agents.sessions.registry import SessionRegistry
from bethink_plugins.agents.sessions.trail import LONGEST_TEXT

_EXCERPT = 160
_IDS_AT_ONCE = 500
_SESSIONS_SEARCHED = 20
_CURSOR = re.compile(r"(-?[0-9]{1,18}):(.+)")
_NO_REASONS = "Only the ids are on record for this one."

# Both give the same columns, which `_from_row` names.
_RECORDED = """
    SELECT i.at, i.id, i.session, i.kind, coalesce(i.project, s.project), i.subagent, i.event,
        coalesce(e.text, i.text), e.error, i.note, i.given, i.size
    FROM session_injections AS i JOIN sessions AS s ON s.id = i.session
    LEFT JOIN session_events AS e ON e.session = i.session AND e.id = i.event
"""
# The timeline has injections that are older than the record, or that came from an export.
_UNRECORDED = """
    SELECT i.at, i.id, i.session, 'unknown', s.project, NULL, NULL, i.text, NULL, '', 0, NULL
    FROM session_events AS i JOIN sessions AS s ON s.id = i.session
    WHERE i.session IN ? AND i.kind = 'injection'
        AND NOT EXISTS (SELECT 1 FROM session_injections WHERE session_injections.id = i.id)
"""
_LATEST_FIRST = "AND (i.at, i.id) < (?, ?) ORDER BY i.at DESC, i.id DESC LIMIT ?"


class ListInjections(Request, kw_only=True):
    project: Name | None = None
    # Only this session's, in whichever project.
    session_id: Name | None = None
    limit: Annotated[int, Meta(ge=1, le=200)] = 5
    cursor: Name | None = None


@dataclass(eq=False)
class InjectionReader:
    storage: Storage
    projects: Projects
    registry: SessionRegistry
    memories: Memories | None

    def listing(self, request: ListInjections, caller: Caller) -> Page[Injection]:
        rows = sorted(self._rows(request, caller), key=lambda row: row[:2], reverse=True)
        items = [self._from_row(row) for row in rows[: request.limit]]
        warnings = []

        for project in {item.project for item in items}:
            try:
                self._look_up([item for item in items if item.project == project], project, caller)
            except BethinkError as error:  # as when the team's server is out of reach
                warnings.append(f"The memories could not be looked up: {error}")

        following = f"{rows[len(items) - 1][0]}:{items[-1].id}" if len(rows) > len(items) else None
        return Page(items=items, next=following, warnings=warnings)

    def _rows(self, request: ListInjections, caller: Caller) -> list[Row]:
        if request.session_id:
            if not self.registry.find(caller, request.session_id):
                raise NotFoundError(f"Session not found: {request.session_id}")
            where, name, sessions = "i.session = ?", request.session_id, [request.session_id]
        else:
            name = self.projects.find(caller, request.project) or ""
            where, sessions = "coalesce(i.project, s.project) = ?", self._latest(name, caller)

        page = [*_position(request.cursor), request.limit + 1]
        recorded = f"{_RECORDED} WHERE {where} AND s.owner = ? {_LATEST_FIRST}"
        rows = self.storage.query(recorded, [name, caller.user, *page])
        return rows + self.storage.query(f"{_UNRECORDED} {_LATEST_FIRST}", [sessions, *page])

    def _latest(self, project: str, caller: Caller) -> list[str]:
        rows = self.storage.query(
            "SELECT id FROM sessions WHERE project = ? AND owner = ?"
            " ORDER BY last_active_at DESC, id DESC LIMIT ?",
            [project, caller.user, _SESSIONS_SEARCHED],
        )
        return [id for (id,) in rows]

    def _from_row(self, row: Row) -> Injection:
        at, id, session, kind, project, subagent, event, text, error, note, given, size = row
        injection = Injection(
            id=id,
            session_id=session,
            at=from_micros(at),
            kind=kind,
            project=project,
            subagent=subagent,
            event_id=event,
            text=f"{text}: {error}" if error else text,
            note=note,
            size=size,
        )

        if kind == "unknown":
            injection.given = [Candidate(id=memory) for memory in _whole_ids(text)]
            injection.text, injection.note = "", _NO_REASONS
            self._guess_cause(injection)
        else:
            self._add_candidates(injection, given)

        return injection

    def _add_candidates(self, injection: Injection, given: int) -> None:
        for place, memory, score, evidence, objection in self.storage.query(
            "SELECT place, memory, score, evidence, objection FROM session_candidates"
            " WHERE injection = ? ORDER BY place",
            [injection.id],
        ):
            each = Candidate(id=memory, score=score, evidence=json.loads(evidence))
            if place < given:
                injection.given.append(each)
            else:
                injection.held_back, each.objection = each, objection

        injection.gone = given - len(injection.given)

    def _guess_cause(self, injection: Injection) -> None:
        """A hook reports its event just before it asks."""
        for id, kind, text, error in self.storage.query(
            "SELECT id, kind, text, error FROM session_events WHERE session = ? AND at <= ?"
            " AND kind <> 'injection' ORDER BY at DESC, number DESC LIMIT 1",
            [injection.session_id, to_micros(injection.at)],
        ):
            if kind == "start":
                injection.kind = "start"
            elif kind == "prompt":
                injection.kind, injection.event_id, injection.text = "prompt", id, text
            elif kind in ("file_read", "file_write", "command_run"):
                injection.kind = "error" if error else "file"
                injection.event_id, injection.text = id, f"{text}: {error}" if error else text

    def _look_up(self, items: list[Injection], project: str | None, caller: Caller) -> None:
        """Nothing is shown of a memory that the caller cannot read now."""
        wanted = defaultdict(list)
        for item in items:
            for candidate in filter(None, [*item.given, item.held_back]):
                wanted[candidate.id].append(candidate)

        if not (wanted and self.memories):
            return

        # Only a request that names no project also finds those of the enclosing folders.
        is_here = caller.cwd and self.projects.find(caller) == project
        request = Listing(project=None if is_here else project, limit=_IDS_AT_ONCE)
        request.include_superseded = True
        ids, found = list(wanted), set[str]()

        for start in range(0, len(ids), _IDS_AT_ONCE):
            request.filters = Filters(ids=ids[start : start + _IDS_AT_ONCE])
            for memory in self.memories.list(request, caller).items:
                found.add(memory.id)
                for candidate in wanted[memory.id]:
                    candidate.excerpt = _excerpt(memory.summary or memory.content)

        for item in items:
            item.gone += sum(candidate.id not in found for candidate in item.given)
            item.given = [candidate for candidate in item.given if candidate.id in found]
            if item.held_back and item.held_back.id not in found:
                item.held_back = None


def _whole_ids(text: str) -> list[str]:
    """A long event may have been cut inside an id."""
    return text.split()[:-1] if len(text) >= LONGEST_TEXT else text.split()


def _excerpt(text: str) -> str:
    line = " ".join(text.lstrip()[: 4 * _EXCERPT].split())
    return line if len(line) <= _EXCERPT else line[: _EXCERPT - 1] + "\u2026"


def _position(cursor: str | None) -> tuple[int, str]:
    if cursor is None:
        return 2**62, ""
    if not (parts := _CURSOR.fullmatch(cursor)):
        raise InvalidInputError("cursor must be the `next` of an earlier page")

    return int(parts[1]), parts[2]
