"""The `Ages` contract, worked out from the clock's history."""

from bisect import bisect_right
from datetime import timedelta
from itertools import pairwise
from typing import NamedTuple

from bethink_plugins.maintenance.timekeeper.history import STEP_IN_DOUBT, History, Span

_MICROSECOND = timedelta(microseconds=1)
_NEVER = 2**62


class _Range(NamedTuple):
    """The stored times from `start` to the next range's start."""

    start: int
    # The age of `start`. In a gap, that of every time: the clock was never seen to show them.
    age: int
    is_gap: bool


class CountedAges:
    def __init__(self, history: History) -> None:
        self._ranges = _ranges(history)
        self._starts = [each.start for each in self._ranges]

    def of(self, stored: int) -> timedelta:
        start, age, is_gap = self._range_of(stored)
        return max(age if is_gap else age - (stored - start), 0) * _MICROSECOND

    def was_shown(self, stored: int) -> bool:
        return not self._range_of(stored).is_gap

    def at_least(self, age: timedelta, column: str) -> tuple[str, list[int]]:
        least, bounds = age // _MICROSECOND, list[int]()

        for each, following in pairwise([*self._ranges, _Range(_NEVER, 0, True)]):
            if each.age < least:
                continue

            last = following.start - 1
            if not each.is_gap:
                last = min(last, each.start + each.age - least)

            if bounds and bounds[-1] + 1 == each.start:
                bounds[-1] = last
            else:
                bounds += [each.start, last]

        conditions = [f"{column} BETWEEN ? AND ?"] * (len(bounds) // 2)
        return f"({' OR '.join(conditions) or '1 = 0'})", bounds

    def _range_of(self, stored: int) -> _Range:
        return self._ranges[max(bisect_right(self._starts, stored) - 1, 0)]


def _ranges(history: History) -> list[_Range]:
    now = history.last.clock
    seen = _without_overlap(history.spans)
    ranges = []

    # A time in a gap is as old as the end of the gap. One after all spans is yet to come.
    for before, span in pairwise([Span(-_NEVER, -_NEVER), *seen]):
        age = now - span.start - span.error
        if before.end + 1 < span.start:
            ranges.append(_Range(before.end + 1, 0 if span.start > now else age, is_gap=True))
        ranges.append(_Range(span.start, age, is_gap=False))

    # What came before the first reading, such as an import, has its age by that reading. In
    # an older store that reading may have been a jump, so it is doubted as long as a step is.
    first = history.spans[0]
    if history.from_the_start or now - first.start - first.error >= STEP_IN_DOUBT:
        start, age, _ = ranges[0]
        ranges[0] = _Range(start, age + seen[0].start - start, is_gap=False)

    return [*ranges, _Range(seen[-1].end + 1, 0, is_gap=True)]


def _without_overlap(spans: list[Span]) -> list[Span]:
    """In the clock's order. A time that it has shown twice belongs to the later span."""
    seen: list[Span] = []

    for span in spans:
        overlapping = []
        while seen and seen[-1].end >= span.start:
            overlapping.append(seen.pop())

        overlapping.reverse()
        seen += [
            Span(s.start, span.start - 1, s.error) for s in overlapping if s.start < span.start
        ]
        seen.append(span)
        seen += [
            Span(max(s.start, span.end + 1), s.end, s.error)
            for s in overlapping
            if s.end > span.end
        ]

    return seen
