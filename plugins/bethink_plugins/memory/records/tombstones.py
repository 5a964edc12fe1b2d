"""What was forgotten, kept as checksums and keys so that no import or hook brings it back."""

from collections.abc import Iterator
from datetime import datetime
from itertools import groupby

from bethink import Storage
from bethink.clock import from_micros, to_micros
from bethink.contracts.memory import Tombstone


class Tombstones:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage

    def add(self, seq: int, now: datetime) -> None:
        """Mark a memory's text and all its earlier texts."""
        self._storage.execute(
            """
            INSERT INTO memory_tombstones
            SELECT id, texts.checksum, space, owner, key, ? FROM memories, (
                SELECT checksum FROM memories WHERE seq = ?
                UNION SELECT checksum FROM memory_versions WHERE seq = ?
            ) AS texts
            WHERE seq = ?
            """,
            [to_micros(now), seq, seq, seq],
        )

    def put(self, tombstone: Tombstone, space: int) -> bool:
        """False if it was all known."""
        insert = "INSERT INTO memory_tombstones VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING"
        rest = [space, tombstone.owner, tombstone.key, to_micros(tombstone.forgotten_at)]
        rows = [[tombstone.id, checksum, *rest] for checksum in tombstone.checksums]
        added = [self._storage.execute(f"{insert} RETURNING 1", row) for row in rows]
        return any(added)

    def has(self, id: str) -> bool:
        return bool(self._storage.query("SELECT 1 FROM memory_tombstones WHERE id = ?", [id]))

    def covering(self, spaces: list[int], checksum: str, key: str | None) -> str | None:
        """The id of a forgotten memory that had this text or key."""
        rows = self._storage.query(
            "SELECT id FROM memory_tombstones"
            " WHERE (checksum = ? OR key = ?) AND space IN ? LIMIT 1",
            [checksum, key or "", spaces],
        )
        return rows[0][0] if rows else None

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
                checksums=[row[5] for row in group],
                forgotten_at=from_micros(at),
            )
