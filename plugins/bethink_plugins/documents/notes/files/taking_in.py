"""From the files to the database."""

from dataclasses import replace
from pathlib import Path

import msgspec

from bethink import Host, Storage
from bethink.clock import to_micros
from bethink_plugins.documents.notes.files.formats import NoteFile
from bethink_plugins.documents.notes.files.ledger import Agreed, Ledger, content_hash, fields_of
from bethink_plugins.documents.notes.files.names import ProjectFolders
from bethink_plugins.documents.notes.reading_text import UNTITLED, one_line, title_from
from bethink_plugins.documents.notes.records import Entry, Records, Text, new_id

_AUTHOR = "file"


class Intake:
    def __init__(self, host: Host, ledger: Ledger) -> None:
        self._host = host
        self._storage = host.use(Storage)
        self._records = host.use(Records)
        self._ledger = ledger
        self._folders = ProjectFolders(host)

    def take(
        self, path: str, stamp: str, file: NoteFile, id: str | None, agreed: Agreed | None
    ) -> None:
        with self._storage.transaction():
            if entry := self._records.find(id or ""):
                self._merge(entry, path, stamp, file, agreed)
            elif agreed and agreed.content_hash == content_hash(file):
                self._ledger.put(agreed._replace(path=path, stamp=stamp))  # it is due for removal
            else:
                self._ledger.drop(id or "")
                self._create(path, stamp, file, id)

    def archive(self, agreed: Agreed) -> None:
        """For a note whose file is gone. One that has changed meanwhile gets a new file instead."""
        with self._storage.transaction():
            entry = self._records.find(agreed.note)

            if entry and entry.version == agreed.version:
                entry = self._records.archive(entry)
                self._ledger.put(agreed._replace(stamp="", revision=entry.revision))
            else:
                self._ledger.drop(agreed.note)

    def _create(self, path: str, stamp: str, file: NoteFile, id: str | None) -> None:
        now, (folder, _, inside) = self._host.clock.now(), path.partition("/")
        entry = Entry(
            id=id if id and not self._records.was_deleted(id) else new_id(now),
            project=self._folders.project_for(folder) if inside else None,
            owner=self._host.caller().user,
            pinned=file.flag("pinned"),
            archived=file.flag("archived"),
            encrypted=file.flag("encrypted") and file.id is not None,
            created_at=to_micros(file.created or now),
        )
        entry = self._records.save(entry, self._text_in(file, path, entry), _AUTHOR)
        self._ledger.agree(entry, path, stamp, file)

    def _merge(
        self, entry: Entry, path: str, stamp: str, file: NoteFile, agreed: Agreed | None
    ) -> None:
        ours, theirs = self._records.text_of(entry), self._text_in(file, path, entry)
        # Mended front matter may lack what could not be written to it meanwhile.
        is_behind = (
            not agreed or agreed.revision != entry.revision or bool(agreed.fault and not file.fault)
        )
        text = msgspec.structs.replace(ours)

        if agreed:
            is_edited = agreed.content_hash != content_hash(file)
        else:  # nothing is known of this file, which may be a copy from any time
            earlier = self._records.versions(entry, entry.version, entry.version)
            is_edited = all(v.content.strip("\n") != theirs.content.strip("\n") for v in earlier)

        if is_edited and theirs.content.strip("\n") != ours.content.strip("\n"):
            if agreed and agreed.version != entry.version:
                self._keep_both(entry, theirs)
            else:
                text.content = theirs.content

        fields = {} if file.fault else fields_of(file)
        new = {
            n for n, value in fields.items() if (not agreed.had(n, value) if agreed else is_edited)
        }
        new |= {"archived"} if agreed and not agreed.stamp else set()

        entry = replace(
            entry,
            pinned=file.flag("pinned") if "pinned" in new else entry.pinned,
            archived=file.flag("archived") if "archived" in new else entry.archived,
        )
        if "format" in new:
            text.format = theirs.format
        if "tags" in new:
            also_ours = (
                ours.tags if is_behind and not (agreed and agreed.had("tags", ours.tags)) else []
            )
            text.tags = list(dict.fromkeys(theirs.tags + also_ours))

        # A title that came from the text follows it, and one that was given stays.
        follows_text = not file.title and ours.title in (title_from(ours.content), _name_of(agreed))
        if ("title" in new and file.title) or (follows_text and text.content == theirs.content):
            text.title = theirs.title

        if "/" in path and (project := self._folders.known_project(path.partition("/")[0])):
            entry = replace(entry, project=project)

        entry = self._records.save(entry, text, _AUTHOR)
        self._ledger.agree(entry, path, stamp, file, is_behind=is_behind)

    def _keep_both(self, entry: Entry, theirs: Text) -> None:
        now = self._host.clock.now()
        copy = replace(entry, id=new_id(now), conflict_of=entry.id, created_at=to_micros(now))
        text = msgspec.structs.replace(theirs, title=f"Conflict: {theirs.title}")

        self._records.save(
            replace(copy, archived=False), text, _AUTHOR, f"The file's side of {entry.id}"
        )
        self._records.announce("note.conflict", entry)

    def _text_in(self, file: NoteFile, path: str, entry: Entry) -> Text:
        if entry.encrypted:
            return self._records.unpack(file.content.strip().encode(), Text, encrypted=True)

        def filtered(text: str) -> str:
            return self._host.filter_text(text).text

        content = filtered(file.content)
        return Text(
            title=filtered(file.title)
            or title_from(content)
            or filtered(one_line(Path(path).stem))
            or UNTITLED,
            content=content,
            format=file.format,
            tags=list(dict.fromkeys(map(filtered, file.tags))),
        )


def _name_of(agreed: Agreed | None) -> str | None:
    return agreed and one_line(Path(agreed.path).stem)
