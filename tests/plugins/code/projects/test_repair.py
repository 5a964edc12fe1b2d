"""Parting what a store has mixed."""

from unittest.mock import patch

import pytest

from bethink import InvalidInputError, NotFoundError, Storage
from bethink.testing import Instance
from bethink_plugins.code.projects.schema import MIGRATIONS
from tests.helpers.hits import contents
from tests.helpers.repositories import git, make_repository
from tests.helpers.stores import exported, findings, imported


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
