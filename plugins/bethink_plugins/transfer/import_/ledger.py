"""What has been imported before, so that an import can be repeated or resumed."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec

from bethink import Migration, Record, Storage
from bethink_support.sql.statements import merge_rows

MIGRATIONS = (
    Migration(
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
    ),
    Migration(
        "follow_files",
        """
        ALTER TABLE imported ADD COLUMN format TEXT NOT NULL DEFAULT '';
        ALTER TABLE imported ADD COLUMN file TEXT NOT NULL DEFAULT '';
        ALTER TABLE imported ADD COLUMN is_new INTEGER NOT NULL DEFAULT 0;
        CREATE INDEX imported_by_file ON imported (file, format);
        CREATE INDEX imported_by_memory ON imported (memory);
        CREATE TABLE imported_links (
            identity TEXT NOT NULL,
            file TEXT NOT NULL,
            source TEXT NOT NULL,
            target TEXT NOT NULL,
            type TEXT NOT NULL,
            PRIMARY KEY (file, identity)
        );
        """,
    ),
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
    # Where it was last read. Both are empty if that is not known.
    format: str = ""
    file: str = ""
    # 1 until an import that has met it gets to its end. It may be an old record's new name.
    is_new: int = 0


class LinkEntry(NamedTuple):
    identity: str
    file: str
    # The ids of memories.
    source: str
    target: str
    type: str


_COLUMNS = ", ".join(LedgerEntry.__struct_fields__)
_BESIDE_PROJECT = _COLUMNS.removeprefix("project, ")


def hashed(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:32]


def erase(storage: Storage, memories: Sequence[str]) -> None:
    ids = list(memories)
    storage.execute("UPDATE imported SET digest = ?, file = '' WHERE memory IN ?", [PURGED, ids])
    storage.execute("DELETE FROM imported_links WHERE source IN ? OR target IN ?", [ids, ids])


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

    def duplicates_of(self, entry: LedgerEntry) -> list[LedgerEntry]:
        others = "memory = ? AND project = ? AND identity <> ?"
        return self._select(others, entry.memory, entry.project, entry.identity)

    def files(self, project: str, format: str) -> list[str]:
        select = "SELECT DISTINCT file FROM imported WHERE project = ? AND format = ? AND file > ''"
        return sorted(file for (file,) in self.storage.query(select, [project, format]))

    def in_file(self, project: str, format: str, file: str) -> list[LedgerEntry]:
        condition = "file = ? AND format = ? AND project = ? ORDER BY identity"
        return self._select(condition, file, format, project)

    def put(self, entry: LedgerEntry) -> None:
        self.storage.execute(
            "INSERT INTO imported VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (identity, project)"
            " DO UPDATE SET digest = excluded.digest, memory = excluded.memory,"
            " format = excluded.format, file = excluded.file, is_new = excluded.is_new",
            msgspec.structs.astuple(entry),
        )

    def drop(self, entry: LedgerEntry) -> None:
        delete = "DELETE FROM imported WHERE identity = ? AND project = ?"
        self.storage.execute(delete, [entry.identity, entry.project])

    def load(self, entry: LedgerEntry) -> bool:
        if is_new := self.find(entry.project, entry.identity) is None:
            self.put(entry)
        return is_new

    def mark(self, identity: str) -> bool:
        """Notes a record that is no memory. False if it had been noted before."""
        return self.load(_mark(identity))

    def unmark(self, identity: str) -> None:
        self.drop(_mark(identity))

    def without_a_file(self, project: str) -> list[str]:
        """The ids of their memories."""
        select = "SELECT memory FROM imported WHERE file = '' AND format = '' AND project = ?"
        return [id for (id,) in self.storage.query(select, [project])]

    def new_memories(self, project: str) -> set[str]:
        select = "SELECT memory FROM imported WHERE is_new = 1 AND project = ?"
        return {id for (id,) in self.storage.query(select, [project])}

    def place_in_file(self, project: str, memories: list[str], format: str, file: str) -> None:
        with self.storage.transaction():
            self.storage.execute(
                "UPDATE imported SET format = ?, file = ?"
                " WHERE memory IN ? AND project = ? AND format = ''",
                [format, file, memories, project],
            )

    def settle(self, project: str, file: str) -> None:
        update = "UPDATE imported SET is_new = 0 WHERE file = ? AND project = ? AND is_new = 1"
        self.storage.execute(update, [file, project])

    def put_link(self, link: LinkEntry) -> None:
        insert = "INSERT INTO imported_links VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING"
        self.storage.execute(insert, link)

    def links(self) -> Iterator[LinkEntry]:
        pages = self.storage.scan("SELECT * FROM imported_links")
        return (LinkEntry(*row) for page in pages for row in page)

    def drop_link(self, link: LinkEntry) -> None:
        delete = "DELETE FROM imported_links WHERE file = ? AND identity = ?"
        self.storage.execute(delete, [link.file, link.identity])

    def of_memories(self) -> Iterator[LedgerEntry]:
        select = f"SELECT {_COLUMNS} FROM imported WHERE memory != '' ORDER BY identity, project"
        return (_entry(row) for page in self.storage.scan(select) for row in page)

    def merge_projects(self, source: str, target: str) -> None:
        merge_rows(self.storage, "imported", _BESIDE_PROJECT, source, target)

    def copy_entries(self, memories: list[str], project: str) -> None:
        """The old ones stay, or the next import would undo the memories' move."""
        self.storage.execute(
            f"INSERT INTO imported SELECT ?, {_BESIDE_PROJECT} FROM imported"
            " WHERE memory IN ? ON CONFLICT DO NOTHING",
            [project, memories],
        )

    def was_copied(self, entry: LedgerEntry) -> bool:
        elsewhere = "identity = ? AND memory = ? AND project <> ?"
        return bool(self._find(elsewhere, entry.identity, entry.memory, entry.project))

    def _find(self, condition: str, *values: object) -> LedgerEntry | None:
        return next(iter(self._select(f"{condition} LIMIT 1", *values)), None)

    def _select(self, condition: str, *values: object) -> list[LedgerEntry]:
        rows = self.storage.query(f"SELECT {_COLUMNS} FROM imported WHERE {condition}", values)
        return list(map(_entry, rows))


def _mark(identity: str) -> LedgerEntry:
    return LedgerEntry(project="", identity=identity, digest="", memory="")


def _entry(row: Sequence[Any]) -> LedgerEntry:
    return LedgerEntry(**dict(zip(LedgerEntry.__struct_fields__, row, strict=True)))
