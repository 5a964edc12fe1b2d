"""Text stays in the line of work that it came from."""

import random
import shutil
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import pytest

from bethink import ConflictError
from tests.helpers.agents import ClaudeCode, in_process
from tests.helpers.hits import contents
from tests.helpers.repositories import commit, commit_files, git, make_repository, write

STARTER = "https://example.com/kits/starter.git"


@pytest.fixture
def at(store):
    return lambda folder: store.as_caller(cwd=folder)


@pytest.fixture
def known_in(at):
    return lambda folder: sorted(contents(at(folder).list().items))


@pytest.fixture
def template(tmp_path, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setenv("GIT_COMMITTER_DATE", "2020-01-01T12:00:00Z")
        return make_repository(tmp_path / "template")


def clone(source, folder, origin=None):
    git(source.parent, "clone", source, folder)
    if origin:
        git(folder, "remote", "set-url", "origin", origin)
    return folder


@pytest.mark.parametrize("origin", [STARTER, None], ids=["remote", "local"])
@pytest.mark.parametrize("is_seen_again", [True, False])
def test_two_clients_sites_from_one_starter(store, template, tmp_path, origin, is_seen_again):
    def session(folder, id):
        return ClaudeCode(in_process(store), folder, id)

    first = clone(template, tmp_path / "first", origin)
    session(first, "a").turn("What are the contract terms?", "Acme pays 90 euros an hour.")
    git(first, "remote", "set-url", "origin", "git@example.com:acme/site.git")
    commit(first, "Brand it")
    if is_seen_again:
        assert "Acme" in session(first, "a2").start()

    second = clone(template, tmp_path / "second", origin)
    assert session(second, "b").start() == ""
    git(second, "remote", "set-url", "origin", "git@example.com:zenith/site.git")

    assert session(second, "b2").start() == ""
    assert "Acme" in session(first, "a3").start()


@pytest.mark.parametrize("changing", ["first", "second"])
def test_clones_that_part_take_their_own_records_along(store, at, template, tmp_path, changing):
    folders = {name: clone(template, tmp_path / name, STARTER) for name in ("first", "second")}
    for name, folder in folders.items():
        at(folder).remember(f"Terms of {name}", key="terms" if name == "second" else None)
        at(folder).call("note.create", {"content": f"Note of {name}"})
        at(folder).call("session.create", {"id": name})
    assert at(folders["first"]).stats().total_memories == 4

    git(folders[changing], "remote", "set-url", "origin", "git@example.com:client/site.git")

    for name, folder in folders.items():
        client = at(folder)
        assert sorted(contents(client.recall("terms note"))) == [
            f"Note of {name}",
            f"Terms of {name}",
        ]
        assert [n["content"] for n in client.call("note.list")["items"]] == [f"Note of {name}"]
        assert [session["id"] for session in client.call("session.list")["items"]] == [name]
        assert client.call("project.get")["name"] == name


def test_text_under_a_key_leaves_with_the_clone_that_wrote_it(at, known_in, template, tmp_path):
    first, second = (clone(template, tmp_path / name, STARTER) for name in ("first", "second"))
    at(first).remember("To be agreed", key="rate")
    assert at(second).remember("Zenith pays 70", key="rate").status == "updated"

    git(second, "remote", "set-url", "origin", "git@example.com:zenith/site.git")

    assert (known_in(first), known_in(second)) == ([], ["Zenith pays 70"])
    assert contents(at(second).recall("zenith")) == ["Zenith pays 70"]


@pytest.mark.parametrize("order", [1, -1])
def test_clones_meet_again_after_their_repository_is_renamed(
    at, known_in, template, tmp_path, order
):
    folders = [clone(template, tmp_path / name, STARTER) for name in ("first", "second")]
    for folder in folders:
        at(folder).remember(f"From {folder.name}")

    for folder in folders[::order]:
        git(folder, "remote", "set-url", "origin", "https://example.com/kits/renamed.git")
        at(folder).stats()

    assert known_in(folders[0]) == known_in(folders[1]) == ["From first", "From second"]


@pytest.mark.parametrize("removed", [".", ".git"])
def test_a_new_repository_in_a_used_folder(at, known_in, tmp_path, removed):
    folder = make_repository(tmp_path / "site")
    at(folder).remember("The old one")
    shutil.rmtree(folder / removed)

    make_repository(folder, commits=0)
    assert known_in(folder) == []
    at(folder).remember("Before the first commit")
    commit(folder, "First")

    assert known_in(folder) == ["Before the first commit"]
    assert "was at this path" in at(folder).call("project.notices")["warnings"][0]


def test_a_move_to_another_disk_keeps_the_project_and_a_template_passes_none_on(
    at, known_in, template, tmp_path
):
    own, copied = (
        make_repository(tmp_path / "a/own"),
        shutil.copytree(template, tmp_path / "a/site"),
    )
    for folder in (own, copied):
        at(folder).remember("Mine")

    moved = shutil.copytree(own, tmp_path / "b/own")
    shutil.rmtree(tmp_path / "a")

    assert known_in(moved) == ["Mine"]
    assert known_in(shutil.copytree(template, tmp_path / "b/site")) == []


def test_a_clone_stays_when_the_folder_it_came_from_moves(at, known_in, template, tmp_path):
    at(template).remember("Shared")
    copy = clone(template, tmp_path / "copy")
    assert known_in(copy) == ["Shared"]

    at(template.rename(tmp_path / "moved")).stats()

    assert known_in(copy) == ["Shared"]


def test_a_repository_of_dotfiles_does_not_join_the_folders_below_it(at, known_in, user):
    make_repository(user)
    write(user, {"taxes/2025.txt": "", "blog/post.txt": ""})
    at(user).remember("My shell is fish")
    at(user / "taxes").remember("My income")

    assert (known_in(user), known_in(user / "blog")) == (["My shell is fish"], [])


def test_a_subfolder_reads_the_folder_above_and_no_sibling(at, known_in, tmp_path):
    top = tmp_path / "site"
    write(top, {"src/app.py": "", "docs/a.md": "", "setup.py": "VERSION = 1\n"})
    above = at(top).remember("The version is set by hand", files=["setup.py"])
    at(top / "docs").remember("Docs are in English")
    src = at(top / "src")

    [hit] = src.recall("version")
    assert (hit.freshness.status, hit.locations) == ("fresh", {"setup.py": "../setup.py"})
    assert known_in(top / "src") == known_in(top) == ["The version is set by hand"]
    assert src.get(above.id).freshness.status == "fresh"
    assert src.recall("version", filters={"files": ["setup.py"]}) == []
    assert known_in(make_repository(top / "vendor")) == []
    with pytest.raises(ConflictError, match="folder above"):
        src.update(above.id, content="It is 2")


def test_git_init_above_a_used_folder_says_how_to_join_it(at, tmp_path):
    (inner := tmp_path / "shop/src").mkdir(parents=True)
    at(inner).remember("Prices are cents")
    make_repository(inner.parent)

    [notice] = at(inner).call("project.notices")["warnings"]
    assert "the project src, which is a folder in this repository" in notice


def test_a_submodule_reads_its_superproject(at, known_in, template, tmp_path):
    top = make_repository(tmp_path / "site")
    git(top, "-c", "protocol.file.allow=always", "submodule", "add", template, "libs/kit")
    commit_files(top, {})
    at(top).remember("The site's contract")
    at(top / "libs/kit").remember("The kit's API")

    assert known_in(top / "libs/kit") == ["The kit's API", "The site's contract"]
    assert known_in(template) == ["The kit's API"]


@dataclass(eq=False)
class Repository:
    """What the rule says of one workspace."""

    folder: Path
    # Repositories share a project while both of these are equal.
    origin: str
    history: int
    worktrees: list[Path] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)


