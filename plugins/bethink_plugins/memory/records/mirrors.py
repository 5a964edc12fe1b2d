"""Memories that repeat another plugin's text, so that one search covers everything."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from bethink import Host, Memory, Mirror, Storage
from bethink_plugins.memory.indexing.indexer import Indexer
from bethink_plugins.memory.records.bodies import seal
from bethink_plugins.memory.records.repository import Records, new_memory
from bethink_plugins.memory.records.spaces import Spaces

_COPIED = ("event_type", "content", "summary", "tags", "metadata", "source", "checksum", "size")


class MirrorStore:
    def __init__(self, host: Host) -> None:
        self._clock = host.clock
        self._storage = host.use(Storage)
        self._spaces = host.use(Spaces)
        self._records = host.use(Records)
        self._indexer = host.use(Indexer)

    def put(self, mirrors: Iterable[Mirror]) -> None:
        with self._storage.transaction():
            for mirror in mirrors:
                self._put(self._as_memory(mirror))

    def remove(self, ids: Sequence[str]) -> None:
        with self._storage.transaction():
            select = "SELECT seq FROM memories WHERE id IN ? AND origin = 'mirror'"

            for (seq,) in self._storage.query(select, [list(ids)]):
                self._indexer.remove(seq)
                self._records.delete(seq)

    def _put(self, memory: Memory) -> None:
        found = self._records.select("WHERE id = ? AND origin = 'mirror'", [memory.id])

        if found and (old := found[0]).memory.project == memory.project:
            new = replace(old.memory, **{name: getattr(memory, name) for name in _COPIED})
            if new.checksum != old.memory.checksum:
                new.timestamp, new.updated_at = memory.timestamp, memory.updated_at
                new.tier = "warm" if new.tier == "cold" else new.tier

            if new != old.memory:
                self._records.save(old._replace(memory=new))
                self._indexer.update(old, old._replace(memory=new))
            return

        self.remove([stored.memory.id for stored in found])
        space = self._spaces.of(memory.owner, memory.project)
        self._indexer.add(self._records.insert(space, memory))

    def _as_memory(self, mirror: Mirror) -> Memory:
        memory = new_memory(
            self._clock.now(),
            id=mirror.id,
            project=mirror.project,
            scope="project" if mirror.project else "global",
            owner=mirror.owner,
            event_type=mirror.event_type,
            content=mirror.content,
            summary=mirror.summary,
            tags=list(mirror.tags),
            metadata=dict(mirror.metadata),
            source=mirror.source,
            timestamp=mirror.timestamp,
            origin="mirror",
        )
        seal(memory)
        return memory
