"""Splits text into sentences, which joined again are the text."""

import re

_FENCED = r"^[ \t]*(?P<fence>`{3,}+|~{3,}+)[^`\n]*\n(?s:.*?)(?:^[ \t]*(?P=fence)[`~]*[ \t]*$|\Z)"
# No sentence ends inside inline code, after an abbreviation or after the number of a list item.
_NO_END = r"`[^`\n]{1,200}`|\b(?i:e\.g|i\.e|vs|cf|approx|incl)\.|^[ \t#*|]*+\d{1,2}\."
_END = r"""(?<![.!?])[.!?]+["')\]*\u201d\u2019]*(?=\s)|[\u3002\uff01\uff1f]|$"""
_PIECE = re.compile(rf"(?P<code>{_FENCED})|{_NO_END}|(?P<end>{_END})", re.MULTILINE)
_NO_SPACE = re.compile(r"\S")
_SPACE = re.compile(r"[ \t]*(?:\r?\n(?:[ \t]*\r?\n)*)?")


def sentences(text: str) -> list[str]:
    """Each keeps the space that follows it. A line ends one, and a fenced block is one."""
    found, start = [], 0
    word = _NO_SPACE.search(text)

    for piece in _PIECE.finditer(text):
        if piece.lastgroup and word and word.start() < piece.end():
            space = _SPACE.match(text, piece.end())
            end = space.end() if space else piece.end()
            found.append(text[start:end])
            start, word = end, _NO_SPACE.search(text, end)

    return found


def is_code(sentence: str) -> bool:
    return sentence.lstrip().startswith(("```", "~~~"))
