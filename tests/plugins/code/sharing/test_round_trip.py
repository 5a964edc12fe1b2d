"""Two people, two clones, two homes and real git."""

import shutil
import time

import pytest

from bethink import ConflictError
from tests.helpers.code import edit
from tests.helpers.sharing import CENTS, FOLDER, TOTAL, Clone

UV = "Never use pip here, always uv"


def test_a_memory_is_shared_goes_stale_is_confirmed_edited_and_deleted(ada, bob):
    id, path = ada.share(event_type="decision", files=[TOTAL])
    assert (ada.texts(), bob.texts()) == ([CENTS], [])

    ada.push()
    bob.pull()
    [hit] = bob.store.recall("how do we store money?")
    assert (hit.content, hit.source, hit.author) == (CENTS, path, "First Author")
    assert (hit.event_type, hit.freshness.status) == ("decision", "fresh")
    assert f"from {path}" in bob.given(query="Are prices floats or integer cents?")
    assert f"> {CENTS}" in bob.given(files=["src/cart.py"])

    edit(bob.root, "src/cart.py", "item.cents for", "item.cents + 1 for")
    assert [each["source"] for each in bob.store.call("memory.check")["items"]] == [path]
    bob.store.call("memory.confirm", {"id": id})
    bob.push()
    ada.pull()
    assert ada.store.call("memory.check")["items"] == []
    assert ada.store.get(id).freshness.status == "fresh"

    edit(bob.root, path, "never floats", "never decimals")
    bob.push()
    ada.pull()
    assert ada.texts() == bob.texts() == ["Prices are integer cents, never decimals"]

    assert bob.unshare(path) == {"path": path, "id": None}
    bob.push()
    ada.pull()
    assert ada.texts() == bob.texts() == []

    assert ada.unshare(id) == {"path": None, "id": id}
    assert ada.texts() == [CENTS]


def test_two_people_who_share_the_same_words_at_once_merge_without_a_conflict(ada, bob):
    paths = {ada.share()[1], bob.share()[1]}
    ada.push()
    bob.commit()
    bob.pull()

    assert {memory.source for memory in bob.store.list().items} == paths
    assert len(paths) == 2
    assert bob.given(query="Are prices floats or integer cents?").count(CENTS) == 1


def test_each_branch_and_worktree_sees_its_own_files(ada, tmp_path):
    ada.write("money.md", CENTS)
    ada.commit()
    ada.git("switch", "-c", "euros")
    ada.write("money.md", "Prices are in euros")
    ada.commit()
    ada.git("worktree", "add", tmp_path / "other", "main")
    other = Clone(ada.instance, tmp_path / "other")

    for _ in range(2):
        assert (ada.texts(), other.texts()) == (["Prices are in euros"], [CENTS])

    ada.git("switch", "--detach", "main~")
    assert (ada.texts(), other.texts()) == ([], [CENTS])

    shutil.rmtree(other.root)
    ada.instance.run_task("sharing.sweep")
    assert ada.store.call("system.status")["storedMemories"] == 0


def test_the_author_keeps_a_memory_where_its_file_never_was(ada):
    id = ada.store.remember(CENTS).id
    ada.git("switch", "-c", "feature")
    ada.share_id(id)
    assert ada.store.get(id).origin == "mirror"

    ada.git("clean", "-fd")
    assert (ada.texts(), ada.store.get(id).id) == ([CENTS], id)

    ada.share_id(id)
    ada.commit()
    ada.git("switch", "main")
    assert (ada.texts(), ada.store.get(id).id) == ([CENTS], id)

    ada.git("merge", "feature")
    ada.git("sparse-checkout", "set", "src")
    assert (ada.texts(), ada.store.get(id).id) == ([CENTS], id)


def test_a_deletion_follows_although_the_author_never_saw_the_file_on_that_branch(ada, bob):
    ada.write("other.md", "Deploys are on Mondays")
    ada.push()
    ada.git("switch", "-c", "feature")
    _, path = ada.share()
    ada.commit()
    ada.git("push", "origin", "feature:main")
    ada.git("switch", "main")
    assert CENTS in ada.texts()

    bob.pull()
    bob.git("rm", path)
    bob.push()
    ada.pull()
    assert ada.texts() == ["Deploys are on Mondays"]


@pytest.mark.parametrize("keeps_id", [True, False])
def test_a_renamed_file_gives_its_author_no_duplicate(ada, keeps_id):
    id, path = ada.share()
    ada.commit()
    ada.git("mv", path, f"{FOLDER}/money.md")
    if not keeps_id:
        edit(ada.root, f"{FOLDER}/money.md", f"id: {id}\n", "")

    assert [memory.source for memory in ada.store.list().items] == [f"{FOLDER}/money.md"]


