"""Chooses the memories that suit each occasion, through the memory plugin's operations."""

from typing import Any

from bethink import Caller, Hit, Host, InvalidInputError, Memory
from bethink.contracts.code import STALE_SHARE
from bethink.contracts.memory import PREFERENCE_TYPES
from bethink.contracts.session import TRAIL_TYPES
from bethink_plugins.agents.context.block import Entry
from bethink_support.phrases import error_signatures

_SEARCHED = 10
_LISTED = 30
_IMPORTS_LISTED = 5


class Chooser:
    """For one request."""

    def __init__(self, host: Host, caller: Caller, project: str | None) -> None:
        self._host = host
        self._caller = caller
        self._project = project
        self.warnings: list[str] = []

    def for_query(self, query: str, threshold: float, **more: Any) -> list[Entry]:
        request = {"query": query, "limit": _SEARCHED, "includeTrail": False, **more}
        hits: list[Hit] = self._call("memory.search", request)

        # Being stale lowers a score, and must not hide a memory that is as relevant as ever.
        return [
            Entry(hit)
            for hit in hits
            if hit.score >= threshold * (STALE_SHARE if _is_stale(hit) else 1)
        ]

    def for_files(self, files: list[str]) -> list[Entry]:
        memories = []

        for file in files:
            try:
                # Apart, or a long history of commits would crowd out what was learned.
                for origin in ("deliberate", "hook"):
                    memories += self._list(files=[file], origin=origin)
                memories += self._list(files=[file], origin="import", limit=_IMPORTS_LISTED)
            except InvalidInputError as error:  # agents also read outside the project
                self.warnings.append(str(error))

        # What someone chose to store says more about a file than a turn that touched it.
        memories.sort(
            key=lambda m: (m.origin == "deliberate", not _is_stale(m), m.timestamp), reverse=True
        )
        return [Entry(memory, "about this file") for memory in memories]

    def for_error(self, error: str, threshold: float) -> list[Entry]:
        if not (signatures := error_signatures(error)):
            return []

        fixes = self._list(metadata={"fixedErrors": {"$in": signatures}})
        # A turn is similar to an error for many reasons; it counts only if it fixed this one.
        written = [e for e in self.for_query(error, threshold) if e.memory.event_type != "turn"]

        return [*(Entry(memory, "fixed this error") for memory in fixes), *written]

    def for_start(self) -> list[Entry]:
        def by_importance(reason: str, sort: str = "time", **filters: Any) -> list[Entry]:
            memories = [m for m in self._list(sort=sort, **filters) if m.tier != "cold"]
            return [Entry(m, reason) for m in sorted(memories, key=lambda m: -m.importance)]

        standing = [
            *by_importance("critical", eventType="system_critical"),
            *(e for kind in PREFERENCE_TYPES for e in by_importance("preference", eventType=kind)),
            *by_importance("system", system=True),
            *by_importance("hot", "importance", tiers=["hot"]),
        ]
        own_turns = [m for m in self._list(eventType="turn") if m.owner == self._caller.user]
        stopped = [
            Entry(memory, "where the last session stopped")
            for memory in own_turns[:1]
            if memory.tier != "cold"
        ]

        return [*stopped, *standing]

    def _list(self, limit: int = _LISTED, sort: str = "time", **filters: Any) -> list[Memory]:
        request = {"filters": filters, "limit": limit, "sort": sort}
        memories: list[Memory] = self._call("memory.list", request)
        return [m for m in memories if not m.private and not _is_trail(m)]

    def _call(self, operation: str, request: dict[str, Any]) -> Any:
        page = self._host.call(operation, {**request, "project": self._project}, self._caller)
        self.warnings += page.warnings
        return [m for m in page.items if not (m.freshness and m.freshness.unmerged)]


def _is_stale(memory: Hit | Memory) -> bool:
    return bool(memory.freshness and memory.freshness.stale)


def _is_trail(memory: Memory) -> bool:
    return memory.event_type in TRAIL_TYPES and memory.origin != "deliberate"
