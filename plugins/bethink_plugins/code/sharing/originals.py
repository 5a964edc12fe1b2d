"""Matches a tree's shared files with the stored memories that they were written from."""

import logging
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from bethink import Clock, Mirrors
from bethink.contracts.mirrors import Replaced, Tree
from bethink_plugins.code.sharing import history
from bethink_plugins.code.sharing.shares import Share, Shares
from bethink_support.git import GitError

log = logging.getLogger(__name__)


class Label(NamedTuple):
    """What is stored of each readable file."""

    # Of its text.
    checksum: str
    id: str

    def __str__(self) -> str:
        return f"{self.checksum} {self.id}"

    @classmethod
    def parse(cls, text: str) -> "Label":
        return cls(*text.split(" ", 1))


@dataclass(eq=False)
class Originals:
    shares: Shares
    mirrors: Mirrors
    clock: Clock
    # Gives the id of the mirror of a root's file.
    id_of: Callable[[Path, str], str]

    def match(self, tree: Tree, labels: Mapping[str, str]) -> None:
        """Has each file stand in for its memory, and a deleted file hide it."""
        known, root, project = self.shares.all(), tree.root, tree.place.project
        paths = paths_by_id(labels, known)
        texts = {id: Label.parse(labels[path]).checksum for id, path in paths.items()}
        absent = [s for s in known.values() if s.id not in paths and s.project in (project, None)]
        deleted = _deleted(root, absent)

        replaced = [Replaced(id, None, known[id].checksum) for id in deleted]
        replaced += (
            Replaced(id, self.id_of(root, path), known[id].checksum if id in known else None)
            for id, path in paths.items()
        )
        stored = self.mirrors.replace(tree, replaced)

        # Another machine has shared these, or their record was lost.
        new = [id for id in stored if id not in known]
        since = history.earliest_deletion(root, self.clock.now()) if new else 0
        shares = known | {
            id: Share(id, project, paths[id], stored[id], stored[id], since) for id in new
        }

        def as_seen(share: Share) -> Share:
            seen = replace(share, path=paths.get(share.id, share.path))
            if share.state != "withdrawn":
                seen.state = "shared" if texts.get(share.id) == share.written else "overtaken"
            return seen

        seen = (as_seen(shares[id]) for id in stored)
        self.shares.put(share for share in seen if share != known.get(share.id))


def paths_by_id(labels: Mapping[str, str], shares: Mapping[str, Share]) -> dict[str, str]:
    """The file of each memory that has one here. A person may rename it, or drop its `id`."""
    ids = {path: Label.parse(label).id for path, label in labels.items()}
    recorded = {id: share.path for id, share in shares.items() if ids.get(share.path) in ("", id)}
    return {id: path for path, id in ids.items() if id} | recorded


def _deleted(root: Path, absent: list[Share]) -> set[str]:
    gone = [s for s in absent if s.state != "withdrawn" and not os.path.lexists(root / s.path)]

    try:
        since = min((share.since for share in gone), default=0)
        return history.deleted(root, {share.id: share.path for share in gone}, since)
    except GitError as error:  # their author keeps them, which is the lesser harm
        log.warning("Cannot tell which shared memories were deleted: %s", error)
        return set()
