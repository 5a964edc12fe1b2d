"""Distilling: reading out of a conversation what a later agent needs to know."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol

from bethink.contracts.memory import Scope
from bethink.operations import Caller

# A rule "withdraws" another if it only takes that one back, and asks for nothing itself.
Relation = Literal["replaces", "withdraws", "restates", "unrelated"]


class Exchange(NamedTuple):
    """The text of one turn."""

    # What the user typed, and nothing else.
    prompt: str
    answer: str = ""
    # The commands that failed and what fixed them, and the files that were changed.
    actions: str = ""


class StatedRule(NamedTuple):
    # In the user's own words.
    text: str
    scope: Scope = "project"


class Reading(NamedTuple):
    """What a distiller makes of one turn."""

    rules: Sequence[StatedRule] = ()
    # The index of the earlier turn that it goes on from. None if it opens a new topic.
    follows: int | None = None
    # The user turns down or corrects that turn's answer.
    rejects: bool = False
    # The number of the option in that turn's answer that the user takes.
    option: int | None = None


class Distiller(Protocol):
    @property
    def is_fast(self) -> bool:
        """Whether it takes only milliseconds, so that an agent's hook may wait for it."""

    def read(self, turn: Exchange, earlier: Sequence[Exchange]) -> Reading:
        """`earlier` has the latest turns of the same session, the oldest first."""

    def compare(self, rule: str, earlier: Sequence[str]) -> Sequence[Relation]:
        """How a rule relates to each of some that were stated before it."""


class Distilling(Protocol):
    def catch_up(self, caller: Caller) -> None:
        """Distil the turns that have just ended, if that is quick."""
