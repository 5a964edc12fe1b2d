"""Memories that repeat another plugin's text, so that one search covers everything."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from bethink import Clock, Memory, Mirror, Storage
from bethink.contracts.mirrors import Replaced, Tree
from bethink_plugins.memory.indexing.indexer import Indexer
from bethink_plugins.memory.records.bodies import check_and_fingerprint
from bethink_plugins.memory.records.mutes import inherit_mutes
from bethink_plugins.memory.records.replaced import set_replaced
from bethink_plugins.memory.records.repository import MemoryRepository, new_memory
from bethink_plugins.memory.records.spaces import Spaces
from bethink_plugins.memory.records.trees import Trees
from bethink_support.attribution import is_a_section

_COPIED = "event_type content summary tags metadata source author files code checksum size".split()


@dataclass
class MirrorStore:
    storage: Storage
    spaces: Spaces
    trees: Trees
    records: MemoryRepository
    indexer: Indexer
    clock: Clock

    def put(self, mirrors: Iterable[Mirror]) -> None:
        with self.storage.transaction():
            for mirror in mirrors:
                self._put(self._as_memory(mirror), mirror.tree)

    def remove(self, ids: Sequence[str]) -> None:
        with self.storage.transaction():
            select = "SELECT seq FROM memories WHERE id IN ? AND origin = 'mirror'"

            for (seq,) in self.storage.query(select, [list(ids)]):
                self.indexer.delete_record(seq)

    def replace(self, tree: Tree, memories: Sequence[Replaced]) -> dict[str, str]:
        with self.storage.transaction():
            self.spaces.of("", *tree.place, tree=tree)  # it may have no mirror
            return set_replaced(self.storage, self.trees.key(tree.root), memories)

    def _put(self, memory: Memory, tree: Tree | None) -> None:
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
        place = memory.owner, memory.project, memory.workspace
        space = self.spaces.of(*place, tree=tree, documents=is_a_section(memory))
        stored = self.indexer.insert_record(space, memory)

        if tree:  # a new worktree has the same files as the others
            inherit_mutes(self.storage, memory)
            twins = "WHERE origin = 'mirror' AND checksum = ? AND seq <> ? ORDER BY seq LIMIT 4"
            self.indexer.reuse_vectors(
                stored, self.records.select(twins, [memory.checksum, stored.seq])
            )

    def _as_memory(self, mirror: Mirror) -> Memory:
        fields = vars(mirror) | {"tags": list(mirror.tags), "metadata": dict(mirror.metadata)}
        fields["files"] = list(mirror.files)
        del fields["tree"]
        scope = "project" if mirror.project else "global"
        memory = new_memory(self.clock.now(), **fields, scope=scope, origin="mirror")
        check_and_fingerprint(memory)
        return memory
