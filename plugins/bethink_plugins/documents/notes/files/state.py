"""The state of each note's file at its last sync."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from bethink import Storage
from bethink_plugins.documents.notes.files.formats import FIELDS, NoteFile, short_hash
from bethink_plugins.documents.notes.records import NoteRow
from bethink_plugins.documents.notes.text_analysis import link_name

# Tells a folder that has been emptied from the mount point of a disk that is away.
MARKER = ".bethink"


class SyncedFile(NamedTuple):
    note: str
    # From the notes' folder.
    path: str
    # Empty once the file has been deleted.
    stamp: str
    version: int
    revision: int
    content_hash: str
    # A hash for each field of its front matter, as last readable.
    fields_hash: str
    fault: str | None

    def had(self, field: str, value: object) -> bool:
        return self.fields_hash.split()[FIELDS.index(field)] == short_hash(ascii(value))[:8]


@dataclass(eq=False)
class SyncState:
    """Homes that share a database each have their own files, and so has each configured folder."""

    storage: Storage
    root: Path
    # Identifies this home and folder in the table.
    place: str
    user: str

    def all(self) -> dict[str, SyncedFile]:
        return self._select("")

    def of(self, ids: list[str]) -> dict[str, SyncedFile]:
        return self._select("AND note IN ?", ids)

    def faults(self) -> dict[str, str]:
        """What is wrong with the files that could be used all the same."""
        rows = self._select("AND fault IS NOT NULL AND stamp != ''").values()
        return {row.path: row.fault or "" for row in rows}

    def has_files(self) -> bool:
        select = "SELECT 1 FROM note_files WHERE place = ? AND stamp != '' LIMIT 1"
        return bool(self.storage.query(select, [self.place]))

    def behind(self) -> list[str]:
        """The notes whose files have to be written or removed."""
        rows = self.storage.query(
            """
            SELECT id FROM notes LEFT JOIN note_files AS f ON f.place = ? AND f.note = id
            WHERE coalesce(f.revision, 0) != notes.revision AND (project IS NOT NULL OR owner = ?)
            UNION SELECT note FROM note_files WHERE place = ? AND note NOT IN (SELECT id FROM notes)
            """,
            [self.place, self.user, self.place],
        )
        return sorted(id for (id,) in rows)

    def mark_synced(
        self, entry: NoteRow, path: str, stamp: str, file: NoteFile, *, is_behind: bool = False
    ) -> None:
        fields = " ".join(short_hash(ascii(value))[:8] for value in file.synced_fields.values())
        if file.fault and (earlier := self.of([entry.id]).get(entry.id)):
            fields = earlier.fields_hash

        revision, hashes = 0 if is_behind else entry.revision, (file.content_hash, fields)
        synced = SyncedFile(entry.id, path, stamp, entry.version, revision, *hashes, file.fault)

        with self.storage.transaction():
            self.put(synced)

            # Obsidian links to a note by its file's name.
            delete = "DELETE FROM note_labels WHERE note = ? AND kind = 'file'"
            self.storage.execute(delete, [entry.id])
            label = [entry.id, link_name(Path(path).stem)]
            self.storage.execute("INSERT INTO note_labels VALUES (?, 'file', ?)", label)

    def put(self, synced: SyncedFile) -> None:
        with self.storage.transaction():
            self.drop(synced.note)
            insert = "INSERT INTO note_files VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
            self.storage.execute(insert, [self.place, *synced])

    def drop(self, note: str) -> None:
        self.storage.execute(
            "DELETE FROM note_files WHERE place = ? AND note = ?", [self.place, note]
        )

    def mark_changed(self, note: str) -> None:
        """Makes all of its file count as changed, if it has one."""
        if (synced := self.of([note]).get(note)) and synced.stamp:
            fields = " ".join("?" for _ in FIELDS)
            self.put(synced._replace(stamp="?", content_hash="?", fields_hash=fields))

    def reset(self) -> None:
        self.storage.execute("DELETE FROM note_files WHERE place = ?", [self.place])

    def _select(self, condition: str, *values: object) -> dict[str, SyncedFile]:
        select = f"SELECT {', '.join(SyncedFile._fields)} FROM note_files WHERE place = ?"
        rows = self.storage.query(f"{select} {condition}", [self.place, *values])
        return {row[0]: SyncedFile(*row) for row in rows}
