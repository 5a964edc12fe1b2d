"""How old a stored time is, counting only time that is known to have passed.

The clock may jump, so whatever deletes or demotes by age asks the `Timekeeper` for the age.
"""

from datetime import timedelta
from typing import Protocol


class Ages(Protocol):
    """As of one moment. Stored times are in microseconds."""

    def of(self, stored: int) -> timedelta:
        """Never negative. It can be less than the true age, as after a month switched off."""

    def was_shown(self, stored: int) -> bool:
        """Whether the clock is known to have shown this time."""

    def at_least(self, age: timedelta, column: str) -> tuple[str, list[int]]:
        """An SQL condition with its parameters, for the rows whose `column` is that old."""


class Timekeeper(Protocol):
    def observe(self) -> None:
        """Look at the clock, and record it if it has jumped. Every operation begins with this."""

    def ages(self, *, provisional: bool = False) -> Ages:
        """`provisional` adds time that a jump may have faked, so never delete by it."""
