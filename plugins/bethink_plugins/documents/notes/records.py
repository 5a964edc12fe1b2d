"""Notes and their versions in the database."""

import dataclasses
import logging
import secrets
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TypeVar

import msgspec

from bethink import Clock, Event, InvalidInputError, Mirror, Mirrors, Storage, StorageError
from bethink.clock import from_micros, to_micros
from bethink.contracts.host import Announce
from bethink.contracts.notes import TOO_LARGE, Category, Format, NoteVersion
from bethink.contracts.storage import Params, Row
from bethink_plugins.documents.notes import changes
from bethink_plugins.documents.notes.cipher import Cipher, LockedError
from bethink_plugins.documents.notes.schema import NOTES, VERSIONS
from bethink_plugins.documents.notes.text_analysis import category_of, link_name, linked_names
from bethink_support.sql.statements import insert_into

log = logging.getLogger(__name__)

T = TypeVar("T")

# Below the limit of the memory that mirrors it.
LARGEST_NOTE = 8 * 1024 * 1024


class NoteText(msgspec.Struct, kw_only=True, omit_defaults=True):
    """All that encryption hides."""

    title: str
    content: str
    format: Format = "markdown"
    tags: list[str] = []
    # None if it is inferred from the text.
    category: Category | None = None
    related: list[str] = []
    # Its file's front matter says so.
    private: bool = False

    @property
    def own_category(self) -> Category:
        return self.category or category_of(self.title, self.content)


@dataclass(kw_only=True)
class NoteRow:
    id: str
    project: str | None
    workspace: str | None = None
    owner: str
    session_id: str | None = None
    parent: str | None = None
    conflict_of: str | None = None
    pinned: bool = False
    archived: bool = False
    encrypted: bool = False
    version: int = 0
    # Rises with every change, and not only those of the content.
    revision: int = 0
    created_at: int
    updated_at: int = 0
    # Its `NoteText` as JSON, or as a Fernet token of that.
    body: bytes = field(default=b"", repr=False)
    # That of the body, as it was written.
    text_checksum: int | None = field(default=None, compare=False)

    def set_body(self, body: bytes) -> None:
        self.body, self.text_checksum = body, NOTES.checksum(body)


_COLUMNS = [column.name for column in dataclasses.fields(NoteRow)]


def new_id(now: datetime) -> str:
    return f"note_{to_micros(now) // 1000}_{secrets.token_hex(5)}"


