"""Holds damaged memories whole, out of the way of searches and lists."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

import msgspec

from bethink import Caller, Clock, Event, Page, Record, Request, Result, Row, Storage
from bethink.contracts.host import Announce
from bethink.contracts.memory import Link, Removed, Version
from bethink.contracts.upkeep import Backups
from bethink.errors import ConflictError, NotFoundError, StorageError
from bethink.operations import Name, Time
from bethink_plugins.memory.indexing.indexer import Indexer
from bethink_plugins.memory.records.bodies import Body, fingerprint, pack, unpack
from bethink_plugins.memory.records.columns import (
    default_columns,
    invalid_columns,
    repaired_columns,
)
from bethink_plugins.memory.records.links import Links
from bethink_plugins.memory.records.loader import MemoryLoader
from bethink_plugins.memory.records.repository import SELECT_RAW, MemoryRepository, MemoryRow
from bethink_plugins.memory.records.tombstones import Tombstone
from bethink_plugins.memory.schema import MEMORIES
from bethink_support.ids import full_id, ids_like

T = TypeVar("T")

MISMATCH = "Checksum mismatch"

Source = Literal["backup", "damaged", "history"]


class _Header(Record, kw_only=True):
    id: str
    project: str | None
    workspace: str | None = None
    reason: str
    quarantined_at: Time


class Quarantined(_Header, kw_only=True):
    columns: dict[str, Any]
    # As they were stored.
    body: bytes
    versions: list[bytes]
    links: list[Link]
    # Of the whole body, as it should be.
    text_checksum: int | None = None


class QuarantineEntry(_Header, kw_only=True):
    # What it says now, if it can be read at all.
    content: str | None


class QuarantineId(Request, kw_only=True):
    id: Name


class Restore(QuarantineId, kw_only=True):
    # If no backup has it: take the text as it is now, or else its last readable version.
    accept: bool = False


class Restored(Result, kw_only=True):
    id: str
    source: Source


def find_damage(raw: MemoryRow, text_checksum: int | None, versions: list[Row]) -> str | None:
    """`versions` has each one's checksum, body and text checksum."""
    if not _matches(_readable(raw.body, Body), raw.columns["checksum"]):
        return MISMATCH
    if not _is_whole(raw.body, text_checksum):
        return f"{MISMATCH} in its summary, tags, metadata or anchors"
    if not all(
        _matches(_readable(body, Version), checksum) and _is_whole(body, of_all)
        for checksum, body, of_all in versions
    ):
        return f"{MISMATCH} in its history"
    if names := invalid_columns(raw.columns):
        return f"Impossible {', '.join(names)}"

    return None


