"""What was last read of each working tree's files."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from msgspec import json

from bethink import Migration, Storage


class FileRow(NamedTuple):
    path: str
    stamp: str
    # The ids of its mirrors.
    ids: list[str]
    label: str = ""
    problem: str | None = None


def migration(name: str) -> Migration:
    """`tree` is a home's id and a root, as machines may share a database."""
    return Migration(
        "create_trees",
        f"""
        CREATE TABLE {name}_trees (tree TEXT PRIMARY KEY, digest TEXT NOT NULL);
        CREATE TABLE {name}_files (
            tree TEXT NOT NULL,
            path TEXT NOT NULL,
            stamp TEXT NOT NULL,
            mirrors TEXT NOT NULL,
            label TEXT NOT NULL,
            problem TEXT,
            PRIMARY KEY (tree, path)
        );
        """,
    )


@dataclass(frozen=True)
class TreeTables:
    storage: Storage
    name: str

    def trees(self) -> list[str]:
        return [tree for (tree,) in self.storage.query(f"SELECT tree FROM {self.name}_trees")]

    def digest(self, tree: str) -> str | None:
        """Of the files when all had been read. Empty if some are left, and None for a new tree."""
        rows = self.storage.query(f"SELECT digest FROM {self.name}_trees WHERE tree = ?", [tree])
        return rows[0][0] if rows else None

    def set_digest(self, tree: str, digest: str) -> None:
        self.storage.execute(
            f"INSERT INTO {self.name}_trees VALUES (?, ?)"
            " ON CONFLICT (tree) DO UPDATE SET digest = excluded.digest",
            [tree, digest],
        )

    def stamps(self, tree: str) -> dict[str, str]:
        return self._column(tree, "stamp")

    def labels(self, tree: str) -> dict[str, str]:
        return self._column(tree, "label", "problem IS NULL")

    def problems(self, tree: str) -> dict[str, str]:
        return self._column(tree, "problem", "problem IS NOT NULL")

    def take_out(self, tree: str, paths: Sequence[str]) -> list[str]:
        """Deletes their rows, and returns the ids of their mirrors."""
        delete = f"DELETE FROM {self.name}_files WHERE tree = ? AND path IN ? RETURNING mirrors"
        rows = self.storage.execute(delete, [tree, list(paths)])
        return [id for (ids,) in rows for id in json.decode(ids)]

    def add(self, tree: str, rows: Sequence[FileRow]) -> None:
        self.storage.execute_many(
            f"INSERT INTO {self.name}_files VALUES (?, ?, ?, ?, ?, ?)",
            [
                (tree, r.path, r.stamp, json.encode(r.ids).decode(), r.label, r.problem)
                for r in rows
            ],
        )

    def drop(self, tree: str) -> list[str]:
        """Returns the ids of its mirrors."""
        self.storage.execute(f"DELETE FROM {self.name}_trees WHERE tree = ?", [tree])
        return self.take_out(tree, list(self.stamps(tree)))

    def reset(self, *, stamps: bool) -> None:
        self.storage.execute(f"UPDATE {self.name}_trees SET digest = ''")
        if stamps:
            self.storage.execute(f"UPDATE {self.name}_files SET stamp = ''")

    def _column(self, tree: str, column: str, condition: str = "1 = 1") -> dict[str, str]:
        select = f"SELECT path, {column} FROM {self.name}_files WHERE tree = ? AND {condition}"
        return dict(self.storage.query(select, [tree]))
