"""The `MemoryUpkeep` contract: what policies and a restore may do to memories."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta

from bethink import Clock, Event, Row, Storage, Timekeeper
from bethink.contracts.ages import Ages
from bethink.contracts.host import Announce
from bethink.contracts.memory import Tier
from bethink.contracts.session import TRAIL_TYPES
from bethink.contracts.upkeep import MemoryUsage
from bethink_plugins.memory.indexing.indexer import Indexer
from bethink_plugins.memory.records.bodies import compress_short_body
from bethink_plugins.memory.records.repository import MemoryRepository
from bethink_plugins.memory.records.tombstones import Tombstones
from bethink_plugins.memory.records.usage import ReadCounter
from bethink_plugins.memory.schema import bump_revision

_PAGE = 500
_USED_AT = "CASE WHEN accessed_at > updated_at THEN accessed_at ELSE updated_at END"
_SELECT = f"""
    SELECT timestamp, seq, event_type, origin, system = 1, superseded_by IS NOT NULL, tier,
        importance, coalesce(earned_importance, importance), access_count, {_USED_AT},
        updated_at, coalesce(accessed_at, updated_at)
    FROM memories
"""
_UNUSED_SINCE = f"seq = ? AND {_USED_AT} = ? AND access_count = ?"


@dataclass
class RetentionService:
    storage: Storage
    records: MemoryRepository
    tombstones: Tombstones
    reads: ReadCounter
    indexer: Indexer
    timekeeper: Timekeeper
    clock: Clock
    announce: Announce

    def usage(self, tier: Tier | None = None) -> Iterator[list[MemoryUsage]]:
        for spaces in self._spaces_by_project():
            yield from self._pages(spaces, tier)

    def usage_by_project(self) -> Iterator[Iterator[list[MemoryUsage]]]:
        return (self._pages(spaces, None) for spaces in self._spaces_by_project())

    def fade(self, importances: Mapping[MemoryUsage, float]) -> None:
        changes = {
            of: (importance, None if importance == of.earned_importance else of.earned_importance)
            for of, importance in importances.items()
        }
        self._update("importance = ?, earned_importance = ?", changes)

    def move(self, memories: Sequence[MemoryUsage], tier: Tier) -> None:
        self._update("tier = ?", dict.fromkeys(memories, (tier,)))

    def expire(self, memories: Sequence[MemoryUsage]) -> None:
        if not memories:
            return

        self.reads.flush()
        with self.storage.transaction():
            for of in memories:
                for raw in self.records.raw(f"WHERE {_UNUSED_SINCE}", _unused_since_params(of)):
                    self.indexer.delete_record(raw.seq)

                    data = {"id": raw.columns["id"], "project": raw.project}
                    is_own = raw.columns["private"] or raw.project is None
                    owner = raw.columns["owner"] if is_own else None
                    self.announce(Event("memory.expired", data, owner))

    def compress(self, memories: Sequence[MemoryUsage], *, dry_run: bool) -> list[int]:
        select = "SELECT seq, body FROM memories WHERE seq IN ? AND length(body) <= 1024"
        rows = self.storage.query(select, [[of.seq for of in memories]])
        smaller = [(tight, seq, body) for seq, body in rows if (tight := compress_short_body(body))]

        if smaller and not dry_run:
            update = "UPDATE memories SET body = ? WHERE seq = ? AND body = ?"
            self.storage.execute_many(update, smaller)

        return [len(body) - len(tight) for tight, _, body in smaller]

    def discard_trail(self, ids: Sequence[str]) -> None:
        select = (
            "SELECT seq FROM memories WHERE id IN ? AND origin != 'deliberate' AND event_type IN ?"
        )

        with self.storage.transaction():
            for (seq,) in self.storage.query(select, [list(ids), list(TRAIL_TYPES)]):
                self.tombstones.add_id(seq, self.clock.now())
                self.indexer.delete_record(seq)

    def is_forgotten(self, id: str) -> bool:
        return self.tombstones.has(id)

    def _spaces_by_project(self) -> list[list[int]]:
        self.reads.flush()
        groups = defaultdict(list)

        for space, *whose in self.storage.query("SELECT id, project, owner FROM memory_spaces"):
            groups[tuple(whose)].append(space)

        return list(groups.values())

    def _pages(self, spaces: list[int], tier: Tier | None) -> Iterator[list[MemoryUsage]]:
        sql = (
            f"{_SELECT} WHERE space = ? {'AND tier = ?' if tier else ''}"
            f" AND (timestamp, seq) > (?, ?) ORDER BY timestamp, seq LIMIT {_PAGE}"
        )

        for space in spaces:
            last = (-(2**62), 0)
            while rows := self.storage.query(sql, [space, *filter(None, [tier]), *last]):
                ages = self.timekeeper.ages()
                yield [_usage(row, ages) for row in rows]
                last = rows[-1][:2]

    def _update(self, columns: str, values: Mapping[MemoryUsage, Sequence[object]]) -> None:
        if not values:
            return

        self.reads.flush()
        with self.storage.transaction():
            self.storage.execute_many(
                f"UPDATE memories SET {columns} WHERE {_UNUSED_SINCE}",
                [(*new, *_unused_since_params(of)) for of, new in values.items()],
            )
            bump_revision(self.storage)


def _usage(row: Row, ages: Ages) -> MemoryUsage:
    # The later use has the lower time if the clock was ahead at the earlier one.
    _, *fields, updated_at, accessed_at = row
    idle = min(ages.of(updated_at), ages.of(accessed_at))
    return MemoryUsage._make([*fields, idle / timedelta(days=1)])


def _unused_since_params(of: MemoryUsage) -> tuple[int, int, int]:
    return of.seq, of.used_at, of.reads
