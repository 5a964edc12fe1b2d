"""What a plugin supplies, to have some of a working tree's files mirrored."""

import os
import stat
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from bethink.contracts.code import CodeState
from bethink.contracts.mirrors import Tree
from bethink_support.files import text_files

IS_A_LINK = "it is reached through a symbolic link, which Bethink does not follow"


class FileList(NamedTuple):
    # From the root, the most important first.
    paths: list[str]
    # The list holds until one of these changes.
    watched: list[Path]
    # By path, why something is left out that the user would expect.
    problems: dict[str, str]
    # A change of this text has `Source.finish` run again, although no file has changed.
    version: str = ""
    # It takes too long to make for a hook, which leaves that to the background task.
    is_slow: bool = False


@dataclass(frozen=True, kw_only=True)
class Piece:
    """A part of a file that becomes one memory. Its texts are already through the text filters."""

    # Unique in its file. The memory keeps its id for as long as this stays the same.
    name: str = ""
    event_type: str
    content: str
    # None if the piece is the whole file.
    line: int | None = None
    summary: str | None = None
    # By default, when the file was last written.
    timestamp: datetime | None = None
    tags: Sequence[str] = ()
    metadata: Mapping[str, Any] = field(default_factory=dict)
    author: str | None = None
    files: Sequence[str] = ()
    code: CodeState | None = None


class Parsed(NamedTuple):
    pieces: list[Piece]
    # A short text about the file, which is stored and given to `Source.finish`.
    label: str = ""


class Source(Protocol):
    def files(self, root: Path) -> FileList: ...

    def parse(self, root: Path, path: str, text: str) -> Parsed:
        """It may raise UnreadableError."""

    def has_had_files(self, project: str | None) -> bool:
        """If so, `finish` runs even for a new tree that has none."""

    def finish(self, tree: Tree, labels: Mapping[str, str]) -> None:
        """The mirrors agree with the files again. `labels` has each readable file's, by path."""


def read_inside(root: Path, path: str) -> tuple[str, text_files.TextFormat]:
    """A link that came with a repository may lead to any of the user's files."""
    file, mode = str(root), 0
    for name in path.split("/"):
        try:
            mode = os.lstat(file := f"{file}/{name}").st_mode
        except OSError as error:
            raise text_files.UnreadableError(str(error.strerror).lower()) from error
        if stat.S_ISLNK(mode):
            raise text_files.UnreadableError(IS_A_LINK)

    if not stat.S_ISREG(mode):
        raise text_files.UnreadableError("it is no regular file")
    return text_files.read(Path(file))
