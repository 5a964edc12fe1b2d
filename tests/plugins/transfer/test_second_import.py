"""A second import follows its source."""

import json
import os
import shutil

import pytest

from bethink import Storage
from tests.helpers.hits import contents
from tests.helpers.importing import links
from tests.helpers.repositories import write
from tests.helpers.stores import exported, imported, make_database

DEPLOY = "We deploy on Tuesdays with ansible, after the tests pass"


@pytest.fixture
def store(start):
    return start('embedder = "none"')


@pytest.fixture
def vault(tmp_path):
    return tmp_path / "vault"


def live(store):
    return sorted(contents(store.list(limit=1000).items))


def again(store, path):
    """The report. One more import must change nothing."""
    report = store.call("store.import", {"path": str(path)})
    before = exported(store)

    assert imported(store, path)[0] == 0
    assert exported(store) == before
    return report


def graph(*relations, **entities):
    lines = [
        {"type": "entity", "name": name.rstrip("_"), "entityType": "x", "observations": [text]}
        for name, text in entities.items()
    ]
    lines += [{"type": "relation", "from": a, "to": b, "relationType": "has"} for a, b in relations]
    return "\n".join(map(json.dumps, lines))


def test_a_fact_that_is_edited_or_removed_is_superseded(store, vault):
    write(vault, {"Db.md": "About it\n- [port] It listens on 5432\n- [tip] Kept\n- [idea] Dropped"})
    imported(store, vault)

    write(vault, {"Db.md": "About it\n- [port] It listens on 6432\n- [tip] Kept"})
    report = again(store, vault)

    assert live(store) == ["About it", "It listens on 6432", "Kept"]
    assert (report["superseded"], report["warnings"]) == (2, [])
    [old] = store.get(store.recall("listens")[0].id).supersedes
    assert store.get(old).content == "It listens on 5432"


def test_a_fact_that_comes_back_is_current_again(store, vault):
    for text in ("About\n- [tip] Cents", "About", "About\n- [tip] Cents"):
        write(vault, {"Db.md": text})
        imported(store, vault)

    assert live(store) == ["About", "Cents"]


def test_a_heading_of_a_log_is_renamed(store, vault):
    write(vault, {"MEMORY.md": "## Tools\nUse uv\n## Style\nUse tabs"})
    imported(store, vault)

    write(vault, {"MEMORY.md": "## Tools\nUse uv\n## Layout\nFour spaces"})
    again(store, vault)

    assert live(store) == ["## Layout\nFour spaces", "## Tools\nUse uv"]


@pytest.mark.parametrize("named", ["folder", "file"])
@pytest.mark.parametrize(
    ("front", "text"),
    [
        ("", DEPLOY),
        ("", DEPLOY.replace("Tuesdays", "Fridays")),
        ("---\npermalink: ops/deploy\n---\n", "Nothing in common"),
    ],
    ids=["unchanged", "edited", "rewritten"],
)
def test_a_renamed_file_supersedes_its_earlier_text(store, vault, named, front, text):
    write(vault, {"Deploy.md": f"{front}{DEPLOY}\n- [host] On alpha", "Other.md": "Untouched"})
    imported(store, vault)

    (vault / "Deploy.md").unlink()
    write(vault, {"Shipping.md": f"{front}{text}\n- [host] On beta"})
    report = again(store, vault if named == "folder" else vault / "Shipping.md")

    assert live(store) == sorted([text, "On beta", "Untouched"])
    [warning] = report["warnings"]
    assert (report["superseded"], "Deploy.md" in warning, "Shipping.md" in warning) == (
        2,
        True,
        True,
    )


def test_a_source_is_followed_in_another_project(store, vault):
    for seconds in (30, 60):
        write(vault, {"a.md": f"Timeout {seconds}\n- [tip] Wait {seconds}"})
        assert imported(store, vault, project="other")[2] == []

    assert sorted(contents(store.list(project="other").items)) == ["Timeout 60", "Wait 60"]


@pytest.mark.parametrize("added", ["", "\n- [tip] Another"])
def test_a_private_fact_stays_private_however_it_is_reworded(store, vault, added):
    write(vault, {"Pay.md": "About\n- [fact] Anna earns 90000"})
    imported(store, vault)
    store.update(store.recall("Anna")[0].id, private=True)

    write(vault, {"Pay.md": f"About\n- [fact] Her salary is now 95000{added}"})
    again(store, vault)

    assert [each.content for each in store.list().items if not each.private] == ["About"]


@pytest.mark.parametrize(
    "names", [("2026-09-01", "2026-09-02"), ("Dune", "Emma", "Ulysses")], ids=["series", "template"]
)
def test_another_note_from_the_same_template_is_no_rename(store, vault, names):
    template = "What I did\nWhat I will do\nBlockers and notes for the team\n"
    old, new, *others = names
    write(vault, {f"{name}.md": f"{template}about {name[-1]}{name}" for name in (old, *others)})
    imported(store, vault)

    (vault / f"{old}.md").unlink()
    write(vault, {f"{new}.md": f"{template}bought milk"})

    assert (again(store, vault)["superseded"], len(live(store))) == (0, len(names))


