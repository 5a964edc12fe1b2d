"""Parses only those statements of a Python file that an edit has touched.

A history holds thousands of versions of the same large files, and parsing each whole is most of
the work of reading it. For valid code, the anchors are the same either way.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, NamedTuple

from bethink.contracts.code import Lines
from bethink_plugins.code.git.syntax.directives import TUPLE_INDEX, directives_in
from bethink_plugins.code.git.syntax.languages import language_of
from bethink_plugins.code.git.syntax.source import Source
from bethink_plugins.code.git.syntax.statements import Splitter, Statement
from bethink_plugins.code.git.syntax.tokens import (
    Token,
    packed,
    packed_children,
    packed_node,
    packed_parent,
    within,
)

if TYPE_CHECKING:
    from ast_grep_py import SgNode

# A plain header, and the indent of the body under it.
_CLASS = re.compile(r"""class [^:#"']++:(?:[ \t]*+(?:#.*+)?\n)++([ \t]+)""")
# What is remembered is dropped after so many bytes of files, which keeps it to tens of megabytes.
_MOST_BYTES = 200_000_000
_MOST_STATEMENTS = 60_000


class _Parsed(NamedTuple):
    packed_children: list[str]
    directives: list[Token]


class Versions:
    """Opens versions of files, and remembers the parts that they have in common."""

    def __init__(self) -> None:
        self._forget()

    def open(self, path: str, data: bytes, touched: Sequence[int]) -> Source:
        """It is good only for anchors on the touched lines, whose numbers ascend."""
        language = language_of(path)
        if not (language and language.parser == "python"):
            return Source(path, data)
        if not (source := _PartialSource(path, data, self)).language:
            return Source(path, data)

        self._opened += len(data)
        if self._opened > _MOST_BYTES or len(self.packed_statements) > _MOST_STATEMENTS:
            self._forget()

        # A parser recovers from an error by what stands around it.
        source.narrow(touched)
        return source if source.is_parsed else Source(path, data)

    def parsed(self, path: str, statement: Statement) -> _Parsed | None:
        """None if it has a syntax error."""
        # A file's first two lines can hold directives that no other can.
        text = "\n" * min(statement.first - 1, 2) + statement.text
        if text not in self._parsed:
            self._parsed[text] = _StatementSource(path, text.encode()).parse(self.packed_statements)

        return self._parsed[text]

    def _forget(self) -> None:
        self.splitter = Splitter()
        self.packed_statements: dict[str, str] = {}
        self._parsed: dict[str, _Parsed | None] = {}
        self._opened = 0


class _StatementSource(Source):
    def parse(self, known: dict[str, str]) -> _Parsed | None:
        assert self.language
        with suppress(RecursionError):
            if self.is_parsed:
                directives = list(directives_in(self._root, self.language, self._numbers))
                return _Parsed(packed_children(self._root, self.language, known), directives)

        return None


class _PartialSource(Source):
    """Its tree has the touched statements on their own lines, and `pass` for the others."""

    def __init__(self, path: str, data: bytes, versions: Versions) -> None:
        super().__init__(path, data)
        self._data, self._versions = data, versions

    def narrow(self, touched: Sequence[int]) -> None:
        lines = self.lines
        self._touched = [n for n in touched if 0 < n <= len(lines) and lines[n - 1].strip()]
        self._statements = self._versions.splitter.split(self.text)
        members = {each: self._members(each) for each in self._statements if self._is_touched(each)}
        self._keep(members)

        # A class's own fingerprint takes all of its members.
        names = set(self.names_at(self._touched))
        names -= {name.rpartition(".")[0] for name in names}
        if any(inside and names & self._names(each) for each, inside in members.items()):
            self._keep({each: [] for each in members})

    @cached_property
    def tokens(self) -> list[Token] | None:
        return self._whole.tokens

    def packed_tokens(self, nodes: list[SgNode] | None = None) -> str | None:
        assert self.language
        if nodes is not None:
            known = self._versions.packed_statements
            with suppress(RecursionError):
                return "\0".join([packed_node(n, n.kind(), self.language, known) for n in nodes])
            return None

        if self._parts is None:
            return self._whole.packed_tokens()

        return packed_parent([child for _, part in self._parts for child in part.packed_children])

    def tokens_around(self, lines: Lines) -> list[Token] | None:
        own = {statement for statement in self._statements if statement.overlaps(lines)}
        tokens = self._tokens_of_only(own)
        if tokens is not None and not (window := within(tokens, lines)):
            return tokens
        if tokens is None or self._parts is None or any(text == "pass" for text, _ in window):
            return self.tokens

        copies = set(_holding(packed(window), self._parts))
        return tokens if copies <= own else self._tokens_of_only(own | copies)

    def directives(self, lines: Lines | None) -> list[Token]:
        if lines and not any(statement.overlaps(lines) for statement in self._left_out):
            return super().directives(lines)
        if self._parts is None:
            return self._whole.directives(lines)

        found = [
            (text, line + max(statement.first - 3, 0))
            for statement, part in self._parts
            for text, line in part.directives
        ]
        found.sort(key=lambda each: each[0] == TUPLE_INDEX)  # as a whole tree gives them
        return [each for each in found if not lines or lines[0] <= each[1] <= lines[1]]

    def _keep(self, members: dict[Statement, list[Statement]]) -> None:
        """The touched statements, and whatever may define the same names."""
        inside = [each for of_one in members.values() for each in of_one[1:]]
        touched = [*members, *filter(self._is_touched, inside)]
        names = {name for each in touched for name in self._names(each)}

        self._left_out: list[Statement] = []
        self._parsed_text = _with_gaps(self._statements, partial(self._kept_text, members, names))
        for name in ("_root", "_numbers", "symbols"):
            self.__dict__.pop(name, None)

    def _kept_text(
        self, members: dict[Statement, list[Statement]], names: set[str], statement: Statement
    ) -> str | None:
        if not self._is_touched(statement) and names.isdisjoint(self._names(statement)):
            self._left_out.append(statement)
            return None

        header, *body = members.get(statement) or [statement]
        return header.text + _with_gaps(body, partial(self._kept_text, members, names))

    def _tokens_of_only(self, kept: set[Statement]) -> list[Token] | None:
        text = _with_gaps(self._statements, lambda each: each.text if each in kept else None)
        source = Source(self.path, text.encode())
        return source.tokens if source.is_parsed else None

    def _members(self, statement: Statement) -> list[Statement]:
        """Of a class: its header, and then each statement of its body."""
        if not (found := _CLASS.match(statement.head)):
            return []

        return self._versions.splitter.split(statement.text, found[1], statement.first)

    def _is_touched(self, statement: Statement) -> bool:
        place = bisect_left(self._touched, statement.first)
        return place < len(self._touched) and self._touched[place] <= statement.last

    def _names(self, statement: Statement) -> frozenset[str]:
        return self._versions.splitter.names(statement.text, statement.head)

    @cached_property
    def _parts(self) -> list[tuple[Statement, _Parsed]] | None:
        """None if any has a syntax error."""
        parts = []
        for statement in self._statements:
            if (part := self._versions.parsed(self.path, statement)) is None:
                return None
            parts.append((statement, part))

        return parts

    @cached_property
    def _whole(self) -> Source:
        return Source(self.path, self._data)


def _with_gaps(statements: list[Statement], text_of: Callable[[Statement], str | None]) -> str:
    """Each run of those without a text becomes one `pass`, and no line moves."""
    texts, is_in_a_gap = [], False

    for statement in statements:
        if (text := text_of(statement)) is not None:
            texts.append(text)
        else:
            if not is_in_a_gap:
                texts.append(statement.indent + "pass")
            texts.append("\n" * (statement.last - statement.first + 1))
        is_in_a_gap = text is None

    return "".join(texts)


def _holding(window: str, parts: list[tuple[Statement, _Parsed]]) -> Iterable[Statement]:
    """The statements that hold any part of a copy of these packed tokens."""
    texts = ["".join(f"{child}\0" for child in part.packed_children if child) for _, part in parts]
    whole, wanted = "\0" + "".join(texts), f"\0{window}\0"
    starts, start = [], -1
    while (start := whole.find(wanted, start + 1)) >= 0:
        starts.append(start)

    spans = pairwise(accumulate(map(len, texts), initial=0))
    for (statement, _), (first, end) in zip(parts, spans, strict=True):
        if bisect_left(starts, first - len(window)) < bisect_left(starts, end):
            yield statement
