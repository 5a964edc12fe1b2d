"""Repairs the notes after a restore, a recovery or damage. No file is deleted or loses its text."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TypeVar

import msgspec

from bethink import Caller, Finding, Projects, StorageError
from bethink.clock import from_micros
from bethink.contracts.notes import NoteVersion
from bethink.contracts.project import LOST_AND_FOUND
from bethink.contracts.upkeep import Backups
from bethink_plugins.documents.notes.files.state import SyncState
from bethink_plugins.documents.notes.records import NoteRow, NoteTable, NoteText
from bethink_plugins.documents.notes.schema import NOTES, VERSIONS
from bethink_plugins.documents.notes.text_analysis import UNTITLED, title_from
from bethink_support.sql.text_repair import take_from_backup
from bethink_support.sql.text_tables import TextRow, TextTable

T = TypeVar("T")

_DAMAGED = "Damaged; this is what was left"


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


def check_notes(
    records: NoteTable, state: SyncState, backups: Backups | None, fix: bool
) -> Iterator[Finding]:
    """For `bethink doctor`."""
    storage = records.storage

    for (id,) in storage.query("SELECT id FROM notes ORDER BY id"):
        with storage.snapshot():
            if (entry := records.find(id)) is None or not _is_damaged(records, entry):
                continue

        finding = Finding(problem=f"The stored text of a note is damaged: {id}", fixed=fix)
        if fix and not _fix(records, state, backups, id):
            finding.fixed = False
            finding.advice = "It is encrypted and in no backup; copy what you can, and delete it"

        yield finding


def _fix(records: NoteTable, state: SyncState, backups: Backups | None, id: str) -> bool:
    for table, row in _altered(records, id):
        take_from_backup(table, row, records.storage, backups)

    with records.storage.transaction():
        if (entry := records.find(id)) and _is_damaged(records, entry):
            if entry.encrypted:
                return False
            _repair(records, state, entry)

    return True


def _altered(records: NoteTable, id: str) -> list[tuple[TextTable, TextRow]]:
    return [
        (table, row)
        for table in (NOTES, VERSIONS)
        for row in table.select(records.storage, f"WHERE {table.key[0]} = ?", [id])
        if not table.is_intact(row)
    ]


def _is_damaged(records: NoteTable, entry: NoteRow) -> bool:
    if _altered(records, entry.id):
        return True
    if entry.encrypted:  # failing to read it may only mean a wrong key
        return False

    versions = (_readable(records, body, NoteVersion) for body in records.packed_versions(entry.id))
    return not (_readable(records, entry.body, NoteText) and all(versions))


def _repair(records: NoteTable, state: SyncState, entry: NoteRow) -> None:
    """Its last version has its content too, and its file has the title and tags as well."""
    altered = [row.values[0] for _, row in _altered(records, entry.id)]
    versions = []

    for number, body in enumerate(records.packed_versions(entry.id) or [entry.body], 1):
        version = _readable(records, body, NoteVersion) or _salvage(entry, number, body)
        if body in altered:
            version.summary = _DAMAGED
        versions.append(version)

    if entry.body not in altered and (text := _readable(records, entry.body, NoteText)):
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
        summary=_DAMAGED,
        created_at=from_micros(entry.updated_at),
    )


def _readable(records: NoteTable, body: bytes, kind: type[T]) -> T | None:
    try:
        return records.unpack(body, kind, encrypted=False)
    except StorageError:
        return None
