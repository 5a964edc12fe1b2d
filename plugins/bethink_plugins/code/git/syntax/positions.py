"""Where a node stands in its text.

`SgNode.range` is never used. It counts its line's characters on every call, which on the one line
of a minified file takes time by the square.
"""

from __future__ import annotations

from bisect import bisect_right
from itertools import accumulate
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ast_grep_py import SgNode


def offsets_of(node: SgNode) -> tuple[int, int]:
    edit = node.replace("")  # only describes a change
    return edit.start_pos, edit.end_pos


class LineNumbers:
    """Of the text that was parsed, counted from 1."""

    def __init__(self, text: str) -> None:
        self.text, self.lines = text, text.split("\n")
        self._starts = list(accumulate([len(line) + 1 for line in self.lines], initial=0))

    def first(self, node: SgNode) -> int:
        return bisect_right(self._starts, node.replace("").start_pos)

    def last(self, node: SgNode) -> int:
        """That of its last character, as a C macro ends after its line break."""
        return bisect_right(self._starts, offsets_of(node)[1] - 1)
