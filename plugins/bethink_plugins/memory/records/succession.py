"""What becomes of superseded memories when their successor is deleted."""

from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import replace

from bethink import Memory, StorageError
from bethink_plugins.memory.records.repository import MemoryRepository, StoredMemory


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
