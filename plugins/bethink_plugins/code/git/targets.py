"""Turns the lines that an edit or a commit touched into the anchors that cover them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from bethink.contracts.code import Anchor, EditedLine
from bethink_plugins.code.git.fingerprints import UnresolvedError, take
from bethink_plugins.code.git.syntax.source import Source
from bethink_support.agents.edits import line_mark
from bethink_support.anchors import AnchorTarget

# With more than these in a file, it is about the whole file.
_MOST_SYMBOLS = 20
_MOST_RANGES = 3
# Edits that are this close make one range.
_GAP = 3


def targets_for(source: Source, numbers: Iterable[int]) -> list[str]:
    """The symbols on these lines. Where there are none, as in prose, the lines themselves."""
    numbers = [n for n in sorted(set(numbers)) if 0 < n <= len(source.lines)]
    numbers = [n for n in numbers if source.lines[n - 1].strip()]

    names = dict.fromkeys(source.names_at(numbers))
    owners = {name.rpartition(".")[0] for name in names}
    if innermost := [str(AnchorTarget(source.path, name)) for name in names if name not in owners]:
        return [source.path] if len(innermost) > _MOST_SYMBOLS else innermost

    ranges = _ranges(numbers)
    is_whole_file = source.is_binary or ranges == [(1, len(source.lines))]
    if is_whole_file or not 0 < len(ranges) <= _MOST_RANGES:
        return [source.path]

    return [str(AnchorTarget(source.path, lines=lines)) for lines in ranges]


def anchors_for(source: Source, numbers: Iterable[int]) -> Iterator[Anchor]:
    for target in targets_for(source, numbers):
        with suppress(UnresolvedError):  # the file then counts as unread
            if len(target) <= 512:
                yield take(source, target)


def present_numbers(source: Source, edited: Sequence[EditedLine]) -> list[int]:
    """Where edited lines stand now that later edits may have shifted them."""
    by_mark: dict[int, list[int]] = {mark: [] for _, mark in edited}
    for number, line in enumerate(source.lines, 1):
        by_mark.get(line_mark(line), []).append(number)

    return [
        min((abs(number - was), number) for number in by_mark[mark])[1]
        for was, mark in edited
        if by_mark[mark]
    ]


def _ranges(numbers: list[int]) -> list[tuple[int, int]]:
    ranges: list[tuple[int, int]] = []

    for number in numbers:
        if ranges and number - ranges[-1][1] <= _GAP:
            ranges[-1] = ranges[-1][0], number
        else:
            ranges.append((number, number))

    return ranges
