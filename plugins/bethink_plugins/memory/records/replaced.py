"""Keeps a memory and the mirror of its shared file from both being found.

The file wins, in the working tree that has it. The stored memory stays whole, and is seen in every
other tree, and again here once it is changed.
"""

from collections.abc import Sequence

from bethink import Storage, Target
from bethink.contracts.mirrors import Replaced
from bethink_plugins.memory.records.filters import Condition
from bethink_plugins.memory.records.repository import MemoryRepository, StoredMemory
from bethink_plugins.memory.records.spaces import Visibility
from bethink_plugins.memory.schema import bump_revision

_IN_FORCE = """
    FROM memory_replaced AS r JOIN memories AS o ON o.id = r.original
    WHERE r.tree IN ? AND o.checksum = r.checksum AND o.private = 0 AND o.superseded_by IS NULL
"""
_COLUMNS = "hidden, original, checksum, mirror"


def set_replaced(storage: Storage, tree: str, memories: Sequence[Replaced]) -> dict[str, str]:
    """Inside a transaction. Returns the checksums of those that exist."""
    ids = [id for each in memories for id in (each.id, each.mirror) if id]
    select = "SELECT id, origin, owner, checksum FROM memories WHERE id IN ?"
    stored = {id: tuple(rest) for id, *rest in storage.query(select, [ids])}
    rows, found = {}, {}

    for id, mirror, checksum in memories:
        if id in stored and stored[id][0] != "mirror":
            origin, owner, found[id] = stored[id]
            # The user's own rule keeps its standing, for as long as the file says the same.
            stays = origin == "user" and stored.get(mirror) == ("mirror", owner, found[id])
            hidden = mirror if stays else id
            rows[hidden] = (hidden, id, checksum or found[id], mirror)

    known = storage.query(f"SELECT {_COLUMNS} FROM memory_replaced WHERE tree = ?", [tree])
    if set(known) != set(rows.values()):
        storage.execute("DELETE FROM memory_replaced WHERE tree = ?", [tree])
        insert = f"INSERT INTO memory_replaced (tree, {_COLUMNS}) VALUES (?, ?, ?, ?, ?)"
        storage.execute_many(insert, [(tree, *row) for row in rows.values()])
        bump_revision(storage)

    return found


def leave_out_replaced(storage: Storage, trees: list[str], condition: Condition) -> None:
    if trees and storage.query("SELECT 1 FROM memory_replaced WHERE tree IN ? LIMIT 1", [trees]):
        condition.add_exception(f"NOT EXISTS (SELECT 1 {_IN_FORCE} AND r.hidden = m.id)", trees)


def find_as_shown(
    storage: Storage, records: MemoryRepository, visible: Visibility, target: Target
) -> StoredMemory:
    """An id leads to the file's mirror. A key is a program's, which expects its own memory."""
    stored = records.find(visible, target)
    select = f"SELECT r.mirror {_IN_FORCE} AND r.hidden = ? AND r.mirror IS NOT NULL"

    if target.id and visible.trees and stored.memory.origin != "mirror":
        for (mirror,) in storage.query(select, [visible.trees, stored.memory.id]):
            return records.by_id(visible, mirror) or stored

    return stored


def drop_replaced(storage: Storage, ids: Sequence[str]) -> None:
    """For a purge, as a checksum lets a guess be checked."""
    storage.execute("DELETE FROM memory_replaced WHERE original IN ?", [list(ids)])
