"""Holds a tree's index against the disk."""

from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from bethink import Storage
from bethink.clock import to_micros
from bethink.contracts.project_index import ProjectHealth
from bethink_plugins.code.project_index.file_info import FileInspector
from bethink_plugins.code.project_index.kinds import IMPORTANT
from bethink_plugins.code.project_index.settings import IndexSettings
from bethink_plugins.code.project_index.trees import IndexedTree
from bethink_plugins.code.project_index.walk import TreeWalk

_UNTOUCHED_FOR = timedelta(days=90)
_LISTED = 100
_AS_LAST_SCANNED = "The project's files are not at hand, so this is as last scanned"


def health_of(
    storage: Storage, settings: IndexSettings, now: datetime, tree: IndexedTree, root: Path | None
) -> ProjectHealth:
    """Without a root, it goes by the last scan alone."""
    rows = storage.query(
        "SELECT path, status, stamp, modified_at FROM project_files"
        " WHERE tree = ? AND status != 'deleted'",
        [tree.id],
    )
    orphaned = {path for path, status, *_ in rows if status == "orphaned"}
    modified = {path: at for path, status, _, at in rows if status == "active"}
    missing: list[str] = []

    if root:
        walk = TreeWalk(root, settings, {path: stamp for path, _, stamp, _ in rows})
        orphaned = (orphaned | modified.keys()) - walk.files.keys()
        missing = _important(FileInspector(settings), walk, walk.files.keys() - modified.keys())
        modified = {p: walk.files[p].modified_ns // 1000 for p in modified if p in walk.files}

    long_ago = to_micros(now - _UNTOUCHED_FOR)
    untouched = sorted((p for p in modified if modified[p] < long_ago), key=modified.__getitem__)
    share = len(untouched) / (len(modified) or 1)
    penalty = min(5 * len(orphaned), 35) + min(15 * len(missing), 35) + 30 * share

    return ProjectHealth(
        score=round(100 - penalty),
        healthy=not orphaned and not missing and share < 0.1,
        total_files=len(modified),
        orphaned_count=len(orphaned),
        orphaned=sorted(orphaned)[:_LISTED],
        missing_count=len(missing),
        missing=missing[:_LISTED],
        untouched_count=len(untouched),
        untouched=untouched[:_LISTED],
        warnings=[] if root else [_AS_LAST_SCANNED],
    )


def _important(inspector: FileInspector, walk: TreeWalk, paths: set[str]) -> list[str]:
    important = {path for path in paths if inspector.kind(path).importance >= IMPORTANT}

    for path in list(important):
        with suppress(OSError):  # one that cannot be read is missing all the same
            if inspector.describe(path, walk.files[path]) is None:
                important.remove(path)

    return sorted(important)
