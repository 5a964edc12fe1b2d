"""Parting what a store has mixed."""

from unittest.mock import patch

import pytest

from bethink import ConflictError, InvalidInputError, NotFoundError, Storage
from bethink.testing import Instance
from bethink_plugins.code.projects.schema import MIGRATIONS
from tests.helpers.agents import ClaudeCode, in_process
from tests.helpers.hits import contents
from tests.helpers.repositories import git, make_repository
from tests.helpers.stores import exported, findings, imported


def known(caller):
    return sorted(contents(caller.list().items))


def note(caller, content):
    return caller.call("note.create", {"content": content})["id"]


@pytest.fixture
def other(store, tmp_path):
    """A second clone, in the same project as the store's own folder."""
    make_repository(store.project, remote="https://example.com/kits/starter.git")
    git(tmp_path, "clone", store.project, "other")
    store.remember("Acme pays 90")
    return store.as_caller(cwd=tmp_path / "other")


def test_a_split_takes_a_workspaces_memories_and_lasts(store, other):
    own = other.remember("Zenith pays 70")
    store.as_caller(cwd=None).remember("Of no known folder", project="project")

    split = other.call("project.split", {"name": "zenith"})

    assert [w["id"] for w in split["project"]["workspaces"]] == [other.get(own.id).workspace]
    assert "workspace is not recorded: 1" in split["warnings"][0]
    assert contents(other.recall("pays")) == ["Zenith pays 70"]
    assert sorted(contents(store.list().items)) == ["Acme pays 90", "Of no known folder"]
    with pytest.raises(InvalidInputError, match="only this workspace"):
        other.call("project.split")
    with pytest.raises(NotFoundError, match="name one of the project's: wsp_"):
        other.call("project.split", {"workspace": "/nowhere"})


def test_an_export_keeps_where_each_memory_came_from(store, other, tmp_path):
    other.remember("Zenith pays 70")
    exported(store)

    with Instance(tmp_path / "copy", 'embedder = "none"') as copy:
        imported(copy, tmp_path / "export.jsonl")
        copy.as_caller(cwd=tmp_path / "other").call("project.split")

        assert contents(copy.as_caller(cwd=tmp_path / "other").list().items) == ["Zenith pays 70"]
        assert contents(copy.as_caller(cwd=store.project).list().items) == ["Acme pays 90"]


def test_a_move_takes_text_history_and_indexes_along(store):
    store.remember("Dogs bark", key="pet", project="zoo")
    old = store.remember("Cats hiss", session_id="s1")
    new = store.remember("Cats purr", key="pet", supersedes=old.id)
    store.remember("The build needs Node")
    store.settle()
    request = {"to": "zoo", "filters": {"sessionId": "s1"}}

    assert store.call("memory.move", request | {"dryRun": True})["ids"] == [old.id, new.id]
    assert store.stats().total_memories == 2
    assert f"pet~{new.id}" in store.call("memory.move", request)["warnings"][0]
    store.settle()

    assert contents(store.recall("kitten purr")) == ["The build needs Node"]
    assert contents(store.recall("kitten", project="zoo"))[0] == "Cats purr"
    assert store.get(new.id, project="zoo").supersedes == [old.id]
    assert findings(store) == []


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ({"to": "zoo"}, "ids or filters is required"),
        ({"to": "zo", "ids": ["x"]}, "no project zo"),
        ({"to": "zoo", "ids": ["x"]}, "not found"),
        ({"to": "project", "ids": ["x"]}, "same project"),
    ],
)
def test_a_bad_move_names_its_cause(store, request_, cause):
    store.remember("Here")
    store.remember("There", project="zoo")

    with pytest.raises((InvalidInputError, NotFoundError), match=cause):
        store.call("memory.move", request_)


def test_the_commands(cli, tmp_path):
    make_repository(cli.project)
    git(tmp_path, "clone", cli.project, "other")
    id = cli.run("remember", "Zenith pays 70").stdout.strip()
    cli.run("project", "merge", "project", "--project", "nothing", code=1)
    with patch.object(cli, "project", tmp_path / "other"):
        cli.run("remember", "Zenith's logo is red")

    assert str(tmp_path / "other") in cli.run("project", "list").stdout
    assert "Split off as other" in cli.run("project", "split", tmp_path / "other").stdout
    assert cli.run("project", "move", "other", id).stdout == "Moved 1 memory\n"
    assert cli.call("memory.stats", project="other")["totalMemories"] == 2