@dataclass(eq=False)
class NoteTable:
    storage: Storage
    mirrors: Mirrors
    cipher: Cipher
    clock: Clock
    announce_event: Announce

    def select(self, clauses: str, params: Params = ()) -> list[NoteRow]:
        rows = self.storage.query(f"SELECT {', '.join(_COLUMNS)} FROM notes {clauses}", params)
        return list(map(_entry, rows))

    def find(self, id: str) -> NoteRow | None:
        return next(iter(self.select("WHERE id = ?", [id])), None)

    def text_of(self, entry: NoteRow) -> NoteText:
        # Altered text must not reach the note's file or next version, from which it is repaired.
        if entry.text_checksum not in (None, NOTES.checksum(entry.body)):
            raise _damaged("checksum mismatch")

        return self.unpack(entry.body, NoteText, encrypted=entry.encrypted)

    def save(
        self,
        entry: NoteRow,
        text: NoteText,
        author: str,
        summary: str | None = None,
        *,
        at: int | None = None,
    ) -> NoteRow:
        """A new content is a new version. Nothing is written if nothing has changed."""
        if len(text.content.encode()) > LARGEST_NOTE:
            raise InvalidInputError(TOO_LARGE)

        with self.storage.transaction():
            was = self.find(entry.id)
            earlier = self.text_of(was) if was else None
            if was == entry and earlier == text:
                return entry

            at = to_micros(self.clock.now()) if at is None else at
            saved = replace(entry, revision=entry.revision + 1, updated_at=at)
            saved.set_body(self._pack(text, entry))

            if earlier is None:
                saved.version = 1
                self._add_version(saved, "", text.content, author, summary or "Created")
            elif earlier.content != text.content:
                saved.version += 1
                self._add_version(saved, earlier.content, text.content, author, summary)

            self._write(saved)
            self._index(saved, text)
            self.announce("note.updated" if was else "note.created", saved)

        return saved

    def put_with_versions(self, entry: NoteRow, versions: list[bytes]) -> None:
        """Inside a transaction, for an entry with a new body. Unlike `save`, this needs no key."""
        entry = replace(entry, text_checksum=NOTES.checksum(entry.body))
        self._write(replace(entry, revision=entry.revision + 1))
        self.storage.execute("DELETE FROM note_versions WHERE note = ?", [entry.id])
        for number, body in enumerate(versions, 1):
            self._write_version(entry.id, number, body)

        if not entry.encrypted:
            self._index(entry, self.text_of(entry))

    def reindex(self, id: str) -> None:
        """Bring a note up to its last stored version, and its mirror up to the note."""
        if (entry := self.find(id)) is None:
            return

        select = "SELECT coalesce(max(version), 0) FROM note_versions WHERE note = ?"
        [(last,)] = self.storage.query(select, [id])

        try:
            text = self.text_of(entry)
            if last > entry.version:
                text.content = self.versions(entry, last, 1)[0].content
                entry.set_body(self._pack(text, entry))
            self._index(entry, text)
        except (LockedError, StorageError) as error:  # its file may still have the text
            log.error("The note %s cannot be read: %s", id, error)

        self._write(replace(entry, version=max(last, entry.version)))

    def archive(self, entry: NoteRow) -> NoteRow:
        """Unlike `save`, this needs no key."""
        archived = replace(entry, archived=True, revision=entry.revision + 1)

        with self.storage.transaction():
            self._write(archived)
            self.mirrors.remove([entry.id])
            self.announce("note.updated", entry)

        return archived

    def delete(self, entry: NoteRow) -> None:
        id, now = entry.id, to_micros(self.clock.now())

        with self.storage.transaction():
            delete_rows(self.storage, id, now)
            self.mirrors.remove([id])
            self.announce("note.deleted", entry)

    def move_project(self, source: str, target: str) -> None:
        for table in ("notes", "note_folders"):
            update = f"UPDATE {table} SET project = ? WHERE project = ?"
            self.storage.execute(update, [target, source])

    def move_workspace(self, workspace: str, source: str, target: str) -> None:
        """Their mirrors go along with the workspace's other memories."""
        self.storage.execute(
            "UPDATE notes SET project = ?, revision = revision + 1"
            " WHERE project = ? AND workspace = ?",
            [target, source, workspace],
        )

    def follow_mirrors(self, ids: list[str], project: str, workspace: str | None) -> None:
        self.storage.execute(
            "UPDATE notes SET project = ?, workspace = ?, revision = revision + 1"
            " WHERE id IN ? AND project <> ?",
            [project, workspace, ids, project],
        )

    def was_deleted(self, id: str) -> bool:
        return bool(self.storage.query("SELECT 1 FROM note_tombstones WHERE id = ?", [id]))

    def versions(self, entry: NoteRow, latest: int, count: int) -> list[NoteVersion]:
        """Newest first, starting at `latest`."""
        rows = self.storage.query(
            "SELECT body FROM note_versions WHERE note = ? AND version <= ?"
            " ORDER BY version DESC LIMIT ?",
            [entry.id, latest, count],
        )
        return [self.unpack(body, NoteVersion, encrypted=entry.encrypted) for (body,) in rows]

    def packed_versions(self, id: str) -> list[bytes]:
        select = "SELECT body FROM note_versions WHERE note = ? ORDER BY version"
        return [body for (body,) in self.storage.query(select, [id])]

    def unpack(self, body: bytes, kind: type[T], *, encrypted: bool) -> T:
        try:
            return msgspec.json.decode(self.cipher.open(body) if encrypted else body, type=kind)
        except (msgspec.DecodeError, TypeError, UnicodeDecodeError) as error:
            raise _damaged(error) from error

    def _add_version(
        self, entry: NoteRow, old: str, new: str, author: str, summary: str | None
    ) -> None:
        described, size = changes.describe(old, new)
        version = NoteVersion(
            version=entry.version,
            content=new,
            author=author,
            change_size=size,
            summary=summary or described,
            created_at=from_micros(entry.updated_at),
        )
        self._write_version(entry.id, entry.version, self._pack(version, entry))

    def _write_version(self, id: str, number: int, body: bytes) -> None:
        row = [id, number, body, VERSIONS.checksum(body)]
        self.storage.execute("INSERT INTO note_versions VALUES (?, ?, ?, ?)", row)

    def _pack(self, record: msgspec.Struct, entry: NoteRow) -> bytes:
        data = msgspec.json.encode(record)
        return self.cipher.seal(data) if entry.encrypted else data

    def _write(self, entry: NoteRow) -> None:
        values = (getattr(entry, column) for column in _COLUMNS)
        self.storage.execute("DELETE FROM notes WHERE id = ?", [entry.id])
        self.storage.execute(
            insert_into("notes", _COLUMNS),
            [int(value) if isinstance(value, bool) else value for value in values],
        )

    def _index(self, entry: NoteRow, text: NoteText) -> None:
        if entry.encrypted:
            return

        put_labels(self.storage, entry.id, text)
        if entry.archived or text.private:
            self.mirrors.remove([entry.id])
            return

        mirror = Mirror(
            id=entry.id,
            project=entry.project,
            workspace=entry.workspace,
            owner=entry.owner,
            event_type="note",
            content=text.content if text.content.strip() else text.title,
            summary=text.title,
            tags=text.tags,
            source="a note",
            timestamp=from_micros(entry.updated_at),
        )
        self.mirrors.put([mirror])

    def announce(self, name: str, entry: NoteRow) -> None:
        data = {"id": entry.id, "project": entry.project}
        self.announce_event(Event(name, data, None if entry.project else entry.owner))


