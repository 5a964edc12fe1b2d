"""Sets the notes right after a restore or a recovery. No file is deleted or loses its text."""

from bethink import Host, Mirrors, Projects, Storage
from bethink.contracts.project import LOST_AND_FOUND
from bethink_plugins.documents.notes.records import Records


def reconcile(host: Host, *, is_a_mix: bool) -> None:
    storage, records = host.use(Storage), host.use(Records)

    # With nothing agreed, a file that says something new is taken in, and a missing one is written.
    storage.execute("DELETE FROM note_files")
    if not is_a_mix:
        return

    for entry in records.select("WHERE id IN (SELECT id FROM note_tombstones)"):
        records.delete(entry)

    lost = storage.query(
        "SELECT note FROM note_versions UNION SELECT note FROM note_labels"
        " EXCEPT SELECT id FROM notes"
    )
    host.use(Mirrors).remove([id for (id,) in lost])
    for table in ("note_versions", "note_labels"):
        storage.execute(f"DELETE FROM {table} WHERE note NOT IN (SELECT id FROM notes)")

    _adopt_the_homeless(host, storage)
    for (id,) in storage.query("SELECT id FROM notes"):
        records.catch_up(id)


def _adopt_the_homeless(host: Host, storage: Storage) -> None:
    projects, caller = host.use(Projects), host.caller()

    for table in ("notes", "note_folders"):
        for (project,) in storage.query(f"SELECT DISTINCT project FROM {table}"):
            if project and not projects.find(caller, project):
                update = f"UPDATE {table} SET project = ? WHERE project = ?"
                storage.execute(update, [projects.ensure(caller, LOST_AND_FOUND), project])
