"""An anchor follows a symbol that is renamed, and never guesses."""

import os
import re

import pytest
from msgspec import to_builtins

from tests.helpers.code import CART, edit, status
from tests.helpers.repositories import commit_files, git, write

ROUND_UP = "src/cart.py::round_up"
FUNCTION = CART[CART.index("def round_up") :]
TWIN = FUNCTION.replace("round_up", "twin")

# In each, `walk` becomes `visit` and `Tree` becomes `Graph`.
SOURCES = {
    "a.py": "def walk(n):\n    return [walk(c) for c in n.kids] + [f'{walk(n.up)}']\n\n"
    "class Tree:\n    def size(self) -> 'Tree':\n        return Tree(self.left.size())\n",
    "a.js": "export const walk = (n) => n.kids.map(walk);\n"
    "class Tree {\n  size() { return new Tree(this.left.size()); }\n}\n",
    "a.ts": "export function walk(n: Node): number { return walk(n.up) + 2; }\n"
    "class Tree {\n  size(): Tree { return this.left.size(); }\n}\n",
    "a.tsx": "function walk(n: Node) { return <b>{walk(n.up)}</b>; }\n"
    "class Tree {\n  size() { return this.left.size(); }\n}\n",
    "a.go": "package a\nfunc walk(n *Node) int { return walk(n.up) + 2 }\n"
    "type Tree struct { left *Tree }\nfunc (t *Tree) size() int { return t.left.size() }\n",
    "a.rs": "fn walk(n: &Node) -> u32 { walk(n.up) + 2 }\nstruct Tree { left: Box<Tree> }\n"
    "impl Tree {\n    fn size(&self) -> u32 { self.left.size() }\n}\n",
    "A.java": "class A {\n  int walk(Node n) { return walk(n.up) + 2; }\n}\n"
    "class Tree {\n  Tree() { left = 2; }\n  int size() { return left.size(); }\n}\n",
    "a.c": "int walk(struct node *n) { return walk(n->up) + 2; }\n"
    "struct Tree { struct Tree *left; };\nint size(int n) { return size(n - 2); }\n",
    "a.cpp": "int walk(Node *n) { return walk(n->up) + 2; }\n"
    "class Tree {\n  ~Tree() { delete left; }\n  int size() { return left->size(); }\n};\n",
    "a.rb": "def walk(n)\n  n.kids.map { |c| walk(c) }\nend\n"
    "class Tree\n  def size\n    left.size + 2\n  end\nend\n",
    "a.sh": 'walk() {\n  ls; walk "$1/.."\n}\nsize() {\n  du "$1"\n}\nTree() {\n  find "$1"\n}\n',
}


def anchored(store, target=ROUND_UP):
    memory = store.get(store.remember(f"About the code at {len(target)}", files=[target]).id)
    assert memory.freshness.status == "fresh"
    return memory.id


def as_released(store, target=ROUND_UP):
    """Without what later versions record."""
    id = anchored(store, target)
    code = to_builtins(store.get(id).code)
    for anchor in code["anchors"]:
        del anchor["twins"], anchor["directives"]

    store.call("memory.update", {"id": id, "code": code})
    assert store.get(id).code.anchors[0].twins is None
    return id


def new_name(store, id):
    """None if it is reported as missing."""
    freshness = store.get(id).freshness
    assert freshness.status == ("fresh" if freshness.renamed else "missing")
    return next(iter(freshness.renamed.values()), None)


@pytest.mark.parametrize("path", SOURCES)
def test_functions_methods_and_types_are_followed(store, shop, path):
    commit_files(shop, {path: SOURCES[path]})

    for old, new in [("walk", "visit"), ("size", "count"), ("Tree", "Graph")]:
        write(shop, {path: SOURCES[path]})
        id = anchored(store, f"{path}::{old}")

        write(shop, {path: re.sub(rf"\b{old}\b", new, SOURCES[path])})

        assert (new_name(store, id) or "").rpartition(".")[2] == new
        store.forget(id)


@pytest.mark.parametrize("path", ["a.py", "a.go", "a.rs", "a.cpp"])
def test_a_method_is_followed_when_its_type_is_renamed_too(store, shop, path):
    write(shop, {path: SOURCES[path]})
    id = anchored(store, f"{path}::Tree.size")

    write(shop, {path: SOURCES[path].replace("Tree", "Graph").replace("size", "count")})

    assert new_name(store, id) == "Graph.count"


@pytest.mark.parametrize("anchor", [anchored, as_released])
@pytest.mark.parametrize("is_committed", [False, True])
@pytest.mark.parametrize("way", ["in place", "with its file", "alone in a new file", "elsewhere"])
def test_it_is_followed_wherever_it_goes(store, shop, anchor, is_committed, way):
    commit_files(shop, {"src/money.py": "RATE = 2\n"})
    id, renamed = anchor(store), FUNCTION.replace("round_up", "to_fives")
    whole, rest = CART.replace(FUNCTION, renamed), CART.replace(FUNCTION, "")
    files = {
        "in place": {"src/cart.py": whole},
        "with its file": {"basket.py": whole, "src/cart.py": None},
        "alone in a new file": {"coins.py": renamed, "src/cart.py": None},
        "elsewhere": {"src/money.py": f"RATE = 2\n{renamed}", "src/cart.py": rest},
    }[way]

    (commit_files if is_committed else write)(shop, files)

    assert new_name(store, id) == "to_fives"
    assert store.get(id).locations[ROUND_UP].startswith(f"{next(iter(files))}:")


