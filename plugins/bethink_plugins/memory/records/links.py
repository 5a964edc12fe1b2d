"""Typed, weighted links between memories."""

from collections.abc import Iterator

from bethink import Caller, Event, Host, InvalidInputError, NotFoundError, Page, Result, Storage
from bethink.clock import from_micros, to_micros
from bethink.contracts.memory import Link, LinkEnds, NewLink, Reached, Traversal
from bethink.contracts.storage import Row
from bethink_plugins.memory.records.repository import Records, Stored, private_to
from bethink_plugins.memory.records.spaces import Reach, Spaces
from bethink_plugins.memory.text.fields import preview

_SELECT = """
    SELECT a.id, b.id, l.type, l.weight, l.created_at, l.source, l.target
    FROM memory_links AS l
    JOIN memories AS a ON a.seq = l.source
    JOIN memories AS b ON b.seq = l.target
"""


class Links:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._storage = host.use(Storage)
        self._spaces = host.use(Spaces)
        self._records = host.use(Records)

    def link(self, request: NewLink, caller: Caller) -> Link:
        reach = self._spaces.reach(caller, request.project)
        now = to_micros(self._host.clock.now())

        with self._storage.transaction():
            source, target = self._ends(request, reach)
            [(created,)] = self._storage.execute(
                "INSERT INTO memory_links VALUES (?, ?, ?, ?, ?) ON CONFLICT (source, target, type)"
                " DO UPDATE SET weight = excluded.weight RETURNING created_at",
                [source.seq, target.seq, request.type, request.weight, now],
            )
            self._announce("memory.linked", source, target)

        return _link((source.memory.id, target.memory.id, request.type, request.weight, created))

    def unlink(self, request: LinkEnds, caller: Caller) -> Result:
        reach = self._spaces.reach(caller, request.project)

        with self._storage.transaction():
            source, target = self._ends(request, reach)
            if not self._storage.execute(
                "DELETE FROM memory_links WHERE source = ? AND target = ? AND type = ? RETURNING 1",
                [source.seq, target.seq, request.type],
            ):
                raise NotFoundError(
                    f"No {request.type} link from {request.source} to {request.target}"
                )

            self._announce("memory.unlinked", source, target)

        return Result()

    def traverse(self, request: Traversal, caller: Caller) -> Page[Reached]:
        """Breadth first, and the heaviest links first within a depth."""
        reach = self._spaces.reach(caller, request.project)
        reached: dict[int, tuple[int, Link]] = {}

        with self._storage.snapshot():
            start = self._records.find(reach, request).seq
            frontier = [start]

            for depth in range(1, request.depth + 1):
                steps, frontier = self._steps(frontier, request, reach), []
                for seq, link in steps:
                    if seq != start and seq not in reached:
                        reached[seq] = depth, link
                        frontier.append(seq)

                if not frontier or len(reached) > request.limit:
                    break

            shown = list(reached)[: request.limit]
            found = self._records.by_seq(shown)

        items = [
            Reached(id=memory.id, preview=preview(memory), depth=depth, link=link)
            for memory, (depth, link) in ((found[seq].memory, reached[seq]) for seq in shown)
        ]
        cut = [f"Only the nearest {request.limit} are shown"] if len(reached) > len(items) else []
        return Page(items=items, warnings=cut)

    def all(self) -> Iterator[Link]:
        for page in self._storage.scan(f"{_SELECT} ORDER BY a.id, b.id, l.type"):
            yield from map(_link, page)

    def touching(self, seq: int) -> list[Link]:
        sql = f"{_SELECT} WHERE l.source = ? OR l.target = ?"
        return list(map(_link, self._storage.query(sql, [seq, seq])))

    def _steps(
        self, frontier: list[int], request: Traversal, reach: Reach
    ) -> list[tuple[int, Link]]:
        steps = []

        for direction, near, far, far_column in (
            ("out", "source", "b", 6),
            ("in", "target", "a", 5),
        ):
            if request.direction in (direction, "both"):
                rows = self._storage.query(
                    f"{_SELECT} WHERE l.{near} IN ? AND {far}.space IN ?"
                    f" AND ({far}.private = 0 OR {far}.owner = ?)",
                    [frontier, reach.spaces, reach.user],
                )
                steps += [(row[far_column], _link(row)) for row in rows]

        wanted = [step for step in steps if not request.types or step[1].type in request.types]
        return sorted(wanted, key=lambda step: (-step[1].weight, step[0]))

    def _ends(self, request: LinkEnds, reach: Reach) -> tuple[Stored, Stored]:
        source = self._records.named(reach, request.source, "from")
        target = self._records.named(reach, request.target, "to")
        if source.seq == target.seq:
            raise InvalidInputError("from and to are the same memory")

        return source, target

    def _announce(self, event: str, source: Stored, target: Stored) -> None:
        data = {"id": source.memory.id, "to": target.memory.id, "project": source.memory.project}
        self._host.announce(
            Event(event, data, private_to(source.memory) or private_to(target.memory))
        )


def _link(row: Row) -> Link:
    source, target, kind, weight, created = row[:5]
    return Link(
        source=source, target=target, type=kind, weight=weight, created_at=from_micros(created)
    )
