"""Forgets a memory so that no trace of its text stays in the live database."""

from contextlib import suppress

from bethink import Caller, Event, Host, NotFoundError, Result, Storage
from bethink.contracts.memory import Target
from bethink.contracts.upkeep import Backups, DatabaseUpkeep
from bethink_plugins.memory.indexing.indexer import Indexer
from bethink_plugins.memory.records.editor import Editor
from bethink_plugins.memory.records.repository import Records
from bethink_plugins.memory.records.spaces import Spaces
from bethink_plugins.memory.records.tombstones import Tombstones
from bethink_plugins.memory.upkeep.quarantine import Quarantine, Which
from bethink_support.sql.backup_files import damaged_copies

_HOLDS_IT = "SELECT 1 FROM memories WHERE id = ? UNION SELECT 1 FROM memory_quarantine WHERE id = ?"


class Purged(Result, kw_only=True):
    id: str
    # The files that still hold its text, or cannot be asked.
    backups: list[str]


class Purger:
    def __init__(self, host: Host) -> None:
        self._host = host

    def purge(self, request: Target, caller: Caller) -> Purged:
        host = self._host
        id = self._remove(request, caller)
        host.announce(Event("store.purging", private_to=caller.user))

        while host.use(Indexer).vectors.outbox.has_removals():
            host.use(Indexer).vectors.outbox.flush()

        warnings = ["This database cannot be told to overwrite what was deleted"]
        if host.provides(DatabaseUpkeep):
            warnings = host.use(DatabaseUpkeep).scrub()

        answers = host.use(Backups).ask_each(_HOLDS_IT, [id, id]) if host.provides(Backups) else ()
        holders = [path for path, rows in answers if rows != []] + damaged_copies(host.home)
        return Purged(id=id, backups=list(map(str, holders)), warnings=warnings)

    def _remove(self, request: Target, caller: Caller) -> str:
        """By its id, one that was forgotten before or is in quarantine can be purged too."""
        host = self._host
        reach = host.use(Spaces).reach(caller, request.project)

        if request.id is not None:
            with suppress(NotFoundError):
                host.use(Quarantine).delete(Which(id=request.id), caller)
                return request.id

            if host.use(Tombstones).marks(reach.spaces, request.id):
                return request.id

        with host.use(Storage).transaction():
            _, id, _ = host.use(Records).locate(reach, request)
            host.use(Editor).forget(Target(id=id, project=request.project), caller)

        return id
