import sys
import tempfile
import time

import pytest

from bethink import UnavailableError
from bethink_plugins.code.git import freshness
from bethink_plugins.code.git.commits import backlog
from bethink_plugins.code.git.repository import repository
from bethink_support.git import locate
from tests.helpers.code import CART, edit
from tests.helpers.hits import contents
from tests.helpers.repositories import commit_files, git, make_repository
from tests.helpers.waiting import HANG_SECONDS

WHY = "Round up to tens\n\nThe smallest coin in the tills is ten cents."


def index(store, **request):
    result = store.call("git.indexCommits", request)
    return result["stored"], result["skipped"], result["remaining"]


def test_a_commit_answers_why_and_is_tied_to_what_it_changed(store, shop):
    id = commit_files(shop, {"src/cart.py": CART.replace("/ 5) * 5", "/ 10) * 10")}, WHY)
    assert index(store) == (2, 0, 0)
    store.settle()

    hit = store.recall("why do we round to ten cents?")[0]
    assert (hit.content, hit.event_type, hit.author) == (WHY, "commit", "Test")
    assert (hit.files, hit.metadata, hit.freshness.status) == (
        ["src/cart.py"],
        {"commit": id},
        "fresh",
    )

    edit(shop, "src/cart.py", "item.cents", "item.euros")
    assert store.get(hit.id).freshness.status == "fresh"

    edit(shop, "src/cart.py", "* 10", "* 20")
    [change] = store.call("memory.diff", {"id": hit.id})["items"]
    assert change["issue"] == "File content mismatch: src/cart.py::round_up"


@pytest.mark.parametrize("later", [CART.replace("/ 5) * 5", "/ 20) * 20"), "", None])
def test_a_commit_is_history_and_never_stale(store, shop, later):
    commit_files(shop, {"src/cart.py": CART.replace("/ 5) * 5", "/ 10) * 10")}, WHY)
    index(store)
    store.settle()
    query = "why is the smallest coin in the tills ten cents?"
    before = store.recall(query)[0]

    commit_files(shop, {"src/cart.py": later})

    hit = store.recall(query, explain=True)[0]
    assert (hit.id, hit.score, "stale" in hit.signals) == (before.id, before.score, False)
    for memory in (hit, store.get(hit.id), *store.list().items):
        assert (memory.freshness.status, memory.freshness.labels) == ("unchecked", [])
    assert store.call("memory.check", {"includeAutomatic": True})["items"] == []

    injected = store.call("context.inject", {"query": query})
    assert hit.id in injected["ids"]
    assert "STALE" not in injected["text"]


def test_a_hook_that_has_no_time_for_commits_still_learns_what_is_stale(store, shop, monkeypatch):
    commit_files(shop, {"src/cart.py": CART.replace("/ 5) * 5", "/ 10) * 10")}, WHY)
    index(store)
    store.remember("The tills have no smaller coin", files=["src/cart.py"])
    edit(shop, "src/cart.py", "item.cents", "item.euros")
    hook = store.as_caller(deadline=time.monotonic() + HANG_SECONDS)

    def statuses():
        hits = hook.recall("coin tills")
        return {hit.event_type: hit.freshness.status for hit in hits if "coin" in hit.content}

    assert statuses() == {"commit": "fresh", "note": "changed"}

    monkeypatch.setattr(freshness, "_SECONDS_TO_SPARE", HANG_SECONDS)
    assert statuses() == {"commit": "unchecked", "note": "changed"}


def test_only_new_commits_are_read_and_a_forgotten_one_stays_so(store, shop):
    commit_files(shop, {"a.txt": "a\n"}, "Add the first letter")
    assert [index(store, limit=1), index(store), index(store)] == [(1, 0, 1), (1, 0, 0), (0, 0, 0)]

    store.forget(store.recall("first letter")[0].id)
    commit_files(shop, {"b.txt": "b\n"}, "Add the second letter")

    assert index(store) == (1, 0, 0)
    assert sorted(contents(store.list().items)) == ["Add the cart", "Add the second letter"]


def test_merges_bots_and_empty_words_are_passed_over(store, shop):
    git(shop, "switch", "-c", "work")
    commit_files(
        shop, {"a.txt": "1\n"}, "Bump left-pad", "--author=dependabot[bot] <bot@example.com>"
    )
    for number, message in enumerate(["wip", "fixup! Add the cart", "Fix the robot's greeting"]):
        commit_files(shop, {"a.txt": f"{number}{number}\n"}, message)
    git(shop, "switch", "main")
    git(shop, "merge", "--no-ff", "work", "-m", "Bring in the work")

    index(store)

    assert sorted(contents(store.list().items)) == ["Add the cart", "Fix the robot's greeting"]


