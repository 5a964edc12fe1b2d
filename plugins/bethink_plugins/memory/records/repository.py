"""Reads and writes the rows of the memories table."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from operator import attrgetter
from typing import Any, NamedTuple

from msgspec.structs import asdict

from bethink import Memory, NotFoundError, Storage, StorageError
from bethink.clock import from_micros, to_micros
from bethink.contracts.memory import ALWAYS_HOT_TYPES, Scope, Target, Version
from bethink.contracts.storage import Params, Row
from bethink_plugins.memory.records.bodies import Body, fingerprint, pack, unpack
from bethink_plugins.memory.records.columns import COLUMNS
from bethink_plugins.memory.records.facets import facets_of
from bethink_plugins.memory.records.spaces import Visibility
from bethink_plugins.memory.records.usage import DEFAULT_IMPORTANCE
from bethink_plugins.memory.schema import MEMORIES, VERSIONS, advance_counter
from bethink_support.ids import full_id, ids_like
from bethink_support.sql.statements import insert_into

_TIMES = ("timestamp", "created_at", "updated_at", "accessed_at")
_body_values = attrgetter(*Body.__struct_fields__)

SELECT_RAW = f"""
    SELECT seq, space, (SELECT project FROM memory_spaces WHERE memory_spaces.id = m.space),
        (SELECT workspace FROM memory_spaces WHERE memory_spaces.id = m.space),
        body, {", ".join(COLUMNS)}
    FROM memories AS m
"""
_INSERT = insert_into("memories", ["seq", "space", "body", "text_checksum", *COLUMNS])
_UPDATE = f"""
    UPDATE memories SET space = ?, body = ?, text_checksum = ?, {" = ?, ".join(COLUMNS)} = ?
    WHERE seq = ?
