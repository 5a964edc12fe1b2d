"""What was made of one memory that might have been given."""

from typing import NamedTuple


class Judgement(NamedTuple):
    # None for a memory that was not found by a search, such as one about a file.
    score: float | None
    # Phrases for the user, such as "shares the words retry, timeout".
    evidence: tuple[str, ...]
    # Why it is held back. It is empty if nothing speaks against the memory.
    objection: str = ""
