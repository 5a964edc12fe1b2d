"""Reads and edits JSON that may have comments and trailing commas.

The json module decides what is valid and what it means. ast-grep says where each part is, with
JavaScript's grammar, as its JSON grammar has no trailing commas.
"""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

from bethink_adapters.cli.setup.json_layout import Container, Item, Style
from bethink_support.line_diff import LineMatcher
from bethink_support.wheels import has_parser

if TYPE_CHECKING:
    from ast_grep_py import Rule, SgNode

_BOM = "\ufeff"
# A file that had only comments gets this, so that the braces can go again with our last entry.
_OUR_BRACES = "\n{ // added by bethink setup\n}"
# By itself, JavaScript would read an object as a block.
_CALL = "f("

# A place among the old items, and the key or index on each side that has one.
_Change = tuple[int, Any, Any]


def loads(text: str) -> Any:
    """A text without a value is an empty object. Raises ValueError."""
    text = text.removeprefix(_BOM)

    try:
        return _strict_loads(text)
    except json.JSONDecodeError as error:
        if not has_parser():
            raise ValueError(
                f"{error}; comments and trailing commas need ast-grep-py, which is not installed"
            ) from None

    return _strict_loads(_as_plain_json(text))


def rewritten(text: str, new_data: Any) -> str:
    """The text with the smallest edits that make it hold `new_data`. New keys come last."""
    if text.startswith(_BOM):
        return _BOM + rewritten(text[1:], new_data)

    old_data = loads(text)
    if _canonical(old_data) == _canonical(new_data):
        return text

    indent = re.search(r'^([ \t]+)"', text, flags=re.MULTILINE)
    style = Style("\r\n" if "\r\n" in text else "\n", indent[1] if indent else "  ")
    if not (text.strip() and has_parser()):
        return style.dumps(new_data) + style.newline

    braces = _OUR_BRACES.replace("\n", style.newline)
    arguments = _tree(text).find(kind="arguments")
    if arguments is None:
        raise ValueError("the parser cannot read it")

    if not (values := _values(arguments)):
        comments = text.rstrip("\r\n")
        return rewritten(comments + braces + text[len(comments) :], new_data)

    start, end = _span(values[0])
    edited = _edited(text, values[0], old_data, new_data, style)
    return (text[:start] + edited + text[end:]).replace(braces, "")


def _edited(text: str, node: SgNode, old: Any, new: Any, style: Style) -> str:
    """The new text of one value. `style` is that of the place where it stands."""
    if not any(isinstance(old, kind) and isinstance(new, kind) for kind in (dict, list)):
        return style.dumps(new)

    nodes = _values(node)
    container = _container(text, node, style)

    # From the end, so that the places before an edit stay right.
    for place, old_key, new_key in reversed(list(_changes(old, new))):
        if old_key is None:
            container.insert(place, new_key if isinstance(new, dict) else None, new[new_key])
        elif new_key is None:
            container.remove(place)
        else:
            value = nodes[place].field("value") or nodes[place]
            name = text[_span(nodes[place])[0] : _span(value)[0]]
            inner = replace(container.style, margin=_margin(text, nodes[place]))
            edited = _edited(text, value, old[old_key], new[new_key], inner)
            container.items[place].text = name + edited

    return container.text()


def _changes(old: Any, new: Any) -> Iterator[_Change]:
    if isinstance(old, dict):
        for place, key in enumerate(old):
            if key not in new:
                yield place, key, None
            elif _canonical(old[key]) != _canonical(new[key]):
                yield place, key, key

        yield from ((len(old), None, key) for key in new if key not in old)
        return

    before, after = ([_canonical(item) for item in side] for side in (old, new))
    in_place = _paired(range(len(old)), range(len(new)))
    shifted = [
        change
        for kind, start, end, new_start, new_end in LineMatcher(before, after).get_opcodes()
        if kind != "equal"
        for change in _paired(range(start, end), range(new_start, new_end))
    ]

    # In place if that is no worse: among equal items, the matcher may pair the wrong two.
    in_place = [c for c in in_place if None in c or before[c[0]] != after[c[0]]]
    yield from min(in_place, shifted, key=len)


def _paired(old: range, new: range) -> list[_Change]:
    return [(old.stop if was is None else was, was, now) for was, now in zip_longest(old, new)]


def _container(text: str, node: SgNode, style: Style) -> Container:
    opening, *children, _ = (child for child in node.children() if child.kind() != "comment")
    items: list[Item] = []
    done = _span(opening)[1]

    for child in children:
        start, end = _span(child)
        if child.kind() == ",":
            items[-1].before_comma = text[done:start]
        else:
            items.append(Item(text[done:start], text[start:end]))
        done = end

    if children:
        style = replace(style, has_trailing_comma=children[-1].kind() == ",")
        if value := children[0].field("value"):
            is_tight = text[_span(value)[0] - 1] == ":"
            style = replace(style, space="" if is_tight else " ")

    brackets = "{}" if node.kind() == "object" else "[]"
    tail = text[done : _span(node)[1] - 1]
    return Container(brackets, items, tail, replace(style, margin=_margin(text, node)))


def _as_plain_json(text: str) -> str:
    """With spaces for comments and trailing commas, so that an error names the right line."""
    value: Rule = {"not": {"any": [{"kind": "comment"}, {"regex": r"^[\[{,]$"}]}}
    past_comments: Rule = {"not": {"kind": "comment"}}
    trailing_comma: Rule = {
        "regex": "^,$",
        "precedes": {"regex": r"^[\]}]$", "stopBy": past_comments},
        "follows": {"all": [value], "stopBy": past_comments},
    }
    pieces, done = [], 0

    for node in _tree(text).find_all(any=[{"kind": "comment"}, trailing_comma]):
        start, end = _span(node)
        pieces += [text[done:start], re.sub(r"[^\n]", " ", text[start:end])]
        done = end

    return "".join(pieces) + text[done:]


def _tree(text: str) -> SgNode:
    from ast_grep_py import SgRoot

    return SgRoot(f"{_CALL}{text}\n)", "javascript").root()


def _values(node: SgNode) -> list[SgNode]:
    return [child for child in node.named_children() if child.kind() != "comment"]


def _span(node: SgNode) -> tuple[int, int]:
    """In characters of the text."""
    where = node.range()
    return where.start.index - len(_CALL), where.end.index - len(_CALL)


def _margin(text: str, node: SgNode) -> str:
    """The indentation of the line on which the node starts."""
    start = _span(node)[0]
    line = text[text.rfind("\n", 0, start) + 1 : start]
    return line[: len(line) - len(line.lstrip())]


def _canonical(value: Any) -> str:
    """For comparing, as in Python `1 == True`."""
    return json.dumps(value, sort_keys=True)


def _strict_loads(text: str) -> Any:
    return json.loads(text, object_pairs_hook=_without_repeats) if text.strip() else {}


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """An edit to one of the two might not be the one that the agent reads."""
    if len(found := dict(pairs)) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"an object has the key {json.dumps(key)} twice")

    return found
