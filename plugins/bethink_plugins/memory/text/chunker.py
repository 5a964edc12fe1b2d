"""Splits long text into overlapping passages that a model reads whole."""

import re
from collections.abc import Callable
from typing import NamedTuple

# Also bounds a passage of text that gives few tokens, such as one endless word.
CHARACTERS_PER_TOKEN = 6

# Paragraphs, lines, sentences, words.
_BREAKS = [
    re.compile(pattern)
    for pattern in (r"\n[ \t\r]*\n\s*", r"\n\s*", r"[.!?]\s+|[\u3002\uff01\uff1f]", r"\s+")
]


class Passage(NamedTuple):
    start: int
    stop: int
    # Where the next one starts; None for the last.
    resume_at: int | None


class Chunker:
    """Finds one passage at a time, so a huge text can be embedded in small steps."""

    def __init__(self, count_tokens: Callable[[str], int], size: int, overlap: int) -> None:
        self._count = count_tokens
        self._size = size
        self._overlap = min(overlap, size // 4)

    def passage_at(self, text: str, start: int) -> Passage:
        window = text[start : start + self._size * CHARACTERS_PER_TOKEN]
        length = _longest(len(window), lambda n: self._count(window[:n]) <= self._size)
        if start + length >= len(text):
            return Passage(start, len(text), None)

        window = window[: self._last_break(window[:length])]
        tail = _longest(len(window) // 3, lambda n: self._count(window[-n:]) <= self._overlap)
        repeat_from = _first_break(window, len(window) - tail) if self._overlap else len(window)

        return Passage(start, start + len(window), start + max(repeat_from, 1))

    def _last_break(self, window: str) -> int:
        """The end of the last paragraph, or failing that a lesser break, in the second half."""
        for pattern in _BREAKS:
            ends = [found.end() for found in pattern.finditer(window, len(window) // 2)]
            # A cut can make a word into more tokens than it was.
            if ends and self._count(window[: ends[-1]]) <= self._size:
                return ends[-1]

        return len(window)


def _first_break(window: str, earliest: int) -> int:
    """Where a paragraph, sentence or word starts, giving up at most half of the overlap."""
    latest = (earliest + len(window)) // 2

    for pattern in _BREAKS:
        if found := pattern.search(window, earliest, latest):
            return found.end()

    return earliest


def _longest(most: int, fits: Callable[[int], bool]) -> int:
    """A length that fits, from 1 to `most`, by bisection."""
    if most == 0 or fits(most):
        return most

    good, bad = 1, most
    while bad - good > 1:
        middle = (good + bad) // 2
        good, bad = (middle, bad) if fits(middle) else (good, middle)

    return good
