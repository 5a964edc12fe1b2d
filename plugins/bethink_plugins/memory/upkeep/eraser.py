"""Takes memories, or text in them, out of the store or a backup."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from bethink import Clock, Eraser, Item, Memory, Purges, Storage, StorageError
from bethink.contracts.code import LONGEST_EXCERPT, CodeState
from bethink.contracts.host import Announce
from bethink.contracts.memory import Version
from bethink.contracts.purge import Redact
from bethink.contracts.session import TRAIL_TYPES
from bethink_plugins.memory.indexing.indexer import Indexer
from bethink_plugins.memory.indexing.jobs import JobQueue
from bethink_plugins.memory.indexing.keywords import KeywordIndex
from bethink_plugins.memory.records.bodies import Body, fingerprint, pack, unpack
from bethink_plugins.memory.records.editor import change_event, forgotten_event
from bethink_plugins.memory.records.links import derived_from
from bethink_plugins.memory.records.merge import disambiguated_key
from bethink_plugins.memory.records.replaced import drop_replaced
from bethink_plugins.memory.records.repository import (
    MemoryRepository,
    MemoryRow,
    StoredMemory,
)
from bethink_plugins.memory.records.succession import reinstate_predecessors
from bethink_plugins.memory.records.tombstones import Tombstones
from bethink_plugins.memory.schema import MEMORIES, VERSIONS
from bethink_plugins.memory.upkeep.quarantine import Quarantined
from bethink_support.purging import as_text, parts_of, redact_json, rewrite_rows

T = TypeVar("T", Memory, Body, Version)

_PAGE = 200
_TEXTS = "content summary value tags metadata files source author".split()


@dataclass
class _BackupIndexer:
    """Stands in for `Indexer` on a backup, whose backends' indexes are not kept."""

    storage: Storage
    clock: Clock

    def save_record(self, old: StoredMemory, memory: Memory) -> None:
        self._unindex(old.seq)
        MemoryRepository(self.storage).save(old._replace(memory=memory))
        JobQueue(self.storage, self.clock, "text").add([old.seq])
        JobQueue(self.storage, self.clock, "vector").add([old.seq])

    def delete_record(self, seq: int) -> None:
        self._unindex(seq)
        MemoryRepository(self.storage).delete(seq)

    def _unindex(self, seq: int) -> None:
        records = MemoryRepository(self.storage)
        KeywordIndex(self.storage, records, None, "", self.clock).remove([seq])
        for table in ("index_passages", "index_jobs"):
            self.storage.execute(f"DELETE FROM {table} WHERE seq = ?", [seq])