def test_it_is_followed_without_git(store):
    write(store.project, {"src/cart.py": CART})
    id = anchored(store)

    os.rename(store.project / "src/cart.py", store.project / "basket.py")
    edit(store.project, "basket.py", "round_up(cents)", "to_fives( cents )")

    assert new_name(store, id) == "to_fives"


def test_the_body_may_use_the_new_name_for_something_else(store, shop):
    write(shop, {"a.py": "def add(n):\n    total = add(n - 1)\n    return total\n"})
    id = anchored(store, "a.py::add")

    edit(shop, "a.py", "add", "total")

    assert new_name(store, id) == "total"


@pytest.mark.parametrize(
    "now",
    [
        TWIN.replace("5", "10"),
        TWIN.replace("(cents)", "(cents, step)"),
        TWIN + TWIN.replace("twin", "other"),
    ],
    ids=["body", "signature", "two candidates"],
)
def test_what_is_not_plainly_a_rename_stays_missing(store, shop, now):
    id = anchored(store)

    edit(shop, "src/cart.py", FUNCTION, now)

    assert store.get(id).freshness.issues == [f"Symbol not found: {ROUND_UP}"]


def test_a_call_that_is_renamed_with_it_is_a_changed_body(store, shop):
    write(shop, {"a.py": "def load(text):\n    return json.load(text)\n"})
    id = anchored(store, "a.py::load")

    edit(shop, "a.py", "load", "loads")

    assert new_name(store, id) is None


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.py", "def old(cart):\n    pass\n"),
        ("a.py", "def old():\n    raise NotImplementedError('todo')\n"),
        ("a.py", "class old(Exception):\n    '''It failed.'''\n"),
        ("a.py", "old = 100\n"),
        ("a.go", "package a\nfunc old(c Cart) error { return nil }\n"),
        ("a.ts", "function old(cart: Cart) {}\n"),
        ("a.rb", "def old(cart)\n  nil\nend\n"),
    ],
)
def test_a_stub_or_a_value_proves_nothing(store, shop, path, text):
    write(shop, {path: text})
    id = anchored(store, f"{path}::old")

    edit(shop, path, "old", "unrelated")

    assert new_name(store, id) is None


@pytest.mark.parametrize("anchor", [anchored, as_released])
@pytest.mark.parametrize("is_committed", [False, True])
@pytest.mark.parametrize("path", ["src/cart.py", "src/other.py"])
def test_a_twin_that_was_there_is_no_rename(store, shop, anchor, is_committed, path):
    if anchor is as_released and path == "src/cart.py" and not is_committed:
        commit_files(shop, {path: "import math\n"})  # or git's version would speak for it
    (commit_files if is_committed else write)(shop, {"src/cart.py": CART, path: CART + TWIN})
    if path != "src/cart.py":
        (commit_files if is_committed else write)(shop, {path: TWIN})
    id = anchor(store)

    edit(shop, "src/cart.py", FUNCTION, "")
    edit(shop, path, "def twin", "# Still here.\ndef twin")
    assert new_name(store, id) is None

    edit(shop, path, "twin", "renamed_twin")
    assert new_name(store, id) is None


def test_a_twin_whose_file_moves_is_no_rename(store, shop):
    commit_files(shop, {"src/other.py": TWIN})
    id = anchored(store)

    git(shop, "mv", "src/other.py", "moved.py")
    edit(shop, "src/cart.py", FUNCTION, "")

    assert new_name(store, id) is None


def test_it_is_followed_beside_a_twin_that_keeps_its_name(store, shop):
    commit_files(shop, {"src/cart.py": CART + TWIN})
    id = anchored(store)

    edit(shop, "src/cart.py", "round_up", "to_fives")

    assert new_name(store, id) == "to_fives"


def test_a_method_of_another_class_is_no_rename(store, shop):
    id = anchored(store, "src/cart.py::Cart.add")

    add = "    def add(self, item):\n        self.items.append(item)\n"
    write(
        shop, {"src/cart.py": CART.replace(add, "") + "class Log:\n" + add.replace("add", "note")}
    )

    assert new_name(store, id) is None


def test_the_agent_is_told_the_new_name(store, shop):
    text = "round_up goes to five cents because the tills have no smaller coins"
    store.remember(text, files=[ROUND_UP])

    edit(shop, "src/cart.py", "round_up", "to_fives")

    block = store.call("context.inject", {"files": ["src/cart.py"]})["text"]
    assert "src/cart.py:18 (to_fives) | RENAMED: round_up is now to_fives\n" in block
    assert store.recall("tills")[0].freshness.issues == [
        f"Renamed: {ROUND_UP} is now src/cart.py::to_fives"
    ]
    assert store.call("memory.check")["items"] == []


@pytest.mark.parametrize("change", [("memory.confirm", {}), ("memory.update", {"content": "New"})])
def test_confirming_or_correcting_takes_the_new_name(store, shop, change):
    id = anchored(store)
    edit(shop, "src/cart.py", "round_up", "to_fives")

    store.call(change[0], {"id": id} | change[1])

    assert store.get(id).files == ["src/cart.py::to_fives"]
    edit(shop, "src/cart.py", "* 5", "* 10")
    assert status(store, id) == "changed"
