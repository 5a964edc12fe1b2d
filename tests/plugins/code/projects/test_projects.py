import shutil

import pytest

from bethink import ConflictError, InvalidInputError, NotFoundError
from bethink_plugins.code.projects.origins import normalise_remote
from tests.helpers.hits import contents
from tests.helpers.repositories import commit, git, make_repository


@pytest.fixture
def project_of(store):
    def project_of(folder):
        client = store.as_caller(cwd=folder)
        return client.get(client.remember("A note").id).project

    return project_of


def test_two_repositories_with_one_name_are_two_projects(store, project_of, tmp_path):
    first, second = (make_repository(tmp_path / owner / "api") for owner in ("a", "b"))

    assert project_of(first) != project_of(second)
    with pytest.raises(ConflictError, match="2 projects are named api"):
        store.recall("note", project="api")


def test_a_subfolder_a_worktree_a_clone_and_a_move_are_one_project(project_of, tmp_path):
    main = make_repository(tmp_path / "api")
    (main / "src").mkdir()
    git(main, "worktree", "add", tmp_path / "tree")
    git(tmp_path, "clone", main, "clone")

    seen = {
        project_of(path) for path in (main, main / "src", tmp_path / "tree", tmp_path / "clone")
    }
    seen.add(project_of(main.rename(tmp_path / "moved")))

    assert len(seen) == 1


def test_a_project_survives_its_own_history(store, project_of, tmp_path):
    folder = tmp_path / "api"
    folder.mkdir()
    project = project_of(folder)

    for step in (
        lambda: make_repository(folder, commits=0),
        lambda: commit(folder, "First"),
        lambda: git(folder, "commit", "--amend", "--allow-empty", "-m", "First, reworded"),
        lambda: git(folder, "remote", "add", "origin", "https://me:pw@example.com/a/api.git"),
        lambda: git(folder, "remote", "set-url", "origin", "git@example.org:b/api.git"),
    ):
        step()
        assert store.as_caller(cwd=folder).stats().total_memories == 1

    assert project_of(folder.rename(tmp_path / "moved")) == project
    assert "pw" not in str(
        [a for a in store.call("project.list")["items"][0]["aliases"] if a["kind"] == "remote"]
    )


def test_a_shallow_clone_is_known_by_its_remote(project_of, tmp_path):
    main = make_repository(tmp_path / "api", remote="git@example.com:a/api.git", commits=3)
    git(tmp_path, "clone", "--depth=1", f"file://{main}", "shallow")
    git(tmp_path / "shallow", "remote", "set-url", "origin", "https://example.com/a/api")

    assert project_of(main) == project_of(tmp_path / "shallow")


def test_a_shallow_clone_of_a_local_folder_is_its_project(project_of, tmp_path):
    origin = make_repository(tmp_path / "api", commits=2)
    git(tmp_path, "clone", "--depth=1", origin.as_uri(), "shallow")

    assert project_of(origin) == project_of(tmp_path / "shallow")


def test_another_repository_in_the_same_place_is_another_project(project_of, tmp_path):
    folder = make_repository(tmp_path / "api")
    before = project_of(folder)

    shutil.rmtree(folder)
    commit(make_repository(folder, commits=0), "Something else")

    assert project_of(folder) != before


def test_a_clone_through_an_ssh_alias_is_the_same_project(project_of, tmp_path):
    first = make_repository(tmp_path / "api", remote="https://example.com/acme/api.git")
    git(tmp_path, "clone", first, "second")
    git(tmp_path / "second", "remote", "set-url", "origin", "git@example-work:acme/api.git")

    assert project_of(first) == project_of(tmp_path / "second")


def test_two_starts_from_one_template_stay_apart(project_of, tmp_path):
    first = make_repository(tmp_path / "shop", remote="git@example.com:a/shop.git")
    git(tmp_path, "clone", first, "blog")
    git(tmp_path / "blog", "remote", "set-url", "origin", "git@example.com:a/blog.git")

    assert project_of(first) != project_of(tmp_path / "blog")


def test_without_git_a_repository_is_known_by_its_path(project_of, tmp_path, monkeypatch):
    folder = make_repository(tmp_path / "api")
    (folder / "src").mkdir()
    monkeypatch.setenv("PATH", "")

    assert project_of(folder) == project_of(folder / "src")


def test_a_memory_has_its_branch_and_the_repository_is_untouched(store):
    make_repository(store.project)
    store.remember("On main")
    git(store.project, "switch", "-c", "feature/x")
    store.remember("On the feature")

    assert contents(store.recall("on", filters={"git_branch": "feature/x"})) == ["On the feature"]
    assert git(store.project, "status", "--porcelain", "--ignored") == ""


@pytest.mark.parametrize(
    "url",
    [
        "git@Example.com:org/api.git",
        "ssh://git@example.com:2222/org/api",
        "https://me:secret@example.com/org/api.git/",
    ],
)
def test_the_forms_of_a_remote_are_one_alias(url):
    assert normalise_remote(url) == "example.com/org/api"


def test_an_unknown_name_is_empty_on_a_read_and_made_by_a_write(store):
    assert store.recall("anything", project="new") == []
    assert store.call("project.list")["items"] == []

    store.remember("First", project="new")
    assert [project["name"] for project in store.call("project.list")["items"]] == ["new"]


def test_a_folder_does_not_take_a_project_by_its_name_and_is_told_how_to(cli, tmp_path):
    cli.run("remember", "Invoices are sent on Mondays", "--project", "project")
    [named] = cli.call("project.list")["items"]

    assert f"bethink project merge {named['id']}" in cli.run("recall", "invoices").stderr
    cli.run("remember", "Another thing")
    assert cli.call("memory.stats")["totalMemories"] == 1
    assert "Mondays" in cli.run("recall", "invoices", "--project", "project").stdout

    cli.run("project", "merge", named["id"])
    assert cli.call("memory.stats")["totalMemories"] == 2
    assert "kept apart" not in cli.run("status").stderr


def test_rename(store):
    store.remember("Here")
    renamed = store.call("project.rename", {"name": "shop"})

    assert store.call("project.get") == renamed
    assert contents(store.list(project="shop").items) == ["Here"]
    with pytest.raises(NotFoundError, match="Project not found: other"):
        store.call("project.rename", {"project": "other", "name": "x"})


def test_a_merge_keeps_everything_of_both(store):
    moving = store.remember("Cats purr", key="pet")
    old_id = store.call("project.get")["id"]
    store.remember("Dogs bark", key="pet", project="zoo")
    store.settle()

    merged = store.call("project.merge", {"into": "zoo"})

    assert merged["warnings"] == [
        f"Both projects used the key pet; the merged one is now pet~{moving.id}"
    ]
    assert store.get(key="pet").content == "Dogs bark"
    assert store.remember("Dogs howl", key="pet").status == "updated"
    for project in (None, "zoo", old_id):
        assert contents(store.recall("kitten", project=project)) == ["Cats purr", "Dogs howl"]
    with pytest.raises(InvalidInputError, match="same project"):
        store.call("project.merge", {"project": old_id, "into": "zoo"})
