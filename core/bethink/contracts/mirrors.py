"""Lets search find text whose truth is elsewhere, such as in a note or a file."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Protocol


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


class Mirrors(Protocol):
    """Both join an open transaction."""

    def put(self, mirrors: Iterable[Mirror]) -> None:
        """Only text that has changed is embedded again."""

    def remove(self, ids: Sequence[str]) -> None: ...
