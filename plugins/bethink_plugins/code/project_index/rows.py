"""Writes the files of one tree's index.

A scan writes nothing for a file that has not changed. While a file is active, its last sighting is
the tree's last scan, and its count is the tree's less the scans that missed it.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import msgspec

from bethink import Storage
from bethink.contracts.storage import Row
from bethink_plugins.code.project_index.file_info import FileInfo
from bethink_plugins.code.project_index.links import FileNode, Linker
from bethink_plugins.code.project_index.trees import IndexedTree

_LARGEST_BONUS = 20
_LAST_MICROSECOND = 4 * 10**15


@dataclass(frozen=True)
class FileRows:
    storage: Storage
    tree: IndexedTree

    def stamps(self) -> dict[str, str]:
        return dict(self._active("path, stamp"))

    def write(self, files: list[FileInfo], now: int) -> None:
        tree = self.tree

        with self.storage.transaction():
            before = self.storage.query(
                "SELECT path, imports FROM project_files"
                " WHERE tree = ? AND path IN ? AND status = 'active'",
                [tree.id, [file.path for file in files]],
            )
            if dict(before) != {file.path: _json(file.imports) for file in files}:
                self._set_linked(False)

            self.storage.execute_many(
                """
                INSERT INTO project_files (
                    tree, path, stamp, size, modified_at, category, language, purpose, importance,
                    framework, imports, first_seen, missed_scans
                ) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
                ON CONFLICT (tree, path) DO UPDATE SET
                    stamp = excluded.stamp, size = excluded.size,
                    modified_at = excluded.modified_at, category = excluded.category,
                    language = excluded.language, purpose = excluded.purpose,
                    importance = excluded.importance, framework = excluded.framework,
                    imports = excluded.imports, status = 'active',
                    missed_scans = project_files.missed_scans
                        + COALESCE(excluded.missed_scans - project_files.last_scan, 0),
                    last_scan = NULL, last_seen = NULL, gone_at = NULL
                """,
                [(tree.id, *_columns(file), now, tree.scans) for file in files],
            )

    def remove(self, paths: list[str], status: str, now: int) -> None:
        if not paths:
            return

        with self.storage.transaction():
            self._set_linked(False)
            self.storage.execute(
                "UPDATE project_files SET status = ?, last_scan = ?, last_seen = ?, gone_at = ?"
                " WHERE tree = ? AND path IN ? AND status = 'active'",
                [status, self.tree.scans, self.tree.scanned_at, now, self.tree.id, paths],
            )

    def delete_orphans(self, gone_by: int) -> None:
        due = "tree = ? AND status = 'orphaned' AND gone_at <= ?"
        values = [self.tree.id, gone_by]

        if self.storage.query(f"SELECT 1 FROM project_files WHERE {due} LIMIT 1", values):
            self.storage.execute(f"UPDATE project_files SET status = 'deleted' WHERE {due}", values)

    def link(self) -> None:
        id = self.tree.id
        rows = self._active("path, category, language, imports, import_bonus")
        files = {row[0]: FileNode(row[1], row[2], msgspec.json.decode(row[3])) for row in rows}

        links: set[Row] = set(Linker(files).links())
        importers = Counter(target for _, kind, target in links if kind == "imports")
        bonuses = [(_bonus(importers[path]), path, was) for path, *_, was in rows]

        with self.storage.transaction():
            select = "SELECT source, kind, target FROM project_links WHERE tree = ?"
            stored = set(self.storage.query(select, [id]))

            self.storage.execute_many(
                "DELETE FROM project_links WHERE (tree, source, kind, target) = (?, ?, ?, ?)",
                [(id, *link) for link in stored - links],
            )
            self.storage.execute_many(
                "INSERT INTO project_links VALUES (?, ?, ?, ?)",
                [(id, *link) for link in sorted(links - stored)],
            )
            self.storage.execute_many(
                "UPDATE project_files SET import_bonus = ? WHERE tree = ? AND path = ?",
                [(bonus, id, path) for bonus, path, was in bonuses if bonus != was],
            )
            self._set_linked(True)

    def _set_linked(self, is_linked: bool) -> None:
        update = "UPDATE project_trees SET is_linked = ? WHERE id = ?"
        self.storage.execute(update, [int(is_linked), self.tree.id])

    def _active(self, columns: str) -> list[Row]:
        return self.storage.query(
            f"SELECT {columns} FROM project_files WHERE tree = ? AND status = 'active'",
            [self.tree.id],
        )


def _columns(file: FileInfo) -> Iterable[object]:
    stamp, size = file.found.stamp, file.found.size
    modified_at = min(max(file.found.modified_ns // 1000, 0), _LAST_MICROSECOND)
    return file.path, stamp, size, modified_at, *file.kind, file.framework, _json(file.imports)


def _bonus(importers: int) -> int:
    """Four more for each doubling."""
    return min(4 * importers.bit_length(), _LARGEST_BONUS)


def _json(names: list[str]) -> str:
    return msgspec.json.encode(names).decode()
