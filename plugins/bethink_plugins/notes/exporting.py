"""Notes for `bethink export`. An encrypted one stays ciphertext."""

from collections.abc import Iterator
from typing import Any

import msgspec

from bethink import Exported, Host, Record, Storage
from bethink.clock import from_micros
from bethink.operations import Time
from bethink_plugins.notes.records import Records

_PAGE = 20


class ExportedNote(Record, kw_only=True):
    id: str
    project: str | None
    owner: str
    session_id: str | None
    parent: str | None
    conflict_of: str | None
    pinned: bool
    archived: bool
    encrypted: bool
    created_at: Time
    updated_at: Time
    # Each is an object, or of an encrypted note a Fernet token of its JSON.
    text: Any
    versions: list[Any]


class NoteTombstone(Record, kw_only=True):
    id: str
    deleted_at: Time


def export(host: Host) -> Iterator[Exported]:
    storage, last = host.use(Storage), ""
    copied = ExportedNote.__struct_fields__[:-4]

    while page := host.use(Records).select("WHERE id > ? ORDER BY id LIMIT ?", [last, _PAGE]):
        for entry in page:
            opened = bytes.decode if entry.encrypted else msgspec.json.decode
            select = "SELECT body FROM note_versions WHERE note = ? ORDER BY version"

            note = ExportedNote(
                **{name: getattr(entry, name) for name in copied},
                created_at=from_micros(entry.created_at),
                updated_at=from_micros(entry.updated_at),
                text=opened(entry.body),
                versions=[opened(body) for (body,) in storage.query(select, [entry.id])],
            )
            yield Exported("note", note)

        last = page[-1].id

    for id, at in storage.query("SELECT id, deleted_at FROM note_tombstones ORDER BY id"):
        yield Exported("noteTombstone", NoteTombstone(id=id, deleted_at=from_micros(at)))