def test_a_shared_rule_stays_its_authors_own_and_ranks_below_a_teammates_own(ada, bob):
    id = ada.store.call("rule.add", {"content": UV})["id"]
    path = ada.share_id(id)
    ada.push()
    bob.pull()
    bob.store.call("rule.add", {"content": "Use pip for tools, not uv"})

    assert ada.texts() == [UV]
    assert ada.given().count(UV) == 1
    assert "<bethink-memories>" not in ada.given()

    own, quoted = bob.given().split("</bethink-rules>")
    assert "Use pip for tools" in own
    assert UV not in own
    assert f"| the team's rule | from {path}\n> {UV}" in quoted
    assert [hit.origin for hit in bob.store.recall(UV)] == ["user", "mirror"]

    edit(bob.root, path, "always uv", "always poetry")
    bob.push()
    ada.pull()
    assert "<bethink-rules>" not in ada.given()
    assert "> Never use pip here, always poetry" in ada.given()

    ada.unshare(id)
    assert f"- {UV}" in ada.given()


def test_dropping_a_shared_rule_says_that_its_file_stays(ada):
    id = ada.store.call("rule.add", {"content": UV})["id"]
    path = ada.share_id(id)
    ada.texts()

    [warning] = ada.store.call("rule.drop", {"id": id})["warnings"]

    assert f"bethink unshare {path}" in warning
    assert "the team's rule" in ada.given()


def test_a_change_to_the_stored_memory_reaches_the_file_only_when_it_is_shared_again(ada):
    id, path = ada.share(key="money")
    before = ada.read(path)

    [warning] = ada.store.remember("Prices are in euros", key="money").warnings
    assert f"bethink share {id}" in warning
    assert (ada.read(path), ada.texts()) == (before, ["Prices are in euros", CENTS])
    assert ada.store.get(key="money").id == id

    assert ada.share_id(id) == path
    assert ada.texts() == ["Prices are in euros"]

    edit(ada.root, path, "euros", "pounds")
    ada.store.update(id, content="Prices are in yen")
    with pytest.raises(ConflictError, match="was edited"):
        ada.share_id(id)
    assert "pounds" in ada.read(path)

    [warning] = ada.store.call("memory.forget", {"id": id})["warnings"]
    assert "still in the repository" in warning


def test_unsharing_loses_no_text_that_git_lacks(ada):
    id, path = ada.share()
    edit(ada.root, path, "never floats", "never decimals")
    ada.write("deploys.md", "Deploys are on Mondays")

    assert ada.unshare(path)["id"] == id
    assert ada.store.get(ada.unshare("deploys")["id"]).imported_from == f"{FOLDER}/deploys.md"
    assert ada.texts() == ["Deploys are on Mondays", "Prices are integer cents, never decimals"]
    assert not (ada.root / ".bethink").exists()

    ada.write("broken.md", "---\ntype: [\n---\nText")
    with pytest.raises(ConflictError, match="git lacks it"):
        ada.unshare("broken.md")


def test_a_mute_holds_in_every_worktree_whether_it_is_older_or_newer(ada, tmp_path):
    id, _ = ada.share(files=[TOTAL])
    ada.commit()
    trees = [ada, *(Clone(ada.instance, tmp_path / name) for name in ("older", "newer"))]

    ada.git("worktree", "add", tmp_path / "older")
    assert CENTS in trees[1].given(files=["src/cart.py"])
    ada.store.call("memory.mute", {"id": id})
    ada.git("worktree", "add", tmp_path / "newer")
    assert [tree.given(files=["src/cart.py"]) for tree in trees] == [""] * 3

    trees[2].store.call("memory.unmute", {"id": id})
    assert all(CENTS in tree.given(files=["src/cart.py"]) for tree in trees)


def test_from_outside_a_project_has_the_files_of_its_first_folder(ada, tmp_path):
    ada.share()
    ada.write("deploys.md", "Deploys are on Mondays")
    (elsewhere := tmp_path / "elsewhere").mkdir()

    for cwd in (None, elsewhere):
        listed = ada.instance.as_caller(cwd=cwd).list(project="project").items
        assert sorted(memory.content for memory in listed) == ["Deploys are on Mondays", CENTS]

    assert ada.instance.as_caller(cwd=elsewhere).list().items == []


def test_a_hook_leaves_a_flood_of_files_to_the_background(ada, monkeypatch):
    monkeypatch.setattr("bethink_support.tree_mirror.mirror._SHARE_OF_A_HOOK", 0)
    monkeypatch.setattr("bethink_support.tree_mirror.mirror._MIRRORS_PER_BATCH", 2)
    for number in range(5):
        ada.write(f"{number}.md", f"Fact number {number}")
    hook = ada.instance.as_caller(deadline=time.monotonic() + 600)

    assert len(hook.list().items) == 2
    ada.instance.run_task("sharing.follow")
    assert len(hook.list().items) == 5


def test_with_the_plugin_off_the_files_count_for_nothing(ada, start):
    id, path = ada.share()
    edit(ada.root, path, "floats", "decimals")
    ada.texts()

    assert [memory.id for memory in start('disable = ["sharing"]').list().items] == [id]


def test_the_files_are_read_again_after_a_restore(ada):
    ada.write("money.md", CENTS)
    ada.texts()
    backup = ada.store.call("backup.create")
    ada.write("money.md", "Prices are in euros")
    ada.texts()

    ada.store.call("backup.restore", {"path": backup["path"]})

    assert ada.texts() == ["Prices are in euros"]
