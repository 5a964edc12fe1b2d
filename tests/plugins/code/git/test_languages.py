"""What counts as a change to a symbol, in each language."""

import pytest

from bethink_plugins.code.git import fingerprints
from bethink_plugins.code.git.syntax.source import Source
from tests.helpers.code import CART

JAVASCRIPT = """\
export class Cart {
  add(item) { this.items.push(item); }
  total(rate = 1) { return sum(this.items, 'cents') * rate; }
}
export const roundUp = (cents) => Math.ceil(cents);
function Old() {}
Old.prototype.size = function () { return 1; };
module.exports.clear = function (cart) { cart.items = []; };
"""
TYPESCRIPT = """\
export interface Item { cents: number; name: string }
export class Cart<T> {
  @memo()
  total(rate: number): number { return this.sum * rate; }
  add(item: T): void { this.items.push(item); }
}
"""
GO = """\
package cart

type Cart struct { items []int }

func (c *Cart) Total(rate int) int { return sum(c.items) * rate }

func (o Order) Total() int { return 7 }
"""
RUST = """\
struct Cart { items: Vec<u32> }

impl<T> Cart<T> {
    #[inline]
    pub fn total(&self, rate: u32) -> u32 { self.sum(1, 2) * rate }
    fn add(&mut self) { self.count += 1; }
}
"""
JAVA = """\
class Cart {
    @Override
    public int total(int rate) { return sum * rate; }
    public int total() { return total(1); }
    void add(Item item) { items.add(item); }
}
"""
C = """\
#define LIMIT (100 + 1)
static int *total(int rate);
struct cart { int sum; };
static int *total(int rate) { return scale(rate, 2); }
void add(struct cart *c) { c->sum++; }
"""
CPP = """\
namespace shop {
class Cart { public: int total(int rate) const; void add() { count++; } };
int Cart::total(int rate) const { return sum * rate; }
template <typename T> T larger(T a, T b) { return a > b ? a : b; }
}
"""
RUBY = """\
class Cart
  def total
    items.sum
  end

  def add(item)
    items << item
  end
end
"""
MARKDOWN = "# Shop\n\n## Install\n\nRun make.\n\n## Use\n\nOpen it.\n"

FILES = {
    "py": CART, "js": JAVASCRIPT, "ts": TYPESCRIPT, "tsx": TYPESCRIPT, "go": GO, "rs": RUST,
    "java": JAVA, "c": C, "cpp": CPP, "rb": RUBY, "md": MARKDOWN,
}  # fmt: skip

HARMLESS = [
    ("py", "Cart.total", '"""In cents."""', '"""In whole cents."""  # really'),
    ("py", "Cart.total", '        """In cents."""\n', ""),
    ("py", "Cart.total", "sum(item.cents for", "sum(\n            item.cents\n            for"),
    ("py", "Cart.total", "append(item)", "insert(0, item)"),
    ("py", "Cart.total", "    ", "\t"),
    ("py", "round_up", "(cents):", "(\n    cents,\n):"),
    ("py", "round_up", "math.ceil(cents / 5) * 5", "(math.ceil(cents/5) \\\n * 5)"),
    ("py", "LIMIT", "import math", "import os"),
    ("py", "Cart", "class Cart:", "class Cart():"),
    ("js", "Cart.total", "'cents') * rate; }", '"cents",) * rate // why\n}'),
    ("js", "Cart#total", "push", "unshift"),
    ("js", "roundUp", "(cents) =>", "cents =>"),
    ("js", "Old.size", "= [];", "= null;"),
    ("js", "clear", "return 1", "return 2"),
    ("ts", "Cart.total", "  total(", "  /** Docs. */\n  total("),
    ("ts", "Item", "number; name: string }", "number,\n name: string;\n}"),
    ("tsx", "Cart.total", "push", "unshift"),
    (
        "go",
        "Cart.Total",
        "{ return sum(c.items) * rate }",
        "{\n\t// All.\n\treturn sum(c.items)*rate\n}",
    ),
    ("go", "Cart.Total", "return 7", "return 8"),
    ("rs", "Cart::total", "    pub fn total", "    /// Docs.\n    pub fn total"),
    ("rs", "Cart::total", "(1, 2)", "(\n1,\n2,\n)"),
    ("rs", "Cart::total", "+= 1", "+= 2"),
    ("java", "Cart.total", "{ return sum * rate; }", "{\n /* All. */ return sum*rate;\n}"),
    ("java", "Cart.total", "items.add", "items.remove"),
    ("c", "total", "{ return scale(rate, 2); }", "\n{\n  return scale(rate,2); // twice\n}"),
    ("c", "total", "sum++", "sum--"),
    ("c", "LIMIT", "(100 + 1)", "(100+1) // most"),
    ("cpp", "Cart::total", "count++", "count--"),
    ("cpp", "shop::larger", "> T larger", ">\nT larger"),
    ("rb", "total", "items << item", "items.push(item)"),
    ("md", "Install", "Open it.", "Start it."),
]
TELLING = [
    ("py", "Cart.total", "@property", "@cached_property"),
    ("py", "Cart.total", "total(self)", "total(self, rate)"),
    ("py", "Cart.total", "item.cents", "item.euros"),
    ("py", "Cart.total", "    def total", "    async def total"),
    ("py", "round_up", "math.ceil(cents / 5) * 5", "math.ceil(cents / (5 * 5))"),
    ("py", "round_up", "* 5", "* 5,"),
    ("py", "LIMIT", "100", "101"),
    ("py", "Cart", "append", "extend"),
    ("js", "Cart.total", "rate = 1", "rate = 2"),
    ("js", "Cart.total", "'cents'", "'cents '"),
    ("js", "roundUp", "export const", "const"),
    ("js", "Old.size", "return 1", "return\n1"),
    ("js", "clear", "= [];", "= null;"),
    ("ts", "Cart.total", "@memo()", "@memo(5)"),
    ("ts", "Cart.total", "rate: number", "rate: bigint"),
    ("ts", "Item", "name: string", "name?: string"),
    ("tsx", "Cart.total", "* rate", "+ rate"),
    ("go", "Cart.Total", "(c *Cart)", "(c Cart)"),
    ("go", "Cart.Total", "* rate", "+ rate"),
    ("go", "Cart", "[]int", "[]int64"),
    ("rs", "Cart::total", "#[inline]", "#[cold]"),
    ("rs", "Cart::total", "pub fn", "fn"),
    ("rs", "Cart::total", "* rate }", "* rate; }"),
    ("java", "Cart.total", "@Override", "@Deprecated"),
    ("java", "Cart.total", "total(1)", "total(2)"),
    ("c", "total", "rate, 2", "rate, 3"),
    ("c", "cart", "int sum", "long sum"),
    ("c", "LIMIT", "100", "200"),
    ("cpp", "Cart::total", "const { return", "{ return"),
    ("cpp", "shop::larger", "typename T", "std::integral T"),
    ("rb", "total", "items.sum", "items.max"),
    ("md", "Install", "Run make.", "Run just."),
]


