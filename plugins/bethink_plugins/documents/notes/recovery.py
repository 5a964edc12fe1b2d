"""Sets the notes right after a restore or a recovery. No file is deleted or loses its text."""

from bethink import Caller, Projects
from bethink.contracts.project import LOST_AND_FOUND
from bethink_plugins.documents.notes.records import NoteTable


def reconcile(records: NoteTable, projects: Projects, caller: Caller, cause: str) -> None:
    storage = records.storage

    # With no sync state, a file that says something new is applied, and a missing one is written.
    storage.execute("DELETE FROM note_files")
    if cause != "recovery":  # only a recovery mixes rows from different times
        return

    for entry in records.select("WHERE id IN (SELECT id FROM note_tombstones)"):
        records.delete(entry)

    lost = storage.query(
        "SELECT note FROM note_versions UNION SELECT note FROM note_labels"
        " EXCEPT SELECT id FROM notes"
    )
    records.mirrors.remove([id for (id,) in lost])
    for table in ("note_versions", "note_labels"):
        storage.execute(f"DELETE FROM {table} WHERE note NOT IN (SELECT id FROM notes)")

    for table in ("notes", "note_folders"):
        for (project,) in storage.query(f"SELECT DISTINCT project FROM {table}"):
            if project and not projects.find(caller, project):
                update = f"UPDATE {table} SET project = ? WHERE project = ?"
                storage.execute(update, [projects.ensure(caller, LOST_AND_FOUND), project])

    for (id,) in storage.query("SELECT id FROM notes"):
        records.reindex(id)
