import time

import pytest

from bethink import InvalidInputError, hookimpl
from bethink_support.caches import is_settled
from tests.helpers.code import CART, edit, is_unmerged, status
from tests.helpers.repositories import commit_files, git, make_repository, write
from tests.helpers.waiting import eventually

TOTAL = "src/cart.py::Cart.total"


def assert_notices_a_change(client, folder):
    captured = client.remember("Prices are integer cents", files=[TOTAL])
    assert (captured.warnings, status(client, captured.id)) == ([], "fresh")

    edit(folder, "src/cart.py", "item.cents", "item.euros")
    assert client.get(captured.id).freshness.labels == ["stale"]
    assert (
        "+        return sum(item.euros"
        in client.call("memory.diff", {"id": captured.id})["items"][0]["diff"]
    )


def state(client, *fields):
    answer = client.call("git.state")
    return tuple(answer[field] for field in fields)


def test_the_state_and_a_memorys_stamp(store, shop):
    head = git(shop, "rev-parse", "HEAD")
    assert state(store, "branch", "commit", "dirty", "changedFiles") == ("main", head, False, [])

    write(shop, {"README.md": "# Store\n", "new dir/caf\u00e9.txt": "Hi\n"})
    assert state(store, "dirty", "changedFiles") == (True, ["README.md", "new dir/caf\u00e9.txt"])

    code = store.get(store.remember("The standup is at nine").id).code
    assert (code.branch, code.commit, code.dirty) == ("main", head, True)


def test_no_repository(store):
    write(store.project, {"src/cart.py": CART})

    assert state(store, "isRepository", "warnings") == (False, ["Not a git repository"])
    assert_notices_a_change(store, store.project)


def test_without_a_repository_a_new_file_is_found_by_its_name(store):
    write(store.project, {"src/cart.py": CART})
    written = time.time_ns()
    eventually(lambda: is_settled(written, time.time_ns()))  # so that the list of files is kept
    assert store.get(store.remember("Rounding is in tax.py").id).files == []

    write(store.project, {"src/billing/tax.py": "RATE = 19\n"})

    assert store.get(store.remember("The rate is in tax.py").id).files == ["src/billing/tax.py"]


def test_no_commits_yet(store):
    write(make_repository(store.project, commits=0), {"src/cart.py": CART})

    assert state(store, "branch", "commit", "dirty") == ("main", None, True)
    assert store.call("git.indexCommits")["stored"] == 0
    assert_notices_a_change(store, store.project)


def test_a_detached_head(store, shop):
    git(shop, "switch", "--detach")
    commit_files(shop, {"trial.py": "x = 1\n"})
    id = store.remember("The trial works").id

    assert state(store, "branch", "detached") == (None, True)
    assert_notices_a_change(store, shop)

    git(shop, "switch", "--force", "main")
    assert is_unmerged(store, id)


def test_a_submodule_is_a_repository_of_its_own(store, shop, tmp_path):
    commit_files(make_repository(tmp_path / "library"), {"src/cart.py": CART})
    git(shop, "-c", "protocol.file.allow=always", "submodule", "add", tmp_path / "library", "lib")
    inside = store.as_caller(cwd=shop / "lib")
    from_outside = store.remember("The library's cart", files=[f"lib/{TOTAL}"]).id

    assert state(inside, "root", "commit") == (
        str(shop / "lib"),
        git(shop / "lib", "rev-parse", "HEAD"),
    )
    assert_notices_a_change(inside, shop / "lib")
    assert status(store, from_outside) == "changed"


def test_a_shallow_clone(store, shop, tmp_path):
    git(shop, "remote", "add", "origin", "https://example.com/shop")
    early = store.remember("Carts hold items").id
    commit_files(shop, {"README.md": "# Store\n"})
    git(shop, "clone", "--depth=1", shop.as_uri(), clone := tmp_path / "shallow")
    git(clone, "remote", "set-url", "origin", "https://example.com/shop")
    git(clone, "switch", "-c", "work")
    client = store.as_caller(cwd=clone)

    assert state(client, "shallow") == (True,)
    assert not is_unmerged(client, early)
    assert_notices_a_change(client, clone)


def test_a_rebase_in_progress(store, shop):
    git(shop, "switch", "-c", "work")
    commit_files(shop, {"README.md": "# Mine\n"})
    own = store.remember("The title is mine").id
    git(shop, "switch", "main")
    commit_files(shop, {"README.md": "# Theirs\n"})
    with pytest.raises(AssertionError, match="could not apply"):
        git(shop, "rebase", "main", "work")

    assert state(store, "branch", "rebasing", "changedFiles") == ("work", True, ["README.md"])
    assert not is_unmerged(store, own)
    assert_notices_a_change(store, shop)


def test_no_git_program(store, shop, monkeypatch):
    monkeypatch.setenv("PATH", "")

    branch, [warning] = state(store, "branch", "warnings")
    assert (branch, "not installed" in warning) == ("main", True)
    assert_notices_a_change(store, shop)


def test_a_damaged_repository_loses_no_memory(store, shop):
    (shop / ".git/index").write_bytes(b"not an index")

    captured = store.remember("Prices are integer cents", files=[TOTAL])

    assert "git status failed" in captured.warnings[0]
    assert status(store, captured.id) == "fresh"


def test_the_repository_is_never_written_to_or_locked(store, shop):
    git(shop, "switch", "-c", "work")
    git(shop, "config", "core.fsmonitor", f"touch {shop}/monitor-ran")
    write(shop, {"src/cart.py": CART, "new.py": "x = 1\n"})  # which a plain `git status` would note

    def everything():
        return {path: path.stat().st_ctime_ns for path in [shop, *shop.rglob("*")]}

    before = everything()
    id = store.remember("round_up() is in src/cart.py", files=["gone.py::x"]).id
    for operation in ("git.state", "git.indexCommits", "project.scan", "memory.check"):
        store.call(operation)
    for operation in ("memory.diff", "memory.confirm"):
        store.call(operation, {"id": id})

    assert everything() == before


def test_names_that_look_like_options_stay_names(store, shop):
    git(shop, "update-ref", "refs/heads/--output=made", "HEAD")
    git(shop, "symbolic-ref", "HEAD", "refs/heads/--output=made")
    commit_files(shop, {"--output=made.py": "def f():\n    return 1\n", ":(glob)*": "x\n"})
    id = store.remember("An odd place", files=["--output=made.py::f"]).id
    git(shop, "switch", "main")

    assert store.get(id).freshness.labels == ["stale", "unmerged"]
    assert "-    return 1" in store.call("memory.diff", {"id": id})["items"][0]["diff"]
    assert git(shop, "status", "--porcelain") == ""

    with pytest.raises(InvalidInputError, match="commit"):
        store.remember("A made-up stamp", code={"commit": "--output=made"})


def test_a_switch_is_announced_and_kept_in_the_history(start):
    heard = []

    class Listener:
        @hookimpl
        def bethink_event(self, event):
            heard.extend([event.data] if event.name == "git.branchChanged" else [])

    store = start('enable = ["listener"]', plugins={"listener": Listener()})
    shop = make_repository(store.project)

    for command in (
        ["status"],
        ["switch", "-c", "work"],
        ["status"],
        ["commit", "--allow-empty", "-mx"],
    ):
        git(shop, *command)
        store.recall("anything")
        store.run_task("git.follow")

    assert [(data["from"], data["to"]) for data in heard] == [("main", "work")]

    first = store.call("git.history", {"limit": 2})
    rest = store.call("git.history", {"cursor": first["next"]})
    assert [past["branch"] for past in first["items"] + rest["items"]] == ["work", "work", "main"]
