"""Finds what looks like a comment or like formatting, and is read by a compiler or a checker."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache, partial
from typing import TYPE_CHECKING

from bethink_plugins.code.git.syntax.languages import Language
from bethink_plugins.code.git.syntax.positions import LineNumbers
from bethink_plugins.code.git.syntax.tokens import Token

if TYPE_CHECKING:
    from ast_grep_py import SgNode

# Those for linters and formatters are left out, as they say nothing of what the code does.
_IN_PYTHON = re.compile(r"#\s*(?:type|mypy|pyright|cython):[^#]*")
_ATOP_PYTHON = re.compile(r"^#!.*|coding[:=]\s*[-\w.]+")
_IN_GO = re.compile(r"^//(?:go:\w|export |line | ?\+build ).*")
_IN_JAVASCRIPT = re.compile(
    r"^///\s*<(?:reference|amd).*|@ts-(?:ignore|expect-error|nocheck|check)|@jsx\w* \S+|@flow\b"
    r"|[#@]__[A-Z_]+__|webpack[A-Z]\w{1,30}:[^*]*|@vite-ignore"
)
TUPLE_INDEX = "[,]"
_MAY_END_AN_INDEX = re.compile(r",\s*+[]#\\]")
_MOST_LINES_ABOVE = 50
_BY_PARSER = {
    "python": _IN_PYTHON,
    "go": _IN_GO,
    **dict.fromkeys(("javascript", "typescript", "tsx"), _IN_JAVASCRIPT),
}


def directives_in(root: SgNode, language: Language, numbers: LineNumbers) -> Iterator[Token]:
    """Each with the line that it applies to, and without white space."""
    if (pattern := _BY_PARSER.get(language.parser)) is None:
        return

    is_python = language.parser == "python"
    line_of_its_code = cache(partial(_line_of_its_code, numbers.lines))

    # Searching the text is far cheaper than walking the tree.
    may_have_one = (
        not is_python or "#" in "".join(numbers.lines[:2]) or pattern.search(numbers.text)
    )

    for comment in root.find_all(kind="comment") if may_have_one else ():
        text, start = comment.text(), numbers.first(comment) - 1
        found = pattern.findall(text)
        if is_python and start < 2:
            found += _ATOP_PYTHON.findall(text)

        if found:
            line = start if is_python else line_of_its_code(start)
            yield from (("".join(directive.split()), line + 1) for directive in found)

    if is_python and _MAY_END_AN_INDEX.search(numbers.text):  # `x[1,]` has a tuple for its index
        for subscript in root.find_all(kind="subscript", has={"regex": "^,$"}):
            if len(subscript.field_children("subscript")) == 1:
                yield TUPLE_INDEX, numbers.first(subscript)


def _line_of_its_code(lines: list[str], index: int) -> int:
    """A comment on a line of its own is about the code just below."""
    last = min(index + _MOST_LINES_ABOVE, len(lines) - 1)
    while index < last and lines[index].lstrip().startswith(("//", "/*", "*")):
        index += 1

    return index
