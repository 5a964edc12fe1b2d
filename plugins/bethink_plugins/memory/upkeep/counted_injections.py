"""Takes back what injections added to memories, once for each that an older version stored.

The migration `list_old_reads` names those memories, also in a backup that is being restored.
"""

import logging
from collections import Counter, defaultdict

import msgspec

from bethink import Storage, StorageError
from bethink_plugins.memory.schema import bump_revision
from bethink_support.counted_injections import Standing, without_injections

log = logging.getLogger(__name__)

# A recovery may have put a later row in the place of the one that was listed.
_LISTED = """
    SELECT id, importance, earned_importance, tier, access_count, accessed_at, update_count,
        updated_at, (SELECT count(*) FROM memory_versions AS v WHERE v.seq = memories.seq),
        event_type, system = 1
    FROM memories JOIN memory_old_reads USING (id, access_count, accessed_at)
"""
_CORRECT = """
    UPDATE memories
    SET importance = ?, earned_importance = ?, tier = ?, access_count = ?, accessed_at = ?
    WHERE id = ?
"""
# Other plugins' tables, as those versions left them. They are read even if their plugin is off.
# Neither is complete: an event names some 20 memories at most, and the other keeps 30 days.
_RECORDS_OF_INJECTIONS = {
    "session_events": "SELECT text, at FROM session_events WHERE kind = 'injection'",
    "context_given": "SELECT memory, given_at FROM context_given",
}


def undo_counted_injections(storage: Storage) -> None:
    try:
        if storage.query("SELECT 1 FROM memory_old_reads LIMIT 1"):
            with storage.transaction():
                _undo(storage)
    except (StorageError, msgspec.ValidationError):  # a damaged store must open for its repair
        log.exception("Could not take back what injections added; the next start tries again")


def _undo(storage: Storage) -> None:
    times, rows = _injection_times(storage), []

    for id, *columns in storage.query(_LISTED):
        fields = dict(zip(Standing.__struct_encode_fields__, columns, strict=True))
        old = msgspec.convert(fields, Standing, strict=False)
        if (new := without_injections(old, times[id])) != old:
            standing = new.importance, new.earned_importance, new.tier
            rows.append((*standing, new.access_count, new.accessed_at, id))

    storage.execute_many(_CORRECT, rows)
    storage.execute("DELETE FROM memory_old_reads")
    bump_revision(storage)


def _injection_times(storage: Storage) -> dict[str, list[int]]:
    injections = Counter[tuple[str, int]]()

    for table in _RECORDS_OF_INJECTIONS.keys() & storage.tables():
        rows = msgspec.convert(storage.query(_RECORDS_OF_INJECTIONS[table]), list[tuple[str, int]])
        injections |= Counter((id, at) for ids, at in rows for id in ids.split())

    times = defaultdict(list)
    for id, at in injections.elements():
        times[id].append(at)

    return times
