"""The handlers of the note operations."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec
from msgspec import UNSET

from bethink import Caller, Clock, Item, Note, Page, Projects, Purged, Purges, Request, Result
from bethink.clock import to_micros
from bethink.contracts import notes as contract
from bethink.contracts.host import FilterText
from bethink.contracts.memory import Removed
from bethink.contracts.notes import FoundNote, NoteDiff, NoteRef, NoteVersion
from bethink.errors import ConflictError, InvalidInputError, NotFoundError
from bethink_plugins.documents.notes import changes
from bethink_plugins.documents.notes.files.sync import NoteSync
from bethink_plugins.documents.notes.queries import IN_SCOPE, NoteQueries
from bethink_plugins.documents.notes.records import NoteRow, NoteTable, NoteText, new_id
from bethink_plugins.documents.notes.text_analysis import UNTITLED, one_line, title_from
from bethink_support.files.text_files import with_line_feeds
from bethink_support.ids import full_id, ids_like


class SyncNotes(Request, kw_only=True):
    # Write the files that are gone again, in place of waiting for them or archiving their notes.
    rebuild: bool = False


class Synced(Result, kw_only=True):
    folder: str


class PurgedNote(Purged, kw_only=True):
    id: str


class Key(Result, kw_only=True):
    key: str
    path: str


@dataclass(eq=False)
class NoteService:
    projects: Projects
    records: NoteTable
    sync: NoteSync
    queries: NoteQueries
    clock: Clock
    filter_text: FilterText
    purges: Purges

    @property
    def folder(self) -> Path:
        return self.sync.state.root

    def create(self, request: contract.CreateNote, caller: Caller) -> Note:
        if not (request.content.strip() or (request.title or "").strip()):
            raise InvalidInputError("content must not be blank")

        given = NoteText(title=request.title or "", content=request.content, format=request.format)
        given.tags, given.category, given.related = request.tags, request.category, request.related
        text, warnings = self._cleaned(given, encrypted=request.encrypted)

        now = self.clock.now()
        self.projects.checkout(caller)

        with self.records.storage.transaction():
            is_global = request.scope == "global"
            place = None if is_global else self.projects.place(caller, request.project)
            entry = NoteRow(
                id=new_id(now),
                project=place.project if place else None,
                workspace=place.workspace if place else None,
                owner=caller.user,
                session_id=request.session_id or caller.session_id,
                parent=request.parent,
                pinned=request.pinned,
                encrypted=request.encrypted,
                created_at=to_micros(now),
            )
            scope = self._scope(request.project, caller)
            entry = replace(
                entry, parent=entry.parent and self._complete(entry.parent, scope, "parent")
            )
            text.related = [self._complete(id, scope, "related") for id in text.related]
            self._check_links(entry, text.related, scope)
            warnings += self._prepare_key() if request.encrypted else []
            self.records.save(entry, text, request.author or caller.user)

        return self._published(entry.id, scope, warnings)

    def get(self, request: NoteRef, caller: Caller) -> Note:
        entry, scope = self._current(request, caller)
        self.records.text_of(entry)  # in a list a locked note is blank, and here it is an error
        return self._view(entry.id, scope)

    def archive(self, request: NoteRef, caller: Caller) -> Note:
        return self.update(_change(request, archived=True), caller)

    def pin(self, request: NoteRef, caller: Caller) -> Note:
        return self.update(_change(request, pinned=True), caller)

    def restore(self, request: contract.RestoreVersion, caller: Caller) -> Note:
        entry, _ = self._current(request, caller)
        content = self._version(entry, request.version, "version").content
        change = _change(request, content=content, author=request.author)
        return self.update(change, caller, f"Restored version {request.version}")

    def delete(self, request: NoteRef, caller: Caller) -> Removed:
        entry, _ = self._current(request, caller, for_good=True)
        self.records.delete(entry)
        return Removed(id=entry.id, warnings=self.sync.publish(entry.id))

    def purge(self, request: NoteRef, caller: Caller) -> PurgedNote:
        """One that was deleted before can be purged too, by its whole id."""
        id = request.id
        if not (self.records.was_deleted(id) or "purged" in self.purges.actions(Item("note", id))):
            id = self.delete(request, caller).id

        purged = self.purges.purge([Item("note", id)])
        return PurgedNote(id=id, backups=purged.backups, warnings=purged.warnings)

    def listing(self, request: contract.ListNotes, caller: Caller) -> Page[Note]:
        self.sync.poll()
        page = self.queries.listing(request, self._scope(request.project, caller))
        page.warnings += self._problems_for(caller)
        return page

    def search(self, request: contract.SearchNotes, caller: Caller) -> Page[FoundNote]:
        self.sync.poll()
        page = self.queries.search(request, caller, self._scope(request.project, caller))
        page.warnings += self._problems_for(caller)
        return page

    def versions(self, request: contract.ListVersions, caller: Caller) -> Page[NoteVersion]:
        entry, _ = self._current(request, caller)
        items = self.records.versions(entry, int(request.cursor or entry.version), request.limit)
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

    def sync_files(self, request: SyncNotes, caller: Caller) -> Synced:
        if request.rebuild:
            self.sync.reset()

        self.sync.run()
        return Synced(folder=str(self.folder), warnings=self.sync.problems())

    def export_key(self, request: Request, caller: Caller) -> Key:
        cipher = self.records.cipher
        if not cipher.key_file.exists():
            raise NotFoundError(f"There is no key in {cipher.key_file}; an encrypted note makes it")

        advice = "Keep it safe, and apart from the notes: it alone opens the encrypted ones"
        return Key(key=cipher.key(), path=str(cipher.key_file), warnings=[advice])

    def update(self, request: contract.UpdateNote, caller: Caller, summary: str = "") -> Note:
        text_fields = _given_fields(request, NoteText.__struct_fields__)
        row_fields = _given_fields(request, ("parent", "pinned", "archived"))
        if not (text_fields or row_fields):
            raise InvalidInputError("Nothing to update: give at least one field, such as content")

        # New content was written without an edit that waits on the disk, so those two conflict.
        if "content" not in text_fields or request.base_version:
            self.sync.poll()
        scope = self._scope(request.project, caller)

        with self.records.storage.transaction():
            if row_fields.get("parent"):
                row_fields["parent"] = self._complete(row_fields["parent"], scope, "parent")
            if related := text_fields.get("related"):
                text_fields["related"] = [self._complete(id, scope, "related") for id in related]

            entry = replace(self._find(self._complete(request.id, scope), scope), **row_fields)
            if request.base_version not in (None, entry.version):
                raise ConflictError(f"baseVersion: the note is now at version {entry.version}")

            changed = msgspec.structs.replace(self.records.text_of(entry), **text_fields)
            is_json_new = not text_fields.keys().isdisjoint(("content", "format"))
            text, warnings = self._cleaned(changed, encrypted=entry.encrypted, check=is_json_new)

            self._check_links(entry, text_fields.get("related", []), scope)
            self.records.save(entry, text, request.author or caller.user, summary)

        return self._published(entry.id, scope, warnings)

    def _cleaned(
        self, text: NoteText, *, encrypted: bool, check: bool = True
    ) -> tuple[NoteText, list[str]]:
        notices: dict[str, None] = {}

        def filtered(written: str) -> str:
            if encrypted:
                return written

            kept, more = self.filter_text(written)
            notices.update(dict.fromkeys(more))
            return kept

        if "\0" in text.content:
            raise InvalidInputError("content holds a NUL, which a text file cannot")
        if check and text.format == "json":
            _check_json(text.content)

        text.content = filtered(with_line_feeds(text.content))
        text.title = one_line(filtered(text.title)) or title_from(text.content) or UNTITLED
        tags = (one_line(filtered(tag)) for tag in text.tags)
        text.tags = list(dict.fromkeys(filter(None, tags)))
        return text, list(notices)

    def _check_links(self, entry: NoteRow, related: list[str], scope: list[str]) -> None:
        for id in related:
            self._find(id, scope, "related")

        above = self._find(entry.parent, scope, "parent") if entry.parent else None
        while above:
            if above.id == entry.id:
                raise InvalidInputError("parent: a note cannot stand under itself")
            above = self.records.find(above.parent or "")

    def _prepare_key(self) -> list[str]:
        cipher = self.records.cipher

        # A second key would leave some notes locked, whichever was in place.
        for other in self.records.select("WHERE encrypted = 1 LIMIT 1"):
            self.records.text_of(other)
        if not cipher.key_file.exists():
            cipher.create_key()

        return [
            f"Keep a copy of the key in {cipher.key_file} (`bethink note key` prints it)."
            " Without it, no one can read an encrypted note"
        ]

    def _published(self, id: str, scope: list[str], warnings: list[str]) -> Note:
        warnings += self.sync.publish(id)
        note = self._view(id, scope)
        note.warnings = list(dict.fromkeys(warnings + note.warnings))
        return note

    def _view(self, id: str, scope: list[str]) -> Note:
        [note] = self.queries.of([self._find(id, scope)], scope)
        note.warnings += self.sync.problems(note.path or id)
        note.warnings += [
            f"Its file was changed at the same time; that text is kept as the note {copy}"
            for copy in note.conflicts
        ]
        return note

    def _problems_for(self, caller: Caller) -> list[str]:
        """They name the files of every project and user."""
        return self.sync.problems() if caller.cwd else []

    def _current(
        self, request: NoteRef, caller: Caller, *, for_good: bool = False
    ) -> tuple[NoteRow, list[str]]:
        self.sync.poll()
        scope = self._scope(request.project, caller)
        return self._find(self._complete(request.id, scope, for_good=for_good), scope), scope

    def _complete(
        self, given: str, scope: list[str], field: str = "", *, for_good: bool = False
    ) -> str:
        ids = ids_like(self.records.storage, given, "notes", IN_SCOPE, scope)
        return full_id(given, ids, for_good=for_good, field=field)

    def _scope(self, project: str | None, caller: Caller) -> list[str]:
        return [self.projects.find(caller, project) or "", caller.user, caller.user]

    def _find(self, id: str, scope: list[str], field: str | None = None) -> NoteRow:
        for entry in self.records.select(f"WHERE id = ? AND {IN_SCOPE}", [id, *scope]):
            return entry

        place = f" (in {field})" if field else ""
        raise NotFoundError(f"Note not found in this project: {id}{place}")

    def _version(self, entry: NoteRow, number: int, field: str) -> NoteVersion:
        if number > entry.version:
            raise NotFoundError(f"{field}: the note's last version is {entry.version}")

        return self.records.versions(entry, number, 1)[0]


def _change(note: NoteRef, **fields: Any) -> contract.UpdateNote:
    return contract.UpdateNote(id=note.id, project=note.project, **fields)


def _given_fields(request: contract.UpdateNote, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(request, name, UNSET)) is not UNSET}


def _check_json(content: str) -> None:
    try:
        json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"content is not JSON: {error}") from None
