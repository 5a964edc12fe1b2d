"""Notes as callers see them, with their files and their links."""

from collections import defaultdict
from dataclasses import dataclass

from bethink import Note, Storage
from bethink.clock import from_micros
from bethink_plugins.documents.notes.cipher import LockedError
from bethink_plugins.documents.notes.files.state import SyncState
from bethink_plugins.documents.notes.records import NoteRow, NoteTable, NoteText
from bethink_plugins.documents.notes.text_analysis import linked_names

# Takes a project's id and a user.
IN_SCOPE = "(project = ? OR (project IS NULL AND owner = ?))"

_LOCKED = NoteText(title="Encrypted note", content="")


@dataclass(eq=False)
class NoteViews:
    storage: Storage
    records: NoteTable
    state: SyncState

    def of(self, entries: list[NoteRow], scope: list[str]) -> list[Note]:
        ids = [entry.id for entry in entries]
        files, conflicts = self.state.of(ids), defaultdict(list)

        select = "SELECT conflict_of, id FROM notes WHERE conflict_of IN ? AND archived = 0"
        for id, copy in self.storage.query(f"{select} ORDER BY id", [ids]):
            conflicts[id].append(copy)

        notes = []
        for entry in entries:
            file, (text, warnings) = files.get(entry.id), self._text(entry)

            notes.append(
                Note(
                    id=entry.id,
                    project=entry.project,
                    title=text.title,
                    content=text.content,
                    format=text.format,
                    category=text.own_category,
                    tags=text.tags,
                    path=str(self.state.root / file.path) if file and file.stamp else None,
                    session_id=entry.session_id,
                    parent=entry.parent,
                    related=self._related(entry, text, scope),
                    backlinks=self._backlinks(entry, scope),
                    pinned=entry.pinned,
                    archived=entry.archived,
                    encrypted=entry.encrypted,
                    conflicts=conflicts[entry.id],
                    conflict_of=entry.conflict_of,
                    word_count=len(text.content.split()),
                    character_count=len(text.content),
                    version=entry.version,
                    owner=entry.owner,
                    created_at=from_micros(entry.created_at),
                    updated_at=from_micros(entry.updated_at),
                    warnings=warnings,
                )
            )

        return notes

    def _text(self, entry: NoteRow) -> tuple[NoteText, list[str]]:
        try:
            return self.records.text_of(entry), []
        except LockedError as error:
            return _LOCKED, [str(error)]

    def _related(self, entry: NoteRow, text: NoteText, scope: list[str]) -> list[str]:
        names = [*text.related, *linked_names(text.content)]
        if not names:
            return []

        # A link may give a file's folder too.
        names += [name.rpartition("/")[2] for name in names]
        named = "SELECT note FROM note_labels WHERE kind IN ('title', 'file') AND value IN ?"
        return self._matching_ids(f"id IN ? OR id IN ({named})", [names, names], entry, scope)

    def _backlinks(self, entry: NoteRow, scope: list[str]) -> list[str]:
        own = "SELECT value FROM note_labels WHERE note = ? AND kind IN ('title', 'file')"
        names = [entry.id, *(name for (name,) in self.storage.query(own, [entry.id]))]

        linking = "SELECT note FROM note_labels WHERE kind = 'link' AND value IN ?"
        return self._matching_ids(f"id IN ({linking})", [names], entry, scope)

    def _matching_ids(
        self, condition: str, values: list[list[str]], entry: NoteRow, scope: list[str]
    ) -> list[str]:
        # Filtered here, or the planner would read every note of the project.
        rows = self.storage.query(f"SELECT id, project, owner FROM notes WHERE {condition}", values)
        project, user = scope

        return sorted(
            id
            for id, its_project, owner in rows
            if id != entry.id and (its_project == project if its_project else owner == user)
        )
