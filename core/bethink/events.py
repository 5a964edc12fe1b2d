"""What plugins announce to each other."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Event:
    """A committed change, such as `memory.captured`. It holds no text but an agent's own."""

    name: str
    data: Mapping[str, Any] = field(default_factory=dict)
    # The only user who may hear of it, as for a private or global memory.
    private_to: str | None = None
    # Filled in as it is announced: the user hooks that led to it; None if the background did.
    causes: tuple[str, ...] | None = None
