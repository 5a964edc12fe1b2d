"""Bethink's own exports, from SQLite to the backend under test and back."""

import json
import shutil

import pytest

from bethink import InvalidInputError, NotFoundError
from bethink.testing import Instance
from tests.helpers.hits import capture_all, contents
from tests.helpers.repositories import git, make_repository
from tests.helpers.stores import FOR_EVERYTHING, exported, fill_with_everything, findings, imported


def file_of(source, name="export.jsonl"):
    exported(source, name)
    return source.project.parent / name


def test_a_project_whose_name_looks_like_a_path_comes_back(source, target):
    source.remember("Odd", project="odd")
    source.call("project.rename", {"project": "odd", "name": "/srv/bot"})

    assert imported(target, file_of(source))[2] == []
    assert [memory.content for memory in target.list(project="/srv/bot").items] == ["Odd"]


def test_everything_comes_back_the_same_and_only_once(source, target, tmp_path, fake_clock):
    fill_with_everything(source)
    source.call("sharing.share", {"ids": [source.remember("For the team").id]})
    records, file = exported(source), file_of(source)
    total, was = len(records) - 1, file.read_bytes()

    loaded = {loader.type for loader in target.host.collect("bethink_loaders")}
    assert loaded - set(records[-1]["counts"]) == {"quarantined"}

    assert imported(target, file, dryRun=True) == (total, 0, [])
    assert exported(target) == [{"type": "end", "counts": {}}]
    assert [imported(target, file) for _ in range(2)] == [(total, 0, []), (0, total, [])]
    assert (exported(target), file.read_bytes(), findings(target)) == (records, was, [])
    assert imported(source, file) == (0, total, [])

    there = target.as_caller(cwd=source.project)
    assert contents(there.recall("changed")) == ["A note, changed"]
    shutil.copy(source.host.home.path / "notes.key", target.host.home.path)
    assert "A secret note" in [note["content"] for note in there.call("note.list")["items"]]

    with Instance(tmp_path / "back", FOR_EVERYTHING, clock=fake_clock) as back:
        imported(back, file_of(target))
        assert exported(back) == records


@pytest.mark.parametrize("order", [1, -1])
def test_what_was_forgotten_between_two_exports_stays_so_and_links_survive(source, target, order):
    kept, linked, gone = capture_all(source, ["Kept", "Linked", "Gone"], project="shop")
    note = source.call("note.create", {"content": "Deleted", "project": "shop"})["id"]
    for other in (linked, gone):
        source.call("memory.link", {"from": kept, "to": other, "project": "shop"})

    first = file_of(source, "first.jsonl")
    source.forget(gone, project="shop")
    source.call("note.delete", {"id": note, "project": "shop"})

    for file in [first, file_of(source, "second.jsonl")][::order]:
        imported(target, file)

    assert sorted(contents(target.list(project="shop").items)) == ["Kept", "Linked"]
    [reached] = target.call("memory.traverse", {"id": kept, "project": "shop"})["items"]
    assert (reached["id"], target.recall("gone", project="shop")) == (linked, [])


def test_a_memory_and_a_note_that_changed_on_both_sides_keep_every_text(source, target, fake_clock):
    id = source.remember("First", project="shop").id
    note = {"id": source.call("note.create", {"content": "First", "project": "shop"})["id"]}
    imported(target, file_of(source))

    for store, text in ((target, "Here"), (source, "There")):
        fake_clock.advance(hours=1)
        store.update(id, content=text, project="shop")
        store.call("note.update", {**note, "content": text, "project": "shop"})

    assert [imported(target, file_of(source))[0] for _ in range(2)] == [2, 0]

    memory = target.get(id, project="shop")
    versions = target.call("note.versions", {**note, "project": "shop"})["items"]
    assert [*contents(memory.history), memory.content] == ["First", "Here", "There"]
    assert [version["content"] for version in versions] == ["There", "Here", "First"]
    assert target.update(id, content="On", project="shop").history[-1].content == "There"


def test_the_same_repository_stays_one_project_and_a_shared_key_costs_nothing(source, target):
    make_repository(source.project, remote="https://example.com/shop.git")
    git(target.project, "clone", source.project, ".")
    git(target.project, "remote", "set-url", "origin", "https://example.com/shop.git")
    theirs = source.remember("Theirs", key="k").id
    target.remember("Ours", key="k")

    imported(target, file_of(source))

    assert len(target.call("project.list")["items"]) == 1
    assert {m.key: m.content for m in target.list().items} == {"k": "Ours", f"k~{theirs}": "Theirs"}


def test_its_text_is_not_redacted_and_its_jobs_never_run(source, target, tmp_path):
    secret = "postgres://shop:hunter2@db/shop"
    with Instance(tmp_path / "raw", f'disable = ["redaction"]\n{FOR_EVERYTHING}') as raw:
        raw.remember(secret)
        raw.call("execution.queue", {"code": "print(1)"})
        imported(target, file_of(raw), project="here")

    assert contents(target.list(project="here").items) == [secret]
    assert target.call("execution.list", {"project": "here"})["items"][0]["status"] == "cancelled"