class World:
    def __init__(self, at, template, seed):
        self.at, self.template, self.random = at, template, random.Random(seed)
        self.numbers, self.repositories = count(1), []

    def new_folder(self):
        """Their names are all the same."""
        (parent := self.template.parent / f"place-{next(self.numbers)}").mkdir()
        return parent / "site"

    def new_origin(self):
        return f"https://example.com/client-{next(self.numbers)}/site.git"

    def start(self):
        self.add(Repository(clone(self.template, self.new_folder(), STARTER), STARTER, 0))

    def add(self, repository):
        self.repositories.append(repository)
        self.remember(repository)

    def remember(self, of):
        of.texts.append(text := f"Fact {next(self.numbers)}")
        self.at(self.random.choice([of.folder, *of.worktrees])).remember(text)

    def clone(self, of):
        self.add(Repository(clone(of.folder, self.new_folder(), of.origin), of.origin, of.history))

    def fork(self, of):
        origin = self.new_origin()
        self.add(Repository(clone(of.folder, self.new_folder(), origin), origin, of.history))

    def move(self, of):
        of.folder = of.folder.rename(self.new_folder())
        git(of.folder, "worktree", "repair")
        self.at(of.folder).stats()

    def change_remote(self, of):
        of.origin = self.new_origin()
        git(of.folder, "remote", "set-url", "origin", of.origin)

    def worktree(self, of):
        git(of.folder, "worktree", "add", "--detach", folder := self.new_folder())
        of.worktrees.append(folder)

    def reinitialise(self, of):
        shutil.rmtree(of.folder / ".git")
        make_repository(of.folder, remote=(origin := self.new_origin()), commits=0)
        commit(of.folder, f"Start {origin}")
        self.repositories.remove(of)
        self.add(Repository(of.folder, origin, next(self.numbers)))

    def step(self):
        steps = "start remember clone fork move change_remote worktree reinitialise".split()
        name = self.random.choice(steps) if self.repositories else "start"
        getattr(self, name)(*([] if name == "start" else [self.random.choice(self.repositories)]))


@pytest.mark.parametrize("seed", range(5))
def test_text_reaches_exactly_the_repositories_of_its_line_of_work(at, known_in, template, seed):
    world = World(at, template, seed)

    for _ in range(16):
        world.step()
        # Not after every step, as Bethink does not see every change when it happens.
        for each in (each for each in world.repositories if world.random.random() < 0.4):
            line = [
                other
                for other in world.repositories
                if (other.origin, other.history) == (each.origin, each.history)
            ]
            folder = world.random.choice([each.folder, *each.worktrees])
            assert known_in(folder) == sorted(text for other in line for text in other.texts)
