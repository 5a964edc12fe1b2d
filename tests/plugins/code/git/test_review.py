import re

import pytest

from bethink import InvalidInputError
from tests.helpers.code import CART, edit, status
from tests.helpers.repositories import commit_files, git, make_repository, write

TOTAL = "src/cart.py::Cart.total"


@pytest.fixture
def stale(store, shop):
    id = store.remember("Prices are integer cents", files=[TOTAL], key="prices").id
    edit(shop, "src/cart.py", "item.cents", "item.euros")
    return id


def diff_of(store, id):
    [change] = store.call("memory.diff", {"id": id})["items"]
    return change["diff"]


def test_the_diff_is_of_the_symbol_alone(store, shop, stale):
    edit(shop, "src/cart.py", "LIMIT = 100", "LIMIT = 5\nRATE = 2")

    assert diff_of(store, stale).splitlines() == [
        "--- a/src/cart.py",
        "+++ b/src/cart.py",
        "@@ -12,4 +13,4 @@",
        "     @property",
        "     def total(self):",
        '         """In cents."""',
        "-        return sum(item.cents for item in self.items)",
        "+        return sum(item.euros for item in self.items)",
    ]


@pytest.mark.parametrize("anchor", ["src/cart.py", "src/cart.py::round_up", "src/cart.py:18-19"])
@pytest.mark.parametrize("is_committed", [False, True])
def test_the_diff_starts_from_what_was_there_at_capture(store, shop, anchor, is_committed):
    edit(shop, "src/cart.py", "/ 5", "/ 6")
    if is_committed:
        commit_files(shop, {})
    id = store.remember("It rounds to sixes", files=[anchor]).id

    commit_files(shop, {"src/cart.py": "# A first line.\n" + CART.replace("/ 5", "/ 7")})

    assert "-    return math.ceil(cents / 6) * 5\n+    return math.ceil(cents / 7) * 5" in diff_of(
        store, id
    )


def test_a_secret_in_the_code_is_neither_stored_nor_shown(store, shop):
    write(
        shop, {"db.py": 'URL = "postgres://shop:hunter2@db/shop"\nPOOL = 1\n', ".env": "A=plain\n"}
    )
    id = store.remember("The database settings", files=["db.py", ".env"]).id
    edit(shop, "db.py", "POOL = 1", "POOL = 2")

    assert "+POOL = 2" in diff_of(store, id)
    assert "hunter2" not in diff_of(store, id) + str(store.get(id))
    assert "plain" not in str(store.get(id))


def test_a_secret_is_not_kept_by_a_narrow_range_or_a_link(store, shop):
    key = "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBg\nkqhkiG9w0BAQEF\n-----END PRIVATE KEY-----\n"
    commit_files(shop, {"key.txt": key, ".env": "A=plain\n"})
    (shop / "settings").symlink_to(".env")

    id = store.remember("The keys", files=["key.txt:2-3", "settings"]).id
    edit(shop, "key.txt", "kqhk", "abcd")

    assert not re.search("MIIE|plain", str(store.get(id)) + diff_of(store, id))


def test_confirming_on_a_branch_leaves_the_trunk_its_memory(store, shop, stale):
    git(shop, "switch", "-c", "euros")
    store.call("memory.confirm", {"id": stale})
    commit_files(shop, {})

    git(shop, "switch", "main")
    assert (store.get(stale).freshness.labels, store.get(stale).git_branch) == ([], "main")

    git(shop, "merge", "euros")
    assert store.get(stale).freshness.labels == []


def test_confirming_anchors_it_to_the_code_as_it_is(store, shop, stale):
    assert store.call("memory.confirm", {"key": "prices"})["freshness"]["status"] == "fresh"
    assert (status(store, stale), store.get(stale).history) == ("fresh", [])

    git(shop, "checkout", ".")
    assert status(store, stale) == "changed"


def test_confirming_takes_up_new_places_and_drops_what_is_gone(store, shop):
    id = store.remember("Rounding", files=["src/cart.py:18-19", TOTAL, "README.md"]).id
    git(shop, "mv", "src/cart.py", "src/basket.py")
    commit_files(
        shop, {"src/basket.py": "import os\n" + CART.replace("/ 5", "/ 6"), "README.md": None}
    )

    confirmed = store.call("memory.confirm", {"id": id})

    assert confirmed["files"] == ["src/basket.py:19-20", "src/basket.py::Cart.total"]
    assert confirmed["warnings"] == ["File not found: README.md; that anchor is dropped"]
    assert status(store, id) == "fresh"


@pytest.mark.parametrize("way", ["update", "the same key"])
def test_correcting_the_text_anchors_it_anew(store, stale, way):
    if way == "update":
        store.update(stale, content="Prices are euros")
    else:
        store.remember("Prices are euros", key="prices")

    assert (status(store, stale), store.get(stale).files) == ("fresh", [TOTAL])


def test_changing_a_tag_confirms_nothing(store, stale):
    assert store.update(stale, tags=["money"]).freshness.status == "changed"


def test_check_lists_the_stale_and_counts_no_reads(store, stale):
    store.remember("Rounding goes up", files=["src/cart.py::round_up"])
    store.remember("The standup is at nine")
    store.call("memory.diff", {"id": stale})

    page = store.call("memory.check")

    assert ([(m["id"], m["accessCount"]) for m in page["items"]], page["checked"]) == (
        [(stale, 0)],
        2,
    )


def test_check_needs_the_files(store, stale):
    with pytest.raises(InvalidInputError, match="run it in their folder"):
        store.as_caller(cwd=None).call("memory.check", {"project": "project"})


@pytest.mark.parametrize("path", ["deploy.key", "secrets/prod.yaml"])
def test_an_excluded_file_is_watched_and_never_quoted(start, path):
    store = start('plugins.capture.exclude_paths = ["*.key", "secrets/"]')
    commit_files(make_repository(store.project), {path: "pin: wombat\n"})
    id = store.remember("The PIN is in there", files=[f"{path}:1-1"]).id
    write(store.project, {path: "pin: numbat\n"})

    diff = store.call("memory.diff", {"id": id})

    assert diff["freshness"]["status"] == "changed"
    assert diff["warnings"] == [f"{path} is in exclude_paths, so its text is not shown"]
    assert "mbat" not in f"{diff} {store.get(id)} {store.call('memory.confirm', {'id': id})}"
