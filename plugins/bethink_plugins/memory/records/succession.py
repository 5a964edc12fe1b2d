"""What becomes of superseded memories when their successor is deleted or leaves."""

from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import replace

from bethink import Memory, Storage, StorageError
from bethink_plugins.memory.records.repository import MemoryRepository, StoredMemory

# The type of a link from a memory to the one that it superseded before their projects parted.
_PARTED = "supersededBeforeSplit"
_WITH_PROJECTS = (
    " JOIN memory_spaces AS a ON a.id = old.space JOIN memory_spaces AS b ON b.id = new.space"
)


def reinstate_predecessors(
    records: MemoryRepository, save: Callable[[StoredMemory, Memory], None], seq: int
) -> list[Memory]:
    """Call it before the deletion. Returns those that are current again.

    If the memory was superseded in its turn, its own successor takes them over.
    """
    [leaving] = records.raw("WHERE seq = ?", [seq])
    successor, current = leaving.columns["superseded_by"], []

    for raw in records.raw("WHERE superseded_by = ?", [leaving.columns["id"]]):
        with suppress(StorageError):  # a damaged one, which the doctor reports, blocks no deletion
            stored = raw.unpacked()
            # Two stores that were joined may each have replaced the other's.
            its_successor = None if successor == stored.memory.id else successor
            save(stored, memory := replace(stored.memory, superseded_by=its_successor))
            current += [] if its_successor else [memory]

    return current


def follow_projects(
    storage: Storage, records: MemoryRepository, save: Callable[[StoredMemory, Memory], None]
) -> list[str]:
    """After a split or a merge: only a memory of its own project keeps one superseded."""
    parted = storage.query(
        "SELECT new.seq, old.seq, new.created_at"
        f" FROM memories AS old JOIN memories AS new ON new.id = old.superseded_by {_WITH_PROJECTS}"
        " WHERE a.project <> b.project"
    )
    rejoined = storage.query(
        "SELECT new.seq, old.seq, new.id FROM memory_links AS l"
        " JOIN memories AS new ON new.seq = l.source JOIN memories AS old ON old.seq = l.target"
        f" {_WITH_PROJECTS} WHERE l.type = ? AND a.project = b.project"
        " AND old.superseded_by IS NULL",
        [_PARTED],
    )

    def set_successor(seq: int, successor: str | None) -> None:
        stored = records.by_seq([seq])[seq]
        save(stored, replace(stored.memory, superseded_by=successor))

    for new, old, at in parted:
        set_successor(old, None)
        link = "INSERT INTO memory_links VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING"
        storage.execute(link, [new, old, _PARTED, 1.0, at])

    for new, old, successor in rejoined:
        set_successor(old, successor)
        unlink = "DELETE FROM memory_links WHERE source = ? AND target = ? AND type = ?"
        storage.execute(unlink, [new, old, _PARTED])

    warning = f"Memories that are current again, as their successors are apart: {len(parted)}"
    return [warning] if parted else []
