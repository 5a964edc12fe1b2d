"""Reduces a syntax tree to what a formatter would leave alone.

Tokens keep the tree's shape as brackets. Node kinds are left out, as grammars rename them.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING

from bethink.contracts.code import Lines
from bethink_plugins.code.git.syntax.languages import Language
from bethink_plugins.code.git.syntax.positions import LineNumbers

if TYPE_CHECKING:
    from ast_grep_py import SgNode

# The text, and its line from 1; 0 for the brackets that give the shape.
Token = tuple[str, int]

_OPEN, _CLOSE = ("\x01", 0), ("\x02", 0)
_STATEMENTS = ("_statement", "_definition")
_PLAIN_LEAVES = {"identifier", *"()[]{}.,:="}
_CLOSERS = (")", "]", "}", ">")

_OPTIONAL_PARENTHESES = set(
    "parenthesized_expression parenthesized_type tuple tuple_pattern with_clause formal_parameters"
    " import_from_statement future_import_statement".split()
)
_TUPLES = set(
    "tuple tuple_pattern tuple_expression tuple_type expression_list pattern_list".split()
)
_COUNTED = _OPTIONAL_PARENTHESES | _TUPLES | {"block"}
_MAY_BE_EMPTY = {"expression_statement", "argument_list", "jsx_expression", "jsx_text"}
_INSIGNIFICANT = "\n line_continuation comment line_comment block_comment html_comment".split(" ")
_LOOP_HEADS = ("for_clause", "for_statement")
_OPTIONAL_COMMAS = ("match_arm", "interface_body", "object_type")
_NUMBERS = set(
    "number integer float int_literal float_literal integer_literal number_literal".split()
)
# A grammar hides some of the text of these from their children.
_LITERALS = re.compile(r"(?<!template_)string$|(?:string|char|rune|character)_literal$|^regex$")
_STRING = re.compile(r"(\w*)(\"\"\"|'''|\"|')(.*)\2", re.DOTALL)
_SPACE_IN_A_FIELD = re.compile(r'("[^"]*"|:.*)|(?<!\w) +| +(?!\w)')
# Each escaped quote in a string that is never closed would be followed to the end again.
_MACRO_STRING = r'(?<!\\)"(?:[^"\\]|\\.)*+"|"(?:[^"\\]|\\.){0,200}+"'
_MACRO_NOISE = re.compile(rf"({_MACRO_STRING})|//.*|\\\n|(?<!\w)\s+|\s+(?!\w)")


def tokens_of(node: SgNode, language: Language, numbers: LineNumbers) -> list[Token]:
    tokens: list[Token] = []
    _add(node, node.kind(), language, numbers, tokens)
    return tokens


def within(tokens: list[Token], lines: Lines) -> list[Token]:
    first, last = lines
    places = [place for place, (_, line) in enumerate(tokens) if first <= line <= last]
    return tokens[places[0] : places[-1] + 1] if places else []


def packed(tokens: Iterable[Token]) -> str:
    """Their texts in one string, which is what a fingerprint hashes."""
    return "\0".join([text for text, _ in tokens])


def packed_node(node: SgNode, kind: str, language: Language, known: dict[str, str]) -> str:
    """`packed(tokens_of(...))`, but several times faster.

    `known` keeps the answers for statements. So give it only one language, without syntax errors.
    """
    text = node.text() if kind.endswith(_STATEMENTS) else ""
    if text in known:
        return known[text]
    if _is_literal(kind) or not (inside := node.children()):
        return _text(node, kind)

    children = []
    for child_kind, child in _significant(node, kind, inside, language.optional_semicolons):
        is_plain = child_kind in _PLAIN_LEAVES
        children.append(
            child.text() if is_plain else packed_node(child, child_kind, language, known)
        )

    result = packed_parent(children)
    if text:
        known[text] = result

    return result


def packed_children(node: SgNode, language: Language, known: dict[str, str]) -> list[str]:
    children = _significant(node, node.kind(), node.children(), language.optional_semicolons)
    return [packed_node(child, kind, language, known) for kind, child in children]


def packed_parent(children: list[str]) -> str:
    return "\0".join(filter(None, [_OPEN[0], *children, _CLOSE[0]] if children[1:] else children))


def _add(
    node: SgNode, kind: str, language: Language, numbers: LineNumbers, tokens: list[Token]
) -> None:
    if _is_literal(kind) or not (inside := node.children()):
        if text := _text(node, kind):
            tokens.append((text, numbers.first(node)))
        return

    children = _significant(node, kind, inside, language.optional_semicolons)
    if len(children) > 1:
        tokens.append(_OPEN)
    for child_kind, child in children:
        _add(child, child_kind, language, numbers, tokens)
    if len(children) > 1:
        tokens.append(_CLOSE)


@cache
def _is_literal(kind: str) -> bool:
    return bool(_LITERALS.search(kind))


@cache
def _dropped_from(kind: str, optional_semicolons: bool) -> set[str]:
    dropped = set(_INSIGNIFICANT)
    if optional_semicolons and kind not in _LOOP_HEADS:
        dropped |= {";", "empty_statement"}
    if kind in _OPTIONAL_COMMAS:
        dropped.add(",")
    if kind == "union_type":
        dropped.add("|")

    return dropped


def _significant(
    node: SgNode, kind: str, inside: list[SgNode], optional_semicolons: bool
) -> list[tuple[str, SgNode]]:
    """Its children that count, each with its kind."""
    dropped = _dropped_from(kind, optional_semicolons)
    children = [
        (child_kind, child)
        for child in inside
        if (child_kind := child.kind()) not in dropped
        and not (child_kind in _MAY_BE_EMPTY and _is_insignificant(child, child_kind, kind))
    ]
    items = sum(each not in ("(", ")", ",") for each, _ in children) if kind in _COUNTED else 0

    if kind in _OPTIONAL_PARENTHESES and items:
        children = [pair for pair in children if pair[0] not in ("(", ")")]

    if kind == "block" and items == 3 and _is_bare_in_rust(node):
        children = children[1:2]

    # A trailing comma matters only where it makes a tuple of one.
    last = len(children) - 1 - (bool(children) and children[-1][0] in _CLOSERS)
    if last > 0 and children[last][0] == "," and not (kind in _TUPLES and items == 1):
        del children[last]

    return children


def _is_bare_in_rust(block: SgNode) -> bool:
    """rustfmt adds or drops the braces of a closure's or an arm's one expression."""
    parent = block.parent()
    return parent is not None and parent.kind() in ("closure_expression", "match_arm")


def _is_insignificant(node: SgNode, kind: str, parent: str) -> bool:
    """A docstring, the brackets of `class Cart():`, or the space between JSX's tags."""
    if kind == "expression_statement" and parent in ("block", "module"):
        return [child.kind() for child in node.children()] in (["string"], ["concatenated_string"])
    if kind == "argument_list" and parent == "class_definition":
        return not node.named_children()
    if kind == "jsx_expression":
        inside = (child for child in node.named_children() if child.kind() != "comment")
        return all(child.text() in ('" "', "' '") for child in inside)

    return kind == "jsx_text" and node.text().isspace()


