"""After a recovery, the tables are a mix of a backup's rows and salvaged ones."""

from bethink import Host, Projects, Storage
from bethink_plugins.memory.records import Records
from bethink_plugins.memory.schema import raise_counter, read_state

_LOST_AND_FOUND = "recovered"


def reconcile_if_recovered(host: Host) -> None:
    """Memories with no trace of an index give it away. Call it before the indexer starts."""
    storage = host.use(Storage)
    if read_state(storage) or not storage.query("SELECT 1 FROM memories LIMIT 1"):
        return

    with storage.transaction():
        for counter, highest in [
            ("memory", "max(seq) FROM memories"),
            ("memory", "max(seq) FROM memory_versions"),
            ("memory", "max(source) FROM memory_links"),
            ("memory", "max(target) FROM memory_links"),
            ("memory", "max(seq) FROM memory_facets"),
            ("space", "max(space) FROM memories"),
            ("space", "max(id) FROM memory_spaces"),
        ]:
            raise_counter(storage, counter, storage.query(f"SELECT {highest}")[0][0] or 0)

        forgotten = "SELECT seq FROM memories WHERE id IN (SELECT id FROM memory_tombstones)"
        for (seq,) in storage.query(forgotten):
            host.use(Records).delete(seq)

        _adopt_the_homeless(host, storage)


def _adopt_the_homeless(host: Host, storage: Storage) -> None:
    projects, caller = host.use(Projects), host.caller()
    known = dict[int, str | None](storage.query("SELECT id, project FROM memory_spaces"))

    for (space,) in storage.query("SELECT DISTINCT space FROM memories"):
        if space not in known or (known[space] and not projects.find(caller, known[space])):
            storage.execute(
                "INSERT INTO memory_spaces VALUES (?, ?, NULL, 0)"
                " ON CONFLICT (id) DO UPDATE SET project = excluded.project",
                [space, projects.ensure(caller, _LOST_AND_FOUND)],
            )