def store_as_the_release_did(store, name, aliases):
    """Runs the migration again, over a project that only has aliases."""
    project = store.get(store.remember(f"Of {name}", project=name).id, project=name).project
    storage = store.host.use(Storage)

    with storage.transaction():
        storage.execute("DROP TABLE workspaces")
        storage.execute("CREATE TABLE project_aliases (value TEXT, kind TEXT, project TEXT)")
        rows = [(str(value), kind, project) for kind, value in aliases]
        storage.execute_many("INSERT INTO project_aliases VALUES (?, ?, ?)", rows)
        for statement in filter(str.strip, MIGRATIONS[1].script.split(";")):
            storage.execute(statement)


def test_a_releases_project_no_longer_draws_in_clones_of_its_template(store, tmp_path):
    site = make_repository(tmp_path / "site", remote="git@example.com:acme/site.git")
    git(tmp_path, "clone", site, "next")
    git(tmp_path / "next", "remote", "set-url", "origin", "https://example.com/kits/starter")
    remotes = [("remote", "example.com/acme/site"), ("remote", "example.com/kits/starter")]
    root = git(site, "rev-parse", "HEAD")
    store_as_the_release_did(store, "site", [("path", site), ("root", root), *remotes])

    assert store.as_caller(cwd=tmp_path / "next").list().items == []
    assert contents(store.as_caller(cwd=site).list().items) == ["Of site"]
    assert store.as_caller(cwd=tmp_path / "next").list().items == []


def test_doctor_finds_a_project_that_a_release_has_mixed(store, tmp_path):
    sites = [make_repository(tmp_path / n, remote=f"git@example.com:{n}/site") for n in "ab"]
    store_as_the_release_did(store, "site", [("path", site) for site in sites])

    [finding] = findings(store)
    assert "different origins" in str(finding)

    store.as_caller(cwd=sites[1]).call("project.split")
    assert findings(store) == []
    assert store.as_caller(cwd=sites[1]).list().items == []


def test_a_new_clone_joins_a_releases_project_whose_remote_had_changed(store, tmp_path):
    site = make_repository(tmp_path / "site", remote="git@example.com:acme/new.git")
    git(tmp_path, "clone", site, "next")
    remotes = [("remote", "example.com/acme/old"), ("remote", "example.com/acme/new")]
    store_as_the_release_did(
        store, "site", [("path", site), ("root", git(site, "rev-parse", "HEAD")), *remotes]
    )

    assert known(store.as_caller(cwd=tmp_path / "next")) == ["Of site"]


@pytest.mark.parametrize("had_it_mixed", [False, True])
def test_an_export_carries_a_split_to_another_store(store, other, tmp_path, had_it_mixed):
    other.remember("Zenith pays 70")
    exported(store, "mixed.jsonl")
    other.call("project.split")
    exported(store)

    with Instance(tmp_path / "copy", 'embedder = "none"') as copy:
        for name in ["mixed"] * had_it_mixed + ["export", "mixed"]:
            imported(copy, tmp_path / f"{name}.jsonl")

        assert known(copy.as_caller(cwd=tmp_path / "other")) == ["Zenith pays 70"]
        assert known(copy.as_caller(cwd=store.project)) == ["Acme pays 90"]


def test_an_export_after_a_merge_parts_nothing(store, tmp_path):
    store.remember("First")
    exported(store, "first.jsonl")
    store.remember("Second", project="billing")
    store.call("project.merge", {"into": "billing"})
    exported(store)

    with Instance(tmp_path / "copy", 'embedder = "none"') as copy:
        imported(copy, tmp_path / "first.jsonl")
        imported(copy, tmp_path / "export.jsonl")

        assert known(copy.as_caller(cwd=store.project)) == ["First", "Second"]


