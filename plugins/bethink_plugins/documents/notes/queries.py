"""Lists and searches notes, and gives them as callers see them, with their files and links."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

import msgspec

from bethink import Caller, Clock, Memories, Note, Page
from bethink.clock import from_micros, to_micros
from bethink.contracts.memory import Filters, Search
from bethink.contracts.notes import FoundNote, ListNotes, NoteFilters, SearchNotes
from bethink_plugins.documents.notes.cipher import LockedError
from bethink_plugins.documents.notes.files.state import SyncState
from bethink_plugins.documents.notes.records import NoteRow, NoteTable, NoteText
from bethink_plugins.documents.notes.snippets import snippet
from bethink_plugins.documents.notes.text_analysis import linked_names
from bethink_support.paging import next_offset

# Takes a project's id, and a user twice.
IN_SCOPE = """
    (project = ? OR (project IS NULL AND owner = ?))
    AND (owner = ? OR id NOT IN (SELECT note FROM note_labels WHERE kind = 'private'))
"""

# A note that shares no word with the query has to be this near in meaning.
_MIN_SCORE = 0.3
_LOCKED = NoteText(title="Encrypted note", content="")


@dataclass(eq=False)
class NoteQueries:
    records: NoteTable
    state: SyncState
    memories: Memories
    clock: Clock

    def listing(self, request: ListNotes, scope: list[str]) -> Page[Note]:
        labelled = "id IN (SELECT note FROM note_labels WHERE kind = '{}' AND value = ?)"
        since = self._since(request)
        tests = [
            ("archived = ?", int(request.archived)),
            ("pinned = ?", None if request.pinned is None else int(request.pinned)),
            ("session_id = ?", request.session_id),
            ("parent = ?", request.parent),
            ("updated_at >= ?", since and to_micros(since)),
            (labelled.format("category"), request.category),
            *((labelled.format("tag"), tag) for tag in request.tags),
        ]
        clauses, values = zip(*(test for test in tests if test[1] is not None), strict=True)

        start = int(request.cursor or 0)
        entries = self.records.select(
            f"WHERE {IN_SCOPE} AND {' AND '.join(clauses)}"
            " ORDER BY pinned DESC, updated_at DESC, id LIMIT ? OFFSET ?",
            [*scope, *values, request.limit + 1, start],
        )
        following = next_offset(start, request.limit, len(entries))
        return Page(items=list(self.of(entries[: request.limit], scope)), next=following)

    def search(self, request: SearchNotes, caller: Caller, scope: list[str]) -> Page[FoundNote]:
        query, since = request.query, self._since(request)
        filters = Filters(origin="mirror", event_type="note", tags=request.tags, since=since)
        search = Search(query=query, limit=request.limit, project=request.project, filters=filters)
        search.include_tree = False  # a shared memory's type may be "note" too

        page = self.memories.search(search, caller)
        entries = self.records.select("WHERE id IN ?", [[hit.id for hit in page.items]])
        notes = {note.id: note for note in self.of(entries, scope)}
        found = []

        for hit in (hit for hit in page.items if hit.id in notes):
            fields = msgspec.structs.asdict(notes[hit.id])
            # The words may be in its title or tags alone.
            texts = [hit.content, " ".join([hit.summary or "", *hit.tags])]
            marked = [text for text in (snippet(t, query) for t in texts) if "<mark>" in text]

            if marked or hit.score >= _MIN_SCORE:
                shown = marked[0] if marked else snippet(hit.content, query)
                found.append(FoundNote(**fields, score=hit.score, snippet=shown))

        return Page(items=found, warnings=page.warnings)

    def _since(self, filters: NoteFilters) -> datetime | None:
        days = filters.max_age_days
        return None if days is None else self.clock.now() - timedelta(days=days)

    def of(self, entries: list[NoteRow], scope: list[str]) -> Iterator[Note]:
        ids = [entry.id for entry in entries]
        files, conflicts = self.state.of(ids), defaultdict(list)

        select = "SELECT conflict_of, id FROM notes WHERE conflict_of IN ? AND archived = 0"
        for id, copy in self.records.storage.query(f"{select} ORDER BY id", [ids]):
            conflicts[id].append(copy)

        for entry in entries:
            file, (text, warnings) = files.get(entry.id), self._text(entry)

            yield Note(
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
                private=text.private,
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
        names = [entry.id, *(name for (name,) in self.records.storage.query(own, [entry.id]))]

        linking = "SELECT note FROM note_labels WHERE kind = 'link' AND value IN ?"
        return self._matching_ids(f"id IN ({linking})", [names], entry, scope)

    def _matching_ids(
        self, condition: str, values: list[list[str]], entry: NoteRow, scope: list[str]
    ) -> list[str]:
        # Filtered here, or the planner would read every note of the project.
        rows = self.records.storage.query(
            f"SELECT id, project, owner FROM notes WHERE {condition}", values
        )
        project, user, _ = scope

        ids = (id for id, its, owner in rows if (its == project if its else owner == user))
        return sorted(set(ids) - {entry.id})
