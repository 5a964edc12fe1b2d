"""The working trees that have an index. A project has one for each worktree and clone."""

import secrets
import socket
from pathlib import Path
from typing import NamedTuple

import msgspec

from bethink import Migration, Storage
from bethink_plugins.code.project_index.manifests import Manifests
from bethink_support.git import storable

MIGRATION = Migration(
    "create_index",
    """
    CREATE TABLE project_trees (
        id TEXT PRIMARY KEY,
        project TEXT NOT NULL,
        host TEXT NOT NULL,
        root TEXT NOT NULL,
        scans INTEGER NOT NULL DEFAULT 0,
        scanned_at INTEGER NOT NULL,
        scan_seconds REAL NOT NULL DEFAULT 0,
        is_linked INTEGER NOT NULL DEFAULT 0,
        manifests TEXT NOT NULL DEFAULT '{}'
    );

    CREATE TABLE project_files (
        tree TEXT NOT NULL,
        path TEXT NOT NULL,
        stamp TEXT NOT NULL,
        size INTEGER NOT NULL,
        modified_at INTEGER NOT NULL,
        category TEXT NOT NULL,
        language TEXT,
        framework TEXT,
        purpose TEXT NOT NULL,
        importance INTEGER NOT NULL,
        import_bonus INTEGER NOT NULL DEFAULT 0,
        imports TEXT NOT NULL,
        status TEXT NOT NULL DEFAULT 'active',
        first_seen INTEGER NOT NULL,
        missed_scans INTEGER NOT NULL,
        last_scan INTEGER,
        last_seen INTEGER,
        gone_at INTEGER,
        PRIMARY KEY (tree, path)
    );

    CREATE TABLE project_links (
        tree TEXT NOT NULL,
        source TEXT NOT NULL,
        kind TEXT NOT NULL,
        target TEXT NOT NULL,
        PRIMARY KEY (tree, source, kind, target)
    );
    CREATE INDEX project_links_by_target ON project_links (tree, target);
    """,
)


class IndexedTree(NamedTuple):
    id: str
    project: str
    host: str
    root: str
    # Those that were finished.
    scans: int
    scanned_at: int
    scan_seconds: float
    is_linked: int
    manifests_json: str

    @property
    def manifests(self) -> Manifests:
        return msgspec.json.decode(self.manifests_json, type=Manifests)

    @property
    def is_local(self) -> bool:
        return self.host == socket.gethostname()

    def is_at(self, root: Path) -> bool:
        return self.is_local and self.root == storable(str(root))


class TreeStore:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage

    def of(self, project: str | None) -> list[IndexedTree]:
        """The one that was scanned last comes first."""
        rows = self._storage.query(
            "SELECT id, project, host, root, scans, scanned_at, scan_seconds, is_linked, manifests"
            " FROM project_trees WHERE project = ? ORDER BY scanned_at DESC, id",
            [project or ""],
        )
        return [IndexedTree(*row) for row in rows]

    def at(self, project: str | None, root: Path) -> IndexedTree | None:
        return next((tree for tree in self.of(project) if tree.is_at(root)), None)

    def ensure(self, project: str, root: Path, now: int) -> IndexedTree:
        if tree := self.at(project, root):
            return tree

        with self._storage.transaction():
            if not self.at(project, root):
                self._create(project, storable(str(root)), now)

            return next(tree for tree in self.of(project) if tree.is_at(root))

    def record_scan(self, tree: IndexedTree, at: int, seconds: float, manifests: Manifests) -> None:
        self._storage.execute(
            "UPDATE project_trees SET scans = scans + 1, scanned_at = ?, scan_seconds = ?,"
            " manifests = ? WHERE id = ?",
            [at, seconds, msgspec.json.encode(manifests).decode(), tree.id],
        )

    def merge_projects(self, source: str, target: str) -> None:
        taken = {(tree.host, tree.root) for tree in self.of(target)}
        self._drop([tree.id for tree in self.of(source) if (tree.host, tree.root) in taken])
        self._storage.execute(
            "UPDATE project_trees SET project = ? WHERE project = ?", [target, source]
        )

    def move_tree(self, root: Path, source: str, target: str) -> None:
        if tree := self.at(source, root):
            self._drop([taken.id for taken in self.of(target) if taken.is_at(root)])
            update = "UPDATE project_trees SET project = ? WHERE id = ?"
            self._storage.execute(update, [target, tree.id])

    def _create(self, project: str, root: str, now: int) -> None:
        # A folder that was moved takes its history along.
        gone = [t.id for t in self.of(project) if t.is_local and not Path(t.root).exists()]
        self._drop(gone[1:])

        self._storage.execute(
            "INSERT INTO project_trees (id, project, host, root, scanned_at) VALUES (?, ?, ?, ?, ?)"
            " ON CONFLICT (id) DO UPDATE SET root = excluded.root",
            [gone[0] if gone else secrets.token_hex(4), project, socket.gethostname(), root, now],
        )

    def _drop(self, ids: list[str]) -> None:
        for table, column in [("links", "tree"), ("files", "tree"), ("trees", "id")]:
            self._storage.execute(f"DELETE FROM project_{table} WHERE {column} IN ?", [ids])