@dataclass
class Quarantine:
    storage: Storage
    records: MemoryRepository
    indexer: Indexer
    links: Links
    loader: MemoryLoader
    backups: Callable[[], Backups | None]
    clock: Clock
    announce: Announce

    def isolate(self, seq: int) -> None:
        """Move a memory into the quarantine, if it is still damaged."""
        with self.storage.transaction():
            select = "SELECT checksum, body, text_checksum FROM memory_versions"
            versions = self.storage.query(f"{select} WHERE seq = ? ORDER BY number", [seq])

            for raw in self.records.raw("WHERE seq = ?", [seq]):
                [(_, _, text_checksum)] = MEMORIES.select(self.storage, "WHERE seq = ?", [seq])
                if not (reason := find_damage(raw, text_checksum, versions)):
                    continue

                if raw.columns["origin"] == "mirror":  # its note or file has the truth
                    data = {"id": raw.columns["id"]}
                    self.announce(Event("mirror.lost", data, raw.columns["owner"]))
                else:
                    record = self._as_record(raw, reason, [body for _, body, _ in versions])
                    record.text_checksum = text_checksum if isinstance(text_checksum, int) else None
                    self._put(record)

                self.indexer.delete_record(seq)

    def load(self, record: Quarantined) -> bool:
        """Import a record, unless this store has the memory intact or has forgotten it."""
        is_intact = self.storage.query("SELECT 1 FROM memories WHERE id = ?", [record.id])
        return not (is_intact or self.loader.tombstones.has(record.id)) and self._put(record)

    def _put(self, record: Quarantined) -> bool:
        insert = "INSERT INTO memory_quarantine VALUES (?, ?) ON CONFLICT DO NOTHING RETURNING id"
        return bool(self.storage.execute(insert, [record.id, msgspec.json.encode(record)]))

    def all(self) -> Iterator[Quarantined]:
        for (id,) in self.storage.query("SELECT id FROM memory_quarantine ORDER BY id"):
            yield self._get(id)

    def listing(self, request: Request, caller: Caller) -> Page[QuarantineEntry]:
        items = [
            QuarantineEntry(
                id=held.id,
                project=held.project,
                reason=held.reason,
                quarantined_at=held.quarantined_at,
                content=body.content[:1000] if (body := _readable(held.body, Body)) else None,
            )
            for held in self.all()
        ]
        return Page(items=items)

    def restore(self, request: Restore, caller: Caller) -> Restored:
        held = self._get(self._complete(request.id))
        history = list(filter(None, (_readable(body, Version) for body in held.versions)))
        source, body = self._best_text(held, history, accept=request.accept)
        columns = self._valid_columns(held, caller)

        row = MemoryRow(0, 0, held.project, held.workspace, pack(body), columns)
        memory = row.unpacked().memory
        memory.history = history
        memory.checksum, memory.size = fingerprint(memory.content, memory.value)

        with self.storage.transaction():
            self._remove(held.id)
            self.loader.memory(memory)
            for link in held.links:
                with suppress(NotFoundError, ConflictError):  # it has gone meanwhile
                    self.loader.link(link)

        warnings = []
        if lost := len(held.versions) - len(history):
            warnings.append(f"{lost} of its earlier versions could not be read")
        if names := [name for name in columns if columns[name] != held.columns.get(name)]:
            warnings.append(f"Taken from a backup, or else reset: {', '.join(names)}")

        return Restored(id=held.id, source=source, warnings=warnings)

    def delete(self, request: QuarantineId, caller: Caller) -> Removed:
        """It is then forgotten like any other."""
        held = self._get(self._complete(request.id, for_good=True))
        history = filter(None, (_readable(body, Version) for body in held.versions))
        columns = repaired_columns(held.columns, default_columns(held.quarantined_at, caller.user))
        owner = columns["owner"]
        earlier = [fingerprint(version.content, version.value)[0] for version in history]

        tombstone = Tombstone(
            id=held.id,
            project=held.project,
            owner=owner,
            key=columns["key"],
            checksums=[columns["checksum"], *earlier],
            forgotten_at=self.clock.now(),
        )
        with self.storage.transaction():
            self._remove(held.id)
            self.loader.tombstone(tombstone)
            data = {"id": held.id, "project": held.project}
            self.announce(Event("memory.forgotten", data, owner))

        return Removed(id=held.id)

    def _complete(self, given: str, *, for_good: bool = False) -> str:
        return full_id(given, ids_like(self.storage, given, "memory_quarantine"), for_good=for_good)

    def _remove(self, id: str) -> None:
        if not self.storage.execute("DELETE FROM memory_quarantine WHERE id = ? RETURNING 1", [id]):
            raise _not_in_quarantine(id)

    def _get(self, id: str) -> Quarantined:
        select = "SELECT record FROM memory_quarantine WHERE id = ?"
        for (data,) in self.storage.query(select, [id]):
            return _readable(data, Quarantined) or self._unreadable(id, _as_bytes(data))

        raise _not_in_quarantine(id)

    def _unreadable(self, id: str, data: bytes) -> Quarantined:
        """So that it can still be listed, exported and deleted."""
        return Quarantined(
            id=id,
            project=None,
            reason="Its record in the quarantine is damaged too",
            quarantined_at=self.clock.now(),
            columns={},
            body=data,
            versions=[],
            links=[],
        )

    def _in_backups(self, select: str, id: str) -> Iterator[Row]:
        if backups := self.backups():
            for _, rows in backups.ask_each(f"{select} WHERE id = ?", [id]):
                yield from rows or ()

    def _valid_columns(self, held: Quarantined, caller: Caller) -> dict[str, Any]:
        plain = default_columns(held.quarantined_at, caller.user)

        if (columns := repaired_columns(held.columns, plain)) != held.columns:
            copies = (MemoryRow.of(row).columns for row in self._in_backups(SELECT_RAW, held.id))
            columns = repaired_columns(held.columns, *copies, plain)

        return columns | {"id": held.id}

    def _as_record(self, raw: MemoryRow, reason: str, versions: list[bytes]) -> Quarantined:
        return Quarantined(
            id=str(raw.columns["id"]),
            project=raw.project,
            workspace=raw.workspace,
            reason=reason,
            quarantined_at=self.clock.now(),
            columns=raw.columns,
            body=_as_bytes(raw.body),
            versions=list(map(_as_bytes, versions)),
            links=self.links.touching(raw.seq),
        )

    def _best_text(
        self, held: Quarantined, history: list[Version], *, accept: bool
    ) -> tuple[Source, Body]:
        checksum, present = held.columns.get("checksum", ""), _readable(held.body, Body)
        has_its_content = _matches(present, checksum)
        if present and has_its_content and _is_whole(held.body, held.text_checksum):
            return "damaged", present  # the damage was elsewhere

        for data, its_checksum in self._in_backups("SELECT body, checksum FROM memories", held.id):
            # A text that is still the backup's shows that the checksum is what was damaged.
            if (kept := _readable(data, Body)) and (
                (kept == present and _matches(kept, its_checksum))
                or (_matches(kept, checksum) and not has_its_content)
                or MEMORIES.checksum(data) == held.text_checksum
            ):
                return "backup", kept

        if not (present or history):
            raise ConflictError(f"No backup has {held.id}, and none of its text can be read")
        if not accept:
            what = "its text as it is now" if present else "its last readable version"
            raise ConflictError(f"No backup has {held.id} as it was; --accept takes {what}")

        if present:
            return "damaged", present
        return "history", Body(history[-1].content, history[-1].summary, history[-1].value)


def _readable(data: bytes, kind: type[T]) -> T | None:
    try:
        return unpack(_as_bytes(data), kind, "")
    except StorageError:
        return None


def _matches(text: Body | Version | None, checksum: str) -> bool:
    return text is not None and fingerprint(text.content, text.value)[0] == checksum


def _is_whole(body: bytes, text_checksum: int | None) -> bool:
    return text_checksum in (None, MEMORIES.checksum(body))


def _as_bytes(value: object) -> bytes:
    """SQLite lets damage leave any type in a column."""
    return value if isinstance(value, bytes) else str(value).encode()


def _not_in_quarantine(id: str) -> NotFoundError:
    return NotFoundError(f"The quarantine does not hold {id}")