"""
_INSERT_VERSION = "INSERT INTO memory_versions VALUES (?, ?, ?, ?, ?)"

VISIBLE = "(private = 0 OR owner = ?)"
_EXPORT_PAGE = 100


class StoredMemory(NamedTuple):
    # The number by which other tables and the indexes know a memory. It rises, and is never reused.
    seq: int
    space: int
    memory: Memory

    @property
    def searchable(self) -> bool:
        return not self.memory.private and self.memory.superseded_by is None


class MemoryRow(NamedTuple):
    """A row, with its text still packed."""

    seq: int
    space: int
    project: str | None
    workspace: str | None
    body: bytes
    columns: dict[str, Any]

    @classmethod
    def of(cls, row: Row) -> "MemoryRow":
        seq, space, project, workspace, body, *values = row
        return cls(seq, space, project, workspace, body, dict(zip(COLUMNS, values, strict=True)))

    def unpacked(self) -> StoredMemory:
        fields, body = dict(self.columns), unpack(self.body, Body, self.columns["id"])

        try:
            fields.update({n: from_micros(fields[n]) for n in _TIMES if fields[n] is not None})
        except (OverflowError, TypeError) as error:
            raise StorageError(
                f"A stored time of {fields['id']} is damaged; run `bethink doctor --fix`"
            ) from error

        fields.update(private=bool(fields["private"]), system=bool(fields["system"]))

        scope: Scope = "project" if self.project else "global"
        fields.update(project=self.project, workspace=self.workspace)
        memory = Memory(scope=scope, **asdict(body), **fields)
        return StoredMemory(self.seq, self.space, memory)


class MemoryRepository:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage

    def select(self, clauses: str, params: Params = ()) -> list[StoredMemory]:
        return [raw.unpacked() for raw in self.raw(clauses, params)]

    def raw(self, clauses: str, params: Params = ()) -> list[MemoryRow]:
        """For memories whose text may be damaged."""
        return [MemoryRow.of(row) for row in self._storage.query(f"{SELECT_RAW} {clauses}", params)]

    def by_seq(self, seqs: Sequence[int]) -> dict[int, StoredMemory]:
        return {stored.seq: stored for stored in self.select("WHERE seq IN ?", [list(seqs)])}

    def exportable(self) -> Iterator[Memory]:
        """Every memory but the mirrors, with its history."""
        following, last = "WHERE seq > ? AND origin != 'mirror' ORDER BY seq LIMIT ?", 0

        while page := self.select(following, [last, _EXPORT_PAGE]):
            yield from map(self.with_history, page)
            last = page[-1].seq

    def by_id(self, visible: Visibility, id: str) -> StoredMemory | None:
        found = self.select(f"WHERE id = ? AND {VISIBLE}", [id, visible.user])
        return found[0] if found and found[0].space in visible.spaces else None

    def by_key(self, spaces: list[int], key: str, private_to: str | None) -> StoredMemory | None:
        clauses = "WHERE space IN ? AND key = ? AND private = "
        if private_to is None:
            found = self.select(clauses + "0", [spaces, key])
        else:
            found = self.select(clauses + "1 AND owner = ?", [spaces, key, private_to])

        return found[0] if found else None

    def find(self, visible: Visibility, target: Target) -> StoredMemory:
        if target.id:
            found = self.by_id(visible, target.id) or self._by_prefix(visible, target.id)
        else:
            found = self.resolve_key(visible, target)

        if found is None:
            raise _not_found(target.id or target.key)

        return found

    def complete(
        self, visible: Visibility, given: str, *, for_good: bool = False, also: Sequence[str] = ()
    ) -> str:
        """The id that a prefix stands for, or else `given`. A key is never taken for a prefix."""
        where, params = f"space IN ? AND {VISIBLE}", [visible.spaces, visible.user]
        ids = [*ids_like(self._storage, given, "memories", where, params), *also]

        is_key = f"SELECT 1 FROM memories WHERE {where} AND key = ?"
        if given in ids or self._storage.query(is_key, [*params, given]):
            return given

        return full_id(given, ids, for_good=for_good)

    def locate(self, visible: Visibility, target: Target) -> tuple[int, str, str | None, int]:
        """For a deletion: the seq, id, project and `private`.

        By id it reads no text, which may be damaged.
        """
        id = target.id and self.complete(visible, target.id, for_good=True)
        rows = self._storage.query(
            "SELECT seq, m.id, project, private"
            " FROM memories AS m JOIN memory_spaces AS s ON s.id = space"
            " WHERE m.id = ? AND space IN ? AND (private = 0 OR m.owner = ?)",
            [id or self.find(visible, target).memory.id, visible.spaces, visible.user],
        )
        if not rows:
            raise _not_found(target.id)

        return rows[0]

    def named(self, visible: Visibility, id_or_key: str, field: str) -> StoredMemory:
        found = self.by_id(visible, id_or_key) or self.resolve_key(visible, Target(key=id_or_key))
        if (found := found or self._by_prefix(visible, id_or_key)) is None:
            raise _not_found(f"{id_or_key} (in {field})")

        return found

    def insert(self, space: int, memory: Memory) -> StoredMemory:
        seq = advance_counter(self._storage, "memory")
        self._storage.execute(_INSERT, [seq, space, *_to_row(memory)])
        self._write_facets(seq, memory)
        return StoredMemory(seq, space, memory)

    def save(self, stored: StoredMemory) -> None:
        self._storage.execute(_UPDATE, [stored.space, *_to_row(stored.memory), stored.seq])
        self.renew_facets(stored)

    def renew_facets(self, stored: StoredMemory) -> None:
        self._storage.execute("DELETE FROM memory_facets WHERE seq = ?", [stored.seq])
        self._write_facets(stored.seq, stored.memory)

    def delete(self, seq: int) -> None:
        # A mirror may come back under its id, and so may a memory in quarantine.
        self._storage.execute(
            "DELETE FROM memory_mutes WHERE id NOT IN (SELECT id FROM memory_quarantine)"
            " AND id IN (SELECT id FROM memories WHERE seq = ? AND origin != 'mirror')",
            [seq],
        )

        for table in ("memories", "memory_facets", "memory_versions"):
            self._storage.execute(f"DELETE FROM {table} WHERE seq = ?", [seq])

        self._storage.execute("DELETE FROM memory_links WHERE source = ? OR target = ?", [seq, seq])

    def keep_version(self, stored: StoredMemory, now: datetime, user: str | None) -> None:
        old = stored.memory
        version = Version(
            content=old.content,
            summary=old.summary,
            value=old.value,
            replaced_at=now,
            replaced_by=user,
        )
        self._storage.execute(
            _INSERT_VERSION, [stored.seq, old.update_count, old.checksum, *_packed(version)]
        )

    def replace_history(self, seq: int, history: Sequence[Version]) -> None:
        self._storage.execute("DELETE FROM memory_versions WHERE seq = ?", [seq])
        self._storage.execute_many(
            _INSERT_VERSION,
            [
                (seq, number, fingerprint(version.content, version.value)[0], *_packed(version))
                for number, version in enumerate(history)
            ],
        )

    def with_history(self, stored: StoredMemory, user: str | None = None) -> Memory:
        """`user` hides the ids of other people's private memories."""
        memory = stored.memory

        versions = self._storage.query(
            "SELECT body FROM memory_versions WHERE seq = ? ORDER BY number", [stored.seq]
        )
        memory.history = [unpack(body, Version, memory.id) for (body,) in versions]

        retired = self._storage.query(
            "SELECT id, private, owner FROM memories WHERE superseded_by = ? ORDER BY seq",
            [memory.id],
        )
        memory.supersedes = [
            id for id, private, owner in retired if not private or user in (None, owner)
        ]
        return memory

    def resolve_key(self, visible: Visibility, target: Target) -> StoredMemory | None:
        """The project's before a global one, and the caller's private one before a shared one."""
        assert target.key is not None
        nearest_first = [visible.project_spaces, visible.inherited_spaces, visible.global_spaces]

        for spaces in [visible.of_scope(target.scope)] if target.scope else nearest_first:
            for private_to in (visible.user, None) if spaces else ():
                if found := self.by_key(spaces, target.key, private_to):
                    return found

        return None

    def _by_prefix(self, visible: Visibility, prefix: str) -> StoredMemory | None:
        return self.by_id(visible, self.complete(visible, prefix))

    def _write_facets(self, seq: int, memory: Memory) -> None:
        if rows := [(seq, *facet) for facet in facets_of(memory)]:
            self._storage.execute_many("INSERT INTO memory_facets VALUES (?, ?, ?, ?)", rows)


