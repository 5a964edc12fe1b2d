import pytest

from tests.helpers.code import CART, edit, is_unmerged
from tests.helpers.hits import ids
from tests.helpers.repositories import commit_files, git, write

COUPONS = (
    "def apply(coupon, cents):\n    share = coupon.percent / 100\n    return cents * (1 - share)\n"
)


@pytest.fixture(params=["committed", "uncommitted", "before any work"])
def coupons(request, store, shop):
    """A memory from the branch `coupons`, which has two commits; the caller is back on main."""
    git(shop, "switch", "-c", "coupons")
    if request.param != "before any work":
        commit_files(shop, {"src/coupons.py": COUPONS})
    if request.param == "uncommitted":
        edit(shop, "src/cart.py", "LIMIT = 100", "LIMIT = 100\nMOST_COUPONS = 3")

    id = store.remember("Coupons apply before tax").id

    commit_files(shop, {"src/coupons.py": COUPONS, "docs.md": "Coupons come first.\n"})
    git(shop, "switch", "main")
    commit_files(shop, {"README.md": "# The shop\n"})
    return id


def forget_unreachable(shop):
    git(shop, "reflog", "expire", "--expire=now", "--all")
    git(shop, "gc", "--prune=now", "--quiet")


def merge(shop, way):
    if way == "merge":
        git(shop, "merge", "coupons", "--no-edit")
    elif way == "squash":
        git(shop, "merge", "--squash", "coupons")
        commit_files(shop, {})
    else:
        git(shop, "rebase", "main", "coupons")
        git(shop, "switch", "main")
        git(shop, "merge", "--ff-only", "coupons")


def test_unmerged_work_is_labelled_and_kept_out_of_the_brief(store, shop, coupons):
    query = {"query": "when do coupons apply?"}

    [hit] = store.recall(**query)
    assert (hit.freshness.unmerged, hit.freshness.issues) == (True, [])
    for operation in ("context.inject", "context.build"):
        assert "UNMERGED: from branch coupons" in store.call(operation, query)["text"]

    store.update(coupons, system=True)
    assert store.call("context.inject")["ids"] == []

    git(shop, "switch", "coupons")
    assert store.recall(**query)[0].freshness is None
    assert store.call("context.inject", query)["ids"] == [coupons]
    assert "UNMERGED" not in store.call("context.inject", query)["text"]


@pytest.mark.parametrize("way", ["merge", "squash", "rebase"])
def test_once_merged_it_is_ordinary(store, shop, coupons, way):
    assert is_unmerged(store, coupons)

    merge(shop, way)
    assert not is_unmerged(store, coupons)

    git(shop, "branch", "-D", "coupons")
    assert not is_unmerged(store, coupons)

    forget_unreachable(shop)
    commit_files(shop, {"src/coupons.py": "def apply():\n    raise NotImplementedError\n"})
    assert store.get(coupons).freshness is None


def test_a_fresh_clone_knows_a_squash_too(store, shop, coupons, tmp_path):
    merge(shop, "squash")
    git(shop, "clone", "--single-branch", "--no-local", shop, tmp_path / "clone")

    assert not is_unmerged(store.as_caller(cwd=tmp_path / "clone"), coupons)


def test_an_abandoned_branch_is_named(store, shop, coupons):
    git(shop, "branch", "-D", "coupons")

    freshness = store.get(coupons).freshness
    assert (freshness.unmerged, freshness.issues) == (True, ["Branch not found: coupons"])


def test_a_branch_that_grows_from_the_work_has_it(store, shop, coupons):
    git(shop, "switch", "-c", "more", "coupons")

    assert not is_unmerged(store, coupons)


def test_a_squash_of_a_branch_that_rewrote_its_own_lines(store, shop):
    git(shop, "switch", "-c", "coupons")
    commit_files(shop, {"src/coupons.py": COUPONS})
    id = store.remember("Coupons apply before tax").id
    commit_files(shop, {"src/coupons.py": "class Coupon:\n    percent = 0\n"})
    git(shop, "switch", "main")
    assert is_unmerged(store, id)

    merge(shop, "squash")
    git(shop, "branch", "-D", "coupons")

    assert not is_unmerged(store, id)


