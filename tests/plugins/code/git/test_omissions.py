"""A file that is intact, and only not here, is never called missing."""

import shutil

import pytest

from tests.helpers.code import CART, status
from tests.helpers.repositories import commit_files, git, make_repository, write

TOTAL = "src/cart.py::Cart.total"
SPARSE = "it is outside the sparse checkout"


def verdict(client, id):
    freshness = client.get(id).freshness
    return freshness.status, *freshness.issues


@pytest.fixture
def library(shop, tmp_path):
    commit_files(make_repository(tmp_path / "library"), {"src/cart.py": CART})
    git(shop, "-c", "protocol.file.allow=always", "submodule", "add", tmp_path / "library", "lib")
    commit_files(shop, {})
    return shop / "lib"


@pytest.mark.parametrize(
    "patterns", [["docs"], ["--sparse-index", "docs"], ["--no-cone", "/README.md"]], ids=str
)
def test_a_sparse_checkout(store, shop, patterns):
    targets = [TOTAL, "src/cart.py", "src/cart.py:1-3", "src", "README.md"]
    *outside, inside = (store.remember(f"Fact {n}", files=[t]).id for n, t in enumerate(targets))

    git(shop, "sparse-checkout", "set", *patterns)
    unread = store.remember("Stored meanwhile", files=[TOTAL]).id

    assert {status(store, id) for id in outside} == {"unchecked"}
    for id in (outside[0], unread):
        assert verdict(store, id) == ("unchecked", f"Cannot read src/cart.py: {SPARSE}")
    assert store.call("memory.check")["items"] == []
    assert store.call("git.state")["changedFiles"] == []

    write(shop, {"README.md": None})
    assert status(store, inside) == "missing"

    git(shop, "sparse-checkout", "disable")
    assert {status(store, id) for id in outside} == {"fresh"}


def test_a_file_that_was_renamed_out_of_a_sparse_checkout(store, shop):
    id = store.remember("Prices are integer cents", files=[TOTAL]).id
    commit_files(shop, {"src/cart.py": None, "old/cart.py": CART})
    git(shop, "sparse-checkout", "set", "src")

    assert verdict(store, id) == ("unchecked", f"Cannot read old/cart.py: {SPARSE}")


def test_an_empty_submodule(store, shop, library):
    id = store.remember("The library's cart", files=[f"lib/{TOTAL}"]).id

    git(shop, "submodule", "deinit", "lib")
    reason = "Cannot read lib/src/cart.py: the submodule lib is not checked out"
    assert verdict(store, id) == ("unchecked", reason)

    git(shop, "submodule", "update", "--init")
    assert status(store, id) == "fresh"

    write(library, {"src/cart.py": None})
    assert status(store, id) == "missing"


def test_a_sparse_submodule(store, library):
    id = store.remember("The library's cart", files=[f"lib/{TOTAL}"]).id
    git(library, "sparse-checkout", "set", "docs")

    assert verdict(store, id) == ("unchecked", f"Cannot read lib/src/cart.py: {SPARSE}")


def test_a_sparse_checkout_that_git_cannot_read(store, shop):
    id = store.remember("Prices are integer cents", files=[TOTAL]).id
    git(shop, "sparse-checkout", "set", "docs")
    (shop / ".git/index").write_bytes(b"not an index")

    assert status(store, id) == "unchecked"


def test_a_checkout_whose_folder_is_gone(store, shop, tmp_path):
    id = store.remember("Prices are integer cents", files=[TOTAL]).id

    shutil.move(shop, tmp_path / "elsewhere")
    assert verdict(store, id) == (
        "unchecked",
        f"Cannot read src/cart.py: the folder {shop} is gone",
    )

    shutil.move(tmp_path / "elsewhere", shop)
    assert status(store, id) == "fresh"


def test_a_folder_that_cannot_be_read(store, shop):
    id = store.remember("Prices are integer cents", files=[TOTAL]).id

    # A loop of links, as no permission would stop root.
    (shop / "src").rename(shop / "kept")
    (shop / "src").symlink_to("src")

    reason = "Cannot read src/cart.py: too many levels of symbolic links"
    assert verdict(store, id) == ("unchecked", reason)
