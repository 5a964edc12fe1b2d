"""Memories that repeat another plugin's text, so that one search covers everything."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from bethink import Clock, Memory, Mirror, Storage
from bethink_plugins.memory.indexing.indexer import Indexer
from bethink_plugins.memory.records.bodies import check_and_fingerprint
from bethink_plugins.memory.records.repository import MemoryRepository, new_memory
from bethink_plugins.memory.records.spaces import Spaces

_COPIED = ("event_type", "content", "summary", "tags", "metadata", "source", "checksum", "size")


@dataclass
class MirrorStore:
    storage: Storage
    spaces: Spaces
    records: MemoryRepository
    indexer: Indexer
    clock: Clock

    def put(self, mirrors: Iterable[Mirror]) -> None:
        with self.storage.transaction():
            for mirror in mirrors:
                self._put(self._as_memory(mirror))

    def remove(self, ids: Sequence[str]) -> None:
        with self.storage.transaction():
            select = "SELECT seq FROM memories WHERE id IN ? AND origin = 'mirror'"

            for (seq,) in self.storage.query(select, [list(ids)]):
                self.indexer.delete_record(seq)

    def _put(self, memory: Memory) -> None:
        found = self.records.select("WHERE id = ? AND origin = 'mirror'", [memory.id])

        if found and (old := found[0]).memory.project == memory.project:
            new = replace(old.memory, **{name: getattr(memory, name) for name in _COPIED})
            if new.checksum != old.memory.checksum:
                new.timestamp, new.updated_at = memory.timestamp, memory.updated_at
                new.tier = "warm" if new.tier == "cold" else new.tier

            if new != old.memory:
                self.indexer.save_record(old, new)
            return

        self.remove([stored.memory.id for stored in found])
        space = self.spaces.of(memory.owner, memory.project, memory.workspace)
        self.indexer.insert_record(space, memory)

    def _as_memory(self, mirror: Mirror) -> Memory:
        fields = vars(mirror) | {"tags": list(mirror.tags), "metadata": dict(mirror.metadata)}
        scope = "project" if mirror.project else "global"
        memory = new_memory(self.clock.now(), **fields, scope=scope, origin="mirror")
        check_and_fingerprint(memory)
        return memory
