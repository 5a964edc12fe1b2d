"""Writes changed notes to their files."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from bethink import ConflictError
from bethink.clock import from_micros
from bethink.contracts.host import FilterText
from bethink_plugins.documents.notes.files import names
from bethink_plugins.documents.notes.files.formats import NoteFile
from bethink_plugins.documents.notes.files.state import MARKER, SyncedFile, SyncState
from bethink_plugins.documents.notes.records import NoteRow, NoteTable
from bethink_support.files import text_files
from bethink_support.files.atomic import write_atomically
from bethink_support.files.folders import is_unchanged, stamp_of
from bethink_support.line_diff import LineMatcher


@dataclass(eq=False)
class FileWriter:
    records: NoteTable
    state: SyncState
    folders: names.ProjectFolders
    filter_text: FilterText
    # The notes from which text has been purged, which must leave their files too.
    purged: set[str] = field(default_factory=set)

    def write(self, id: str, synced: SyncedFile | None) -> bool:
        """False if the file has changed since it was read, which has to be applied first."""
        entry = self.records.find(id)
        path = self.state.root / synced.path if synced and synced.stamp else None
        if synced and path and not is_unchanged(path, synced.stamp):
            return False

        if entry is None:
            if path:
                path.unlink()
            self.state.drop(id)
        elif synced and not path and entry.archived:  # its file was deleted, and stays so
            self.state.put(synced._replace(revision=entry.revision))
        elif not synced or synced.revision != entry.revision:
            return self._write(entry, path, synced.stamp if synced else "")

        return True

    def _write(self, entry: NoteRow, path: Path | None, stamp: str) -> bool:
        file = NoteFile.read(path) if path else NoteFile()
        if file.is_private and not entry.encrypted:  # an import or a restore may have unset it
            text = msgspec.structs.replace(self.records.text_of(entry), private=True)
            entry = self.records.save(entry, text, entry.owner)

        fields, content = self._parts(entry, file)
        stem, former = (names.stem_for(entry, t) for t in (fields.get("title", ""), file.title))

        target = path or names.free_path(self._folder_for(entry), stem)
        data = file.rewritten(fields, content)
        if not write_atomically(target, data, lambda: stamp_of(target) == stamp):
            return False

        if path and stem != former and names.is_named_after(path, former):  # a chosen name stays
            target = path.rename(names.free_path(path.parent, stem))

        top = target.relative_to(self.state.root).parts[0]
        if entry.project and self.folders.known_project(top) not in (None, entry.project):
            target = target.rename(names.free_path(self._folder_for(entry), target.stem))

        # An editor may have saved already, and then the next sync has to read it.
        written = stamp_of(target)
        written = written if target.read_bytes() == data else "changed"

        self.purged.discard(entry.id)
        inside = str(target.relative_to(self.state.root))
        self.state.mark_synced(entry, inside, written, NoteFile.parse(*text_files.decode(data)))
        return True

    def _parts(self, entry: NoteRow, file: NoteFile) -> tuple[dict[str, Any], str | None]:
        flags = {"pinned": entry.pinned, "archived": entry.archived}
        if entry.encrypted:
            return {"id": entry.id, "encrypted": True, **flags}, entry.body.decode()

        text = self.records.text_of(entry)
        created = from_micros(entry.created_at).astimezone().replace(microsecond=0)
        fields: dict[str, Any] = {"id": entry.id, "title": text.title}
        fields |= {"created": created.isoformat(), "tags": text.tags}
        fields |= {"format": text.format if text.format != "markdown" else None, **flags}
        if text.private and not file.is_private:
            fields["private"] = True

        if entry.id in self.purged:
            return fields, text.content

        title, content = (self.filter_text(own).text for own in (file.title, file.content))
        if title == text.title:
            fields["title"] = file.title
        if file.body and content == text.content.strip("\n"):
            return fields, None

        return fields, _restore_secrets(text.content, file.content, content)

    def _folder_for(self, entry: NoteRow) -> Path:
        root = self.state.root
        folder = root / self.folders.name_for(entry.project) if entry.project else root

        root.mkdir(mode=0o700, exist_ok=True)
        (root / MARKER).touch(0o600)
        folder.mkdir(mode=0o700, exist_ok=True)
        return folder


def _restore_secrets(content: str, written: str, redacted: str) -> str:
    """The new content with the file's own lines, as redaction must not reach a person's file."""
    if redacted == written:
        return content

    own, stored = written.split("\n"), redacted.split("\n")
    text, has_markers = f"\n{content}\n", "[REDACTED" in content
    lines, pieces, place = set(content.split("\n")), [], 0

    for kind, start, end, first, last in LineMatcher(own, stored).get_opcodes():
        if kind == "replace":
            shown = "\n" + "\n".join(stored[first:last])
            found = text.find(f"{shown}\n", place) if lines.issuperset(stored[first:last]) else -1

            if found >= 0:
                pieces += [text[place:found], "\n", "\n".join(own[start:end])]
                place = found + len(shown)
            elif has_markers:
                raise ConflictError("that would overwrite a secret in it; edit the file by hand")

    return ("".join(pieces) + text[place:]).strip("\n")
