"""Notes as callers see them, with their files and their links."""

from collections import defaultdict

from bethink import Host, Note, Storage
from bethink.clock import from_micros
from bethink_plugins.documents.notes.cipher import LockedError
from bethink_plugins.documents.notes.files.sync import Sync
from bethink_plugins.documents.notes.reading_text import linked_names
from bethink_plugins.documents.notes.records import Entry, Records, Text

# Takes a project's id and a user.
IN_REACH = "(project = ? OR (project IS NULL AND owner = ?))"

_LOCKED = Text(title="Encrypted note", content="")


class Views:
    def __init__(self, host: Host) -> None:
        self._storage = host.use(Storage)
        self._records = host.use(Records)
        self._ledger = host.use(Sync).ledger

    def of(self, entries: list[Entry], reach: list[str]) -> list[Note]:
        ids = [entry.id for entry in entries]
        files, conflicts = self._ledger.of(ids), defaultdict(list)

        select = (
            "SELECT conflict_of, id FROM notes WHERE conflict_of IN ? AND archived = 0 ORDER BY id"
        )
        for id, copy in self._storage.query(select, [ids]):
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
                    path=str(self._ledger.root / file.path) if file and file.stamp else None,
                    session_id=entry.session_id,
                    parent=entry.parent,
                    related=self._related(entry, text, reach),
                    backlinks=self._backlinks(entry, reach),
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

    def _text(self, entry: Entry) -> tuple[Text, list[str]]:
        try:
            return self._records.text_of(entry), []
        except LockedError as error:
            return _LOCKED, [str(error)]

    def _related(self, entry: Entry, text: Text, reach: list[str]) -> list[str]:
        names = [*text.related, *linked_names(text.content)]
        if not names:
            return []

        # A link may give a file's folder too.
        names += [name.rpartition("/")[2] for name in names]
        named = "SELECT note FROM note_labels WHERE kind IN ('title', 'file') AND value IN ?"
        return self._among(f"id IN ? OR id IN ({named})", [names, names], entry, reach)

    def _backlinks(self, entry: Entry, reach: list[str]) -> list[str]:
        own = "SELECT value FROM note_labels WHERE note = ? AND kind IN ('title', 'file')"
        names = [entry.id, *(name for (name,) in self._storage.query(own, [entry.id]))]

        linking = "SELECT note FROM note_labels WHERE kind = 'link' AND value IN ?"
        return self._among(f"id IN ({linking})", [names], entry, reach)

    def _among(
        self, condition: str, values: list[list[str]], entry: Entry, reach: list[str]
    ) -> list[str]:
        # Filtered here, or the planner would read every note of the project.
        rows = self._storage.query(
            f"SELECT id, project, owner FROM notes WHERE {condition}", values
        )
        project, user = reach

        return sorted(
            id
            for id, its_project, owner in rows
            if id != entry.id and (its_project == project if its_project else owner == user)
        )
