"""Symbols and their lines, in files of awkward shapes."""

from ast_grep_py import SgRoot

from bethink_plugins.code.git.syntax.positions import LineNumbers
from bethink_plugins.code.git.syntax.source import Source
from bethink_plugins.code.git.targets import targets_for
from tests.helpers.awkward import SHAPES
from tests.helpers.code import edit, status
from tests.helpers.repositories import write


def test_a_nodes_lines_are_the_parsers_own_whatever_the_characters():
    text = (
        "// 购物车 \U0001f6d2\n#define é 1\n\nint f(\n  int a) { /* \x0c\u2028 */\n return 1; }\n"
    )
    numbers, nodes = LineNumbers(text), SgRoot(text, "c").root().find_all(regex=".")
    ranges = [node.range() for node in nodes]

    assert len(nodes) > 20
    assert [numbers.first(node) for node in nodes] == [r.start.line + 1 for r in ranges]
    assert [numbers.last(node) for node in nodes] == [
        r.end.line + (r.end.column > 0) for r in ranges
    ]


def test_a_function_of_a_minified_file_is_told_from_its_neighbours(store, shop):
    write(shop, {"a.min.js": SHAPES["minified functions"](3000)})
    id = store.remember("It adds seven", files=["a.min.js::f7"]).id

    edit(shop, "a.min.js", "a+8}", "a-8}")
    assert status(store, id) == "fresh"
    edit(shop, "a.min.js", "a+7}", "a-7}")
    assert status(store, id) == "changed"


def test_a_counted_constant_of_go_starts_with_the_first_of_its_block():
    source = Source("a.go", b"package a\nconst (\nA = iota\nB\nC\n)\nconst (\nD = 1\nE = 2\n)\n")

    assert [node.text() for node in source.symbols["B"].nodes] == ["A = iota", "B"]
    assert [source.symbols[name].lines for name in "CE"] == [(3, 5), (9, 9)]
    assert targets_for(source, [4, 6, 9]) == ["a.go::B", "a.go::E"]


def test_definitions_nested_without_end_give_a_hundred_symbols():
    source = Source("a.js", SHAPES["nested functions"](5000).encode())

    assert len(source.symbols) == 100