def test_an_edit_that_was_thrown_away_holds_nothing_back(store, shop):
    git(shop, "switch", "-c", "coupons")
    commit_files(shop, {"src/coupons.py": COUPONS})
    write(shop, {"README.md": "# A trial\n"})
    id = store.remember("Coupons apply before tax").id
    git(shop, "switch", "--force", "main")

    merge(shop, "merge")

    assert not is_unmerged(store, id)


@pytest.mark.parametrize("is_squashed", [True, False])
def test_a_worktree_that_rewrote_its_lines_and_is_gone(store, shop, tmp_path, is_squashed):
    git(shop, "worktree", "add", "-b", "coupons", other := tmp_path / "other")
    commit_files(other, {"src/cart.py": CART.replace("100", "200")})
    id = store.as_caller(cwd=other).remember("The limit is higher").id
    commit_files(other, {"src/cart.py": CART.replace("100", "300")})

    if is_squashed:
        merge(shop, "squash")
    git(shop, "worktree", "remove", other)
    git(shop, "branch", "-D", "coupons")

    assert is_unmerged(store, id) != is_squashed


@pytest.mark.parametrize(
    "work", [COUPONS, "# Shop\n# Shop\n"], ids=["new lines", "a repeated line"]
)
def test_a_squash_of_a_branch_that_took_in_the_trunk(store, shop, work):
    git(shop, "branch", "coupons")
    commit_files(shop, {"docs.md": "Docs\n"})
    git(shop, "switch", "coupons")
    commit_files(shop, {"README.md": work})
    git(shop, "merge", "main", "--no-edit")
    id = store.remember("Coupons apply before tax").id
    git(shop, "switch", "main")
    assert is_unmerged(store, id)

    merge(shop, "squash")
    commit_files(shop, {"README.md": "Something else\n"})

    assert not is_unmerged(store, id)


def test_an_older_branch_lacks_the_trunks_later_work(store, shop):
    earlier = store.remember("Carts hold items").id
    git(shop, "branch", "release")
    commit_files(shop, {"src/coupons.py": COUPONS})
    later = store.remember("Coupons apply before tax").id

    git(shop, "switch", "release")

    assert (is_unmerged(store, earlier), is_unmerged(store, later)) == (False, True)


def test_amending_or_renaming_a_branch_keeps_its_memories(store, shop):
    git(shop, "switch", "-c", "coupons")
    commit_files(shop, {"src/coupons.py": COUPONS})
    id = store.remember("Coupons apply before tax").id

    commit_files(shop, {"src/cart.py": CART + "x = 1\n"}, "Better", "--amend")
    assert not is_unmerged(store, id)

    git(shop, "branch", "--move", "discounts")
    assert not is_unmerged(store, id)


def test_an_unmerged_memory_fails_no_check(store, shop):
    git(shop, "switch", "-c", "coupons")
    write(shop, {"src/coupons.py": COUPONS})
    id = store.remember("Coupons apply before tax", files=["src/coupons.py::apply"]).id
    commit_files(shop, {})
    git(shop, "switch", "main")

    assert store.get(id).freshness.labels == ["stale", "unmerged"]
    assert store.call("memory.check")["items"] == []


def test_the_branch_filter_is_strict(store, shop, coupons):
    merge(shop, "merge")
    on_main = store.remember("Coupons expire").id

    for branch, expected in [("coupons", [coupons]), ("main", [on_main]), ("other", [])]:
        assert ids(store.recall("coupons", filters={"git_branch": branch})) == expected


