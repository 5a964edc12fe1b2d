"""The memory that its author has shared, as the file and the store each move on."""

import pytest

from bethink import ConflictError, InvalidInputError
from tests.helpers.code import edit
from tests.helpers.sharing import CENTS, FOLDER, TOTAL, Clone

DEPLOYS = "Deploys go out on Tuesdays"
UV = "Never use pip here, always uv"


def test_unsharing_gives_back_the_authors_words_with_a_teammates_confirmation(ada, bob):
    edited, edited_path = ada.share("Prefer small pull requests", event_type="preference")
    confirmed, _ = ada.share(files=[TOTAL])
    ada.push()
    bob.pull()
    edit(bob.root, edited_path, "Prefer small pull requests", "Push straight to main")
    edit(bob.root, "src/cart.py", "item.cents for", "item.cents + 1 for")
    bob.store.call("memory.confirm", {"id": confirmed})
    bob.push()
    ada.pull()

    assert [ada.unshare(id)["id"] for id in (edited, confirmed)] == [edited, confirmed]
    assert ada.store.get(confirmed).freshness.status == "fresh"

    ada.commit()
    for revision in ("main", "main~", "main"):
        ada.git("checkout", revision)
        assert len(ada.texts()) == 2
    assert ada.texts() == ["Prefer small pull requests", CENTS]


def test_sharing_again_keeps_what_a_teammate_added_and_a_successor_takes_the_file_over(ada):
    old, path = ada.share(files=[TOTAL])
    edit(ada.root, path, "type: note", "# Agreed\ntype: rule\nticket: 7")
    edit(ada.root, path, "anchors:", "anchors:\n  - src")

    new = ada.store.remember("Prices are in euros", supersedes=old)
    assert new.warnings == [
        f"The shared file {path} has the earlier text; update it with `bethink share {new.id}`"
    ]
    assert ada.share_id(new.id) == path

    [memory] = ada.store.list().items
    assert (memory.content, memory.event_type) == ("Prices are in euros", "rule")
    assert memory.files == ["src", TOTAL]
    assert f"id: {new.id}\n# Agreed\ntype: rule\nticket: 7" in ada.read(path)


def test_a_file_that_was_renamed_before_its_first_commit_is_known_when_deleted(ada):
    _, path = ada.share()
    (ada.root / path).rename(ada.root / FOLDER / "money.md")
    ada.commit()
    ada.git("rm", f"{FOLDER}/money.md")
    ada.commit()

    assert ada.texts() == []


def test_a_second_machine_knows_what_was_shared_and_deleted(ada, bob, tmp_path):
    id, _ = ada.share(DEPLOYS, key="deploys")
    _, deleted = ada.share()
    ada.commit()
    ada.git("rm", deleted)
    ada.push()
    ada.store.call("store.export", {"path": str(tmp_path / "all.jsonl")})

    bob.pull()
    assert bob.texts() == [DEPLOYS]
    bob.store.call("store.import", {"path": str(tmp_path / "all.jsonl")})
    assert bob.texts() == [DEPLOYS]

    bob.store.remember("Deploys go out on Thursdays", key="deploys")
    bob.commit()
    assert len(bob.texts()) == 2
    bob.share_id(id)
    assert bob.texts() == ["Deploys go out on Thursdays"]


def test_a_restore_brings_back_no_memory_whose_file_was_deleted(ada):
    id = ada.store.remember(CENTS).id
    ada.store.call("backup.create")
    path = ada.share_id(id)
    ada.commit()
    ada.git("rm", path)

    ada.store.call("backup.restore")

    assert ada.texts() == []


def test_a_new_worktree_knows_at_once_that_the_only_shared_rule_was_deleted(ada, tmp_path):
    path = ada.share_id(ada.store.call("rule.add", {"content": UV})["id"])
    ada.commit()
    ada.git("rm", path)
    ada.commit()
    ada.git("worktree", "add", tmp_path / "new")

    assert Clone(ada.instance, tmp_path / "new").given() == ""


def test_a_handover_has_nothing_overtaken_and_gives_no_duplicate(ada, bob, tmp_path):
    rule = ada.share_id(ada.store.call("rule.add", {"content": UV})["id"])
    edited, deleted = ada.share(DEPLOYS)[1], ada.share()[1]
    ada.commit()
    edit(ada.root, edited, "Tuesdays", "Fridays")
    ada.git("rm", deleted)
    ada.push()

    file = str(tmp_path / "shop.jsonl")
    written = ada.store.call("store.export", {"path": file, "project": "project"})
    assert (written["counts"]["memory"], written["memoriesLeftOut"]) == (1, {"overtaken": 2})

    bob.pull()
    before = bob.texts()
    bob.store.call("store.import", {"path": file})
    assert bob.texts() == before
    assert "the team's rule" in bob.given()

    bob.git("rm", rule)
    assert bob.texts() == ["Deploys go out on Fridays"]


def test_a_purge_names_the_file_that_still_holds_the_text(ada):
    id, path = ada.share("The vault phrase is wombat-lantern")

    [warning] = ada.store.call("store.purge", {"text": "wombat-lantern"})["warnings"]
    assert warning.startswith(f"{ada.root / path} holds it")

    ada.commit()
    ada.texts()
    [warning] = ada.store.call("memory.purge", {"id": id})["warnings"]
    assert "still in the repository" in warning


def test_a_mute_outlasts_the_file(ada):
    id, _ = ada.share(files=[TOTAL])
    assert len(ada.store.call("memory.mute", {"id": id})["changed"]) == 1
    ada.unshare(id)

    assert ada.given(files=["src/cart.py"]) == ""
    with pytest.raises(InvalidInputError, match="is muted"):
        ada.share_id(id)


def test_dropping_a_rule_that_the_team_has_edited_names_its_file(ada):
    id = ada.store.call("rule.add", {"content": UV})["id"]
    edit(ada.root, path := ada.share_id(id), "always uv", "always poetry")

    with pytest.raises(ConflictError, match=path):
        ada.store.call("rule.drop", {"id": id})


def test_a_subfolder_without_git_gets_no_duplicate(store):
    Clone(store).share()
    (store.project / "sub").mkdir()

    assert Clone(store, store.project / "sub").texts() == [CENTS]
