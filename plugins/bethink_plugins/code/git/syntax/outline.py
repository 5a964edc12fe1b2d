"""Finds the symbols in a syntax tree."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from bethink.contracts.code import Lines
from bethink_plugins.code.git.syntax.languages import Language
from bethink_plugins.code.git.syntax.positions import LineNumbers, offsets_of

if TYPE_CHECKING:
    from ast_grep_py import SgNode

_NAME_FIELDS = ("name", "declarator", "left", "key", "property")
_PATTERNS = ("pattern_list", "tuple_pattern", "object_pattern", "array_pattern")
_UNLABELLED_DECLARATORS = ("reference_declarator", "parenthesized_declarator")
_TYPE_ARGUMENTS = re.compile(r"(?<=\w)(?:<[^()]*>|\[.*\])")
_NO_PART_OF_A_NAME = re.compile(
    r"^(?:(?:module\.)?exports|this)\.|\.prototype(?=\.)|^[&*]+(?:mut )?"
)
_NAME = re.compile(r"(?:[\w$#~-]+\.)*(?:[\w$#~-]+|operator\W{1,3})")
# Each level makes the names longer, and a node's parent slower to find.
_DEEPEST = 100


@dataclass
class Symbol:
    """All the definitions under one name, such as overloads, or a getter and its setter."""

    name: str
    spans: list[Lines] = field(default_factory=list)
    # Inside a function, or a field: an edit to it is an edit to what holds it.
    minor: bool = False
    # The nodes without their decoration.
    definitions: list[SgNode] = field(default_factory=list)
    # For each definition, a list of nodes and how many of the first are its own. Go's constants
    # share one list, as a copy for each would take room by the square.
    parts: list[tuple[list[SgNode], int]] = field(default_factory=list)

    @property
    def nodes(self) -> list[SgNode]:
        return [node for nodes, count in self.parts for node in nodes[:count]]

    @property
    def lines(self) -> Lines:
        return self.spans[0][0], self.spans[-1][1]


class _Enclosing(NamedTuple):
    end: int
    prefix: str
    in_function: bool
    in_value: bool


def normal_name(written: str) -> str:
    """`Cart.total`, also for `Cart::total`, `Cart#total`, `Cart<T>::total` and `Cart.total()`."""
    name = re.sub(r"(?<=\w)#", ".", _TYPE_ARGUMENTS.sub("", written).replace("::", "."))
    name = name.strip("\"' ") if "operator" in name else name.strip("\"' ").removesuffix("()")
    return "".join(_NO_PART_OF_A_NAME.sub("", name).split())


def outline(root: SgNode, language: Language, numbers: LineNumbers) -> dict[str, Symbol]:
    # A prototype, or a function inside a callback, counts only where nothing else has its name.
    firm: dict[str, Symbol] = {}
    weak: dict[str, Symbol] = {}
    counted = _counted_constants(root) if "const_spec" in language.values else {}
    declares_several = cache(_declares_several)

    for name, node, around in _definitions(root, language):
        is_weak = around.in_function or _is_prototype(node)
        is_field = node.kind() in language.values and not _is_function(node, language)
        minor = bool(around.prefix) and (around.in_function or (is_field and around.in_value))

        symbol = (weak if is_weak else firm).setdefault(name, Symbol(name, minor=minor))
        nodes, count = counted.get(node) or _with_decoration(node, language, declares_several)
        symbol.parts.append((nodes, count))
        symbol.definitions.append(node)
        symbol.spans.append((numbers.first(nodes[0]), numbers.last(nodes[count - 1])))

    return weak | firm


def bodies_of(symbol: Symbol, language: Language) -> list[SgNode]:
    """A variable has none, and neither has a function that is only declared."""
    bodies = []

    for node in symbol.definitions:
        if node.kind() in language.values and _is_function(node, language):
            node = node.field("value") or node.field("right") or node
        elif node.kind() in language.values:
            continue

        # What a type or a macro stands for is its body.
        labels = ("body", "value", "type") if node.kind() in language.types else ("body", "value")
        body = next(filter(None, map(node.field, labels)), None)
        bodies += [body] if body else [c for c in node.children() if c.kind() == "macro_rule"]

    return bodies


def _definitions(root: SgNode, language: Language) -> Iterator[tuple[str, SgNode, _Enclosing]]:
    kinds = language.functions | language.types | language.values
    kinds |= language.closures | language.scopes
    stack = [_Enclosing(offsets_of(root)[1] + 1, "", False, False)]

    for node in root.find_all(any=[{"kind": kind} for kind in kinds]):
        kind, (start, end) = node.kind(), offsets_of(node)
        while start >= stack[-1].end and len(stack) > 1:
            stack.pop()
        if len(stack) > _DEEPEST:
            continue

        around = stack[-1]
        is_value = kind in language.values and not _is_function(node, language)
        if is_value and (around.in_function or (kind == "pair" and not around.prefix)):
            continue

        names = [] if kind in language.closures else _names(node)
        if kind not in language.scopes:
            yield from ((around.prefix + name, node, around) for name in names)

        # In `a = b = 1`, and `typedef struct b {} a`, b is no member of a.
        lends_name = len(names) == 1 and kind not in ("assignment", "declaration")
        lends_name &= kind != "type_definition" or not _has_a_tag(node)
        stack.append(
            _Enclosing(
                end,
                f"{around.prefix}{names[0]}." if lends_name else around.prefix,
                around.in_function or kind in language.functions or kind in language.closures,
                around.in_value or is_value or (kind in language.types and kind[:5] != "class"),
            )
        )


def _names(node: SgNode) -> list[str]:
    kind = node.kind()
    if kind.endswith("_specifier") and not node.field("body"):  # a use, as in `struct cart *c`
        return []

    labelled = (node.field_children(label) for label in _NAME_FIELDS)
    parts = node.field_children("type") if kind == "impl_item" else next(filter(None, labelled), [])
    if parts and parts[0].kind() in _PATTERNS:
        parts = [part.field("value") or part for part in parts[0].named_children()]

    owner = ""
    if (receiver := node.field("receiver")) and (of_type := receiver.find(kind="type_identifier")):
        owner = f"{of_type.text()}."

    names = (owner + normal_name(_declared(part).text()[:500]) for part in parts)
    return [name for name in names if _NAME.fullmatch(name) and name != "module.exports"]


def _declared(node: SgNode) -> SgNode:
    """The name inside C's `*(*name)(int)`."""
    while True:
        is_unlabelled = node.kind() in _UNLABELLED_DECLARATORS
        inner = node.named_children()[-1:] if is_unlabelled else node.field_children("declarator")
        if not inner:
            return node
        node = inner[0]