@pytest.mark.parametrize("is_in_the_backup", [True, False])
def test_a_restore_undoes_a_merge_but_no_split_or_move(store, other, is_in_the_backup):
    store.remember("Dogs bark", project="zoo")
    moved = [store.remember("Zenith is late").id, note(store, "Zenith's note")]
    own = [other.remember("Zenith pays 70").id] if is_in_the_backup else []
    backup = store.call("backup.create")["path"]
    other.remember("Lost in the restore")
    other.call("project.split")
    store.call("memory.move", {"to": "other", "ids": moved})
    store.call("project.merge", {"project": "zoo", "into": "project"})

    store.call("backup.restore", {"path": backup})
    store.settle()

    assert known(store) == ["Acme pays 90"]
    assert {memory.id for memory in other.list().items} == {*moved, *own}
    assert [each["id"] for each in other.call("note.list")["items"]] == moved[1:]
    assert contents(store.list(project="zoo").items) == ["Dogs bark"]
    assert findings(store) == []


def test_another_stores_backup_is_found_from_a_folder_that_was_used_before(store, tmp_path):
    store.remember("From the old machine")
    backup = store.call("backup.create")["path"]

    with Instance(tmp_path / "new", 'embedder = "none"') as new:
        (here := new.as_caller(cwd=store.project)).remember("Too early")
        new.call("backup.restore", {"path": backup})

        assert known(here) == ["From the old machine"]


def test_a_memory_is_superseded_only_while_its_successor_is_in_its_project(store, other):
    other.remember("Zenith pays 70", supersedes=store.list().items[0].id)

    other.call("project.split")
    assert contents(store.recall("pays")) == ["Acme pays 90"]
    assert findings(store) == []

    other.call("project.merge", {"into": "project"})
    assert contents(store.recall("pays")) == ["Zenith pays 70"]


def test_an_import_is_not_repeated_after_a_split(store, other, tmp_path):
    (source := tmp_path / "mem0.json").write_text('[{"id": "1", "memory": "Zenith likes tea"}]')
    imported(other, source)
    other.call("project.split")

    assert imported(other, source) == imported(store, source) == (0, 1, [])
    source.write_text('[{"id": "1", "memory": "Zenith likes coffee"}]')
    assert imported(store, source) == (0, 0, ["It has been moved elsewhere"])


def test_a_session_follows_when_all_of_its_turns_move(store):
    store.remember("Dogs bark", project="zoo")
    for id in ("whole", "part"):
        for animal in ("cats", "owls"):
            ClaudeCode(in_process(store), store.project, id).turn(
                f"What do the {animal} of {id} eat?", f"The {animal} eat mice at dusk."
            )
    store.call("capture.drain")

    store.call("memory.move", {"to": "zoo", "filters": {"sessionId": "whole"}})
    store.call("memory.move", {"to": "zoo", "ids": [store.recall("owls")[0].id]})

    for project, ids in (("zoo", ["whole"]), ("project", ["part"])):
        assert [s["id"] for s in store.call("session.list", {"project": project})["items"]] == ids


def test_a_subfolder_cannot_delete_what_it_reads(store):
    one, two = store.remember("One", key="k").id, store.remember("Two").id
    store.call("memory.link", link := {"from": one, "to": two, "type": "see"})
    (store.project / "src").mkdir()
    below = store.as_caller(cwd=store.project / "src")

    for operation, request in [
        ("memory.forget", {"key": "k"}),
        ("memory.purge", {"id": one}),
        ("memory.unlink", link),
    ]:
        with pytest.raises(ConflictError, match="of a folder above"):
            below.call(operation, request)

    assert known(store) == ["One", "Two"]


@pytest.mark.parametrize("has_followed", [True, False])
def test_editing_a_notes_file_does_not_undo_a_split(store, other, has_followed):
    id = note(other, "Zenith's note")
    other.call("project.split")
    if has_followed:
        store.call("note.sync")

    [file] = (store.host.home.path / "notes").glob("*/*.md")
    file.write_text(file.read_text() + "More\n")
    store.call("note.sync")

    assert store.call("note.list")["items"] == []
    assert other.call("note.get", {"id": id})["content"].endswith("More")
    assert [file.parent.name for file in file.parent.parent.glob("*/*.md")] == ["other"]
