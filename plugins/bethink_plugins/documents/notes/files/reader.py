"""Applies changes in the notes' files to the database."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from bethink import Clock
from bethink.clock import to_micros
from bethink.contracts.host import FilterText
from bethink_plugins.documents.notes.files.formats import NoteFile
from bethink_plugins.documents.notes.files.names import ProjectFolders
from bethink_plugins.documents.notes.files.state import SyncedFile, SyncState
from bethink_plugins.documents.notes.records import NoteRow, NoteTable, NoteText, new_id
from bethink_plugins.documents.notes.text_analysis import UNTITLED, one_line, title_from
from bethink_support.handover import sender_of

_AUTHOR = "file"


@dataclass(eq=False)
class FileReader:
    records: NoteTable
    state: SyncState
    folders: ProjectFolders
    clock: Clock
    filter_text: FilterText

    def apply(
        self, path: str, stamp: str, file: NoteFile, id: str | None, synced: SyncedFile | None
    ) -> None:
        with self.records.storage.transaction():
            if entry := self.records.find(id or ""):
                self._merge(entry, path, stamp, file, synced)
            elif synced and synced.content_hash == file.content_hash:
                self.state.put(synced._replace(path=path, stamp=stamp))  # it is due for removal
            else:
                self.state.drop(id or "")
                self._create(path, stamp, file, id)

    def archive(self, synced: SyncedFile) -> None:
        """For a note whose file is gone. One that has changed meanwhile gets a new file instead."""
        with self.records.storage.transaction():
            entry = self.records.find(synced.note)

            if entry and entry.version == synced.version:
                entry = self.records.archive(entry)
                self.state.put(synced._replace(stamp="", revision=entry.revision))
            else:
                self.state.drop(synced.note)

    def _create(self, path: str, stamp: str, file: NoteFile, id: str | None) -> None:
        now, (folder, _, inside) = self.clock.now(), path.partition("/")
        entry = NoteRow(
            id=id if id and not self.records.was_deleted(id) else new_id(now),
            project=self.folders.project_for(folder) if inside else None,
            owner=self.state.user,
            pinned=file.flag("pinned"),
            archived=file.flag("archived"),
            encrypted=file.flag("encrypted") and file.id is not None,
            created_at=to_micros(file.created or now),
        )
        entry = self.records.save(entry, self._text_in(file, path, entry), _AUTHOR)
        self.state.mark_synced(entry, path, stamp, file)

    def _merge(
        self, entry: NoteRow, path: str, stamp: str, file: NoteFile, synced: SyncedFile | None
    ) -> None:
        ours, theirs = self.records.text_of(entry), self._text_in(file, path, entry)
        # Repaired front matter may lack what could not be written to it meanwhile.
        is_behind = (
            not synced or synced.revision != entry.revision or bool(synced.fault and not file.fault)
        )
        text = msgspec.structs.replace(ours, private=theirs.private)
        if text.private and sender_of(entry.owner):  # or nobody here could see it
            entry = replace(entry, owner=self.state.user)

        if synced:
            is_edited = synced.content_hash != file.content_hash
        else:  # nothing is known of this file, which may be a copy from any time
            earlier = self.records.versions(entry, entry.version, entry.version)
            is_edited = all(v.content.strip("\n") != theirs.content.strip("\n") for v in earlier)

        if is_edited and theirs.content.strip("\n") != ours.content.strip("\n"):
            if synced and synced.version != entry.version:
                self._keep_both(entry, theirs)
            else:
                text.content = theirs.content

        fields = {} if file.fault else file.synced_fields
        new = {
            n for n, value in fields.items() if (not synced.had(n, value) if synced else is_edited)
        }
        new |= {"archived"} if synced and not synced.stamp else set()

        flags: dict[str, Any] = {name: file.flag(name) for name in new & {"pinned", "archived"}}
        entry = replace(entry, **flags)
        if "format" in new:
            text.format = theirs.format
        if "tags" in new:
            keep_ours = is_behind and not (synced and synced.had("tags", ours.tags))
            text.tags = list(dict.fromkeys(theirs.tags + (ours.tags if keep_ours else [])))

        # A title that came from the text follows it, and one that was given stays.
        follows_text = not file.title and ours.title in (title_from(ours.content), _name_of(synced))
        if ("title" in new and file.title) or (follows_text and text.content == theirs.content):
            text.title = theirs.title

        # Only if the file was moved: a note that has left its project may still lie in its folder.
        folder, _, inside = path.partition("/")
        was_moved = inside and synced and synced.path.partition("/")[0] != folder
        project = self.folders.known_project(folder) if was_moved else None
        if project not in (None, entry.project):
            entry = replace(entry, project=project, workspace=None)

        entry = self.records.save(entry, text, _AUTHOR)
        self.state.mark_synced(entry, path, stamp, file, is_behind=is_behind)

    def _keep_both(self, entry: NoteRow, theirs: NoteText) -> None:
        now = self.clock.now()
        copy = replace(entry, id=new_id(now), conflict_of=entry.id, archived=False)
        copy.created_at = to_micros(now)
        text = msgspec.structs.replace(theirs, title=f"Conflict: {theirs.title}")

        self.records.save(copy, text, _AUTHOR, f"The file's side of {entry.id}")
        self.records.announce("note.conflict", entry)

    def _text_in(self, file: NoteFile, path: str, entry: NoteRow) -> NoteText:
        if entry.encrypted:
            return self.records.unpack(file.content.strip().encode(), NoteText, encrypted=True)

        def filtered(text: str) -> str:
            return self.filter_text(text).text

        content = filtered(file.content)
        title = filtered(file.title) or title_from(content) or filtered(one_line(Path(path).stem))
        tags = list(dict.fromkeys(map(filtered, file.tags)))
        return NoteText(
            title=title or UNTITLED,
            content=content,
            format=file.format,
            tags=tags,
            private=file.is_private,
        )


def _name_of(synced: SyncedFile | None) -> str | None:
    return synced and one_line(Path(synced.path).stem)