@dataclass
class MemoryErasers:
    live: Storage
    indexer: Indexer
    purges: Purges
    clock: Clock
    announce: Announce

    def __iter__(self) -> Iterator[Eraser]:
        yield Eraser(kind="memory", erase=self._erase, rewrite=self._rewrite, flush=self._flush)
        yield Eraser(kind="memory", erase=drop_replaced, drop_hashes=drop_replaced)
        yield Eraser(kind="userMemories", erase=self._find_users_memories)
        yield Eraser(kind="privateMemory", erase=self._make_private)
        yield Eraser(kind="link", erase=self._unlink)
        yield Eraser(kind="mute", erase=self._unmute)

    def _erase(self, storage: Storage, ids: Sequence[str]) -> list[Item]:
        records, indexer = MemoryRepository(storage), self._indexer_of(storage)
        tombstones, derived = Tombstones(storage, self.purges), list[Item]()

        for (seq,) in storage.query("SELECT seq FROM memories WHERE id IN ?", [list(ids)]):
            [raw] = records.raw("WHERE seq = ?", [seq])
            # A command such as `make` is no secret for having been part of a purged turn.
            if _is_trail(raw.columns):
                tombstones.add_id(seq, self.clock.now())
            elif raw.columns["origin"] != "mirror":
                tombstones.add(seq, self.clock.now())

            derived += (Item("memory", each.columns["id"]) for each in derived_from(records, seq))
            reinstate_predecessors(records, indexer.save_record, raw.seq)
            indexer.delete_record(seq)
            if storage is self.live and raw.columns["origin"] != "mirror":
                self.announce(forgotten_event(raw))

        storage.execute("DELETE FROM memory_quarantine WHERE id IN ?", [list(ids)])
        storage.execute("DELETE FROM memory_mutes WHERE id IN ?", [list(ids)])
        return tombstones.seal(ids) + derived

    def _rewrite(self, storage: Storage, redactor: Callable[[str], Redact]) -> Iterator[Item]:
        records, last = MemoryRepository(storage), 0

        while page := records.raw("WHERE seq > ? ORDER BY seq LIMIT ?", [last, _PAGE]):
            last = page[-1].seq
            select = "SELECT seq, number, body FROM memory_versions WHERE seq BETWEEN ? AND ?"
            ids = {raw.seq: raw.columns["id"] for raw in page}

            for raw in page:
                yield from self._rewrite_memory(storage, raw, redactor(ids[raw.seq]))
            for seq, number, body in storage.query(select, [page[0].seq, last]):
                if seq in ids:
                    _rewrite_version(storage, seq, number, body, redactor(ids[seq]))

        tombstones = Tombstones(storage, self.purges)
        keyed = [id for id, key in tombstones.with_keys() if redactor(id)(key, "id") != key]
        yield from tombstones.seal(keyed) if keyed else ()

        for id, data in storage.query("SELECT id, record FROM memory_quarantine"):
            _rewrite_quarantined(storage, id, data, redactor(id))

        reasons = {"reason": as_text}
        rewrite_rows(storage, "memory_mutes", ["id", "owner"], reasons, lambda id, _: redactor(id))

    def _rewrite_memory(self, storage: Storage, raw: MemoryRow, redact: Redact) -> Iterator[Item]:
        try:
            stored = raw.unpacked()
        except StorageError:  # no text can be read from it, which the doctor reports
            return

        old = stored.memory
        if (new := _redacted(old, redact)) == old:
            return

        new.checksum, new.size = fingerprint(new.content, new.value)
        if _is_trail(raw.columns):  # its key is a hash of its text
            new.key = None
        elif new.key and new.key != old.key:
            new.key = disambiguated_key(new.key, new.id)

        self._indexer_of(storage).save_record(stored, new)
        if new.checksum != old.checksum and old.origin != "mirror":
            yield Tombstones(storage, self.purges).sealed_text(old.id, old.checksum)

    def _flush(self) -> None:
        while self.indexer.vectors.outbox.has_removals():
            self.indexer.vectors.outbox.flush()

    def _find_users_memories(self, storage: Storage, ids: Sequence[str]) -> Iterator[Item]:
        """Each id is a user, with the time up to which that user's global memories go."""
        own = "space IN (SELECT id FROM memory_spaces WHERE owner = ?)"
        select = (
            f"SELECT id FROM memories WHERE {own} AND timestamp <= ?"
            f" UNION SELECT id FROM memory_tombstones WHERE {own}"
        )
        for user, until in map(parts_of, ids):
            yield from (Item("memory", id) for (id,) in storage.query(select, [user, until, user]))

    def _make_private(self, storage: Storage, ids: Sequence[str]) -> None:
        records = MemoryRepository(storage)

        for stored in records.select("WHERE id IN ? AND private = 0", [list(ids)]):
            new = replace(stored.memory, private=True)
            if new.key and records.by_key([stored.space], new.key, new.owner):
                new.key = disambiguated_key(new.key, new.id)

            self._indexer_of(storage).save_record(stored, new)
            self.announce(change_event("memory.updated", stored.memory, new))

    def _unlink(self, storage: Storage, ids: Sequence[str]) -> None:
        seq = "(SELECT seq FROM memories WHERE id = ?)"
        delete = f"DELETE FROM memory_links WHERE source = {seq} AND target = {seq} AND type = ?"
        storage.execute_many(delete, map(parts_of, ids))

    def _unmute(self, storage: Storage, ids: Sequence[str]) -> None:
        delete = "DELETE FROM memory_mutes WHERE id = ? AND owner = ?"
        storage.execute_many(delete, map(parts_of, ids))

    def _indexer_of(self, storage: Storage) -> Indexer | _BackupIndexer:
        return self.indexer if storage is self.live else _BackupIndexer(storage, self.clock)


def _is_trail(columns: dict[str, Any]) -> bool:
    return columns["origin"] != "deliberate" and columns["event_type"] in TRAIL_TYPES


def _redacted(texts: T, redact: Redact) -> T:
    fields = (name for name in _TEXTS if name in texts.__struct_fields__)
    changes = {name: redact_json(getattr(texts, name), redact) for name in fields}

    if isinstance(texts, Memory) and texts.key:
        changes["key"] = redact(texts.key, "id")
    if not isinstance(texts, Version):
        changes["code"] = _redacted_code(texts.code, redact)

    return replace(texts, **changes)


def _redacted_code(code: CodeState | None, redact: Redact) -> CodeState | None:
    if code is None:
        return None

    anchors = [
        replace(each, excerpt=each.excerpt and redact(each.excerpt, "")[:LONGEST_EXCERPT])
        for each in code.anchors
    ]
    return replace(code, anchors=anchors, before=_redacted_code(code.before, redact))


def _redacted_body(data: bytes, kind: type[Body] | type[Version], redact: Redact) -> bytes:
    try:
        old: Any = unpack(data, kind, "")
    except StorageError:
        return data

    return data if (new := _redacted(old, redact)) == old else pack(new)


def _rewrite_version(storage: Storage, seq: int, number: int, old: bytes, redact: Redact) -> None:
    if (new := _redacted_body(old, Version, redact)) != old:
        version = unpack(new, Version, "")
        VERSIONS.write(storage, [seq, number], [new])
        storage.execute(
            "UPDATE memory_versions SET checksum = ? WHERE seq = ? AND number = ?",
            [fingerprint(version.content, version.value)[0], seq, number],
        )


def _rewrite_quarantined(storage: Storage, id: str, data: bytes, redact: Redact) -> None:
    try:
        old = unpack(data, Quarantined, id)
    except StorageError:
        return

    versions = [_redacted_body(version, Version, redact) for version in old.versions]
    new = replace(old, body=_redacted_body(old.body, Body, redact), versions=versions)
    if new.body != old.body:  # the old checksum could confirm a guess, and no body fits it now
        new.text_checksum = MEMORIES.checksum(new.body)
    if new != old:
        update = "UPDATE memory_quarantine SET record = ? WHERE id = ?"
        storage.execute(update, [msgspec.json.encode(new), id])
