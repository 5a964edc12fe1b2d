"""What each note's file was like when the two last agreed."""

import hashlib
from pathlib import Path
from typing import Any, NamedTuple

from bethink import Host, Storage
from bethink_plugins.documents.notes.files.formats import NoteFile
from bethink_plugins.documents.notes.reading_text import link_name
from bethink_plugins.documents.notes.records import Entry
from bethink_plugins.documents.notes.settings import NoteSettings
from bethink_support.files.home_id import home_id

# Tells a folder that has been emptied from the mount point of a disk that is away.
MARKER = ".bethink"

_FIELDS = ("id", "title", "tags", "format", "pinned", "archived")


class Agreed(NamedTuple):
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
        return self.fields_hash.split()[_FIELDS.index(field)] == _hash(ascii(value))[:8]


def content_hash(file: NoteFile) -> str:
    return _hash(file.content)


def fields_of(file: NoteFile) -> dict[str, Any]:
    values = file.id, file.title, file.tags, file.format, file.flag("pinned"), file.flag("archived")
    return dict(zip(_FIELDS, values, strict=True))


class Ledger:
    """Homes that share a database each have their own files, and so has each configured folder."""

    def __init__(self, host: Host) -> None:
        named = host.settings(NoteSettings).folder
        self.root = host.home.named_path(named) if named else host.home.path / "notes"

        self._storage = host.use(Storage)
        self._user = host.caller().user
        self._place = f"{home_id(host.home)}:{self.root if named else ''}"

    def all(self) -> dict[str, Agreed]:
        return self._select("")

    def of(self, ids: list[str]) -> dict[str, Agreed]:
        return self._select("AND note IN ?", ids)

    def faults(self) -> dict[str, str]:
        """What is wrong with the files that could be used all the same."""
        rows = self._select("AND fault IS NOT NULL AND stamp != ''").values()
        return {row.path: row.fault or "" for row in rows}

    def has_files(self) -> bool:
        select = "SELECT 1 FROM note_files WHERE place = ? AND stamp != '' LIMIT 1"
        return bool(self._storage.query(select, [self._place]))

    def behind(self) -> list[str]:
        """The notes whose files have to be written or removed."""
        rows = self._storage.query(
            """
            SELECT id FROM notes LEFT JOIN note_files AS f ON f.place = ? AND f.note = id
            WHERE coalesce(f.revision, 0) != notes.revision AND (project IS NOT NULL OR owner = ?)
            UNION SELECT note FROM note_files WHERE place = ? AND note NOT IN (SELECT id FROM notes)
            """,
            [self._place, self._user, self._place],
        )
        return sorted(id for (id,) in rows)

    def agree(
        self, entry: Entry, path: str, stamp: str, file: NoteFile, *, is_behind: bool = False
    ) -> None:
        fields = " ".join(_hash(ascii(value))[:8] for value in fields_of(file).values())
        if file.fault and (earlier := self.of([entry.id]).get(entry.id)):
            fields = earlier.fields_hash

        hashes = content_hash(file), fields
        revision = 0 if is_behind else entry.revision

        with self._storage.transaction():
            self.put(Agreed(entry.id, path, stamp, entry.version, revision, *hashes, file.fault))

            # Obsidian links to a note by its file's name.
            self._storage.execute(
                "DELETE FROM note_labels WHERE note = ? AND kind = 'file'", [entry.id]
            )
            self._storage.execute(
                "INSERT INTO note_labels VALUES (?, 'file', ?)",
                [entry.id, link_name(Path(path).stem)],
            )

    def put(self, agreed: Agreed) -> None:
        with self._storage.transaction():
            self.drop(agreed.note)
            insert = "INSERT INTO note_files VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
            self._storage.execute(insert, [self._place, *agreed])

    def drop(self, note: str) -> None:
        self._storage.execute(
            "DELETE FROM note_files WHERE place = ? AND note = ?", [self._place, note]
        )

    def take_in_anew(self, note: str) -> None:
        """Makes all of its file count as changed, if it has one."""
        if (agreed := self.of([note]).get(note)) and agreed.stamp:
            fields = " ".join("?" for _ in _FIELDS)
            self.put(agreed._replace(stamp="?", content_hash="?", fields_hash=fields))

    def start_over(self) -> None:
        self._storage.execute("DELETE FROM note_files WHERE place = ?", [self._place])

    def _select(self, condition: str, *values: object) -> dict[str, Agreed]:
        select = f"SELECT {', '.join(Agreed._fields)} FROM note_files WHERE place = ? {condition}"
        return {row[0]: Agreed(*row) for row in self._storage.query(select, [self._place, *values])}


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
