"""Lists and searches notes."""

from datetime import datetime, timedelta

import msgspec

from bethink import Caller, Host, Note, Page
from bethink.clock import to_micros
from bethink.contracts.notes import FoundNote, ListNotes, NoteFilters, SearchNotes
from bethink.operations import next_offset
from bethink_plugins.documents.notes.records import Records
from bethink_plugins.documents.notes.snippets import snippet
from bethink_plugins.documents.notes.views import IN_REACH, Views

# A note that shares no word with the query has to be this near in meaning.
_LEAST_SCORE = 0.2


class Finder:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._records = host.use(Records)
        self._views = Views(host)

    def listing(self, request: ListNotes, reach: list[str]) -> Page[Note]:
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
        entries = self._records.select(
            f"WHERE {IN_REACH} AND {' AND '.join(clauses)}"
            " ORDER BY pinned DESC, updated_at DESC, id LIMIT ? OFFSET ?",
            [*reach, *values, request.limit + 1, start],
        )
        following = next_offset(start, request.limit, len(entries))
        return Page(items=self._views.of(entries[: request.limit], reach), next=following)

    def search(self, request: SearchNotes, caller: Caller, reach: list[str]) -> Page[FoundNote]:
        since = self._since(request)
        filters = {"origin": "mirror", "eventType": "note", "tags": request.tags}
        search = {"query": request.query, "limit": request.limit, "project": request.project}
        search["filters"] = filters | {"since": since and since.isoformat()}

        page = self._host.call("memory.search", search, caller)
        entries = self._records.select("WHERE id IN ?", [[hit.id for hit in page.items]])
        notes = {note.id: note for note in self._views.of(entries, reach)}
        found = []

        for hit in (hit for hit in page.items if hit.id in notes):
            fields = msgspec.structs.asdict(notes[hit.id])
            # The words may be in its title or tags alone.
            texts = [hit.content, " ".join([hit.summary or "", *hit.tags])]
            marked = [
                text for text in (snippet(t, request.query) for t in texts) if "<mark>" in text
            ]

            if marked or hit.score >= _LEAST_SCORE:
                shown = marked[0] if marked else snippet(hit.content, request.query)
                found.append(FoundNote(**fields, score=hit.score, snippet=shown))

        return Page(items=found, warnings=page.warnings)

    def _since(self, filters: NoteFilters) -> datetime | None:
        days = filters.max_age_days
        return None if days is None else self._host.clock.now() - timedelta(days=days)