def delete_rows(storage: Storage, id: str, now: int) -> None:
    storage.execute("DELETE FROM notes WHERE id = ?", [id])
    for table in ("note_versions", "note_labels"):
        storage.execute(f"DELETE FROM {table} WHERE note = ?", [id])
    for column in ("parent", "conflict_of"):
        storage.execute(f"UPDATE notes SET {column} = NULL WHERE {column} = ?", [id])

    storage.execute("INSERT INTO note_tombstones VALUES (?, ?) ON CONFLICT DO NOTHING", [id, now])


def put_labels(storage: Storage, id: str, text: NoteText) -> None:
    storage.execute("DELETE FROM note_labels WHERE note = ? AND kind != 'file'", [id])
    labels = [(id, *label) for label in set(_labels(text))]
    storage.execute_many("INSERT INTO note_labels VALUES (?, ?, ?)", labels)


def _damaged(how: object) -> StorageError:
    return StorageError(f"The stored text of a note is damaged ({how}); run `bethink doctor --fix`")


def _entry(row: Row) -> NoteRow:
    fields = dict(zip(_COLUMNS, row, strict=True))
    fields.update({name: bool(fields[name]) for name in ("pinned", "archived", "encrypted")})
    return NoteRow(**fields)


def _labels(text: NoteText) -> Iterator[tuple[str, str]]:
    yield "title", link_name(text.title)
    yield "category", text.own_category
    if text.private:
        yield "private", ""
    yield from (("tag", tag) for tag in text.tags)
    yield from (("link", name) for name in [*text.related, *linked_names(text.content)])
