"""Takes notes, or text in them, out of the store, its files or a backup."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import msgspec
from msgspec.structs import replace

from bethink import Eraser, Item, Storage
from bethink.clock import to_micros
from bethink.contracts.notes import NoteVersion
from bethink.contracts.purge import Redact
from bethink_plugins.documents.notes.files.sync import NoteSync
from bethink_plugins.documents.notes.records import NoteTable, NoteText, delete_rows, put_labels
from bethink_plugins.documents.notes.schema import NOTES, VERSIONS
from bethink_plugins.documents.notes.text_analysis import title_from
from bethink_support.purging import PREVIEW, redact_json, rewrite_rows


@dataclass
class NoteErasers:
    records: NoteTable
    sync: NoteSync

    def __iter__(self) -> Iterator[Eraser]:
        yield Eraser(kind="note", erase=self._erase, rewrite=self._rewrite, flush=self._flush)

    def _erase(self, storage: Storage, ids: Sequence[str]) -> Iterator[Item]:
        for (id,) in storage.query("SELECT id FROM notes WHERE id IN ?", [list(ids)]):
            delete_rows(storage, id, to_micros(self.records.clock.now()))

        if storage is not self.records.storage:  # a file is named after its note's title
            storage.execute("DELETE FROM note_files WHERE note IN ?", [list(ids)])

        return (Item("memory", id) for id in ids)

    def _rewrite(self, storage: Storage, redactor: Callable[[str], Redact]) -> None:
        plain = "encrypted = 0"
        changed = rewrite_rows(storage, NOTES, ["id"], {"body": _as_note}, redactor, plain)
        rewrite_rows(
            storage,
            VERSIONS,
            ["note", "version"],
            {"body": _as_version},
            lambda note, version: redactor(note),
            f"note IN (SELECT id FROM notes WHERE {plain})",
        )

        for (id,) in changed:
            update = "UPDATE notes SET revision = revision + 1 WHERE id = ? RETURNING body"
            [(body,)] = storage.execute(update, [id])
            storage.execute("DELETE FROM note_labels WHERE note = ?", [id])
            put_labels(storage, id, msgspec.json.decode(body, type=NoteText))

            if storage is self.records.storage:
                self.records.reindex(id)
                self.sync.overwrite_secrets_of(id)
            else:
                storage.execute("DELETE FROM note_files WHERE note = ?", [id])

    def _flush(self) -> list[str]:
        self.sync.run()
        return self.sync.problems()


def _as_note(body: bytes, redact: Redact) -> bytes:
    try:
        old = msgspec.json.decode(body, type=NoteText)
    except (msgspec.DecodeError, UnicodeDecodeError):  # the doctor reports it
        return body

    content, title = redact(old.content, ""), redact(old.title, PREVIEW)
    # A title that was made of the text may hold a part of the secret, or lack its punctuation.
    if content != old.content and old.title == title_from(old.content):
        title = title_from(content) or title

    new = replace(old, title=title, content=content, tags=redact_json(old.tags, redact))
    return body if new == old else msgspec.json.encode(new)


def _as_version(body: bytes, redact: Redact) -> bytes:
    try:
        old = msgspec.json.decode(body, type=NoteVersion)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return body

    new = replace(old, content=redact(old.content, ""))
    return body if new == old else msgspec.json.encode(new)
