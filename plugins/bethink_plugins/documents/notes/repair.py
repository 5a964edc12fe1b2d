"""Repairs the notes after a restore, a recovery or damage. No file is deleted or loses its text."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TypeVar

import msgspec

from bethink import Caller, Finding, Projects, StorageError
from bethink.clock import from_micros
from bethink.contracts.notes import NoteVersion
from bethink.contracts.project import LOST_AND_FOUND
from bethink_plugins.documents.notes.files.state import SyncState
from bethink_plugins.documents.notes.records import NoteRow, NoteTable, NoteText
from bethink_plugins.documents.notes.text_analysis import UNTITLED, title_from

T = TypeVar("T")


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

    used = storage.query("SELECT project FROM notes UNION SELECT project FROM note_folders")
    for (project,) in used:
        if project and not projects.find(caller, project):
            records.move_project(project, projects.ensure(caller, LOST_AND_FOUND))

    for (id,) in storage.query("SELECT id FROM notes"):
        records.reindex(id)


def check_notes(records: NoteTable, state: SyncState, fix: bool) -> Iterator[Finding]:
    """For `bethink doctor`. Encrypted notes are left out, as damage looks like a wrong key."""
    storage = records.storage

    for (id,) in storage.query("SELECT id FROM notes WHERE encrypted = 0 ORDER BY id"):
        with storage.transaction() if fix else storage.snapshot():
            is_damaged = (entry := records.find(id)) is not None and _is_damaged(records, entry)
            if entry and is_damaged and fix:
                _repair(records, state, entry)

        if is_damaged:
            yield Finding(problem=f"The stored text of a note is damaged: {id}", fixed=fix)


def _is_damaged(records: NoteTable, entry: NoteRow) -> bool:
    versions = (_readable(records, body, NoteVersion) for body in records.packed_versions(entry.id))
    return not (_readable(records, entry.body, NoteText) and all(versions))


def _repair(records: NoteTable, state: SyncState, entry: NoteRow) -> None:
    """Its last version has its content too, and its file has the title and tags as well."""
    versions = [
        _readable(records, body, NoteVersion) or _salvage(entry, number, body)
        for number, body in enumerate(records.packed_versions(entry.id) or [entry.body], 1)
    ]

    if text := _readable(records, entry.body, NoteText):
        versions[-1].content = text.content
    else:
        content = versions[-1].content
        text = NoteText(title=title_from(content) or UNTITLED, content=content)
        state.mark_changed(entry.id)

    repaired = replace(entry, version=len(versions), body=msgspec.json.encode(text))
    records.put_with_versions(repaired, list(map(msgspec.json.encode, versions)))


def _salvage(entry: NoteRow, number: int, body: object) -> NoteVersion:
    return NoteVersion(
        version=number,
        content=body.decode(errors="replace") if isinstance(body, bytes) else str(body),
        author=entry.owner,
        change_size=0,
        summary="Damaged; this is what was left",
        created_at=from_micros(entry.updated_at),
    )


def _readable(records: NoteTable, body: bytes, kind: type[T]) -> T | None:
    try:
        return records.unpack(body, kind, encrypted=False)
    except StorageError:
        return None
