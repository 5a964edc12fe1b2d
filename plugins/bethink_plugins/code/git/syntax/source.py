"""One version of a file, parsed only as far as is needed."""

from __future__ import annotations

import hashlib
import math
import re
from bisect import bisect_left
from codecs import BOM_UTF16_BE, BOM_UTF16_LE, BOM_UTF32_BE
from collections.abc import Iterator
from functools import cached_property
from heapq import heappop, heappush
from itertools import islice
from typing import TYPE_CHECKING

from bethink.contracts.code import Lines
from bethink.contracts.host import FilterText
from bethink_plugins.code.git.syntax.directives import directives_in
from bethink_plugins.code.git.syntax.languages import language_of
from bethink_plugins.code.git.syntax.outline import Symbol, normal_name, outline
from bethink_plugins.code.git.syntax.positions import LineNumbers
from bethink_plugins.code.git.syntax.tokens import Token, packed, tokens_of
from bethink_support.agents.edits import line_mark
from bethink_support.files.text_files import UnreadableError, decode, with_line_feeds

if TYPE_CHECKING:
    from ast_grep_py import SgNode

# A larger file is generated, and is compared as text.
_LARGEST_PARSED = 1_000_000
# What stands before a name that is being defined: keywords and types, and no expression.
_DEFINES = re.compile(
    r"\s*(?!(?:return|new|await|else|if|unless|throw|yield|puts|echo|print|case|when)\b)"
    r"[A-Za-z@][\w@<>\[\]?,. ]{0,200}[\w>\]?] +(?:self\.)?"
)
# The grammar ends a macro at its first comment.
_CONTINUED_LINE = re.compile(r"(?m)^.*\\$")
_SHORT_COMMENT = re.compile(r"/\*[^\n\"]{0,500}?\*/")
# A line that starts with one of these belongs to the block above it.
_CONTINUING = "{})]"
_PROSE = (".md", ".mdx", ".rst", ".txt", ".yaml", ".yml", ".toml")
_HEADING = re.compile(r"#{1,6}(?= )")
# Each byte that is not UTF-8 stands as a Yi letter, which parses wherever the real letter would.
_PLACEHOLDERS = {0xDC00 + byte: 0xA000 + byte for byte in range(128, 256)}
_ESCAPES = {0xA000 + byte: f"\\x{byte:02x}" for byte in range(128, 256)}