def outcome(suffix, symbol, before, after):
    path = f"cart.{suffix}"
    anchor = fingerprints.take(Source(path, before), f"{path}::{symbol}" if symbol else path)
    return fingerprints.find(Source(path, after), anchor).outcome


@pytest.mark.parametrize(
    ("suffix", "symbol", "old", "new", "expected"),
    [(*case, "same") for case in HARMLESS] + [(*case, "different") for case in TELLING],
)
def test_an_edit(suffix, symbol, old, new, expected):
    text = FILES[suffix]
    assert old in text

    assert outcome(suffix, symbol, text.encode(), text.replace(old, new).encode()) == expected


@pytest.mark.parametrize("suffix", FILES)
@pytest.mark.parametrize(
    "encode",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "  \n").encode(),
        lambda text: text.rstrip().encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
    ],
    ids=["CRLF", "trailing space", "BOM and no last line end", "UTF-16"],
)
def test_another_form_of_the_same_file(suffix, encode):
    assert outcome(suffix, None, FILES[suffix].encode(), encode(FILES[suffix])) == "same"


@pytest.mark.parametrize(
    ("suffix", "symbol", "before", "old", "new", "expected"),
    [
        ("py", "APPS", "APPS = [1]\nAPPS += [2]", "2", "3", "different"),
        ("py", "f", 'def f(): return f"{a+b:>3} c"', "a+b", "a + b", "same"),
        ("py", "f", 'def f(): return f"{a+b:>3} c"', ":>", ": >", "different"),
        ("py", "D", 'D = {"a": 1}', '"a"', "a", "different"),
        ("js", "f", 'const f = () => ({"a": "b"})', '"a"', "a", "same"),
        ("js", "f", 'const f = () => ({"a": "b"})', '"b"', "b", "different"),
        ("js", "f", "const f = () => `a ${b+1}`", "b+1", "b + 1", "same"),
        ("js", "f", "const f = () => `a ${b+1}`", "a $", "a  $", "different"),
        ("js", "GET", "export const { GET } = make(1)", "1", "2", "different"),
        ("ts", "Size.Big", "enum Size { Small = 1, Big = 2 }", "1", "0", "same"),
        ("tsx", "F", "const F = () => <p>a <b/></p>", "a <", 'a{" "}\n{/* c */}<', "same"),
        ("go", "B", "package p\nconst (\nA = iota\nB\n)", "\nB", "\nN\nB", "different"),
        ("rs", "f", "fn f() { g(|x| x + 1) }", "x + 1", "{ x + 1 }", "same"),
        ("rs", "f", "fn f() { g(|x| x + 1) }", "x + 1", "{ x + 1; }", "different"),
        (
            "c",
            "N",
            "#define N(x) do { \\\n/* c */ \\\na(x); \\\n} while(0)\n",
            "a(",
            "b(",
            "different",
        ),
        ("c", "f", "void f() {\n#if A\ng();\n#endif\n}", "A\n", "A\n\n", "same"),
        (
            "kt",
            "total",
            "if (total() > 0) {\n  x()\n}\nprivate fun total() = 1",
            "= 1",
            "= 2",
            "different",
        ),
        (
            "cs",
            "Total",
            "Total(a,\n  b);\nint Total(int a) {\n  return 1;\n}",
            "1",
            "2",
            "different",
        ),
    ],
)
def test_a_less_usual_form(suffix, symbol, before, old, new, expected):
    assert outcome(suffix, symbol, before.encode(), before.replace(old, new).encode()) == expected