def new_memory(now: datetime, **fields: Any) -> Memory:
    """One that has never been read or changed. Its checksum and size are not set yet."""
    defaults: dict[str, Any] = dict.fromkeys([*COLUMNS, "project", "summary", "value"])
    defaults.update(tags=[], metadata={}, files=[], private=False, system=False, tier="warm")
    defaults.update(importance=DEFAULT_IMPORTANCE, checksum="", size=0, access_count=0)
    defaults.update(created_at=now, updated_at=now, update_count=0)

    memory = Memory(**defaults | fields)
    memory.tier = "hot" if is_always_hot(memory) else memory.tier
    return memory


def is_always_hot(memory: Memory) -> bool:
    return memory.system or memory.event_type in ALWAYS_HOT_TYPES


def _not_found(name: str | None) -> NotFoundError:
    return NotFoundError(f"Memory not found in this project: {name}")


def _packed(version: Version) -> tuple[bytes, int]:
    body = pack(version)
    return body, VERSIONS.checksum(body)


def _to_row(memory: Memory) -> list[object]:
    body = pack(Body(*_body_values(memory)))
    row: list[object] = [body, MEMORIES.checksum(body)]

    for field in COLUMNS:
        value = getattr(memory, field)
        if isinstance(value, datetime):
            value = to_micros(value)
        row.append(int(value) if isinstance(value, bool) else value)

    return row


def private_to(memory: Memory) -> str | None:
    return memory.owner if memory.private or memory.project is None else None
