"""The record of which stored memories have had a shared file."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta, structs

from bethink import Migration, Record, Storage
from bethink.operations import Name

MIGRATION = Migration(
    "create_shares",
    """
    CREATE TABLE sharing_shares (
        id TEXT PRIMARY KEY,
        project TEXT,
        path TEXT NOT NULL,
        checksum TEXT NOT NULL,
        written TEXT NOT NULL,
        since INTEGER NOT NULL,
        state TEXT NOT NULL
    )
    """,
)

_INSERT = "INSERT INTO sharing_shares VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id)"


class Share(Record):
    id: Name
    # In whose repository it is shared. None if that may be any.
    project: Name | None
    # Where its file was last seen.
    path: Name
    # The memory's, and that of the text in the file, when the two last agreed.
    checksum: Name
    written: Name
    # No commit that deletes the file is older than this, in seconds since 1970.
    since: Annotated[int, Meta(ge=0, lt=2**62)]
    # It is "overtaken" once the file is seen edited or deleted, and "withdrawn" after `unshare`.
    state: Literal["shared", "overtaken", "withdrawn"] = "shared"


@dataclass(frozen=True)
class Shares:
    storage: Storage

    def all(self) -> dict[str, Share]:
        return {share.id: share for share in self._select("ORDER BY id")}

    def among(self, ids: Sequence[str]) -> list[Share]:
        return self._select("WHERE id IN ?", list(ids))

    def get(self, id: str) -> Share | None:
        return next(iter(self.among([id])), None)

    def any(self, project: str | None = None) -> bool:
        clauses = ("WHERE project = ? LIMIT 1", project) if project else ("LIMIT 1",)
        return bool(self._select(*clauses))

    def move(self, source: str, target: str | None) -> None:
        self.storage.execute(
            "UPDATE sharing_shares SET project = ? WHERE project = ?", [target, source]
        )

    def put(self, shares: Iterable[Share]) -> None:
        columns = ", ".join(f"{name} = excluded.{name}" for name in Share.__struct_fields__[1:])
        if rows := list(map(structs.astuple, shares)):
            self.storage.execute_many(f"{_INSERT} DO UPDATE SET {columns}", rows)

    def load(self, share: Share) -> bool:
        return bool(
            self.storage.execute(f"{_INSERT} DO NOTHING RETURNING 1", structs.astuple(share))
        )

    def _select(self, clauses: str, *params: object) -> list[Share]:
        rows = self.storage.query(f"SELECT * FROM sharing_shares {clauses}", params)
        return [Share(*row) for row in rows]


def erase(storage: Storage, ids: Sequence[str]) -> None:
    """For a purge, as the path and the hashes tell of the text."""
    storage.execute("DELETE FROM sharing_shares WHERE id IN ?", [list(ids)])


def checksum_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
