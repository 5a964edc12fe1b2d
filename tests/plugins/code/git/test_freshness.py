import os
import shutil

import pytest

from bethink import Freshness, InvalidInputError
from tests.helpers.code import CART, edit, status
from tests.helpers.hits import ids
from tests.helpers.repositories import commit_files, git, write

TOTAL = "src/cart.py::Cart.total"


def anchored(store, *files, text="Prices are integer cents"):
    captured = store.remember(text, files=list(files))
    assert captured.warnings == []
    return captured.id


def test_a_hit_says_whether_its_code_still_holds(store, shop):
    anchored(store, TOTAL)

    def freshness():
        return store.call("memory.search", {"query": "prices"})["items"][0]["freshness"]

    assert freshness() == {"status": "fresh", "issues": [], "unmerged": False}

    edit(shop, "src/cart.py", "item.cents", "item.euros")
    issues = [f"File content mismatch: {TOTAL}"]
    assert freshness() == {"status": "changed", "issues": issues, "unmerged": False}

    edit(shop, "src/cart.py", "def total", "def worth")
    assert freshness()["issues"] == [f"Symbol not found: {TOTAL}"]

    write(shop, {"src/cart.py": None})
    assert (freshness()["status"], freshness()["issues"]) == (
        "missing",
        ["File not found: src/cart.py"],
    )

    git(shop, "checkout", ".")
    assert freshness()["status"] == "fresh"


def test_a_memory_about_no_code_has_no_freshness(store, shop):
    store.remember("The standup is at nine")

    assert {"freshness", "code"}.isdisjoint(
        store.call("memory.search", {"query": "standup"})["items"][0]
    )


def test_an_edit_that_keeps_the_size_and_time_is_seen(store, shop):
    id, before = anchored(store, TOTAL), (shop / "src/cart.py").stat()
    assert status(store, id) == "fresh"

    edit(shop, "src/cart.py", "item.cents", "item.euros")
    os.utime(shop / "src/cart.py", ns=(before.st_atime_ns, before.st_mtime_ns))

    assert status(store, id) == "changed"


def test_it_is_the_uncommitted_code_that_is_anchored(store, shop):
    edit(shop, "src/cart.py", "item.cents", "item.euros")
    id = anchored(store, TOTAL)
    assert status(store, id) == "fresh"

    git(shop, "stash")
    assert status(store, id) == "changed"


def test_each_caller_is_answered_for_its_own_tree(store, shop, tmp_path):
    id = anchored(store, TOTAL)
    git(shop, "worktree", "add", tmp_path / "other")
    edit(tmp_path / "other", "src/cart.py", "item.cents", "item.euros")

    assert status(store.as_caller(cwd=tmp_path / "other/src"), id) == "changed"
    assert status(store, id) == "fresh"


def test_away_from_the_files_it_is_unchecked(store, shop, tmp_path):
    id, project = anchored(store, TOTAL), store.call("project.get")["id"]
    everywhere = store.remember("Carts are small", files=[TOTAL], scope="global").id

    for elsewhere in (store.as_caller(cwd=None), store.as_caller(cwd=tmp_path)):
        hit = elsewhere.recall("prices", project=project)[0]
        assert (hit.id, hit.freshness.status) == (id, "unchecked")

    assert status(store, everywhere) == "unchecked"


def test_a_stale_memory_ranks_lower_and_is_still_found_and_injected(store, shop):
    write(shop, {"src/other.py": CART})
    stale = anchored(store, TOTAL, text="The cart total is in cents")
    other = anchored(store, "src/other.py", text="Each cart total excludes tax")
    query = "cart total"
    store.update(stale, importance=60)
    assert ids(store.recall(query)) == [stale, other]

    edit(shop, "src/cart.py", "item.cents", "item.euros")

    assert ids(store.recall(query)) == [other, stale]
    assert ids(store.recall(query, limit=1)) == [stale]
    for request in ({"query": query}, {"files": ["src/cart.py"]}):
        text = store.call("context.inject", request)["text"]
        assert (
            f"src/cart.py:12 (Cart.total) | STALE (changed): File content mismatch: {TOTAL}" in text
        )


def test_a_whole_file_minds_its_code_alone(store, shop):
    code, prose = anchored(store, "src/cart.py"), anchored(store, "README.md", text="See here")

    write(shop, {"src/cart.py": f"# Carts.\n{CART}", "README.md": "# Shop\r\n\r\n"})
    assert (status(store, code), status(store, prose)) == ("fresh", "fresh")

    write(shop, {"src/cart.py": f"{CART}x = 1\n", "README.md": "# Store\n"})
    assert (status(store, code), status(store, prose)) == ("changed", "changed")


