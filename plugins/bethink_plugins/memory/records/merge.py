"""The memory plugin's part in merging two projects."""

from bethink import Storage
from bethink_plugins.memory.schema import bump_revision


def disambiguated_key(key: str, id: str) -> str:
    return f"{key[:470]}~{id}"


def merge_projects(storage: Storage, source: str, target: str) -> list[str]:
    """Where both use a key, the target's memory keeps it and the other's gains its id."""
    clashes = storage.query(
        """
        SELECT moving.seq, moving.id, moving.key, moving.private
        FROM memories AS moving
        JOIN memories AS staying ON staying.key = moving.key AND staying.private = moving.private
        WHERE moving.space IN (SELECT id FROM memory_spaces WHERE project = ?)
            AND staying.space IN (SELECT id FROM memory_spaces WHERE project = ?)
            AND (moving.private = 0 OR moving.owner = staying.owner)
        """,
        [source, target],
    )
    warnings = []

    for seq, id, key, private in clashes:
        new_key = disambiguated_key(key, id)
        storage.execute("UPDATE memories SET key = ? WHERE seq = ?", [new_key, seq])
        warnings.append(
            f"Both projects used the key of {id}, which now ends in ~{id}"
            if private
            else f"Both projects used the key {key}; the merged one is now {new_key}"
        )

    storage.execute("UPDATE memory_spaces SET project = ? WHERE project = ?", [target, source])
    bump_revision(storage)
    return warnings
