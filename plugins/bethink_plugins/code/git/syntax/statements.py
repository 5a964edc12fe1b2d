"""Splits Python into its statements without a parser, which is many times faster."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from bethink.contracts.code import Lines

_QUOTES = ('"""', "'''", '"', "'")
# Each kind of quote has a group, which matches if its string is still open at the end.
_STRING_OR_COMMENT = re.compile(
    "|".join(
        [
            r"#[^\n]*+",
            *(
                rf"{quote}(?:[^{quote[0]}\\]++|\\.?|(?!{quote}){quote[0]})*+(?:{quote}|())"
                for quote in _QUOTES
            ),
        ]
    ),
    re.DOTALL,
)
_CLAUSE = re.compile(r"\s*(?:else|elif|except|finally)\b")
_DEFINITION = re.compile(r"[ \t]*(?:class|def|async +def) +(\w+)")
_IMPORT = re.compile(r"[ \t]*(?:import|from) [^;]*\Z")
_WORD = re.compile(r"\w+")


class Fragment(NamedTuple):
    """What a run of lines leaves open."""

    quote: str
    brackets: int
    # It ends in a backslash or is a decorator, so the next line belongs to it.
    goes_on: bool
    is_clause: bool
    lines: int


class Statement(NamedTuple):
    # With its decorators, and the comments and blank lines after it.
    text: str
    first: int
    last: int
    # Where its decorators end.
    head: str
    indent: str

    def overlaps(self, lines: Lines) -> bool:
        return self.first <= lines[1] and lines[0] <= self.last


class Splitter:
    """Versions of a file share most of their text, so it remembers what it has scanned."""

    def __init__(self) -> None:
        self._scan = cache(_scan)
        self.names = cache(_names)

    def split(self, text: str, indent: str = "", line: int = 1) -> list[Statement]:
        """At the lines with just this indent. Whatever stands before the first comes first."""
        statements: list[Statement] = []
        quote, depth, goes_on = "", 0, False
        parts: list[str] = []
        first, head = line, ""

        for part in _fragments(text, indent):
            found = self._scan(part, quote)
            if not (quote or depth or goes_on or found.is_clause) and parts:
                statements.append(Statement("".join(parts), first, line - 1, head, indent))
                parts, first, head = [], line, ""

            if not (head or quote or depth or part.startswith(f"{indent}@")):
                head = part
            goes_on = found.goes_on or not head
            quote, depth, line = found.quote, depth + found.brackets, line + found.lines
            parts.append(part)

        last = line - text.endswith("\n")
        return [*statements, Statement("".join(parts), first, last, head, indent)]


def _fragments(text: str, indent: str) -> Iterator[str]:
    start = 0
    for found in re.finditer(rf"\n(?={indent}[^\s#)\]}}])", text):
        yield text[start : (start := found.end())]

    yield text[start:]


def _scan(text: str, quote: str) -> Fragment:
    """`quote` is that of the string in which the text begins."""
    pieces = _STRING_OR_COMMENT.split(f"{quote} {text}")
    still_open = pieces[-1 - len(_QUOTES) : -1]
    quote = _QUOTES[still_open.index("")] if "" in still_open else ""

    bare = "".join(pieces[:: len(_QUOTES) + 1])
    brackets = sum(map(bare.count, "([{")) - sum(map(bare.count, ")]}"))
    is_clause = bool(_CLAUSE.match(text))
    return Fragment(quote, brackets, bare.endswith("\\\n"), is_clause, text.count("\n"))


def _names(text: str, head: str) -> frozenset[str]:
    """At least all those that a statement defines at its own level."""
    if found := _DEFINITION.match(head):
        return frozenset([found[1]])

    return frozenset(() if _IMPORT.match(text) else _WORD.findall(text))
