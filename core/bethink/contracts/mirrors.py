"""Lets search find text whose truth is elsewhere, such as in a note or a file."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from bethink.contracts.code import Anchored, CodeState
from bethink.contracts.memory import Memory
from bethink.contracts.project import Place
from bethink.operations import Caller


class Tree(NamedTuple):
    """A working tree. Its mirrors are seen only there, and only while their plugin is on."""

    root: Path
    place: Place
    plugin: str


@dataclass(frozen=True, kw_only=True)
class Mirror:
    """A memory of origin `mirror`. It has no history, and only its maker changes or removes it."""

    id: str
    # A project's id, or None for one of the owner's global memories.
    project: str | None
    owner: str
    event_type: str
    # Already through the text filters.
    content: str
    # Where a person would go to edit it.
    source: str
    timestamp: datetime
    summary: str | None = None
    workspace: str | None = None
    tags: Sequence[str] = ()
    metadata: Mapping[str, Any] = field(default_factory=dict)
    tree: Tree | None = None
    author: str | None = None
    files: Sequence[str] = ()
    code: CodeState | None = None


class Replaced(NamedTuple):
    """A stored memory whose place a file has taken."""

    id: str
    # None if the file has been deleted.
    mirror: str | None
    # It is replaced only while it has this `checksum`. None stands for its present one.
    checksum: str | None = None


class Mirrors(Protocol):
    """All join an open transaction."""

    def put(self, mirrors: Iterable[Mirror]) -> None:
        """Only text that has changed is embedded again."""

    def remove(self, ids: Sequence[str]) -> None: ...

    def replace(self, tree: Tree, memories: Sequence[Replaced]) -> dict[str, str]:
        """Leave just these out of the tree's searches. Gives the checksums of those that exist."""


class SharedMemories(Protocol):
    def anchors(self, root: Path) -> tuple[dict[str, Anchored], dict[str, str]]:
        """By path, straight from a working tree's files; and why the others cannot be read."""

    def memory(self, root: Path, path: str, caller: Caller) -> Memory: ...

    def set_anchors(self, root: Path, path: str, anchored: Anchored) -> list[str]:
        """Rewrites the file, and returns warnings."""