def test_a_private_fact_stays_private_in_another_file(store, vault):
    write(vault, {"Pay.md": "About\n- [fact] Anna earns 90000", "Anna.md": "A colleague"})
    imported(store, vault)
    store.update(store.recall("earns")[0].id, private=True)

    write(vault, {"Pay.md": "About", "Anna.md": "A colleague\n- [fact] Anna earns 90000"})
    again(store, vault)

    assert [each.content for each in store.list().items if each.private] == ["Anna earns 90000"]


def test_a_dry_run_names_what_the_source_has_lost(store, vault):
    write(vault, {"Db.md": "About\n- [tip] Old"})
    imported(store, vault)
    write(vault, {"Db.md": "About"})

    [warning] = store.call("store.import", {"path": str(vault), "dryRun": True})["warnings"]

    assert (store.recall("Old")[0].id in warning, live(store)) == (True, ["About", "Old"])


def test_a_file_that_is_rewritten_in_a_moved_folder(store, vault, tmp_path):
    write(vault, {"a/Same.md": "Same", "b/Deploy.md": DEPLOY})
    imported(store, vault)

    write(vault.rename(tmp_path / "moved"), {"b/Deploy.md": "Nothing in common"})
    again(store, tmp_path / "moved")

    assert live(store) == ["Nothing in common", "Same"]


def test_two_stores_that_share_a_name_are_both_kept(store, vault):
    files = {
        "v/memory.jsonl": graph(User="Works at Acme"),
        "w/memory.jsonl": graph(User="Has a cat"),
    }
    write(vault, files)

    for name in "vwv":
        again(store, vault / name)

    assert live(store) == ["User\n- Has a cat", "User\n- Works at Acme"]


def test_what_the_user_decided_holds_for_the_next_version(store, vault):
    write(vault, {"Deploy.md": DEPLOY})
    imported(store, vault)
    store.call("memory.mute", {"id": store.list().items[0].id, "reason": "Wrong"})
    store.update(store.list().items[0].id, private=True, importance=90)

    (vault / "Deploy.md").rename(vault / "Shipping.md")
    again(store, vault)

    [new] = store.list().items
    assert (new.summary, new.private, new.importance) == ("Shipping", True, 90)
    assert new.muted.reason == "Wrong"


def test_a_moved_folder_is_still_followed(store, vault, tmp_path):
    write(
        vault,
        {"Same.md": "Same", "Db.md": "About\n- [tip] Kept\n- [idea] Old", "Deploy.md": DEPLOY},
    )
    imported(store, vault)

    moved = vault.rename(tmp_path / "moved")
    (moved / "Deploy.md").rename(moved / "Shipping.md")
    write(moved, {"Db.md": "About\n- [tip] Kept\n- [idea] New"})
    again(store, moved)

    assert live(store) == ["About", "Kept", "New", "Same", DEPLOY]


def test_a_deleted_note_stays_and_is_named(store, vault):
    write(vault, {"Deploy.md": DEPLOY, "Other.md": "Untouched"})
    imported(store, vault)
    [hit] = store.recall("ansible")

    (vault / "Deploy.md").unlink()
    write(vault, {"Lunch.md": "We eat at noon"})
    [warning] = again(store, vault)["warnings"]

    assert (hit.id in warning, "Deploy.md" in warning, DEPLOY in live(store)) == (True,) * 3
    store.forget(hit.id)
    assert again(store, vault)["warnings"] == []


def test_another_folder_replaces_nothing_of_one_that_was_deleted(store, vault, tmp_path):
    write(vault, {"Deploy.md": DEPLOY})
    imported(store, vault)
    shutil.rmtree(vault)

    write(tmp_path / "other", {"Release.md": DEPLOY.replace("Tuesdays", "Fridays")})

    assert again(store, tmp_path / "other")["warnings"] == []
    assert len(live(store)) == 2


def test_a_file_that_cannot_be_read_now_keeps_its_memories(store, vault):
    write(vault, {"Db.md": "About\n- [tip] Kept", "Other.md": "Untouched"})
    imported(store, vault)

    write(vault, {"Db.md": "Καλημέρα".encode("cp1253")})
    imported(store, vault)

    assert live(store) == ["About", "Kept", "Untouched"]


def test_a_rename_is_finished_after_an_interruption(store, vault):
    write(vault, {"Deploy.md": DEPLOY})
    imported(store, vault)
    (vault / "Deploy.md").rename(vault / "Shipping.md")

    assert store.call("store.import", {"path": str(vault), "maxSeconds": 0})["next"]
    again(store, vault)

    assert live(store) == [DEPLOY]


