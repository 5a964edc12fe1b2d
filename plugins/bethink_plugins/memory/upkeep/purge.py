"""`memory.purge`."""

from dataclasses import dataclass

from bethink import Caller, Item, Purged, Purges, Storage
from bethink.contracts.memory import Target
from bethink_plugins.memory.records.editor import Editor
from bethink_plugins.memory.records.repository import MemoryRepository
from bethink_plugins.memory.records.spaces import Spaces
from bethink_plugins.memory.records.tombstones import Tombstones
from bethink_plugins.memory.upkeep.quarantine import Quarantine, QuarantineId
from bethink_support.ids import ids_like


class PurgeResult(Purged, kw_only=True):
    id: str


@dataclass
class Purger:
    storage: Storage
    spaces: Spaces
    records: MemoryRepository
    tombstones: Tombstones
    editor: Editor
    quarantine: Quarantine
    purges: Purges

    def purge(self, request: Target, caller: Caller) -> PurgeResult:
        id, warnings = self._remove(request, caller)
        purged = self.purges.purge([Item("memory", id)])
        return PurgeResult(id=id, backups=purged.backups, warnings=warnings + purged.warnings)

    def _remove(self, request: Target, caller: Caller) -> tuple[str, list[str]]:
        """By its id, one that was forgotten before or is in quarantine can be purged too."""
        visible = self.spaces.visible_to(caller, request.project)

        if request.id is not None:
            own = "space IN ? AND owner = ?", [visible.own.spaces, caller.user]
            gone = ids_like(self.storage, request.id, "memory_tombstones", *own)
            gone += ids_like(self.storage, request.id, "memory_quarantine")
            id = self.records.complete(visible, request.id, for_good=True, also=gone)

            if self.storage.query("SELECT 1 FROM memory_quarantine WHERE id = ?", [id]):
                self.quarantine.delete(QuarantineId(id=id), caller)
                return id, []

            was_purged = "purged" in self.purges.actions(Item("memory", id))
            if was_purged or self.tombstones.marks(visible.own.spaces, id):
                return id, []

        with self.storage.transaction():
            _, id, *_ = self.records.locate(visible, request)
            return id, self.editor.forget(Target(id=id, project=request.project), caller).warnings
