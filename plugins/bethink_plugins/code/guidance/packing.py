"""Joins the passages under one heading into sections of a size that can be injected."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

# In characters. A passage is kept whole up to the second size, as it may be one listing.
_USUAL, _LARGEST = 1200, 1700
_BREAKS = ("\n\n", "\n", ". ", " ")


class Passage(NamedTuple):
    """A paragraph, a list item, a listing or the like."""

    # The headings that it stands under, as `Outer > Inner`.
    heading: str
    # The index of its first line.
    start: int
    text: str


class Section(NamedTuple):
    # It stays the same when other sections change.
    name: str
    heading: str
    # Counted from 1.
    line: int
    text: str


def packed(passages: Iterable[Passage], first_line: int) -> list[Section]:
    sections, seen = [], Counter[str]()

    for heading, own in groupby(passages, lambda passage: passage.heading):
        for passage in _joined(part for whole in own for part in _parts(whole)):
            seen[heading] += 1
            name = f"{heading}#{seen[heading]}"
            sections.append(Section(name, heading, first_line + passage.start, passage.text))

    return sections


def _joined(passages: Iterable[Passage]) -> Iterator[Passage]:
    last = None

    for passage in passages:
        if last is None:
            last = passage
            continue

        is_next_line = passage.start == last.start + last.text.count("\n") + 1
        text = last.text + ("\n" if is_next_line else "\n\n") + passage.text
        # A line such as "Run this:" belongs with what it announces.
        if len(text) <= (_LARGEST if last.text.endswith(":") else _USUAL):
            last = last._replace(text=text)
        else:
            yield last
            last = passage

    if last:
        yield last


def _parts(passage: Passage) -> Iterator[Passage]:
    """One that is too long is cut at a paragraph, or failing that at a lesser break."""
    text, line, at = passage.text, passage.start, 0

    while len(text) - at > _LARGEST:
        breaks = (text.rfind(each, at + _USUAL // 2, at + _USUAL) for each in _BREAKS)
        stop = next((found + 1 for found in breaks if found >= 0), at + _USUAL)
        stop += text.startswith("\n", stop)

        if part := text[at:stop].rstrip():
            yield passage._replace(start=line, text=part)
        line, at = line + text.count("\n", at, stop), stop

    yield passage._replace(start=line, text=text[at:])
