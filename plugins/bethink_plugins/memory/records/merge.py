"""The memory plugin's part in merging two projects, and in splitting one."""

from bethink import Storage
from bethink_plugins.memory.schema import bump_revision


def disambiguated_key(key: str, id: str) -> str:
    return f"{key[:470]}~{id}"


def merge_projects(storage: Storage, source: str, target: str) -> list[str]:
    spaces = storage.query("SELECT id FROM memory_spaces WHERE project = ?", [source])
    return _hand_over(storage, [space for (space,) in spaces], target)


def split_project(storage: Storage, workspace: str, source: str, target: str) -> list[str]:
    own = "SELECT id FROM memory_spaces WHERE project = ? AND workspace = ?"
    spaces = [space for (space,) in storage.query(own, [source, workspace])]
    warnings = _hand_over(storage, spaces, target)

    [(unknown,)] = storage.query(
        "SELECT count(*) FROM memories"
        " WHERE space IN (SELECT id FROM memory_spaces WHERE project = ? AND workspace IS NULL)",
        [source],
    )

    if unknown:
        warnings.append(
            f"Memories that stay in {source}, as their workspace is not recorded: {unknown}."
            " Move any that belong here with `bethink project move`"
        )
    return warnings


def _hand_over(storage: Storage, spaces: list[int], target: str) -> list[str]:
    """Where both use a key, the target's memory keeps it and the other's gains its id."""
    clashes = storage.query(
        """
        SELECT moving.seq, moving.id, moving.key, moving.private
        FROM memories AS moving
        JOIN memories AS staying ON staying.key = moving.key AND staying.private = moving.private
        WHERE moving.space IN ?
            AND staying.space IN (SELECT id FROM memory_spaces WHERE project = ?)
            AND (moving.private = 0 OR moving.owner = staying.owner)
        """,
        [spaces, target],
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

    storage.execute("UPDATE memory_spaces SET project = ? WHERE id IN ?", [target, spaces])
    bump_revision(storage)
    return warnings