@pytest.mark.parametrize("path", ["src/cart.py", "notes.txt"])
def test_a_range_follows_its_lines(store, shop, path):
    write(shop, {path: CART})
    id = anchored(store, f"{path}:18-19")

    edit(shop, path, "import math\n", "import math\nimport os\nimport re\n")
    memory = store.get(id)
    assert (memory.freshness.status, [*memory.locations.values()]) == ("fresh", [f"{path}:20-21"])

    edit(shop, path, "/ 5", "/ 10")
    assert store.get(id).freshness.issues == [f"File content mismatch: {path}:18-19"]


def test_a_copy_of_a_range_does_not_stand_in_for_it(store, shop):
    write(shop, {"a.toml": "[a]\nretries = 3\n[b]\nretries = 3\n"})
    id = anchored(store, "a.toml:2")

    write(shop, {"a.toml": "[a]\nretries = 5\n[b]\nretries = 3\n"})

    assert status(store, id) == "changed"


@pytest.mark.parametrize("way", ["mv", "git mv", "committed", "twice"])
def test_a_renamed_file_is_followed(store, shop, way):
    memories = [
        anchored(store, f, text=f"About {n}")
        for n, f in enumerate([TOTAL, "src/cart.py", "src/cart.py:18-19"])
    ]

    if way == "twice":
        git(shop, "mv", "src/cart.py", "between.py")
        commit_files(shop, {})
    os.rename(shop / ("between.py" if way == "twice" else "src/cart.py"), shop / "basket.py")
    if way != "mv":
        git(shop, "add", "--all")
    if way in ("committed", "twice"):
        commit_files(shop, {})

    assert [status(store, id) for id in memories] == ["fresh"] * 3
    assert store.get(memories[0]).locations == {TOTAL: "basket.py:12-15"}

    edit(shop, "basket.py", "item.cents", "item.euros")
    assert status(store, memories[0]) == "changed"


def test_a_filter_on_the_new_name_finds_the_old(store, shop):
    id = anchored(store, TOTAL)
    git(shop, "mv", "src/cart.py", "src/basket.py")
    commit_files(shop, {})

    assert ids(store.recall("prices", filters={"files": ["src/basket.py"]})) == [id]


@pytest.mark.parametrize("is_committed", [False, True])
def test_a_symbol_that_moved_unchanged_is_followed(store, shop, is_committed):
    commit_files(shop, {"src/money.py": "RATE = 2\n"})
    id = anchored(store, "src/cart.py::round_up")

    kept, _, moved = CART.partition("def round_up")
    write(shop, {"src/cart.py": kept, "src/money.py": f"RATE = 2\ndef round_up{moved}"})
    if is_committed:
        commit_files(shop, {})

    memory = store.get(id)
    assert (memory.freshness.status, [*memory.locations.values()]) == (
        "fresh",
        ["src/money.py:2-3"],
    )


def test_a_namesake_elsewhere_is_not_the_symbol(store, shop):
    commit_files(shop, {"src/time.py": "def round_up(seconds):\n    return seconds + 1\n"})
    id = anchored(store, "src/cart.py::round_up")

    write(shop, {"src/cart.py": CART.partition("def round_up")[0]})

    assert status(store, id) == "missing"


def test_a_twin_that_was_always_there_is_no_move(store, shop):
    both = "class Old:\n    def wait(self): return 1\nclass New:\n    def wait(self): return 1\n"
    commit_files(shop, {"x.py": "RETRIES = 3\n", "y.py": "RETRIES = 3\n", "z.py": both})
    memories = [
        anchored(store, "x.py::RETRIES"),
        anchored(store, "z.py::Old.wait", text="It waits"),
    ]

    write(shop, {"x.py": "MOST = 9\n", "z.py": both[both.index("class New") :]})
    assert [status(store, id) for id in memories] == ["missing", "missing"]

    write(shop, {"z.py": both.replace("Old", "Renamed")})
    assert status(store, memories[1]) == "fresh"


def test_a_range_that_gains_a_condition_has_changed(store, shop):
    write(shop, {"a.js": "load();\nsave(1);\n"})
    id = anchored(store, "a.js:2")

    edit(shop, "a.js", "save", "if (ok) save")

    assert status(store, id) == "changed"


def test_a_syntax_error_elsewhere_leaves_a_symbol_fresh(store, shop):
    id = anchored(store, TOTAL)

    edit(shop, "src/cart.py", "(cents / 5) * 5", "(cents / ")

    assert status(store, id) == "fresh"