class Source:
    """`is_legacy` is for text that is not Unicode. Its encoding is never guessed."""

    def __init__(self, path: str, data: bytes) -> None:
        self.path = path
        self.blob = blob_id(data)
        try:
            self.text, self.is_legacy = decode(data)[0], False
        except UnreadableError:
            text = data.decode("utf-8-sig", "surrogateescape").translate(_PLACEHOLDERS)
            self.text, self.is_legacy = with_line_feeds(text), True

        self.is_binary = "\0" in self.text
        if self.is_binary:  # UTF-32 and damaged UTF-16 look binary too
            self.is_legacy = data.startswith((BOM_UTF16_LE, BOM_UTF16_BE, BOM_UTF32_BE))
        self.language = None if self.is_binary or len(data) > _LARGEST_PARSED else language_of(path)

    @cached_property
    def lines(self) -> list[str]:
        return [self.blob] if self.is_binary else self.text.removesuffix("\n").split("\n")

    @cached_property
    def marks(self) -> frozenset[int]:
        """Of each line, and of its blob for the whole."""
        return frozenset(line_mark(line) for line in [*self.lines, self.blob] if line.strip())

    @cached_property
    def symbols(self) -> dict[str, Symbol]:
        symbols = outline(self._root, self.language, self._numbers) if self.language else {}
        return {name: symbol for name, symbol in symbols.items() if self._escaped(name) == name}

    @cached_property
    def is_parsed(self) -> bool:
        """Without a syntax error."""
        return bool(self.language and not self._root.find(kind="ERROR"))

    @cached_property
    def tokens(self) -> list[Token] | None:
        """None if it can only be compared as text."""
        return self.tokens_of([self._root]) if self.language else None

    def directives(self, lines: Lines | None) -> list[Token]:
        """Those that apply to these lines, in the order in which they were found."""
        first, last = lines or (0, math.inf)
        by_line = self._directives
        inside = by_line[bisect_left(by_line, (first,)) : bisect_left(by_line, (last + 1,))]
        return [(text, line) for line, _, text in sorted(inside, key=lambda each: each[1])]

    @cached_property
    def text_tokens(self) -> list[Token]:
        """Its lines, without blank ones and trailing space."""
        return [(line.rstrip(), n) for n, line in enumerate(self.lines, 1) if line.strip()]

    def tokens_of(self, nodes: list[SgNode]) -> list[Token] | None:
        assert self.language
        try:
            return [t for node in nodes for t in tokens_of(node, self.language, self._numbers)]
        except RecursionError:  # a chain of a thousand operators
            return None

    def packed_tokens(self, nodes: list[SgNode] | None = None) -> str | None:
        """Of these nodes, or else of the whole file."""
        tokens = self.tokens if nodes is None else self.tokens_of(nodes)
        return None if tokens is None else packed(tokens)

    def tokens_around(self, lines: Lines) -> list[Token] | None:
        """At least those on these lines, and those of every copy of them."""
        return self.tokens

    def symbols_named(self, written: str) -> list[Symbol]:
        """The one with this whole name, or else those whose name ends in it."""
        name = normal_name(written)
        if name in self.symbols:
            return [self.symbols[name]]

        return [symbol for whole, symbol in self.symbols.items() if whole.endswith(f".{name}")]

    def names_at(self, numbers: list[int]) -> Iterator[str]:
        """The innermost symbol on each of these lines that has one. The numbers ascend."""
        major = (symbol for symbol in self.symbols.values() if not symbol.minor)
        waiting = sorted(((*span, s.name) for s in major for span in s.spans), reverse=True)
        begun: list[tuple[int, int, str, int]] = []

        for number in numbers:
            while waiting and waiting[-1][0] <= number:
                first, last, name = waiting.pop()
                heappush(begun, (last - first, len(name), name, last))
            while begun and begun[0][3] < number:
                heappop(begun)
            if begun:
                yield begun[0][2]

    def block_named(self, name: str) -> Lines | None:
        """Without a parser: the line that seems to define the name, and what stands under it."""
        whole = (1, len(self.lines))
        if block := self._block_among(name, whole):
            return block

        owner, _, own_name = name.rpartition(".")  # a method, under its class
        outer = self._block_among(owner.rpartition(".")[2], whole) if owner else None
        return outer and self._block_among(own_name, outer)

    def code_blocks(self, most_lines: int) -> list[Lines]:
        """Without a parser: each line that has others under it. Prose has none."""
        if self.path.endswith(_PROSE) or len(self.lines) > most_lines:
            return []

        openings = (n for line, n in self.text_tokens if line.lstrip()[0] not in _CONTINUING)
        blocks = map(self._block_at, openings)
        return [(first, last) for first, last in blocks if last > first]

    def _block_among(self, name: str, among: Lines) -> Lines | None:
        word = re.compile(rf"(?<![\w-]){re.escape(name)}(?![\w-])")
        lines = enumerate(self.lines[among[0] - 1 : among[1]], among[0])
        naming = (number for number, line in lines if name in line and word.search(line))
        blocks = list(map(self._block_at, islice(naming, 100)))

        def likelihood(block: Lines) -> tuple[bool, bool, int]:
            before = word.split(self.lines[block[0] - 1], 1)[0]
            has_a_body = block[1] > block[0] or not before.strip()
            defines = not self.path.endswith(_PROSE) and bool(_DEFINES.fullmatch(before))
            return defines, has_a_body, -len("".join(before.split()))

        return max(blocks, key=likelihood) if name.strip() and blocks else None

    def excerpt(self, lines: Lines | None) -> str:
        return "\n".join(self.lines[lines[0] - 1 : lines[1]] if lines else self.lines)

    def redacted_excerpt(self, lines: Lines | None, filter_text: FilterText) -> str:
        """A secret may be recognised only by the lines around it, so the file is filtered too."""
        shown = filter_text(self._escaped(self.excerpt(lines))).text
        if lines is None:
            return shown

        harmless = set(filter_text(self._escaped(self.text)).text.split("\n"))
        return "\n".join(line if line in harmless else "[REDACTED]" for line in shown.split("\n"))

    def has_legacy_bytes(self, lines: Lines | None) -> bool:
        return self.is_legacy and (self.is_binary or not self.excerpt(lines).isascii())

    def _escaped(self, text: str) -> str:
        return text.translate(_ESCAPES) if self.is_legacy else text

    def _block_at(self, first: int) -> Lines:
        opening, last = self.lines[first - 1], first
        depth = _indent(opening)
        heading = _HEADING.match(opening) if self.path.endswith((".md", ".mdx")) else None

        for number in range(first + 1, len(self.lines) + 1):
            if not (line := self.lines[number - 1]).strip():
                continue

            if heading:
                is_inside = not ((next_one := _HEADING.match(line)) and next_one[0] <= heading[0])
            elif opening.startswith("["):  # a section of TOML or INI
                is_inside = not line.startswith("[")
            else:
                is_inside = _indent(line) > depth or line.strip()[0] in _CONTINUING
                is_inside &= _indent(line) >= depth

            if not is_inside:
                break
            last = number

        return first, last

    @cached_property
    def _directives(self) -> list[tuple[int, int, str]]:
        found = directives_in(self._root, self.language, self._numbers) if self.language else ()
        return sorted((line, place, text) for place, (text, line) in enumerate(found))

    @cached_property
    def _parsed_text(self) -> str:
        if self.language and self.language.parser in ("c", "cpp"):
            return _CONTINUED_LINE.sub(lambda line: _SHORT_COMMENT.sub(" ", line[0]), self.text)

        return self.text

    @cached_property
    def _numbers(self) -> LineNumbers:
        return LineNumbers(self._parsed_text)

    @cached_property
    def _root(self) -> SgNode:
        from ast_grep_py import SgRoot

        assert self.language
        return SgRoot(self._parsed_text, self.language.parser).root()


def blob_id(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
