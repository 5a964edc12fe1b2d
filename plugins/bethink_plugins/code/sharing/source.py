"""Turns the shared files into mirrors, which take the place of their author's own memories."""

import logging
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from pathlib import Path

from bethink import Mirrors
from bethink.contracts.host import FilterText
from bethink.contracts.mirrors import Replaced
from bethink_plugins.code.sharing import folder, history
from bethink_plugins.code.sharing.file_format import SharedFile, parse
from bethink_plugins.code.sharing.shares import Share, Shares
from bethink_support.git import GitError
from bethink_support.tree_mirror.source import FileList, Parsed, Piece

log = logging.getLogger(__name__)


@dataclass(eq=False)
class SharedSource:
    shares: Shares
    mirrors: Mirrors
    filter_text: FilterText
    # Gives the id of the mirror of a root's file.
    id_of: Callable[[Path, str], str]

    def files(self, root: Path) -> FileList:
        listing = folder.list_files(root)
        # A pull may bring a file's deletion together with the file.
        version, watched = history.head_stamp(root)
        return listing._replace(watched=listing.watched + watched, version=version)

    def read(self, text: str) -> SharedFile:
        """Someone may have committed a secret."""
        file = parse(text)

        def filtered(text: str | None) -> str:
            return self.filter_text(text).text if text else ""

        return replace(
            file,
            content=filtered(file.content),
            summary=filtered(file.summary) or None,
            author=filtered(file.author) or None,
            tags=list(map(filtered, file.tags)),
        )

    def parse(self, root: Path, path: str, text: str) -> Parsed:
        file = self.read(text)
        piece = Piece(
            event_type=file.type,
            content=file.content,
            summary=file.summary,
            timestamp=None if _was_written_on(file.day, root / path) else file.timestamp,
            tags=file.tags,
            author=file.author,
            files=file.files,
            code=file.code,
        )
        return Parsed([piece], file.id or "")

    def finish(self, root: Path, labels: Mapping[str, str]) -> None:
        shares = self.shares.all()
        paths = paths_by_id(labels, shares)
        present = (
            Replaced(id, self.id_of(root, path), shares[id].checksum if id in shares else None)
            for id, path in paths.items()
        )
        absent = [share for id, share in shares.items() if id not in paths]
        self.mirrors.replace(root, [*present, *_deleted(root, absent)])


def paths_by_id(labels: Mapping[str, str], shares: Mapping[str, Share]) -> dict[str, str]:
    """The file of each memory that has one here. A person may rename it, or drop its `id`."""
    recorded = {id: share.path for id, share in shares.items() if share.path in labels}
    return {id: path for path, id in labels.items() if id} | recorded


def _was_written_on(day: date | None, file: Path) -> bool:
    """Then the file's own time is nearer the truth than midnight."""
    with suppress(OSError, ValueError, OverflowError):
        return day == datetime.fromtimestamp(file.stat().st_mtime, UTC).astimezone().date()

    return False


def _deleted(root: Path, shares: list[Share]) -> Iterator[Replaced]:
    absent = {share.path: share for share in shares if not os.path.lexists(root / share.path)}
    since = min((share.since for share in absent.values()), default=0)

    try:
        paths = history.deleted(root, set(absent), since) if absent else set()
    except GitError as error:  # their author keeps them, which is the lesser harm
        log.warning("Cannot tell which shared memories were deleted: %s", error)
        return

    yield from (Replaced(absent[path].id, None, absent[path].checksum) for path in paths)