def test_the_worst_anchor_decides(store, shop):
    write(shop, {f"{n}.py": f"x = {n}\n" for n in range(9)})
    id = anchored(store, *(f"{n}.py" for n in range(9)))

    write(shop, {"7.py": "y = 0\n", "8.py": None})
    issues = ["File not found: 8.py", "File content mismatch: 7.py"]
    assert store.get(id).freshness == Freshness(status="missing", issues=issues, unmerged=False)

    write(shop, {"0.py": "y = 1\n"})
    issues = ["File content mismatch: 0.py", "Further anchors, which a diff shows: 4"]
    assert store.get(id).freshness.issues == issues
    assert len(store.call("memory.diff", {"id": id})["items"]) == 3


@pytest.mark.parametrize(
    ("anchor", "warning"),
    [
        ("src/nothing.py", "File not found: src/nothing.py"),
        ("src/cart.py::subtotal", "Symbol not found: src/cart.py::subtotal"),
        ("src/cart.py:90-99", "Lines not found: src/cart.py:90-99 (the file has 19)"),
        ("two.py::f", "Symbol is ambiguous: two.py::f may be A.f, B.f"),
        ("pipe", "Cannot read pipe: it is no regular file"),
    ],
)
def test_an_anchor_that_does_not_resolve_is_reported(store, shop, anchor, warning):
    write(shop, {"two.py": "class A:\n  def f(): 1\nclass B:\n  def f(): 2\n"})
    os.mkfifo(shop / "pipe")

    captured = store.remember("Worth keeping anyway", files=[anchor])

    assert captured.warnings == [f"files: {warning}"]
    assert status(store, captured.id) in ("missing", "unchecked")


@pytest.mark.parametrize(
    "anchor", ["../secret.py", "{outside}/secret.py", "link.py", "out/secret.py::x"]
)
def test_an_anchor_outside_the_project_is_refused(store, shop, anchor):
    write(shop.parent, {"secret.py": "x = 1\n"})
    (shop / "link.py").symlink_to(shop.parent / "secret.py")
    (shop / "out").symlink_to(shop.parent)

    with pytest.raises(InvalidInputError, match="the project"):
        store.remember("About a secret", files=[anchor.format(outside=shop.parent)])
    assert store.stats().total_memories == 0


def test_a_file_that_becomes_a_link_out_is_not_read(store, shop):
    id = anchored(store, "README.md")
    write(shop.parent, {"secret.txt": "Not for the project\n"})
    (shop / "README.md").unlink()
    (shop / "README.md").symlink_to(shop.parent / "secret.txt")

    assert status(store, id) == "unchecked"
    assert "Not for" not in str(store.call("memory.diff", {"id": id}))


def test_folders_and_binary_files(store, shop):
    write(shop, {"logo.png": b"\x89PNG\0\1"})
    folder, binary = anchored(store, "src"), anchored(store, "logo.png", text="The logo")
    assert (status(store, folder), status(store, binary)) == ("fresh", "fresh")

    shutil.rmtree(shop / "src")
    write(shop, {"logo.png": b"\x89PNG\0\2"})
    assert (status(store, folder), status(store, binary)) == ("missing", "changed")


@pytest.mark.parametrize(
    ("text", "files"),
    [
        ("Money is handled in src/cart.py.", ["src/cart.py"]),
        ("See cart.py for money", ["src/cart.py"]),
        ("`Cart.total` is in cents", [TOTAL]),
        ("In src/cart.py, round_up() goes to fives", ["src/cart.py::round_up"]),
        ("src/cart.py::Cart.add appends", ["src/cart.py::Cart.add"]),
        ("We add the total to the cart", []),
        ("Never call `total` or total() on a set", []),
        ("See https://example.com/src/cart.py and src/gone.py or no_such_name()", []),
    ],
)
def test_what_the_text_clearly_names_is_anchored(store, shop, text, files):
    captured = store.remember(text)

    assert (store.get(captured.id).files, captured.warnings) == (files, [])


def test_a_name_with_two_definitions_is_not_clear(store, shop):
    commit_files(shop, {"src/time.py": "def round_up(seconds):\n    return seconds + 1\n"})

    assert store.get(store.remember("round_up() is slow").id).files == []


def test_a_batch_is_anchored_like_single_captures(store, shop):
    items = [{"eventType": "note", "content": f"On {f}?", "files": [f]} for f in (TOTAL, "no.py")]

    first, second = store.call("memory.captureBatch", {"items": items})["items"]

    assert (status(store, first["id"]), second["warnings"]) == (
        "fresh",
        ["files: File not found: no.py"],
    )


def test_a_fingerprint_from_a_newer_version_is_unchecked(store, shop):
    code = {"anchors": [{"target": TOTAL, "fingerprint": "quantum:1"}]}

    assert status(store, store.remember("From later", files=[TOTAL], code=code).id) == "unchecked"


def test_freshness_outlives_a_restart(start, store, shop):
    id = anchored(store, TOTAL)
    store.close()
    edit(shop, "src/cart.py", "In cents.", "Cents.")

    assert status(start(), id) == "fresh"
