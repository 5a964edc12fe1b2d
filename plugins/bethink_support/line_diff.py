"""Compares two lists of lines in close to linear time. difflib alone may take cubic time."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from difflib import Match, SequenceMatcher

# difflib is given a stretch only if one of its sides is as short as this.
_SHORT = 50
_MOST_SPLITS = 8


class LineMatcher(SequenceMatcher[str]):
    """Splits long texts at the lines that both have equally often, and compares what is between."""

    def __init__(self, old: Sequence[str], new: Sequence[str]) -> None:
        super().__init__()
        self._old, self._new = old, new

    def get_matching_blocks(self) -> list[Match]:
        blocks: list[Match] = []

        for a, b in self._equal_lines(range(len(self._old)), range(len(self._new)), _MOST_SPLITS):
            last = blocks[-1] if blocks else None
            if last and (last.a + last.size, last.b + last.size) == (a, b):
                blocks[-1] = Match(last.a, last.b, last.size + 1)
            else:
                blocks.append(Match(a, b, 1))

        return [*blocks, Match(len(self._old), len(self._new), 0)]

    def _equal_lines(self, old: range, new: range, splits: int) -> Iterator[tuple[int, int]]:
        if not (old and new):
            return

        before, after = self._old[old.start : old.stop], self._new[new.start : new.stop]
        if min(len(old), len(new)) <= _SHORT:
            for a, b, size in SequenceMatcher(None, before, after, False).get_matching_blocks():
                yield from zip(old[a : a + size], new[b : b + size], strict=True)
        elif splits and (pairs := _landmarks(before, after) or _in_step(before, after)):
            a = b = 0
            for next_a, next_b in pairs:
                yield from self._equal_lines(old[a:next_a], new[b:next_b], splits - 1)
                yield old[next_a], new[next_b]
                a, b = next_a + 1, next_b + 1
            yield from self._equal_lines(old[a:], new[b:], splits - 1)


def unified_diff(
    old: Sequence[str],
    new: Sequence[str],
    names: tuple[str, str],
    first_lines: tuple[int, int] = (1, 1),
    shown: tuple[Sequence[str], Sequence[str]] | None = None,
) -> str:
    """`first_lines` says where each text starts in its file. `shown` is printed for the lines."""
    old_shown, new_shown = shown or (old, new)
    lines = []

    for hunk in LineMatcher(old, new).get_grouped_opcodes():
        was = _extent(hunk[0][1], hunk[-1][2], first_lines[0])
        lines.append(f"@@ -{was} +{_extent(hunk[0][3], hunk[-1][4], first_lines[1])} @@")

        for kind, start, end, new_start, new_end in hunk:
            lines += [(" " if kind == "equal" else "-") + line for line in old_shown[start:end]]
            if kind != "equal":
                lines += [f"+{line}" for line in new_shown[new_start:new_end]]

    return "\n".join([f"--- {names[0]}", f"+++ {names[1]}", *lines]) if lines else ""


def _extent(start: int, end: int, first_line: int) -> str:
    """An empty one is named after the line before it."""
    number = start + first_line - (start == end)
    return str(number) if end - start == 1 else f"{number},{end - start}"


def _landmarks(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """The places of the lines that both have equally often: as many as keep their order."""
    places: dict[str, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for side, lines in enumerate((old, new)):
        for place, line in enumerate(lines):
            places[line][side].append(place)

    pairs = (zip(a, b, strict=True) for a, b in places.values() if len(a) == len(b))
    return _longest_ascent(sorted(pair for each in pairs for pair in each))


def _longest_ascent(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """By patience sorting: `ends[n]` is the lowest end of an ascent of n + 1 pairs."""
    ends: list[int] = []
    ranks = []

    for _, value in pairs:
        ranks.append(rank := bisect_left(ends, value))
        ends[rank : rank + 1] = [value]

    ascent: list[tuple[int, int]] = []
    for pair, rank in zip(reversed(pairs), reversed(ranks), strict=True):
        if rank == len(ends) - len(ascent) - 1:
            ascent.append(pair)

    return ascent[::-1]


def _in_step(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """For texts without landmarks: after each difference, goes on at the nearest equal lines."""
    pairs, a, b = [], 0, 0

    while a < len(old) and b < len(new):
        if old[a] == new[b]:
            pairs.append((a, b))
            a, b = a + 1, b + 1
        else:
            ahead = {line: n for n, line in reversed(list(enumerate(new[b : b + _SHORT])))}
            skips = (
                (n, ahead[line]) for n, line in enumerate(old[a : a + _SHORT]) if line in ahead
            )
            in_old, in_new = min(skips, key=sum, default=(_SHORT, _SHORT))
            a, b = a + in_old, b + in_new

    return pairs
