"""Sets the memory plugin's tables right after a restore or a recovery."""

from contextlib import suppress

from bethink import Caller, ConflictError, InvalidInputError, Projects, Storage
from bethink.contracts.project import LOST_AND_FOUND
from bethink_plugins.memory.indexing.indexer import Indexer
from bethink_plugins.memory.schema import raise_counter
from bethink_plugins.memory.upkeep.checks import MemoryChecks
from bethink_plugins.memory.upkeep.quarantine import Quarantine, Restore

_HIGHEST = [
    ("memory", "max(seq) FROM memories"),
    ("memory", "max(seq) FROM memory_versions"),
    ("memory", "max(seq) FROM memory_facets"),
    ("memory", "max(source) FROM memory_links"),
    ("memory", "max(target) FROM memory_links"),
    ("space", "max(space) FROM memories"),
    ("space", "max(space) FROM memory_tombstones"),
    ("space", "max(id) FROM memory_spaces"),
    ("passage", "max(id) FROM index_passages"),
]
_NEXT_VERSION = "SELECT max(number) + 1 FROM memory_versions AS v WHERE v.seq = memories.seq"


def reconcile(storage: Storage, projects: Projects, indexer: Indexer, caller: Caller) -> None:
    """The indexes must be rebuilt afterwards."""
    for counter, highest in _HIGHEST:
        raise_counter(storage, counter, storage.query(f"SELECT {highest}")[0][0] or 0)

    forgotten = "SELECT seq FROM memories WHERE id IN (SELECT id FROM memory_tombstones)"
    for (seq,) in storage.query(forgotten):
        indexer.delete_record(seq)

    # A memory may be the backup's, and its history a later one.
    storage.execute(
        f"UPDATE memories SET update_count = ({_NEXT_VERSION})"
        f" WHERE update_count < ({_NEXT_VERSION})"
    )
    _reassign_orphaned_spaces(storage, projects, caller)


def repair_salvaged(checks: MemoryChecks, quarantine: Quarantine, caller: Caller) -> None:
    """After a recovery. What cannot be restored stays in the quarantine, which doctor reports."""
    checks.checksums(fix=True)

    for held in quarantine.all():
        with suppress(ConflictError, InvalidInputError):
            quarantine.restore(Restore(id=held.id), caller)


def _reassign_orphaned_spaces(storage: Storage, projects: Projects, caller: Caller) -> None:
    known = dict[int, str | None](storage.query("SELECT id, project FROM memory_spaces"))

    for (space,) in storage.query("SELECT DISTINCT space FROM memories"):
        if space not in known or (known[space] and not projects.find(caller, known[space])):
            storage.execute(
                "INSERT INTO memory_spaces (id, project) VALUES (?, ?)"
                " ON CONFLICT (id) DO UPDATE SET project = excluded.project",
                [space, projects.ensure(caller, LOST_AND_FOUND)],
            )
