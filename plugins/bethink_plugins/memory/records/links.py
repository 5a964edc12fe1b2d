"""Typed, weighted links between memories."""

from collections.abc import Iterator
from dataclasses import dataclass

from bethink import (
    Caller,
    Clock,
    ConflictError,
    Event,
    InvalidInputError,
    Item,
    NotFoundError,
    Page,
    Purges,
    Result,
    Storage,
)
from bethink.clock import from_micros, to_micros
from bethink.contracts.host import Announce
from bethink.contracts.memory import DERIVED_FROM, Link, LinkEnds, NewLink, Reached, Traversal
from bethink.contracts.storage import Row
from bethink_plugins.memory.records.repository import (
    MemoryRepository,
    MemoryRow,
    StoredMemory,
    private_to,
)
from bethink_plugins.memory.records.spaces import Spaces, Visibility
from bethink_plugins.memory.text.fields import preview
from bethink_support.attribution import source_of
from bethink_support.purging import compound_id

_SELECT = """
    SELECT a.id, b.id, l.type, l.weight, l.created_at, l.source, l.target
    FROM memory_links AS l
    JOIN memories AS a ON a.seq = l.source
    JOIN memories AS b ON b.seq = l.target
"""
# Each with the link's near end, the far memory's alias, and the place of its seq in a row.
_DIRECTIONS = (("out", "source", "b", 6), ("in", "target", "a", 5))


def link_item(source: str, target: str, type: str) -> Item:
    return Item("link", compound_id(source, target, type))


def derived_from(records: MemoryRepository, seq: int) -> list[MemoryRow]:
    """The rules that were taken from a memory. Only its owner's count, as anyone may link."""
    return records.raw(
        "WHERE seq IN (SELECT source FROM memory_links WHERE target = ? AND type = ?)"
        " AND origin = 'user' AND owner = (SELECT owner FROM memories WHERE seq = ?)",
        [seq, DERIVED_FROM, seq],
    )


@dataclass
class Links:
    storage: Storage
    spaces: Spaces
    records: MemoryRepository
    purges: Purges
    clock: Clock
    announce: Announce

    def link(self, request: NewLink, caller: Caller) -> Link:
        visible = self.spaces.visible_to(caller, request.project)
        now = to_micros(self.clock.now())

        with self.storage.transaction():
            source, target = self._ends(request, visible)
            [(created,)] = self.storage.execute(
                "INSERT INTO memory_links VALUES (?, ?, ?, ?, ?) ON CONFLICT (source, target, type)"
                " DO UPDATE SET weight = excluded.weight RETURNING created_at",
                [source.seq, target.seq, request.type, request.weight, now],
            )
            self.purges.revoke(link_item(source.memory.id, target.memory.id, request.type))
            self._announce_link("memory.linked", source, target)

        return _link((source.memory.id, target.memory.id, request.type, request.weight, created))

    def unlink(self, request: LinkEnds, caller: Caller) -> Result:
        visible = self.spaces.visible_to(caller, request.project)

        with self.storage.transaction():
            source, target = self._ends(request, visible)
            delete = "DELETE FROM memory_links WHERE source = ? AND target = ? AND type = ?"
            ends = [source.seq, target.seq, request.type]
            if not self.storage.execute(f"{delete} RETURNING 1", ends):
                raise NotFoundError(
                    f"No {request.type} link from {request.source} to {request.target}"
                )

            item = link_item(source.memory.id, target.memory.id, request.type)
            self.purges.record(item, "withdrawn")
            self._announce_link("memory.unlinked", source, target)

        return Result()

    def traverse(self, request: Traversal, caller: Caller) -> Page[Reached]:
        """Breadth first, and the heaviest links first within a depth."""
        visible = self.spaces.visible_to(caller, request.project)
        reached: dict[int, tuple[int, Link]] = {}

        with self.storage.snapshot():
            start = self.records.find(visible, request).seq
            frontier = [start]

            for depth in range(1, request.depth + 1):
                steps = self._steps(frontier, request.types, request.direction, visible)
                frontier = []
                for seq, link in steps:
                    if seq != start and seq not in reached:
                        reached[seq] = depth, link
                        frontier.append(seq)

                if not frontier or len(reached) > request.limit:
                    break

            shown = list(reached)[: request.limit]
            found = self.records.by_seq(shown)

        items = [
            Reached(id=m.id, preview=preview(m), depth=depth, link=link, source=source_of(m))
            for m, (depth, link) in ((found[seq].memory, reached[seq]) for seq in shown)
        ]
        cut = [f"Only the nearest {request.limit} are shown"] if len(reached) > len(items) else []
        return Page(items=items, warnings=cut)

    def connected(self, start: int, types: list[str], visible: Visibility) -> list[int]:
        """The seqs of all the other memories that links of these types lead to, either way."""
        reached, frontier = {start}, {start}

        while frontier:
            steps = self._steps(list(frontier), types, "both", visible)
            frontier = {seq for seq, _ in steps} - reached
            reached |= frontier

        return list(reached - {start})

    def all(self) -> Iterator[Link]:
        for page in self.storage.scan(f"{_SELECT} ORDER BY a.id, b.id, l.type"):
            yield from map(_link, page)

    def touching(self, seq: int) -> list[Link]:
        sql = f"{_SELECT} WHERE l.source = ? OR l.target = ?"
        return list(map(_link, self.storage.query(sql, [seq, seq])))

    def _steps(
        self, frontier: list[int], types: list[str] | None, way: str, visible: Visibility
    ) -> list[tuple[int, Link]]:
        steps = []

        for direction, near, far, far_column in _DIRECTIONS:
            if way in (direction, "both"):
                rows = self.storage.query(
                    f"{_SELECT} WHERE l.{near} IN ? AND {far}.space IN ?"
                    f" AND ({far}.private = 0 OR {far}.owner = ?)",
                    [frontier, visible.spaces, visible.user],
                )
                steps += [(row[far_column], _link(row)) for row in rows]

        wanted = [step for step in steps if not types or step[1].type in types]
        return sorted(wanted, key=lambda step: (-step[1].weight, step[0]))

    def _ends(self, request: LinkEnds, visible: Visibility) -> tuple[StoredMemory, StoredMemory]:
        source = self.records.named(visible, request.source, "from")
        target = self.records.named(visible, request.target, "to")
        if source.seq == target.seq:
            raise InvalidInputError("from and to are the same memory")

        spaces = {source.space, target.space}
        if spaces & set(visible.inherited_spaces) and spaces.isdisjoint(visible.project_spaces):
            raise ConflictError("That link is of a folder above; change it there")

        return source, target

    def _announce_link(self, event: str, source: StoredMemory, target: StoredMemory) -> None:
        data = {"id": source.memory.id, "to": target.memory.id, "project": source.memory.project}
        owner = private_to(source.memory) or private_to(target.memory)
        self.announce(Event(event, data, owner))


def _link(row: Row) -> Link:
    source, target, kind, weight, created = row[:5]
    return Link(
        source=source, target=target, type=kind, weight=weight, created_at=from_micros(created)
    )