def test_indentation_that_moves_a_statement_is_a_change():
    before = b"def f(x):\n    if x:\n        a()\n        b()\n"

    assert outcome("py", "f", before, before.replace(b"        b()", b"    b()")) == "different"


def test_what_looks_like_a_comment_in_a_string_counts():
    before = b'def f():\n    return "a # b"\n'

    assert outcome("py", "f", before, before.replace(b"# b", b"# c")) == "different"


@pytest.mark.parametrize(
    ("target", "fingerprint"),
    [
        ("cart.py", "tree:539265a39fa151c7:308b357a52f86943"),
        ("cart.py::Cart.total", "tree:1ccd1f8557fa8961:77a2b9ca328863c7"),
        ("cart.py:18-19", "tokens:29:be81:9c5f4431befb62a3:1"),
        ("cart.js::Cart.total", "tree:d352186da8fb6f80:db8470e40ef535ad"),
        ("cart.ts::Cart.total", "tree:ba8b8c9e3f1a346c:18dbac37107b1441"),
        ("cart.go::Cart.Total", "tree:859b3b6390c3b18b:5e9789bf7b555a55"),
        ("cart.rs::Cart::total", "tree:6fb4d171fa320bb9:10b3c29f6413c0d2"),
        ("cart.java::Cart.total", "tree:8084d4231d8aaec5:572559229f7c5c61"),
        ("cart.c::total", "tree:27ea43efdecd3c98:d8dbbc77c4f98c2b"),
        ("cart.cpp::Cart::total", "tree:36bd76d4b22cca15:12ea82c79dcfec00"),
        ("cart.rb::total", "text:49cd9bdf793e2595"),
        ("cart.md", "text:f6dd6f963d6c7291"),
        ("cart.md:3-5", "lines:2:dade:a7fc0e7b20c109e7:1"),
    ],
)
def test_stored_fingerprints_keep_their_meaning(target, fingerprint):
    """Users' stores hold these. A new way to compute them needs a new method name."""
    path = target.partition(":")[0]
    source = Source(path, FILES[path.removeprefix("cart.")].encode())

    assert fingerprints.take(source, target).fingerprint == fingerprint


EMBEDS = (
    "package a\n\n// The page.\n//go:embed a.html\n// More.\nvar page string\n\nvar other int\n"
)
TYPED = "def f():\n    return g()  # type: ignore\n\n\ndef h():\n    return x[1,]\n"


@pytest.mark.parametrize(
    ("target", "text", "old", "new", "outcome"),
    [
        ("a.py", "#!/usr/bin/python2\nx = 1\n", "python2", "python3", "different"),
        ("a.py", "# -*- coding: latin-1 -*-\nx = 1\n", "latin-1", "cp1251", "different"),
        ("a.py::f", TYPED, "  # type: ignore", "", "different"),
        ("a.py:2-2", TYPED, "  # type: ignore", "", "different"),
        ("a.py::h", TYPED, "[1,]", "[1]", "different"),
        ("a.py::h", TYPED, "[1,]", "[1,]  # type: ignore", "different"),
        ("a.go", "//go:build linux\n\npackage a\n", "linux", "darwin", "different"),
        ("a.go::page", EMBEDS, "a.html", "b.html", "different"),
        (
            "a.ts::f",
            "// @ts-expect-error\nconst f = g();\n",
            "// @ts-expect-error\n",
            "",
            "different",
        ),
        ("a.py::f", TYPED, "# type: ignore", "#type:ignore  # since 3.9", "same"),
        ("a.py::f", TYPED, "[1,]", "[1]", "same"),
        ("a.py::h", TYPED, "  # type: ignore", "", "same"),
        ("a.py::h", TYPED, "[1,]", "[ 1 , ]  # noqa", "same"),
        ("a.py", "x[1, 2,]  # The type: a pair\n", "2,]  # The type: a pair", "2]", "same"),
        ("a.go::page", EMBEDS, "More", "Less", "same"),
        ("a.go::other", EMBEDS, "a.html", "b.html", "same"),
        ("a.go::other", EMBEDS.replace("\n\nvar", "\nvar"), "a.html", "b.html", "same"),
    ],
)
def test_a_comment_or_comma_that_a_compiler_reads_is_code(target, text, old, new, outcome):
    path = target.partition(":")[0]
    anchor = fingerprints.take(Source(path, text.encode()), target)
    changed = Source(path, text.replace(old, new).encode())

    assert fingerprints.find(changed, anchor).outcome == outcome

    anchor.directives = None  # as version 0.2 stored it
    assert fingerprints.find(changed, anchor).outcome == "same"
