"""Finds the passages of a reStructuredText file that say something. It follows no `include`."""

import re
from collections.abc import Iterator

from bethink_plugins.code.guidance.packing import Passage

_ADORNMENT = re.compile(r"([!-/:-@\[-`{-~])\1++")
_DIRECTIVE = re.compile(r"\.\. ++((?:[\w+.-]++:(?!:))*+[\w+.-]++) ?::(?: |$)")
# Their text is elsewhere, or is not for a reader.
_WITHOUT_TEXT = frozenset(
    """
    contents currentmodule default-role figure highlight image include index literalinclude meta
    module raw role rst-class sectnum toctree
    """.split()
)
_FILE_FIELD = re.compile(r":(?:orphan|tocdepth|nosearch):.*")
_ROLE = re.compile(r"(?<![\w`:]):(?:[\w+.-]++:){1,2}`[~!]?([^`<]++)(?:<[^`<>]*+>)?`")
# docutils takes a rule that is this long for an underline, even under a longer title.
_SURELY_AN_UNDERLINE = 4
_LONGEST_TITLE, _MOST_TITLES = 200, 6

_Style = tuple[str, bool]


def rst_passages(body: str) -> Iterator[Passage]:
    lines = [line.rstrip() for line in body.split("\n")]
    # The order in which the styles first appear gives their levels.
    levels: dict[_Style, int] = {}
    titles: dict[int, str] = {}
    heading, start = "", 0

    while start < len(lines):
        if not lines[start]:
            start += 1
        elif found := _title_at(lines, start):
            title, style, start = found
            level = levels.setdefault(style, len(levels))
            titles = {n: text for n, text in titles.items() if n < level} | {level: title}
            heading = " > ".join(list(titles.values())[-_MOST_TITLES:])
        else:
            end = _end_of_block(lines, start)
            if _says_something(block := lines[start:end]):
                yield Passage(heading, start, _without_roles("\n".join(block)))
            start = end


def _title_at(lines: list[str], at: int) -> tuple[str, _Style, int] | None:
    """Its text, its style, and the index of the line after it."""
    first, second, third = [*lines[at : at + 3], "", ""][:3]

    if _ADORNMENT.fullmatch(first):
        title, style, end = second.strip(), (first[0], True), at + 3
        is_title = bool(title and _ADORNMENT.fullmatch(third)) and third[0] == first[0]
    else:
        title, style, end = first, (second[:1], False), at + 2
        is_long_enough = len(second) >= min(len(first), _SURELY_AN_UNDERLINE)
        is_title = bool(_ADORNMENT.fullmatch(second)) and is_long_enough and not first[0].isspace()

    text = _without_roles(title[:_LONGEST_TITLE]).replace("`", "")
    return (text, style, end) if is_title else None


def _end_of_block(lines: list[str], start: int) -> int:
    """A paragraph or a directive, with all that is indented under it."""
    end, is_directive = start + 1, _is_explicit(lines[start])

    for at in range(start + 1, len(lines)):
        if line := lines[at]:
            if not line[0].isspace() and (at > end or is_directive):
                break
            end = at + 1

    return end


def _says_something(block: list[str]) -> bool:
    if not _is_explicit(block[0]):
        is_field = _FILE_FIELD.fullmatch(block[0])
        return not is_field and any(character.isalpha() for line in block for character in line)

    # Otherwise it is a comment, a link's target or a substitution.
    if not (directive := _DIRECTIVE.match(block[0])) or directive[1] in _WITHOUT_TEXT:
        return False

    has_body = any(line and not line.lstrip().startswith(":") for line in block[1:])
    return has_body or not directive[1].startswith("auto")


def _is_explicit(line: str) -> bool:
    return line == ".." or line.startswith((".. ", "__ "))


def _without_roles(text: str) -> str:
    return _ROLE.sub(lambda role: f"`{role[1].strip()}`", text)
