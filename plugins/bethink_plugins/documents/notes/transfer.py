"""Notes for `bethink export` and `bethink import`. An encrypted one stays ciphertext."""

import re
from collections.abc import Iterator, Set
from dataclasses import replace
from typing import Any

import msgspec

from bethink import ConflictError, Exported, InvalidInputError, Item, Purges, Record, StorageError
from bethink.clock import from_micros, to_micros
from bethink.contracts.notes import NoteVersion
from bethink.operations import Time
from bethink.validation import convert
from bethink_plugins.documents.notes.cipher import LockedError
from bethink_plugins.documents.notes.records import NoteRow, NoteTable, NoteText
from bethink_support.handover import handed_over_by, keep_original, sender_of
from bethink_support.purging import refuse_if_purged

_PAGE = 20


class ExportedNote(Record, kw_only=True):
    id: str
    project: str | None
    workspace: str | None = None
    owner: str
    session_id: str | None
    parent: str | None
    conflict_of: str | None
    pinned: bool
    archived: bool
    encrypted: bool
    created_at: Time
    updated_at: Time
    # Each is an object, or of an encrypted note a Fernet token of its JSON.
    text: Any
    versions: list[Any]

    def for_handover(self, project: str, included: Set[str]) -> "ExportedNote | None":
        """Only its present text, as an earlier one may have been written while it was private."""
        if self.project != project or self.encrypted or self.archived or self.conflict_of:
            return None
        if (own := convert(self.text, NoteText)).private:
            return None

        text = NoteText(title=own.title, content=own.content, format=own.format, tags=own.tags)
        text.category, text.related = own.category, [id for id in own.related if id in included]
        version = NoteVersion(
            version=1,
            content=own.content,
            author=self.owner,
            change_size=len(own.content),
            summary="Handed over",
            created_at=self.updated_at,
        )
        return ExportedNote(
            id=self.id,
            project=project,
            owner=handed_over_by(self.owner),
            session_id=None,
            parent=self.parent if self.parent in included else None,
            conflict_of=None,
            pinned=self.pinned,
            archived=False,
            encrypted=False,
            created_at=self.created_at,
            updated_at=self.updated_at,
            text=msgspec.to_builtins(text),
            versions=[msgspec.to_builtins(version)],
        )


class NoteTombstone(Record, kw_only=True):
    id: str
    deleted_at: Time


_COPIED = ExportedNote.__struct_fields__[:-4]


def export(records: NoteTable) -> Iterator[Exported]:
    storage, last = records.storage, ""

    while page := records.select("WHERE id > ? ORDER BY id LIMIT ?", [last, _PAGE]):
        for entry in page:
            note = ExportedNote(
                **{name: getattr(entry, name) for name in _COPIED},
                created_at=from_micros(entry.created_at),
                updated_at=from_micros(entry.updated_at),
                text=_to_json(entry.body, entry),
                versions=[_to_json(body, entry) for body in records.packed_versions(entry.id)],
            )
            yield Exported("note", note)

        last = page[-1].id

    for id, at in storage.query("SELECT id, deleted_at FROM note_tombstones ORDER BY id"):
        yield Exported("noteTombstone", NoteTombstone(id=id, deleted_at=from_micros(at)))


def load_note(records: NoteTable, purges: Purges, note: ExportedNote) -> bool:
    """Of two states of one note the later wins. No version of either is lost."""
    if not re.fullmatch(r"note_\d{1,16}_[0-9a-f]{10}", note.id):
        raise InvalidInputError("id is no note's")
    refuse_if_purged(purges.actions(Item("note", note.id)))
    if records.was_deleted(note.id):
        raise ConflictError("It has been deleted here")

    entry = NoteRow(
        **{name: getattr(note, name) for name in _COPIED},
        version=len(note.versions),
        created_at=to_micros(note.created_at),
        updated_at=to_micros(note.updated_at),
        body=_from_json(note.text, NoteText, note),
    )
    versions = [_from_json(version, NoteVersion, note) for version in note.versions]
    if not versions:
        raise InvalidInputError("versions must not be empty")

    if (ours := records.find(note.id)) is None:
        records.put_with_versions(entry, versions)
        return True

    known = records.packed_versions(note.id)
    is_later = _recency(entry) > _recency(ours)
    if sender_of(entry.owner) and not sender_of(ours.owner):
        return keep_original(is_later)

    entry = replace(entry, project=ours.project, workspace=ours.workspace, revision=ours.revision)

    if is_later and known == versions[: len(known)]:
        records.put_with_versions(entry, versions)
        return True
    if not is_later and versions == known[: len(versions)]:
        return False

    try:
        return _merge(records, ours, entry if is_later else ours, versions)
    except LockedError as error:
        raise ConflictError(f"It has changed on both sides. {error}") from error


def _recency(entry: NoteRow) -> tuple[int, int, bool]:
    """Deleting its file archives a note without an update."""
    return entry.updated_at, entry.version, entry.archived


def _merge(records: NoteTable, ours: NoteRow, winner: NoteRow, theirs: list[bytes]) -> bool:
    """Each text that only they had becomes a version, and the winner's comes last.

    It keeps the winner's time, or it would beat later edits that are imported after it.
    """
    known = {version.content for version in records.versions(ours, ours.version, ours.version)}
    text = records.text_of(winner)
    entry = replace(winner, version=ours.version, body=ours.body, text_checksum=ours.text_checksum)

    for body in theirs:
        version = records.unpack(body, NoteVersion, encrypted=ours.encrypted)
        if version.content not in known:
            earlier = msgspec.structs.replace(text, content=version.content)
            entry = records.save(entry, earlier, version.author, "Imported", at=winner.updated_at)

    state, was = ((each.version, each.pinned, each.archived) for each in (entry, ours))
    if state == was and text == records.text_of(ours):
        return False

    records.save(entry, text, winner.owner, "The later of two", at=winner.updated_at)
    return True


def load_tombstone(records: NoteTable, tombstone: NoteTombstone) -> bool:
    deleted_at = to_micros(tombstone.deleted_at)
    if records.was_deleted(tombstone.id):
        return False

    if entry := records.find(tombstone.id):
        if entry.updated_at > deleted_at:
            raise ConflictError("It was changed here after it was deleted there, so it stays")
        records.delete(entry)

    records.storage.execute(
        "INSERT INTO note_tombstones VALUES (?, ?)"
        " ON CONFLICT (id) DO UPDATE SET deleted_at = excluded.deleted_at",
        [tombstone.id, deleted_at],
    )
    return True


def _to_json(body: bytes, entry: NoteRow) -> Any:
    try:
        return body.decode(errors="replace") if entry.encrypted else msgspec.json.decode(body)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise StorageError(
            f"The stored text of {entry.id} is damaged; run `bethink doctor --fix`"
        ) from error


def _from_json(text: Any, kind: type, note: ExportedNote) -> bytes:
    if note.encrypted:
        return convert(text, str).encode()
    return msgspec.json.encode(convert(text, kind))
