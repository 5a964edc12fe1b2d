"""Parses only those statements of a Python file that an edit has touched.

A history holds thousands of versions of the same large files, and parsing each whole is most of
the work of reading it. The anchors are the same either way.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from bethink.contracts.code import Lines
from bethink_plugins.code.git.syntax.directives import directives_in
from bethink_plugins.code.git.syntax.source import Source
from bethink_plugins.code.git.syntax.statements import Splitter, Statement
from bethink_plugins.code.git.syntax.tokens import (
    KnownFunctions,
    Token,
    joined,
    moved,
    tokens_of_each,
)

# A plain header, and the indent of the body under it.
_CLASS = re.compile(r"""class [^:#"']++:(?:[ \t]*+(?:#.*+)?\n)++([ \t]+)""")
# The characters of the statements that are remembered, which take some 20 bytes each.
_MOST_REMEMBERED = 4_000_000


class _Parsed(NamedTuple):
    children: list[list[Token]]
    directives: list[Token]


class Versions:
    """Opens versions of files, and remembers the parts that they have in common."""

    def __init__(self) -> None:
        self._forget()

    def open(self, path: str, data: bytes, touched: Sequence[int]) -> Source:
        """It is good only for anchors on the touched lines, whose numbers ascend."""
        if len(self.functions) > 20_000 or self._remembered > _MOST_REMEMBERED:
            self._forget()

        source = _PartialSource(path, data, self)
        is_python = source.language and source.language.parser == "python"
        return source if is_python and source.narrow(touched) else Source(path, data)

    def parsed(self, path: str, statement: Statement) -> _Parsed | None:
        """None if it has a syntax error."""
        # A file's first two lines can hold directives that no other can.
        text = "\n" * min(statement.first - 1, 2) + statement.text
        if text not in self._parsed:
            self._parsed[text] = _StatementSource(path, text.encode()).parse(self.functions)
            self._remembered += len(text)

        return self._parsed[text]

    def _forget(self) -> None:
        self.splitter = Splitter()
        self.functions: KnownFunctions = {}
        self._parsed: dict[str, _Parsed | None] = {}
        self._remembered = 0


class _StatementSource(Source):
    def parse(self, known: KnownFunctions) -> _Parsed | None:
        assert self.language
        tree = self._root, self.language, self._numbers
        try:
            if self.is_parsed:
                return _Parsed(tokens_of_each(*tree, known), list(directives_in(*tree)))
        except RecursionError:
            pass

        return None


class _PartialSource(Source):
    """Its tree has the touched statements on their own lines, and `pass` for the others."""

    def __init__(self, path: str, data: bytes, versions: Versions) -> None:
        super().__init__(path, data)
        self._data, self._versions, self._known = data, versions, versions.functions

    def narrow(self, touched: Sequence[int]) -> bool:
        """False if what is left has a syntax error, as a parser recovers by what stands around."""
        self._touched = [
            n for n in touched if 0 < n <= len(self.lines) and self.lines[n - 1].strip()
        ]
        self._statements = self._versions.splitter.split(self.text)
        classes = {each: self._members(each) for each in self._statements if self._is_touched(each)}

        self._keep(classes)
        # A class's own fingerprint takes all of its members.
        names = set(self.names_at(self._touched))
        names -= {name.rpartition(".")[0] for name in names}
        if any(members and names & self._names(each) for each, members in classes.items()):
            self._keep({each: [] for each in classes})

        return self.is_parsed

    @cached_property
    def tokens(self) -> list[Token] | None:
        if (parts := self._parts) is None:
            return self._whole.tokens

        return joined([moved(child, by) for part, by in parts for child in part.children])

    def directives(self, lines: Lines | None) -> list[Token]:
        if lines and not any(lines[0] < end and first <= lines[1] for first, end in self._left_out):
            return super().directives(lines)
        if (parts := self._parts) is None:
            return self._whole.directives(lines)

        found = [each for part, by in parts for each in moved(part.directives, by)]
        found.sort(key=lambda each: each[0] == "[,]")  # as a whole tree gives the comments first
        return [each for each in found if not lines or lines[0] <= each[1] <= lines[1]]

    def _keep(self, touched: dict[Statement, list[Statement]]) -> None:
        """Also whatever may define the same names, as a symbol is all of its definitions."""
        inside = [each for members in touched.values() for each in members[1:]]
        names = {
            n for each in [*touched, *filter(self._is_touched, inside)] for n in self._names(each)
        }
        self._left_out: list[tuple[int, int]] = []

        def reduced(statements: list[Statement], indent: str) -> str:
            texts, is_in_a_gap = [], False
            for each in statements:
                if self._is_touched(each) or not names.isdisjoint(self._names(each)):
                    head, *members = touched.get(each) or [each]
                    texts += [
                        head.text,
                        reduced(members, _indent_of(members[0])) if members else "",
                    ]
                    is_in_a_gap = False
                else:
                    texts += [
                        "" if is_in_a_gap else f"{indent}pass",
                        "\n" * (each.end - each.first),
                    ]
                    self._left_out.append((each.first, each.end + (each.text[-1:] != "\n")))
                    is_in_a_gap = True

            return "".join(texts)

        self._parsed_text = reduced(self._statements, "")
        for name in ("_root", "_numbers", "symbols"):
            self.__dict__.pop(name, None)

    def _members(self, statement: Statement) -> list[Statement]:
        """Of a class: its header, and then each statement of its body."""
        if not (found := _CLASS.match(statement.head)):
            return []

        return self._versions.splitter.split(statement.text, found[1], statement.first)

    def _is_touched(self, statement: Statement) -> bool:
        place = bisect_left(self._touched, statement.first)
        end = statement.end + (statement.text[-1:] != "\n")
        return place < len(self._touched) and self._touched[place] < end

    def _names(self, statement: Statement) -> frozenset[str]:
        return self._versions.splitter.names(statement.text, statement.head)

    @cached_property
    def _parts(self) -> list[tuple[_Parsed, int]] | None:
        """Each with how far down it stands. None if any has a syntax error."""
        parts = []
        for statement in self._statements:
            if (part := self._versions.parsed(self.path, statement)) is None:
                return None
            parts.append((part, max(statement.first - 3, 0)))

        return parts

    @cached_property
    def _whole(self) -> Source:
        return Source(self.path, self._data)


def _indent_of(statement: Statement) -> str:
    return statement.text[: -len(statement.text.lstrip())]
