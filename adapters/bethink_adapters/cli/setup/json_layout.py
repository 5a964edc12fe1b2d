"""The white space, commas and comments around the items of one JSON object or list.

`Container.remove` takes away exactly what `Container.insert` adds.
"""

import json
import re
from dataclasses import dataclass, replace
from typing import Any

# These see only the gaps between items, which hold nothing but white space and comments.
_REST_OF_LINE = re.compile(r"(?:[ \t]|/\*.*?\*/|//[^\r\n]*)*+(?=\r?\n)", re.DOTALL)
_CLOSED_COMMENTS = re.compile(r"(?:\s|/\*.*?\*/|//[^\n]*\n)*+", re.DOTALL)


@dataclass(frozen=True)
class Style:
    newline: str
    indent: str
    # The indentation of the line on which a value starts.
    margin: str = ""
    # After a colon, and after a comma within a line.
    space: str = " "
    is_one_line: bool = False
    has_trailing_comma: bool = False

    def dumps(self, value: Any) -> str:
        text = json.dumps(
            value,
            ensure_ascii=False,
            indent=None if self.is_one_line else self.indent,
            separators=("," + (self.space if self.is_one_line else ""), ":" + self.space),
        )
        if self.has_trailing_comma:
            text = re.sub(r"\n(?=[ \t]*+[]}])", ",\n", text)

        # An escape stands for a lone surrogate, which JSON can hold and UTF-8 cannot.
        text = text.encode(errors="backslashreplace").decode()
        return text.replace("\n", self.newline + self.margin)


@dataclass
class Item:
    # The gap since the bracket or the last comma.
    lead: str
    text: str
    before_comma: str = ""


class Container:
    def __init__(self, brackets: str, items: list[Item], tail: str, style: Style) -> None:
        """`tail` is the gap before the closing bracket. `style` is that of the parent."""
        self._brackets, self.items, self._tail = brackets, items, tail
        self._margin = style.margin

        margins = [item.lead.rpartition("\n")[2] for item in items if "\n" in item.lead]
        margin = style.margin + style.indent
        if margins:
            margin = margins[-1][: len(margins[-1]) - len(margins[-1].lstrip())]

        if margins or "\n" in tail:
            is_one_line = False
        else:
            is_one_line = bool(items or tail.strip()) or style.is_one_line

        self.style = replace(style, margin=margin, is_one_line=is_one_line)

    def text(self) -> str:
        items = ",".join(item.lead + item.text + item.before_comma for item in self.items)
        comma = "," if self.items and self.style.has_trailing_comma else ""
        return self._brackets[0] + items + comma + self._tail + self._brackets[1]

    def insert(self, place: int, key: str | None, value: Any) -> None:
        style, gap = self.style, self._gap(place)
        name = "" if key is None else f"{style.dumps(key)}:{style.space}"
        separator = style.space if style.is_one_line else style.newline + style.margin

        # A comment stays on the line that it is about. In an empty container, they all come first.
        comments = 0 if self.items else len(gap.rstrip())
        line = _REST_OF_LINE.match(gap, comments)

        if not self.items and style.is_one_line:
            lead, rest = gap, ""
        elif not self.items and not comments:
            # The old white space stays, or `remove` could not tell "{}" from "{\n}".
            lead, rest = gap + separator, style.newline + self._margin
        elif line or place == len(self.items):
            end = line.end() if line else len(gap.rstrip())
            lead, rest = gap[:end] + separator, gap[end:]
        else:
            lead, rest = gap, style.space

        self._set_gap(place, rest)
        self.items.insert(place, Item(lead, name + style.dumps(value)))

    def remove(self, place: int) -> None:
        """The comments around the item stay."""
        item = self.items.pop(place)
        lead, rest = item.lead, item.before_comma + self._gap(place)
        shorter = _without_last_break(lead)

        ends_line = re.match(r"[ \t]*\r?\n", rest)
        ends_container = place == len(self.items) and not rest.strip()

        if not self.items and "\n" not in lead:
            gap = lead + rest
        elif not self.items and not (lead + rest).strip():
            gap = shorter + _without_last_break(rest)
        elif ends_line or (ends_container and _CLOSED_COMMENTS.fullmatch(shorter)):
            gap = shorter + rest
        else:
            gap = lead + rest.lstrip(" \t")

        self._set_gap(place, gap)

    def _gap(self, place: int) -> str:
        return self.items[place].lead if place < len(self.items) else self._tail

    def _set_gap(self, place: int, gap: str) -> None:
        if place < len(self.items):
            self.items[place].lead = gap
        else:
            self._tail = gap


def _without_last_break(gap: str) -> str:
    """Nor with the indentation after it."""
    gap = gap.rstrip(" \t")
    return gap.removesuffix("\r\n" if gap.endswith("\r\n") else "\n")