def _is_function(node: SgNode, language: Language) -> bool:
    value = node.field("value") or node.field("right")
    return value is not None and value.kind() in language.closures


def _is_prototype(node: SgNode) -> bool:
    is_declaration = node.kind() in ("declaration", "field_declaration")
    while is_declaration and (inner := node.field("declarator")):
        if "function_declarator" in (node := inner).kind():
            return True

    return False


def _has_a_tag(typedef: SgNode) -> bool:
    of_type = typedef.field("type")
    return bool(of_type and of_type.field("name"))


def _counted_constants(root: SgNode) -> dict[SgNode, tuple[list[SgNode], int]]:
    """In Go, the constants above one decide its value if their block counts with `iota`."""
    blocks = (block for block in root.find_all(kind="const_declaration") if block.find(kind="iota"))
    lists = ([spec for spec in b.children() if spec.kind() == "const_spec"] for b in blocks)
    return {spec: (specs, count) for specs in lists for count, spec in enumerate(specs, 1)}


def _declares_several(wrapper: SgNode) -> bool:
    """`const a = 1, b = 2` is two symbols."""
    return sum(child.kind() == "variable_declarator" for child in wrapper.children()) > 1


def _with_decoration(
    node: SgNode, language: Language, declares_several: Callable[[SgNode], bool]
) -> tuple[list[SgNode], int]:
    while (parent := node.parent()) and parent.kind() in language.wrappers:
        if declares_several(parent):
            break
        node = parent

    nodes = [node]
    while language.prefixes and (before := node.prev()):
        if before.kind() in language.prefixes:
            nodes.append(before)
        elif "comment" not in before.kind():
            break
        node = before

    return nodes[::-1], len(nodes)