def test_each_bad_record_is_named_with_its_line_and_the_rest_is_taken(source, target):
    capture_all(source, ["One", "Two", "Three", "Four"], project="shop")
    file = file_of(source)
    lines = file.read_text().splitlines()[:-1]
    lines[2] = lines[2].replace('"One"', '"Won"')
    lines[3] = lines[3][:50]
    lines[4] = lines[4].replace('"eventType":"note"', r'"eventType":"\u0000"')
    file.write_text("\n".join([*lines, json.dumps({"type": "recipe", "data": {}})]))

    result = target.call("store.import", {"path": str(file)})

    assert [(s["place"].removeprefix(str(file)), s["reason"][:17]) for s in result["skipped"]] == [
        (":3", "Checksum mismatch"),
        (":4", "It is no record: "),
        (":5", "event_type must n"),
        (":7", "No active plugin "),
        ("", "It has no valid e"),
    ]
    assert contents(target.list(project="shop").items) == ["Four"]


def test_an_import_in_steps_survives_the_loss_of_its_cursor(source, target):
    capture_all(source, [f"Build {number}" for number in range(350)], project="shop")
    request = {"path": str(file_of(source)), "maxSeconds": 0}

    step = target.call("store.import", request)
    while not target.stats(project="shop").total_memories:  # a slow step may end before the first
        assert step["next"]
        step = target.call("store.import", request | {"cursor": step["next"]})
    assert 0 < target.stats(project="shop").total_memories < 350

    step["next"] = "from another server"
    while step["next"]:
        step = target.call("store.import", request | {"cursor": step["next"]})

    assert target.stats(project="shop").total_memories == 350


def test_what_cannot_be_imported_says_why(source, target):
    file = file_of(source)
    file.write_text(file.read_text().replace('"version":1', '"version":2'))
    (target.project / "list.txt").write_text("eggs")

    for path, error, message in [
        (file, InvalidInputError, "upgrade to import it"),
        ("list.txt", InvalidInputError, "its format is none of"),
        (".", NotFoundError, "nothing in"),
        ("absent", NotFoundError, "no file or folder"),
    ]:
        with pytest.raises(error, match=message):
            imported(target, path)


def test_the_earlier_side_of_a_note_or_a_value_is_kept_too(source, target, fake_clock):
    id = source.remember("Ports", value=1, project="shop").id
    note = {"id": source.call("note.create", {"content": "First", "project": "shop"})["id"]}
    imported(target, file_of(source))

    for store, text in ((source, "There"), (target, "Here")):
        fake_clock.advance(hours=1)
        store.update(id, value=text, project="shop")
        store.call("note.update", {**note, "content": text, "project": "shop"})

    assert [imported(target, file_of(source))[0] for _ in range(2)] == [2, 0]

    memory = target.get(id, project="shop")
    versions = target.call("note.versions", {**note, "project": "shop"})["items"]
    assert [state.value for state in (*memory.history, memory)] == [1, "There", "Here"]
    assert [version["content"] for version in versions] == ["Here", "There", "Here", "First"]


def test_a_key_that_has_moved_on_leads_to_its_new_holder(source, target):
    shop = {"project": "shop"}
    source.remember("Port 1", key="port", **shop)
    old = source.remember("MySQL", key="db", **shop).id
    imported(target, file_of(source))

    source.forget(key="port", **shop)
    source.remember("Port 2", key="port", **shop)
    source.remember("PostgreSQL", key="db", supersedes=old, **shop)
    imported(target, file_of(source))

    assert {m.key: m.content for m in target.list(**shop).items} == {
        "port": "Port 2",
        "db": "PostgreSQL",
    }


def test_the_command_fails_for_a_file_that_is_cut_short(source, cli):
    source.remember("Whole")
    file = file_of(source)
    cli.run("import", file)

    file.write_text("".join(file.read_text().splitlines(True)[:-1]))
    assert "cut short" in cli.run("import", file, code=1).stderr


def test_a_joined_note_does_not_beat_a_later_edit(source, target, fake_clock):
    note = {"project": "shop"}
    note["id"] = source.call("note.create", {"content": "First", **note})["id"]
    imported(target, file_of(source))
    files = []

    for store, text in ((target, "Here"), (source, "There"), (source, "Last")):
        fake_clock.advance(hours=1)
        store.call("note.update", {**note, "content": text})
        files.append(file_of(source, f"{text}.jsonl"))

    fake_clock.advance(hours=1)
    imported(target, files[1])
    imported(source, file_of(target))
    imported(target, files[2])

    assert [store.call("note.get", note)["content"] for store in (source, target)] == ["Last"] * 2
