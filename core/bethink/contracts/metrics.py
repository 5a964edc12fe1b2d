"""How the instance is doing: its status, and how long operations take."""

from collections.abc import Callable
from typing import Any, Protocol

from bethink.operations import Caller

# Takes an operation's name, its seconds, and the code of its error if it failed.
Observer = Callable[[str, float, str | None], None]


class Metrics(Protocol):
    def record(self, operation: str, seconds: float, error: str | None) -> None: ...

    def observe(self, observer: Observer) -> None:
        """Have it told of every operation from now on."""


class Status(Protocol):
    def report(self, caller: Caller) -> dict[str, Any]:
        """As much of `bethink status` as the caller may see."""