def test_one_of_two_equal_files_changes(store, vault):
    write(vault, {"x/status.md": "To do", "y/status.md": "To do"})
    imported(store, vault)

    write(vault, {"y/status.md": "Blocked"})
    again(store, vault)

    assert live(store) == ["Blocked", "To do"]


def test_facts_that_format_1_imported_are_followed(store, vault):
    write(vault, {"Db.md": "About\n- [tip] Old", "Part.md": "Whole\n- part_of [[Db]]"})
    imported(store, vault)
    store.host.use(Storage).execute("UPDATE imported SET format = '', file = ''")

    write(vault, {"Db.md": "About\n- [tip] New"})
    again(store, vault / "Db.md")

    assert live(store) == ["About", "New", "Whole\n- part_of [[Db]]"]


def test_a_permalink_that_format_1_imported_is_followed(store, vault):
    front = "---\npermalink: ops/db\n---\n"
    write(vault, {"Db.md": f"{front}About\n- [tip] Old", "Other.md": "Untouched"})
    imported(store, vault)
    store.host.use(Storage).execute("UPDATE imported SET format = '', file = ''")

    (vault / "Db.md").unlink()
    write(vault, {"Postgres.md": f"{front}Rewritten\n- [tip] New"})
    again(store, vault)

    assert live(store) == ["New", "Rewritten", "Untouched"]


def test_an_entity_is_renamed(store, vault):
    write(vault, {"g.jsonl": graph(("Shop", "Db"), Shop="Sells tea", Db="Runs on port 5432")})
    imported(store, vault / "g.jsonl")

    write(vault, {"g.jsonl": graph(("Shop", "Pg"), Shop="Sells tea", Pg="Runs on port 5432")})
    again(store, vault / "g.jsonl")

    assert live(store) == ["Pg\n- Runs on port 5432", "Shop\n- Sells tea"]
    assert "Pg\n- Runs on port 5432" in contents(store.recall("port"))


def test_a_relation_that_is_removed_is_unlinked_and_the_users_own_stays(store, vault):
    write(vault, {"g.jsonl": graph(("A", "B"), A="One", B="Two", C="Three")})
    imported(store, vault)
    store.call("memory.link", {"from": "A", "to": "C", "type": "mine"})

    write(vault, {"g.jsonl": graph(A="One", B="Two", C="Three")})
    again(store, vault)
    assert [kind for kind, _, _ in links(store, key="A")] == ["mine"]

    write(vault, {"g.jsonl": graph(("A", "B"), A="One", B="Two", C="Three")})
    again(store, vault)
    assert sorted(kind for kind, _, _ in links(store, key="A")) == ["has", "mine"]


def test_one_name_on_two_lines(store, vault):
    write(vault, {"g.jsonl": graph(Ann="Likes tea", Ann_="Lives in Oslo")})

    assert again(store, vault)["stored"] == 2
    assert live(store) == ["Ann\n- Likes tea", "Ann\n- Lives in Oslo"]

    write(vault, {"g.jsonl": graph(Ann="Lives in Oslo")})
    again(store, vault)
    assert live(store) == ["Ann\n- Lives in Oslo"]


def test_one_name_in_two_files_of_a_folder(store, vault):
    write(vault, {"a.jsonl": graph(User="Likes tea"), "b.jsonl": graph(User="Lives in Oslo")})
    again(store, vault)

    write(vault, {"b.jsonl": graph(User="Lives in Rome")})
    again(store, vault)

    assert live(store) == ["User\n- Likes tea", "User\n- Lives in Rome"]


def test_a_key_that_is_taken_can_be_found_also_after_a_change(store, tmp_path):
    store.remember("My own", key="wombat")

    for number in range(2):
        rows = [("keyv", "keyv:wombat", json.dumps({"value": f"Version {number}"}))]
        path = make_database(tmp_path / f"{number}.db", "CREATE TABLE keyv (key, value)", rows)
        again(store, path)

        assert f"Version {number}" in contents(store.recall("wombat"))


def test_replacing_another_files_record_is_reported(store, vault):
    write(vault, {"june.jsonl": graph(User="In Oslo"), "july.jsonl": graph(User="In Rome")})
    imported(store, vault / "june.jsonl")

    [warning] = again(store, vault / "july.jsonl")["warnings"]

    assert ("june.jsonl" in warning, live(store)) == (True, ["User\n- In Rome"])


def test_of_two_exports_with_ids_the_newer_wins(store, vault):
    for age, name in enumerate(["Oslo", "Rome"]):
        write(vault, {f"{name}.json": json.dumps([{"id": "1", "memory": name}])})
        os.utime(vault / f"{name}.json", (age, age))

    again(store, vault)

    assert live(store) == ["Rome"]


def test_the_next_page_under_the_same_name_replaces_nothing(store, vault):
    for id, food in enumerate(["pizza", "pasta"], 1):
        write(vault, {"page.json": json.dumps([{"id": id, "memory": f"She likes to eat {food}"}])})
        assert again(store, vault)["warnings"] == []

    assert len(live(store)) == 2
