"""How long operations take, and how often they fail."""

from collections.abc import Callable
from typing import Protocol

# Takes an operation's name, its seconds, and the code of its error if it failed.
Observer = Callable[[str, float, str | None], None]


class Metrics(Protocol):
    def record(self, operation: str, seconds: float, error: str | None) -> None: ...

    def observe(self, observer: Observer) -> None:
        """Have it told of every operation from now on."""
