"""The record of which stored memories have been shared from this store."""

import hashlib
from dataclasses import dataclass
from typing import NamedTuple

from bethink import Migration, Storage

MIGRATION = Migration(
    "create_shares",
    """
    CREATE TABLE sharing_shares (
        id TEXT PRIMARY KEY,
        path TEXT NOT NULL,
        checksum TEXT NOT NULL,
        written TEXT NOT NULL,
        since INTEGER NOT NULL
    )
    """,
)


class Share(NamedTuple):
    id: str
    path: str
    # The memory's, and that of the text in the file, when it was last shared.
    checksum: str
    written: str
    # No commit of the file is older than this, in seconds since 1970.
    since: int


@dataclass(frozen=True)
class Shares:
    storage: Storage

    def all(self) -> dict[str, Share]:
        return {row[0]: Share(*row) for row in self.storage.query("SELECT * FROM sharing_shares")}

    def get(self, id: str) -> Share | None:
        rows = self.storage.query("SELECT * FROM sharing_shares WHERE id = ?", [id])
        return Share(*rows[0]) if rows else None

    def put(self, share: Share) -> None:
        """It keeps the `since` of an earlier one."""
        self.storage.execute(
            "INSERT INTO sharing_shares VALUES (?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE"
            " SET path = excluded.path, checksum = excluded.checksum, written = excluded.written",
            share,
        )

    def remove(self, id: str) -> None:
        self.storage.execute("DELETE FROM sharing_shares WHERE id = ?", [id])


def checksum_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
