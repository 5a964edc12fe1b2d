"""The notes' part of `bethink doctor`. Damage to an encrypted one looks like a wrong key."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TypeVar

import msgspec

from bethink import Finding, Host, Storage, StorageError
from bethink.clock import from_micros
from bethink.contracts.notes import NoteVersion
from bethink_plugins.documents.notes.files.ledger import Ledger
from bethink_plugins.documents.notes.reading_text import UNTITLED, title_from
from bethink_plugins.documents.notes.records import Entry, Records, Text

T = TypeVar("T")


def check_notes(host: Host, fix: bool) -> Iterator[Finding]:
    storage, records = host.use(Storage), host.use(Records)

    for (id,) in storage.query("SELECT id FROM notes WHERE encrypted = 0 ORDER BY id"):
        with storage.transaction() if fix else storage.snapshot():
            is_damaged = (entry := records.find(id)) is not None and _is_damaged(records, entry)
            if entry and is_damaged and fix:
                _mend(host, entry)

        if is_damaged:
            yield Finding(problem=f"The stored text of a note is damaged: {id}", fixed=fix)


def _is_damaged(records: Records, entry: Entry) -> bool:
    versions = (_readable(records, body, NoteVersion) for body in records.packed_versions(entry.id))
    return not (_readable(records, entry.body, Text) and all(versions))


def _mend(host: Host, entry: Entry) -> None:
    """Its last version has its content too, and its file has the title and tags as well."""
    records = host.use(Records)
    versions = [
        _readable(records, body, NoteVersion) or _what_is_left(entry, number, body)
        for number, body in enumerate(records.packed_versions(entry.id) or [entry.body], 1)
    ]

    if text := _readable(records, entry.body, Text):
        versions[-1].content = text.content
    else:
        content = versions[-1].content
        text = Text(title=title_from(content) or UNTITLED, content=content)
        Ledger(host).take_in_anew(entry.id)

    mended = replace(entry, version=len(versions), body=msgspec.json.encode(text))
    records.put_whole(mended, list(map(msgspec.json.encode, versions)))


def _what_is_left(entry: Entry, number: int, body: object) -> NoteVersion:
    return NoteVersion(
        version=number,
        content=body.decode(errors="replace") if isinstance(body, bytes) else str(body),
        author=entry.owner,
        change_size=0,
        summary="Damaged; this is what was left",
        created_at=from_micros(entry.updated_at),
    )


def _readable(records: Records, body: bytes, kind: type[T]) -> T | None:
    try:
        return records.unpack(body, kind, encrypted=False)
    except StorageError:
        return None
