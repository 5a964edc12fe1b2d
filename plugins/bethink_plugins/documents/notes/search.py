"""Lists and searches notes."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import msgspec

from bethink import Caller, Clock, Memories, Note, Page
from bethink.clock import to_micros
from bethink.contracts.memory import Filters, Search
from bethink.contracts.notes import FoundNote, ListNotes, NoteFilters, SearchNotes
from bethink.operations import next_offset
from bethink_plugins.documents.notes.records import NoteTable
from bethink_plugins.documents.notes.snippets import snippet
from bethink_plugins.documents.notes.views import IN_SCOPE, NoteViews

# A note that shares no word with the query has to be this near in meaning.
_MIN_SCORE = 0.2


@dataclass(eq=False)
class NoteSearch:
    records: NoteTable
    views: NoteViews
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
        return Page(items=self.views.of(entries[: request.limit], scope), next=following)

    def search(self, request: SearchNotes, caller: Caller, scope: list[str]) -> Page[FoundNote]:
        query, since = request.query, self._since(request)
        filters = Filters(origin="mirror", event_type="note", tags=request.tags, since=since)
        search = Search(query=query, limit=request.limit, project=request.project, filters=filters)

        page = self.memories.search(search, caller)
        entries = self.records.select("WHERE id IN ?", [[hit.id for hit in page.items]])
        notes = {note.id: note for note in self.views.of(entries, scope)}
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
