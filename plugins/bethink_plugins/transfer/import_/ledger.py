"""What has been imported before, so that an import can be repeated or resumed."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import msgspec

from bethink import Migration, Record, Storage
from bethink_support.sql.statements import merge_rows

MIGRATION = Migration(
    "create_ledger",
    """
    CREATE TABLE imported (
        project TEXT NOT NULL,
        identity TEXT NOT NULL,
        digest TEXT NOT NULL,
        memory TEXT NOT NULL,
        PRIMARY KEY (identity, project)
    );
    CREATE INDEX imported_by_digest ON imported (digest);
    """,
)

# In place of a digest, by which a guess at the text could be checked.
PURGED = "purged"


class LedgerEntry(Record, kw_only=True):
    # Empty, like `memory`, for a record that is no memory.
    project: str
    # Both are hashes, as a source's ids and text may hold secrets.
    identity: str
    digest: str
    memory: str


def hashed(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:32]


def drop_digests(storage: Storage, memories: Sequence[str]) -> None:
    storage.execute("UPDATE imported SET digest = ? WHERE memory IN ?", [PURGED, list(memories)])


@dataclass(eq=False)
class Ledger:
    storage: Storage

    def find(self, project: str, identity: str) -> LedgerEntry | None:
        return self._find("identity = ? AND project = ?", identity, project)

    def find_by_digest(self, project: str, digest: str) -> LedgerEntry | None:
        """The same record under another identity, as in a folder that has been moved."""
        return self._find("digest = ? AND project = ?", digest, project)

    def find_in(self, projects: list[str], identity: str) -> LedgerEntry | None:
        return self._find("identity = ? AND project IN ?", identity, projects)

    def put(self, entry: LedgerEntry) -> None:
        self.storage.execute(
            "INSERT INTO imported VALUES (?, ?, ?, ?) ON CONFLICT (identity, project)"
            " DO UPDATE SET digest = excluded.digest, memory = excluded.memory",
            msgspec.structs.astuple(entry),
        )

    def drop_with_duplicates(self, entry: LedgerEntry) -> None:
        """Its memory has changed, so the records that were like it need memories of their own."""
        delete = "DELETE FROM imported WHERE digest = ? AND project = ? AND memory = ?"
        self.storage.execute(delete, [entry.digest, entry.project, entry.memory])

    def load(self, entry: LedgerEntry) -> bool:
        if is_new := self.find(entry.project, entry.identity) is None:
            self.put(entry)
        return is_new

    def of_memories(self) -> Iterator[LedgerEntry]:
        select = "SELECT * FROM imported WHERE memory != '' ORDER BY identity, project"
        return (_entry(row) for page in self.storage.scan(select) for row in page)

    def merge_projects(self, source: str, target: str) -> None:
        merge_rows(self.storage, "imported", "identity, digest, memory", source, target)

    def copy_entries(self, memories: list[str], project: str) -> None:
        """The old ones stay, or the next import would undo the memories' move."""
        self.storage.execute(
            "INSERT INTO imported SELECT ?, identity, digest, memory FROM imported"
            " WHERE memory IN ? ON CONFLICT DO NOTHING",
            [project, memories],
        )

    def was_copied(self, entry: LedgerEntry) -> bool:
        elsewhere = "identity = ? AND memory = ? AND project <> ?"
        return bool(self._find(elsewhere, entry.identity, entry.memory, entry.project))

    def _find(self, condition: str, *values: object) -> LedgerEntry | None:
        rows = self.storage.query(f"SELECT * FROM imported WHERE {condition} LIMIT 1", values)
        return _entry(rows[0]) if rows else None


def _entry(row: tuple[str, ...]) -> LedgerEntry:
    return LedgerEntry(**dict(zip(LedgerEntry.__struct_fields__, row, strict=True)))