@pytest.mark.parametrize("is_collected", [False, True])
def test_a_new_branch_of_the_same_name_lacks_the_old_ones_work(store, shop, is_collected):
    git(shop, "switch", "-c", "coupons")
    commit_files(shop, {"src/coupons.py": COUPONS})
    id = store.remember("Coupons apply before tax").id
    git(shop, "switch", "main")
    git(shop, "branch", "-D", "coupons")
    if is_collected:
        forget_unreachable(shop)

    git(shop, "switch", "-c", "coupons")
    assert is_unmerged(store, id)

    commit_files(shop, {"src/vouchers.py": "VOUCHERS = []\n"})
    assert "UNMERGED" in store.call("context.inject", {"query": "when do coupons apply?"})["text"]

    git(shop, "switch", "main")
    merge(shop, "merge")
    assert is_unmerged(store, id)


@pytest.mark.parametrize("way", ["reset", "amend"])
def test_work_that_its_branch_has_discarded_is_unmerged(store, shop, way):
    git(shop, "switch", "-c", "coupons")
    commit_files(shop, {"src/coupons.py": COUPONS})
    id = store.remember("Coupons apply before tax").id

    if way == "reset":
        git(shop, "reset", "--hard", "main")
    else:
        commit_files(shop, {"src/coupons.py": None, "docs.md": "No coupons\n"}, "No", "--amend")

    assert is_unmerged(store, id)


def test_work_that_was_amended_and_rebased_is_still_its_branchs(store, shop):
    git(shop, "switch", "-c", "coupons")
    commit_files(shop, {"src/coupons.py": "SHARE = 1\n"})
    id = store.remember("Coupons apply before tax").id

    commit_files(shop, {"src/coupons.py": "SHARE = 2\n"}, "Better", "--amend")
    assert not is_unmerged(store, id)

    git(shop, "switch", "main")
    commit_files(shop, {"README.md": "# The shop\n"})
    git(shop, "rebase", "main", "coupons")
    assert not is_unmerged(store, id)

    git(shop, "switch", "main")
    assert is_unmerged(store, id)
    merge(shop, "squash")
    assert not is_unmerged(store, id)


@pytest.mark.parametrize(("text", "is_gone"), [(COUPONS + "x = 1\n", False), ("y = 2\n", True)])
def test_the_message_of_an_amended_commit_goes_with_its_change(store, shop, text, is_gone):
    commit_files(shop, {"src/coupons.py": COUPONS}, "Apply coupons before the tax")
    store.call("git.indexCommits")
    message, said = store.recall("coupons")[0].id, store.remember("We ship on Mondays").id

    commit_files(shop, {"src/coupons.py": text}, "Do it another way", "--amend")

    assert (is_unmerged(store, message), is_unmerged(store, said)) == (is_gone, False)


def test_a_new_branch_of_the_same_name_lacks_what_was_uncommitted(store, shop, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2026-01-01T10:00:00Z")
    git(shop, "switch", "-c", "coupons")
    edit(shop, "src/cart.py", "LIMIT = 100", "LIMIT = 200")
    id = store.remember("The limit is higher").id
    edit(shop, "src/cart.py", "LIMIT = 200", "LIMIT = 300")
    assert not is_unmerged(store, id)

    monkeypatch.setenv("GIT_COMMITTER_DATE", "2026-01-02T10:00:00Z")
    git(shop, "switch", "--force", "main")
    git(shop, "branch", "-D", "coupons")
    git(shop, "switch", "-c", "coupons")
    commit_files(shop, {"src/cart.py": CART.replace("100", "50")})

    assert is_unmerged(store, id)


def test_using_a_name_again_leaves_the_old_branchs_work_merged(store, shop):
    git(shop, "switch", "-c", "coupons")
    commit_files(shop, {"src/coupons.py": COUPONS})
    id = store.remember("Coupons apply before tax").id
    commit_files(shop, {"src/coupons.py": "class Coupon:\n    percent = 0\n"})
    git(shop, "switch", "main")
    merge(shop, "squash")

    git(shop, "switch", "-C", "coupons")
    commit_files(shop, {"src/vouchers.py": "VOUCHERS = []\n"})
    assert not is_unmerged(store, id)

    git(shop, "switch", "main")
    assert not is_unmerged(store, id)
