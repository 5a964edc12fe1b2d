"""Get, list and count."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Annotated, Any, get_args

from msgspec import Meta

from bethink import Caller, Clock, InvalidInputError, Memory, Page, Result, Stats, Storage
from bethink.clock import from_micros, to_micros
from bethink.contracts.memory import Filters, Get, InProject, Listing, Origin
from bethink_plugins.memory.indexing.vectors import VectorIndexer
from bethink_plugins.memory.records.filters import Condition, FilterCompiler
from bethink_plugins.memory.records.mutes import label_muted
from bethink_plugins.memory.records.replaced import find_as_shown, leave_out_replaced
from bethink_plugins.memory.records.repository import VISIBLE, MemoryRepository
from bethink_plugins.memory.records.spaces import Spaces
from bethink_plugins.memory.records.usage import ReadCounter
from bethink_support.attribution import SECTION_TYPE


class Periods(InProject, kw_only=True):
    """Stretches of time of one length, the last of which ends now."""

    periods: Annotated[int, Meta(ge=1, le=1000)] = 30
    hours: Annotated[int, Meta(ge=1, le=8760)] = 24


class Activity(Result, kw_only=True):
    # How many memories date from each period, the earliest first.
    by_origin: dict[Origin, list[int]]


@dataclass
class Reader:
    storage: Storage
    spaces: Spaces
    records: MemoryRepository
    filters: FilterCompiler
    reads: ReadCounter
    vectors: VectorIndexer
    clock: Clock

    def get(self, request: Get, caller: Caller) -> Memory:
        visible = self.spaces.for_reading(caller, request.project)

        with self.reads.lock:
            stored = find_as_shown(self.storage, self.records, visible, request)
            if not request.peek:
                self.reads.count(stored.seq, stored.memory)

        label_muted(self.storage, [stored.memory], caller.user)
        return self.records.with_history(stored, caller.user)

    def list_page(self, request: Listing, caller: Caller) -> Page[Memory]:
        visible = self.spaces.for_reading(caller, request.project, wants_tree=request.include_tree)
        visible = visible.for_filters(request.filters)
        self.reads.flush()

        condition = self.filters.compile(request.filters, caller)
        leave_out_replaced(self.storage, visible.trees, condition)
        if request.cursor:
            _read_cursor(request)

        # One query a space, as each can then walk its index in order and stop early.
        spaces = visible.spaces if request.include_trail else visible.finding_spaces
        if not _asks_for_sections(request.filters):  # a manual would bury all else
            spaces = [space for space in spaces if space not in visible.document_spaces]
        queries = [listing_query(request, condition, space, caller.user) for space in spaces]

        with self.storage.snapshot():
            rows = [row for query in queries for row in self.storage.query(*query)]
            rows.sort(reverse=request.order == "desc")
            page = rows[: request.limit]
            found = self.records.by_seq([seq for _, seq in page])
            label_muted(self.storage, [each.memory for each in found.values()], caller.user)

        more = len(rows) > len(page)
        return Page(
            items=[found[seq].memory for _, seq in page],
            next=f"{request.sort}:{request.order}:{page[-1][0]!r}:{page[-1][1]}" if more else None,
        )

    def stats(self, request: InProject, caller: Caller) -> Stats:
        visible = self.spaces.for_reading(caller, request.project)
        leave_out_replaced(self.storage, visible.trees, condition := Condition(self.storage))
        rows = self.storage.query(
            "SELECT event_type, tier, count(*), sum(size), min(timestamp), max(timestamp)"
            f" FROM memories AS m WHERE space IN ? AND {VISIBLE} AND superseded_by IS NULL"
            f" AND {condition.sql} GROUP BY event_type, tier",
            [visible.spaces, caller.user, *condition.params],
        )

        by_type: Counter[str] = Counter()
        by_tier: Counter[str] = Counter()
        for event_type, tier, count, *_ in rows:
            by_type[event_type] += count
            by_tier[tier] += count

        return Stats(
            total_memories=by_type.total(),
            total_size=sum(int(row[3]) for row in rows),
            memories_by_type=dict(by_type.most_common()),
            memories_by_tier=dict(by_tier.most_common()),
            oldest_memory=from_micros(min(row[4] for row in rows)) if rows else None,
            newest_memory=from_micros(max(row[5] for row in rows)) if rows else None,
            pending_embeddings=self.vectors.pending(visible.spaces),
        )

    def activity(self, request: Periods, caller: Caller) -> Activity:
        visible = self.spaces.visible_to(caller, request.project)
        spaces = [space for space in visible.spaces if space not in visible.document_spaces]
        leave_out_replaced(self.storage, visible.trees, condition := Condition(self.storage))
        now, length = to_micros(self.clock.now()), request.hours * 3600 * 10**6
        since = now - request.periods * length

        rows = self.storage.query(
            "SELECT origin, (? - timestamp) / ?, count(*) FROM memories AS m"
            " WHERE space IN ? AND timestamp > ? AND timestamp <= ?"
            f" AND {VISIBLE} AND {condition.sql} GROUP BY 1, 2",
            [now, length, spaces, since, now, caller.user, *condition.params],
        )

        by_origin = {origin: [0] * request.periods for origin in get_args(Origin)}
        for origin, periods_ago, count in rows:
            by_origin[origin][-1 - periods_ago] = count

        return Activity(by_origin=by_origin)


def _asks_for_sections(filters: Filters | None) -> bool:
    types = filters and filters.event_type
    is_named = SECTION_TYPE in ([types] if isinstance(types, str) else types or ())
    return is_named or bool(filters and (filters.ids or filters.muted))


def listing_query(
    request: Listing, condition: Condition, space: int, user: str
) -> tuple[str, list[Any]]:
    """SQL and parameters for one space's (sort value, seq) rows."""
    column = "timestamp" if request.sort == "time" else "importance"
    where, params = condition.in_space(space)
    where += f" AND {VISIBLE}"
    params.append(user)

    if not request.include_superseded:
        where += " AND superseded_by IS NULL"
    if request.cursor:
        where += f" AND ({column}, seq) {'<' if request.order == 'desc' else '>'} (?, ?)"
        params += _read_cursor(request)

    order = f"{column} {request.order}, seq {request.order}"
    sql = f"SELECT {column}, seq FROM memories AS m WHERE {where} ORDER BY {order} LIMIT ?"
    return sql, [*params, request.limit + 1]


def _read_cursor(request: Listing) -> tuple[float, int]:
    try:
        sort, order, written, seq = (request.cursor or "").split(":")
        place = (int(written) if sort == "time" else float(written)), int(seq)
        in_range = all(abs(number) < 2**63 and math.isfinite(number) for number in place)

        if (sort, order) == (request.sort, request.order) and in_range:
            return place
    except ValueError:
        pass  # reported below, like any other cursor that is not ours

    raise InvalidInputError("cursor must be the `next` of a page with the same sort and order")
