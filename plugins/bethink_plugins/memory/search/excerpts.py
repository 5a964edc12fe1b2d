"""Turns a memory into a hit. Of a long one it shows the passage that matches."""

import re
from collections import Counter
from itertools import islice
from typing import Any

import msgspec

from bethink import Hit, Memory, Ranked
from bethink_plugins.memory.search.query import Query
from bethink_plugins.memory.text.fields import value_text
from bethink_support.attribution import source_of
from bethink_support.languages.folding import fold

_LONGEST_SHOWN = 2400
_LONGEST_EXTRA = 1000
_WINDOW = 800
_OCCURRENCES = 300
_CUT = "\u2026"

Span = tuple[int, int]


def to_hit(memory: Memory, ranked: Ranked, query: Query, passage: Span | None) -> Hit:
    """`passage` is the one nearest in meaning, as offsets in the embedded text."""
    whole = (memory.content, memory.value, memory.summary, memory.metadata)
    content, value, summary, metadata = whole

    if len(content) > _LONGEST_SHOWN:
        content = _excerpt(content, query, passage)
    if _is_long(value):
        skipped = len(memory.content) + 2  # the value follows the content and a blank line
        within = passage and (passage[0] - skipped, passage[1] - skipped)
        value = _excerpt(value_text(value), query, within)
    if summary and len(summary) > _LONGEST_EXTRA:
        summary = _excerpt(summary, query, None)
    if _is_long(metadata):
        metadata = {}

    return Hit(
        id=memory.id,
        content=content,
        event_type=memory.event_type,
        score=round(ranked.score, 4),
        timestamp=memory.timestamp,
        key=memory.key,
        summary=summary,
        value=value,
        tags=memory.tags,
        files=memory.files,
        code=memory.code,
        metadata=metadata,
        author=memory.author,
        session_id=memory.session_id,
        scope=memory.scope,
        origin=memory.origin,
        source=source_of(memory),
        truncated=(content, value, summary, metadata) != whole,
    )


def _is_long(data: Any) -> bool:
    return bool(data) and len(msgspec.json.encode(data)) > _LONGEST_EXTRA


def _excerpt(text: str, query: Query, passage: Span | None) -> str:
    marks = _occurrences(text, query)
    weight, (start, stop) = _densest_window(marks, query, text)

    if passage and passage[0] < len(text) and passage[1] > 0:
        inside = {term for place, term in marks if passage[0] <= place < passage[1]}
        as_good = sum(query.terms[term].weight for term in inside) >= weight - 1e-6
        # A stray word or two elsewhere does not outweigh the passage that means the same.
        if as_good or weight < 0.4 * sum(term.weight for term in query.terms):
            start, stop = max(passage[0], 0), min(passage[1], passage[0] + _LONGEST_SHOWN)

    return (_CUT if start else "") + text[start:stop].strip() + (_CUT if stop < len(text) else "")


def _occurrences(text: str, query: Query) -> list[tuple[int, int]]:
    """(offset, index of the query term), by plain search: tokenising megabytes is too slow."""
    folded = _fold_in_place(text)
    typed = fold(query.text)
    marks = []

    for index, term in enumerate(query.terms):
        # A stem may end in a letter that the word lacks, as "happi" does.
        needle = term.text if term.text in typed or len(term.text) < 4 else term.text[:-1]
        found = islice(re.finditer(re.escape(needle), folded), _OCCURRENCES)
        marks += [(match.start(), index) for match in found]
        if (last := folded.rfind(needle)) >= 0:
            marks.append((last, index))

    return sorted(marks)


def _densest_window(marks: list[tuple[int, int]], query: Query, text: str) -> tuple[float, Span]:
    inside: Counter[int] = Counter()
    best, centre, first = 0.0, 0, 0

    for place, term in marks:
        inside[term] += 1
        while marks[first][0] < place - _WINDOW // 2:
            inside[marks[first][1]] -= 1
            first += 1

        weight = sum(query.terms[term].weight for term, count in inside.items() if count)
        if weight > best + 1e-6:
            best, centre = weight, (marks[first][0] + place) // 2

    start = max(centre - _WINDOW // 2, 0)
    stop = start + _WINDOW

    # Widen to whole words, where there are any.
    start = max(text.rfind(" ", max(start - 30, 0), start) + 1, start - 30, 0)
    return best, (start, max(text.find(" ", stop, stop + 30), stop))


def _fold_in_place(text: str) -> str:
    """Folded character by character, so that offsets still hold."""
    if text.isascii():
        return text.lower()

    return text.translate({ord(character): fold(character)[:1] or " " for character in set(text)})