def test_a_branchs_commit_is_unmerged_and_stays_single_through_a_rebase(store, shop):
    git(shop, "switch", "-c", "work")
    commit_files(shop, {"coupons.py": "RATE = 2\n"}, "Add coupons")
    index(store)
    git(shop, "switch", "main")
    commit_files(shop, {"a.txt": "a\n"}, "Add a letter")
    assert store.recall("coupons")[0].freshness.unmerged

    git(shop, "cherry-pick", "work")
    assert index(store) == (1, 1, 0)

    [hit] = store.recall("coupons", filters={"files": ["coupons.py"]})
    assert hit.freshness.labels == []


@pytest.mark.parametrize("name", ["with space.py", 'quo"te.py', "caf\u00e9.py", "b/a b/c.py"])
def test_odd_file_names_and_removals(store, shop, name):
    text = "commit abc\ndiff --git a/x b/x\n"
    commit_files(shop, {name: "x = 1\n", "README.md": None, "log.txt": text}, "Tidy the shop")
    index(store)

    hit = store.recall("tidy")[0]
    assert (set(hit.files), hit.freshness.status) == ({name, "README.md", "log.txt"}, "fresh")


def test_a_secret_in_a_message_is_redacted(store, shop):
    commit_files(shop, {}, "Use postgres://shop:hunter2@db/shop for staging")
    index(store)

    assert "hunter2" not in store.recall("staging")[0].content


def test_only_the_latest_commits_are_read(start):
    store = start("[plugins.git]\nmax_commits = 2")

    make_repository(store.project, commits=3)

    assert index(store) == (2, 0, 0)


@pytest.fixture
def long_history(shop, monkeypatch):
    """Long enough for workers."""
    monkeypatch.setattr(backlog, "_FEW", 1)
    monkeypatch.setattr(backlog, "_BATCH", 2)
    for number in range(5):
        commit_files(shop, {"rates.py": f"def rate():\n    return {number}\n"}, f"Rate {number}")


def test_the_newest_come_first_and_an_interrupted_run_goes_on(
    start, store, long_history, monkeypatch
):
    assert index(store, limit=3) == (3, 0, 3)
    assert sorted(contents(store.list().items)) == ["Rate 2", "Rate 3", "Rate 4"]
    newest = store.get(store.recall("rate 4")[0].id)
    assert [anchor.target for anchor in newest.code.anchors] == ["rates.py::rate"]
    assert newest.freshness.status == "fresh"

    store.close()
    store = start()
    monkeypatch.setattr(backlog, "_FEW", 100)

    assert [index(store, limit=1), index(store), index(store)] == [(1, 0, 2), (2, 0, 0), (0, 0, 0)]
    assert len(store.list().items) == 6


def test_a_run_that_is_cut_off_leaves_no_folder_and_can_be_sent_again(
    store, long_history, monkeypatch, tmp_path
):
    monkeypatch.setenv("TMPDIR", str(temporary := tmp_path / "temporary"))
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    temporary.mkdir()

    assert index(store.as_caller(resent=True), limit=1) == (1, 0, 5)
    store.close()

    assert list(temporary.iterdir()) == []


def test_a_commit_that_was_applied_again_is_stored_as_the_later_one(store, shop):
    first = commit_files(shop, {"a.txt": "a\n"}, "Add the first letter")
    git(shop, "revert", "--no-edit", first)
    git(shop, "cherry-pick", first)

    assert [index(store, limit=2), index(store)] == [(2, 0, 2), (1, 1, 0)]

    [hit] = [hit for hit in store.recall("letter") if hit.content == "Add the first letter"]
    assert hit.metadata["commit"] == git(shop, "rev-parse", "HEAD").strip()


def test_a_worker_that_dies_is_reported_and_loses_nothing(store, long_history, monkeypatch):
    monkeypatch.setattr(backlog, "_WORKER", [sys.executable, "-S", "-c", "raise SystemExit(3)"])
    with pytest.raises(UnavailableError, match="reads commits ended with status 3"):
        index(store)

    monkeypatch.setattr(backlog, "_FEW", 100)
    assert index(store) == (6, 0, 0)


def test_blobs_come_in_order_however_they_are_grouped(shop, monkeypatch):
    commit_files(shop, {"a": "first\n", "b": "second\n"})
    monkeypatch.setattr(repository, "_BYTES_AT_ONCE", 8)

    blobs = repository.Repository(locate(shop)).blobs(["HEAD:a", "HEAD:no", "HEAD:b", "HEAD:a"])

    assert blobs == [b"first\n", None, b"second\n", b"first\n"]
