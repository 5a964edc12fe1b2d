"""One version of a file, parsed only as far as is needed."""

from __future__ import annotations

import codecs
import hashlib
import re
from functools import cached_property
from typing import TYPE_CHECKING

from bethink.contracts.code import Lines
from bethink.edits import line_mark
from bethink_plugins.git.syntax.languages import language_of
from bethink_plugins.git.syntax.outline import Symbol, normal_name, outline
from bethink_plugins.git.syntax.tokens import Token, tokens_of

if TYPE_CHECKING:
    from ast_grep_py import SgNode

# A larger file is generated, and is compared as text.
_LARGEST_PARSED = 1_000_000
_HEADING = re.compile(r"#{1,6}(?= )")


class Source:
    def __init__(self, path: str, data: bytes) -> None:
        self.path = path
        self.blob = blob_id(data)
        self.text = _decoded(data)
        self.is_binary = "\0" in self.text
        self.language = None if self.is_binary or len(data) > _LARGEST_PARSED else language_of(path)

    @cached_property
    def lines(self) -> list[str]:
        return [self.blob] if self.is_binary else self.text.removesuffix("\n").split("\n")

    @cached_property
    def marks(self) -> frozenset[int]:
        return frozenset(line_mark(line) for line in self.lines if line.strip())

    @cached_property
    def symbols(self) -> dict[str, Symbol]:
        return outline(self._root, self.language) if self.language else {}

    @cached_property
    def has_syntax_errors(self) -> bool:
        return bool(self.language and self._root.find(kind="ERROR"))

    @cached_property
    def tokens(self) -> list[Token] | None:
        """None if it can only be compared as text."""
        return self.tokens_of([self._root]) if self.language else None

    @cached_property
    def text_tokens(self) -> list[Token]:
        """Its lines, without blank ones and trailing space."""
        return [(line.rstrip(), n) for n, line in enumerate(self.lines, 1) if line.strip()]

    def tokens_of(self, nodes: list[SgNode]) -> list[Token] | None:
        assert self.language
        try:
            return [token for node in nodes for token in tokens_of(node, self.language)]
        except RecursionError:  # a chain of a thousand operators
            return None

    def symbols_named(self, written: str) -> list[Symbol]:
        """The one with this whole name, or else those whose name ends in it."""
        name = normal_name(written)
        if name in self.symbols:
            return [self.symbols[name]]

        return [symbol for whole, symbol in self.symbols.items() if whole.endswith(f".{name}")]

    def symbol_at(self, line: int) -> Symbol | None:
        around = [
            (last - first, len(name), name)
            for name, symbol in self.symbols.items()
            for first, last in symbol.spans
            if first <= line <= last and not symbol.minor
        ]
        return self.symbols[min(around)[2]] if around else None

    def block_named(self, name: str) -> Lines | None:
        """Without a parser: the line that seems to define the name, and what stands under it."""
        word = re.compile(rf"(?<![\w-]){re.escape(name)}(?![\w-])")
        blocks = [self._block_at(n) for n, line in enumerate(self.lines, 1) if word.search(line)]

        def likelihood(block: Lines) -> tuple[bool, int]:
            before = word.split(self.lines[block[0] - 1], 1)[0]
            return block[1] > block[0] or not before.strip(), -len(re.findall(r"\S", before))

        return max(blocks[:100], key=likelihood) if name.strip() and blocks else None

    def excerpt(self, lines: Lines | None) -> str:
        return "\n".join(self.lines[lines[0] - 1 : lines[1]] if lines else self.lines)

    def _block_at(self, first: int) -> Lines:
        opening, last = self.lines[first - 1], first
        heading = _HEADING.match(opening) if self.path.endswith((".md", ".mdx")) else None

        for number in range(first + 1, len(self.lines) + 1):
            if not (line := self.lines[number - 1]).strip():
                continue

            if heading:
                is_inside = not ((next_one := _HEADING.match(line)) and next_one[0] <= heading[0])
            elif opening.startswith("["):  # a section of TOML or INI
                is_inside = not line.startswith("[")
            else:
                is_inside = _indent(line) > _indent(opening) or line.strip()[0] in "{})]"
                is_inside &= _indent(line) >= _indent(opening)

            if not is_inside:
                break
            last = number

        return first, last

    @cached_property
    def _root(self) -> SgNode:
        from ast_grep_py import SgRoot

        assert self.language
        return SgRoot(self.text, self.language.parser).root()


def blob_id(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


def _decoded(data: bytes) -> str:
    """With every line end as a line feed."""
    try:
        is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = data.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeDecodeError:
        text = data.decode("cp1252", "backslashreplace")

    return text.replace("\r\n", "\n").replace("\r", "\n")


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
