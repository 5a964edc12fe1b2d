"""The handlers of the note operations."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
from msgspec import UNSET

from bethink import (
    Caller,
    ConflictError,
    Host,
    InvalidInputError,
    Note,
    NotFoundError,
    Page,
    Projects,
    Result,
    Storage,
)
from bethink.clock import to_micros
from bethink.contracts import notes as contract
from bethink.contracts.notes import FoundNote, NoteDiff, NoteVersion, WhichNote
from bethink_plugins.documents.notes import changes
from bethink_plugins.documents.notes.files.sync import Sync
from bethink_plugins.documents.notes.finding import Finder
from bethink_plugins.documents.notes.reading_text import UNTITLED, one_line, title_from
from bethink_plugins.documents.notes.records import Entry, Records, Text, new_id
from bethink_plugins.documents.notes.views import IN_REACH, Views
from bethink_support.files.text_files import with_line_feeds


class Notebook:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._storage = host.use(Storage)
        self._projects = host.use(Projects)
        self._records = host.use(Records)
        self._sync = host.use(Sync)
        self._views = Views(host)
        self._finder = Finder(host)

    @property
    def folder(self) -> Path:
        return self._sync.ledger.root

    def create(self, request: contract.CreateNote, caller: Caller) -> Note:
        if not (request.content.strip() or (request.title or "").strip()):
            raise InvalidInputError("content must not be blank")

        given = Text(title=request.title or "", content=request.content, tags=request.tags)
        given.format, given.category, given.related = (
            request.format,
            request.category,
            request.related,
        )
        text, warnings = self._cleaned(given, encrypted=request.encrypted)

        now = self._host.clock.now()
        self._projects.checkout(caller)

        with self._storage.transaction():
            is_global = request.scope == "global"
            entry = Entry(
                id=new_id(now),
                project=None if is_global else self._projects.ensure(caller, request.project),
                owner=caller.user,
                session_id=request.session_id or caller.session_id,
                parent=request.parent,
                pinned=request.pinned,
                encrypted=request.encrypted,
                created_at=to_micros(now),
            )
            reach = self._reach(request.project, caller)
            self._check_links(entry, text.related, reach)
            warnings += self._prepare_key() if request.encrypted else []
            self._records.save(entry, text, request.author or caller.user)

        return self._published(entry.id, reach, warnings)

    def get(self, request: WhichNote, caller: Caller) -> Note:
        entry, reach = self._current(request, caller)
        self._records.text_of(entry)  # in a list a locked note is blank, and here it is an error
        return self._view(entry.id, reach)

    def update(self, request: contract.UpdateNote, caller: Caller) -> Note:
        return self._update(request, caller, None)

    def archive(self, request: WhichNote, caller: Caller) -> Note:
        return self.update(_change(request, archived=True), caller)

    def pin(self, request: WhichNote, caller: Caller) -> Note:
        return self.update(_change(request, pinned=True), caller)

    def restore(self, request: contract.RestoreVersion, caller: Caller) -> Note:
        content = self._version(
            self._current(request, caller)[0], request.version, "version"
        ).content
        change = _change(request, content=content, author=request.author)
        return self._update(change, caller, f"Restored version {request.version}")

    def delete(self, request: WhichNote, caller: Caller) -> Result:
        entry, _ = self._current(request, caller)
        self._records.delete(entry)
        return Result(warnings=self._sync.publish(entry.id))

    def listing(self, request: contract.ListNotes, caller: Caller) -> Page[Note]:
        self._sync.poll()
        page = self._finder.listing(request, self._reach(request.project, caller))
        page.warnings += self._problems_for(caller)
        return page

    def search(self, request: contract.SearchNotes, caller: Caller) -> Page[FoundNote]:
        self._sync.poll()
        page = self._finder.search(request, caller, self._reach(request.project, caller))
        page.warnings += self._problems_for(caller)
        return page

    def versions(self, request: contract.ListVersions, caller: Caller) -> Page[NoteVersion]:
        entry, _ = self._current(request, caller)
        items = self._records.versions(entry, int(request.cursor or entry.version), request.limit)
        earlier = items[-1].version - 1 if items else 0
        return Page(items=items, next=str(earlier) if earlier else None)

    def diff(self, request: contract.DiffVersions, caller: Caller) -> NoteDiff:
        entry, _ = self._current(request, caller)
        last = request.to_version or entry.version
        first = request.from_version or last - 1

        new = self._version(entry, last, "toVersion").content
        old = self._version(entry, first, "fromVersion").content if first else ""
        return NoteDiff(
            summary=changes.describe(old, new)[0] if old != new else "No change",
            diff=changes.unified(old, new, f"version {first}", f"version {last}"),
        )

    def _update(self, request: contract.UpdateNote, caller: Caller, summary: str | None) -> Note:
        of_text = {n: v for n in Text.__struct_fields__ if (v := getattr(request, n)) is not UNSET}
        of_entry = {
            n: v
            for n in ("parent", "pinned", "archived")
            if (v := getattr(request, n)) is not UNSET
        }
        if not (of_text or of_entry):
            raise InvalidInputError("Nothing to update: give at least one field, such as content")

        # New content was written without an edit that waits on the disk, so those two conflict.
        if "content" not in of_text or request.base_version:
            self._sync.poll()
        reach = self._reach(request.project, caller)

        with self._storage.transaction():
            entry = replace(self._find(request.id, reach), **of_entry)
            if request.base_version not in (None, entry.version):
                raise ConflictError(f"baseVersion: the note is now at version {entry.version}")

            changed = msgspec.structs.replace(self._records.text_of(entry), **of_text)
            is_json_new = not of_text.keys().isdisjoint(("content", "format"))
            text, warnings = self._cleaned(changed, encrypted=entry.encrypted, check=is_json_new)

            self._check_links(entry, of_text.get("related", []), reach)
            self._records.save(entry, text, request.author or caller.user, summary)

        return self._published(entry.id, reach, warnings)

    def _cleaned(
        self, text: Text, *, encrypted: bool, check: bool = True
    ) -> tuple[Text, list[str]]:
        notices: dict[str, None] = {}

        def filtered(written: str) -> str:
            if encrypted:
                return written

            kept, more = self._host.filter_text(written)
            notices.update(dict.fromkeys(more))
            return kept

        if "\0" in text.content:
            raise InvalidInputError("content holds a NUL, which a text file cannot")
        if check and text.format == "json":
            _check_json(text.content)

        text.content = filtered(with_line_feeds(text.content))
        text.title = one_line(filtered(text.title)) or title_from(text.content) or UNTITLED
        text.tags = list(
            dict.fromkeys(filter(None, (one_line(filtered(tag)) for tag in text.tags)))
        )
        return text, list(notices)

    def _check_links(self, entry: Entry, related: list[str], reach: list[str]) -> None:
        for id in related:
            self._find(id, reach, "related")

        above = self._find(entry.parent, reach, "parent") if entry.parent else None
        while above:
            if above.id == entry.id:
                raise InvalidInputError("parent: a note cannot stand under itself")
            above = self._records.find(above.parent or "")

    def _prepare_key(self) -> list[str]:
        cipher = self._records.cipher

        # A second key would leave some notes locked, whichever was in place.
        for other in self._records.select("WHERE encrypted = 1 LIMIT 1"):
            self._records.text_of(other)
        if not cipher.key_file.exists():
            cipher.create_key()

        return [
            f"Keep a copy of the key in {cipher.key_file} (`bethink note key` prints it)."
            " Without it, no one can read an encrypted note"
        ]

    def _published(self, id: str, reach: list[str], warnings: list[str]) -> Note:
        warnings += self._sync.publish(id)
        note = self._view(id, reach)
        note.warnings = list(dict.fromkeys(warnings + note.warnings))
        return note

    def _view(self, id: str, reach: list[str]) -> Note:
        [note] = self._views.of([self._find(id, reach)], reach)
        note.warnings += self._sync.problems(note.path or id)
        note.warnings += [
            f"Its file was changed at the same time; that text is kept as the note {copy}"
            for copy in note.conflicts
        ]
        return note

    def _problems_for(self, caller: Caller) -> list[str]:
        """They name the files of every project and user."""
        return self._sync.problems() if caller.cwd else []

    def _current(self, request: WhichNote, caller: Caller) -> tuple[Entry, list[str]]:
        self._sync.poll()
        reach = self._reach(request.project, caller)
        return self._find(request.id, reach), reach

    def _reach(self, project: str | None, caller: Caller) -> list[str]:
        return [self._projects.find(caller, project) or "", caller.user]

    def _find(self, id: str, reach: list[str], field: str | None = None) -> Entry:
        for entry in self._records.select(f"WHERE id = ? AND {IN_REACH}", [id, *reach]):
            return entry

        raise NotFoundError(
            f"Note not found in this project: {id}" + (f" (in {field})" if field else "")
        )

    def _version(self, entry: Entry, number: int, field: str) -> NoteVersion:
        if number > entry.version:
            raise NotFoundError(f"{field}: the note's last version is {entry.version}")

        return self._records.versions(entry, number, 1)[0]


def _change(which: WhichNote, **fields: Any) -> contract.UpdateNote:
    return contract.UpdateNote(id=which.id, project=which.project, **fields)


def _check_json(content: str) -> None:
    try:
        json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"content is not JSON: {error}") from None
