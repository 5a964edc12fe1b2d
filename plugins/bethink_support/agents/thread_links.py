"""A thread is stored as links, each from a turn to the one that it goes on from."""

from typing import NamedTuple

from bethink import Memory
from bethink.contracts.distilling import Reading
from bethink.contracts.memory import Link

_CONTINUES, REJECTS = "continues", "rejects"
_TAKES = {number: f"takesOption{number}" for number in range(1, 10)}
_OPTIONS = {type: number for number, type in _TAKES.items()}

LINK_TYPES = [_CONTINUES, REJECTS, *_OPTIONS]


class ThreadTurn(NamedTuple):
    memory: Memory
    # The id of the turn that it goes on from, and what it says to that turn's answer.
    follows: str | None = None
    rejects: bool = False
    option: int | None = None


def link_type(reading: Reading) -> str:
    return _TAKES.get(reading.option or 0) or (REJECTS if reading.rejects else _CONTINUES)


def thread_turn(memory: Memory, link: Link | None) -> ThreadTurn:
    if link is None:
        return ThreadTurn(memory)

    return ThreadTurn(memory, link.target, link.type == REJECTS, _OPTIONS.get(link.type))
