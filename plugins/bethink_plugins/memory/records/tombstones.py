"""What was forgotten, kept as checksums and keys so that no import or hook brings it back.

A purge leaves a tombstone only its id, and has `Purges` record the rest as sealed hashes.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import groupby

from bethink import Item, Purges, Record, Row, Storage
from bethink.clock import from_micros, to_micros
from bethink.operations import Time

_SEALED = "memorySeal"
_INSERT = "INSERT INTO memory_tombstones VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING"


class Tombstone(Record, kw_only=True):
    id: str
    project: str | None
    owner: str
    key: str | None
    checksums: list[str]
    forgotten_at: Time


class Tombstones:
    def __init__(self, storage: Storage, purges: Purges) -> None:
        self._storage = storage
        self._purges = purges

    def add(self, seq: int, now: datetime) -> None:
        """Mark a memory's text and all its earlier texts."""
        self._storage.execute(
            """
            INSERT INTO memory_tombstones
            SELECT id, texts.checksum, space, owner, key, ? FROM memories, (
                SELECT checksum FROM memories WHERE seq = ?
                UNION SELECT checksum FROM memory_versions WHERE seq = ?
            ) AS texts
            WHERE seq = ? ON CONFLICT DO NOTHING
            """,
            [to_micros(now), seq, seq, seq],
        )

    def add_id(self, seq: int, now: datetime) -> None:
        """Mark the memory alone, so that its text can be captured again."""
        self._storage.execute(
            "INSERT INTO memory_tombstones SELECT id, '', space, owner, NULL, ? FROM memories"
            " WHERE seq = ? ON CONFLICT DO NOTHING",
            [to_micros(now), seq],
        )

    def seal(self, ids: Sequence[str]) -> list[Item]:
        """Take the checksums and keys out of these tombstones. Returns what stands for them."""
        telling = "id IN ? AND checksum != ''"
        rows = self._storage.query(
            "SELECT id, checksum, key, space, owner, forgotten_at FROM memory_tombstones"
            f" WHERE {telling}",
            [list(ids)],
        )
        self._storage.execute(f"DELETE FROM memory_tombstones WHERE {telling}", [list(ids)])
        sealed = []

        for id, checksum, key, space, owner, at in rows:
            self._storage.execute(_INSERT, [id, "", space, owner, None, at])
            sealed.append(self.sealed_text(id, checksum))
            if key:
                sealed.append(Item(_SEALED, self._seal_of_key(space, key) + id))

        return sealed

    def with_keys(self) -> list[Row]:
        """Each id that has a key, with that key."""
        select = "SELECT DISTINCT id, key FROM memory_tombstones WHERE key IS NOT NULL"
        return self._storage.query(select)

    def sealed_text(self, id: str, checksum: str) -> Item:
        return Item(_SEALED, f"{self._purges.seal(checksum)}:{id}")

    def _seal_of_key(self, space: int, key: str) -> str:
        return f"{self._purges.seal(f'{space} {key}')}:"

    def put(self, tombstone: Tombstone, space: int) -> bool:
        """False if it was all known."""
        checksums = (
            [] if self._purges.actions(Item("memory", tombstone.id)) else tombstone.checksums
        )
        key = tombstone.key if checksums else None
        rest = [space, tombstone.owner, key, to_micros(tombstone.forgotten_at)]
        rows = [[tombstone.id, checksum, *rest] for checksum in checksums or [""]]
        added = [self._storage.execute(f"{_INSERT} RETURNING 1", row) for row in rows]
        return any(added)

    def has(self, id: str) -> bool:
        select = "SELECT 1 FROM memory_tombstones WHERE id = ?"
        return bool(self._storage.query(select, [id])) or self._is_purged(id)

    def _is_purged(self, id: str) -> bool:
        return "purged" in self._purges.actions(Item("memory", id))

    def covering(self, spaces: list[int], checksum: str, key: str | None) -> str | None:
        """The id of a forgotten memory that had this text or key."""
        rows = self._storage.query(
            "SELECT id FROM memory_tombstones"
            " WHERE (checksum = ? OR key = ?) AND space IN ? LIMIT 1",
            [checksum, key or "", spaces],
        )
        if rows:
            return str(rows[0][0])

        seals = [self.sealed_text("", checksum).id]
        seals += [self._seal_of_key(space, key) for space in spaces] if key else []
        found = (id[len(seal) :] for seal in seals for id in self._purges.ids(_SEALED, seal))
        return next(found, None)

    def marks(self, spaces: list[int], id: str) -> bool:
        sql = "SELECT 1 FROM memory_tombstones WHERE id = ? AND space IN ?"
        return bool(self._storage.query(sql, [id, spaces]))

    def all(self) -> Iterator[Tombstone]:
        rows = self._storage.query(
            "SELECT t.id, s.project, t.owner, key, forgotten_at, checksum"
            " FROM memory_tombstones AS t JOIN memory_spaces AS s ON s.id = t.space"
            " ORDER BY t.id, checksum"
        )

        for (id, project, owner, key, at), group in groupby(rows, key=lambda row: row[:5]):
            yield Tombstone(
                id=id,
                project=project,
                owner=owner,
                key=key,
                checksums=[row[5] for row in group if row[5]],
                forgotten_at=from_micros(at),
            )
