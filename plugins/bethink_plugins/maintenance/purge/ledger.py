"""The record of what was purged or deleted. It holds ids, and no text."""

import secrets
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from bethink import Item, Migration, Storage
from bethink.contracts.purge import Action

MIGRATION = Migration(
    "create_purges",
    """
    CREATE TABLE purges (
        kind TEXT NOT NULL,
        id TEXT NOT NULL,
        action TEXT NOT NULL,
        nonce TEXT NOT NULL,
        PRIMARY KEY (kind, id, action)
    )
    """,
)

_LAST_CHARACTER = "\U0010ffff"


class Entry(NamedTuple):
    kind: str
    id: str
    action: Action
    # New each time. A backup that has the same entry needs nothing done again, whatever the
    # clock said.
    nonce: str

    @property
    def item(self) -> Item:
        return Item(self.kind, self.id)


@dataclass(frozen=True)
class Ledger:
    storage: Storage

    def add(self, items: Iterable[Item], action: Action) -> list[Entry]:
        nonce = secrets.token_hex(8)
        self.put(entries := [Entry(kind, id, action, nonce) for kind, id in items])
        return entries

    def put(self, entries: Iterable[Entry]) -> None:
        self.storage.execute_many(
            "INSERT INTO purges VALUES (?, ?, ?, ?)"
            " ON CONFLICT (kind, id, action) DO UPDATE SET nonce = excluded.nonce",
            entries,
        )

    def revoke(self, item: Item) -> None:
        delete = "DELETE FROM purges WHERE kind = ? AND id = ? AND action = 'withdrawn'"
        self.storage.execute(delete, item)

    def actions(self, item: Item) -> set[Action]:
        rows = self.storage.query("SELECT action FROM purges WHERE kind = ? AND id = ?", item)
        return {action for (action,) in rows}

    def ids(self, kind: str, prefix: str) -> list[str]:
        select = "SELECT DISTINCT id FROM purges WHERE kind = ? AND id >= ? AND id < ?"
        rows = self.storage.query(select, [kind, prefix, prefix + _LAST_CHARACTER])
        return [id for (id,) in rows]

    def all(self) -> list[Entry]:
        rows = self.storage.query("SELECT * FROM purges ORDER BY kind, id, action")
        return [Entry(*row) for row in rows]
