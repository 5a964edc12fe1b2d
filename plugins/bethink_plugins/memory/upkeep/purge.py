"""Forgets a memory so that no trace of its text stays in the live database."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from bethink import Caller, Event, NotFoundError, Result, Storage
from bethink.contracts.host import Announce
from bethink.contracts.memory import Target
from bethink.contracts.upkeep import Backups, DatabaseUpkeep
from bethink.home import Home
from bethink_plugins.memory.indexing.outbox import VectorOutbox
from bethink_plugins.memory.records.editor import Editor
from bethink_plugins.memory.records.repository import MemoryRepository
from bethink_plugins.memory.records.spaces import Spaces
from bethink_plugins.memory.records.tombstones import Tombstones
from bethink_plugins.memory.upkeep.quarantine import Quarantine, QuarantineId
from bethink_support.sql.backup_files import damaged_copies

_CONTAINS = "SELECT 1 FROM memories WHERE id = ? UNION SELECT 1 FROM memory_quarantine WHERE id = ?"


class PurgeResult(Result, kw_only=True):
    id: str
    # The files that still hold its text, or cannot be asked.
    backups: list[str]


@dataclass
class Purger:
    storage: Storage
    spaces: Spaces
    records: MemoryRepository
    tombstones: Tombstones
    editor: Editor
    quarantine: Quarantine
    outbox: VectorOutbox
    database: Callable[[], DatabaseUpkeep | None]
    backups: Callable[[], Backups | None]
    home: Home
    announce: Announce

    def purge(self, request: Target, caller: Caller) -> PurgeResult:
        id = self._remove(request, caller)
        self.announce(Event("store.purging", private_to=caller.user))

        while self.outbox.has_removals():
            self.outbox.flush()

        warnings = ["This database cannot be told to overwrite what was deleted"]
        if database := self.database():
            warnings = database.scrub()

        answers = backups.ask_each(_CONTAINS, [id, id]) if (backups := self.backups()) else ()
        holders = [path for path, rows in answers if rows != []] + damaged_copies(self.home)
        return PurgeResult(id=id, backups=list(map(str, holders)), warnings=warnings)

    def _remove(self, request: Target, caller: Caller) -> str:
        """By its id, one that was forgotten before or is in quarantine can be purged too."""
        visible = self.spaces.visible_to(caller, request.project)

        if request.id is not None:
            with suppress(NotFoundError):
                self.quarantine.delete(QuarantineId(id=request.id), caller)
                return request.id

            if self.tombstones.marks(visible.spaces, request.id):
                return request.id

        with self.storage.transaction():
            _, id, *_ = self.records.locate(visible, request)
            self.editor.forget(Target(id=id, project=request.project), caller)

        return id
