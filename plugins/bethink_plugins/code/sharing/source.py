"""Turns the shared files into mirrors."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from pathlib import Path

from bethink.contracts.host import FilterText
from bethink.contracts.mirrors import Tree
from bethink_plugins.code.sharing import folder, history
from bethink_plugins.code.sharing.file_format import SharedFile, parse
from bethink_plugins.code.sharing.originals import Label, Originals
from bethink_plugins.code.sharing.shares import checksum_of
from bethink_support.tree_mirror.source import FileList, Parsed, Piece


@dataclass(eq=False)
class SharedSource:
    originals: Originals
    filter_text: FilterText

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
        return Parsed([piece], str(Label(checksum_of(file.content), file.id or "")))

    def has_had_files(self, project: str | None) -> bool:
        return bool(project) and self.originals.shares.any(project)

    def finish(self, tree: Tree, labels: Mapping[str, str]) -> None:
        self.originals.match(tree, labels)


def _was_written_on(day: date | None, file: Path) -> bool:
    """Then the file's own time is nearer the truth than midnight."""
    with suppress(OSError, ValueError, OverflowError):
        return day == datetime.fromtimestamp(file.stat().st_mtime, UTC).astimezone().date()

    return False
