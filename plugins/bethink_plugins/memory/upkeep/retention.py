"""The `MemoryUpkeep` contract: what policies and a restore may do to memories."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from bethink import Event, Host, Storage
from bethink.contracts.memory import Tier
from bethink.contracts.upkeep import MemoryUsage
from bethink_plugins.memory.indexing.indexer import Indexer
from bethink_plugins.memory.records.bodies import tightened
from bethink_plugins.memory.records.repository import Records
from bethink_plugins.memory.records.tombstones import Tombstones
from bethink_plugins.memory.records.usage import ReadCounter
from bethink_plugins.memory.schema import note_change

_PAGE = 500
_USED_AT = "CASE WHEN accessed_at > updated_at THEN accessed_at ELSE updated_at END"
_SELECT = f"""
    SELECT timestamp, seq, event_type, origin, system = 1, superseded_by IS NOT NULL, tier,
        importance, coalesce(earned_importance, importance), access_count, {_USED_AT}
    FROM memories
"""
_UNUSED_SINCE = f"seq = ? AND {_USED_AT} = ? AND access_count = ?"


class Upkeep:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._storage = host.use(Storage)
        self._records = host.use(Records)
        self._reads = host.use(ReadCounter)
        self._indexer = host.use(Indexer)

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

        self._reads.flush()
        with self._storage.transaction():
            for of in memories:
                for raw in self._records.raw(f"WHERE {_UNUSED_SINCE}", _as_it_was(of)):
                    self._indexer.remove(raw.seq)
                    self._records.delete(raw.seq)

                    data = {"id": raw.columns["id"], "project": raw.project}
                    is_own = raw.columns["private"] or raw.project is None
                    owner = raw.columns["owner"] if is_own else None
                    self._host.announce(Event("memory.expired", data, owner))

    def compress(self, memories: Sequence[MemoryUsage], *, dry_run: bool) -> list[int]:
        select = "SELECT seq, body FROM memories WHERE seq IN ? AND length(body) <= 1024"
        rows = self._storage.query(select, [[of.seq for of in memories]])
        smaller = [(tight, seq, body) for seq, body in rows if (tight := tightened(body))]

        if smaller and not dry_run:
            update = "UPDATE memories SET body = ? WHERE seq = ? AND body = ?"
            self._storage.execute_many(update, smaller)

        return [len(body) - len(tight) for tight, _, body in smaller]

    def is_forgotten(self, id: str) -> bool:
        return self._host.use(Tombstones).has(id)

    def _spaces_by_project(self) -> list[list[int]]:
        self._reads.flush()
        groups = defaultdict(list)

        for space, *whose in self._storage.query("SELECT id, project, owner FROM memory_spaces"):
            groups[tuple(whose)].append(space)

        return list(groups.values())

    def _pages(self, spaces: list[int], tier: Tier | None) -> Iterator[list[MemoryUsage]]:
        sql = (
            f"{_SELECT} WHERE space = ? {'AND tier = ?' if tier else ''}"
            f" AND (timestamp, seq) > (?, ?) ORDER BY timestamp, seq LIMIT {_PAGE}"
        )

        for space in spaces:
            last = (-(2**62), 0)
            while rows := self._storage.query(sql, [space, *filter(None, [tier]), *last]):
                yield [MemoryUsage(*row[1:]) for row in rows]
                last = rows[-1][:2]

    def _update(self, columns: str, values: Mapping[MemoryUsage, Sequence[object]]) -> None:
        if not values:
            return

        self._reads.flush()
        with self._storage.transaction():
            self._storage.execute_many(
                f"UPDATE memories SET {columns} WHERE {_UNUSED_SINCE}",
                [(*new, *_as_it_was(of)) for of, new in values.items()],
            )
            note_change(self._storage)


def _as_it_was(of: MemoryUsage) -> tuple[int, int, int]:
    return of.seq, of.used_at, of.reads