def _text(node: SgNode, kind: str) -> str:
    if kind == "concatenated_string":
        parts = [_string(part.text()) for part in node.children() if part.kind() != "comment"]
        prefixes = "".join(sorted({letter for prefix, _ in parts for letter in prefix}))
        return prefixes + '"' + "".join(content for _, content in parts)

    text = node.text()
    if kind in ("string", "string_literal") and node.is_named():
        return text[1:-1] if _is_quoted_key(node, text) else '"'.join(_string(text))
    if kind == "preproc_arg":
        return _MACRO_NOISE.sub(r"\1", text)
    if kind == "jsx_text":
        return " ".join(text.split())

    return text.lower().replace("_", "") if kind in _NUMBERS else text


def _is_quoted_key(node: SgNode, text: str) -> bool:
    """In JavaScript, `{"a": 1}` is `{a: 1}`."""
    pair = node.parent() if text[1:-1].isidentifier() else None
    holder = pair.parent() if pair and pair.kind() == "pair" and not node.prev() else None
    return holder is not None and holder.kind() == "object"


def _string(text: str) -> tuple[str, str]:
    """Its prefix and content, whichever quotes it has."""
    if not (found := _STRING.fullmatch(text)):
        return "", "" if text == "\\\n" else text

    prefix, content = set(found[1].lower()) - {"u"}, found[3]
    if "\\" not in content:
        prefix.discard("r")
    elif "r" not in prefix:
        content = re.sub(r"\\(?:(['\"])|\n)|(\\\\)", r"\1\2", content)
    if "f" in prefix:
        content = re.sub(r"\{[^{}]*\}", _replacement_field, content)

    return "".join(sorted(prefix)), content


def _replacement_field(found: re.Match[str]) -> str:
    """Of an f-string. Space counts in its strings and its format, and between words."""
    return _SPACE_IN_A_FIELD.sub(r"\1", found[0].replace("'", '"'))
