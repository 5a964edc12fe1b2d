"""A turn belongs to the project in which it was asked."""

import json
import os
import shutil
from pathlib import Path

import pytest

from bethink import InvalidInputError
from tests.helpers.agents import ClaudeCode, GeminiCli, in_process, turns
from tests.helpers.repositories import commit_files, git, make_repository
from tests.helpers.stores import imported


@pytest.fixture(params=[True, False], ids=["with its variable", "without"])
def launch(request, monkeypatch):
    def launch(store, folder, session="session-1"):
        if request.param:
            monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(folder))
        return ClaudeCode(in_process(store), folder, session)

    return launch


def names(store):
    return [project["name"] for project in store.call("project.list")["items"]]


def test_a_turn_that_goes_into_a_sibling_stays_where_it_was_asked(store, launch, tmp_path):
    sibling = store.as_caller(cwd=make_repository(tmp_path / "sibling"))
    commit_files(tmp_path / "sibling", {"rates.py": "RATE = 70\n"})
    sibling.remember("Zenith pays 70", files=["rates.py"])
    agent = launch(store, make_repository(store.project))

    agent.prompt("How does the other site bill?")
    agent.project = tmp_path / "sibling"
    assert agent.read("rates.py") == ""
    agent.run("git log", "one commit")
    agent.answer("It bills by the hour.")

    assert len(turns(store)) == 1
    assert sibling.stats().total_memories == 1


def test_a_turn_cannot_leave_an_excluded_project_or_bring_its_commands(start, launch, tmp_path):
    store = start('[plugins.capture]\nexclude_projects = ["secret"]')
    secret = make_repository(tmp_path / "secret")

    leaving = launch(store, secret)
    leaving.prompt("What is the merger's price?")
    leaving.project = store.project
    leaving.run("echo merger")
    leaving.answer("The merger's price is 3 million.")

    entering = launch(store, store.project, "session-2")
    entering.prompt("Is the other build green?")
    entering.project = secret
    entering.run("make merger")
    entering.answer("Yes, it passes.")

    [memory] = store.list().items
    assert memory.content == "Asked: Is the other build green?\nConcluded: Yes, it passes."


def test_a_worktree_that_is_removed_before_the_answer(store, launch, tmp_path):
    git(make_repository(store.project), "worktree", "add", tmp_path / "fix")
    agent = launch(store, tmp_path / "fix")

    agent.prompt("Why does the cart round down?")
    git(store.project, "worktree", "remove", tmp_path / "fix")
    agent.answer("It truncates the total.")
    agent.end()

    assert (len(turns(store)), names(store)) == (1, ["project"])
    assert imported(store, agent.transcript) == (0, 1, [])


def test_a_worktree_inside_the_repository_is_a_checkout_of_its_own(store, launch):
    commit_files(make_repository(store.project), {"cart.py": "def total():\n    return 1\n"})
    git(store.project, "worktree", "add", tree := store.project / ".claude/worktrees/fix")
    agent = launch(store, store.project)

    agent.prompt("Make the cart's total two")
    agent.project = tree
    agent.edit("cart.py", "return 1", "return 2")
    agent.project = store.project
    agent.answer("The total is now two.")

    [memory] = store.list(filters={"event_type": "turn"}).items
    assert (memory.files, memory.git_branch) == (["cart.py::total"], "fix")
    on_main = launch(store, store.project, "on main").start()
    assert ("UNMERGED: from branch fix" in on_main, "now two" in on_main) == (True, False)

    git(tree, "commit", "--all", "-m", "Make it two")
    git(store.project, "merge", "fix")
    assert store.get(memory.id).freshness.labels == []


def test_a_transcript_of_a_removed_folder_is_skipped_with_the_cause(store, tmp_path):
    agent = ClaudeCode(lambda *sent: "", tmp_path / "fix")
    agent.turn("Which port?", "It is 7411.")

    *_, [reason] = imported(store, agent.transcript.parent)
    assert "fix no longer exists" in reason
    assert names(store) == []
    assert imported(store, agent.transcript, project="shop") == (1, 0, [])


def test_a_transcript_of_another_machine_gets_a_project_of_its_own(store, tmp_path):
    agent = ClaudeCode(lambda *sent: "", tmp_path / "shop")
    agent.project = Path("/Users/nobody-here/shop")
    agent.turn("Which port?", "It is 7411.")

    assert imported(store, agent.transcript) == (1, 0, [])
    assert len(turns(store, project="shop")) == 1


def test_a_transcript_that_names_no_folder_does_not_go_to_the_current_one(store):
    agent = GeminiCli(lambda *sent: "", store.project)
    agent.turn("Which port?", "It is 7411.")
    (agent.transcript.parent.parent / ".project_root").unlink()

    with pytest.raises(InvalidInputError, match="does not name its folder"):
        store.call("capture.import", {"path": str(agent.transcript)})


def test_an_old_transcript_does_not_reach_the_folders_new_repository(store):
    make_repository(store.project)
    old = store.get(store.remember("The old one").id).project
    agent = ClaudeCode(lambda *sent: "", store.project)
    agent.turn("Which port?", "It is 7411.")
    shutil.rmtree(store.project / ".git")
    make_repository(store.project, commits=0)

    imported(store, agent.transcript)

    assert (len(turns(store)), len(turns(store, project=old))) == (0, 1)


def memory_folder(tmp_path, of, *transcripts_of):
    name = "".join(c if c.isascii() and c.isalnum() else "-" for c in str(of))
    (folder := tmp_path / "projects" / name / "memory").mkdir(parents=True)
    (folder / "rate.md").write_text("Acme pays 90")

    for number, cwd in enumerate(transcripts_of):
        (folder.parent / f"{number}.jsonl").write_text(json.dumps({"cwd": str(cwd)}))
    return folder


def test_claude_codes_memories_find_their_folder_without_a_transcript(store, tmp_path):
    site = make_repository(tmp_path / "acme.com/my site")
    memory_folder(tmp_path, site)
    memory_folder(tmp_path, tmp_path / "gone")

    *_, [reason] = imported(store, tmp_path / "projects")

    assert "No transcript or existing folder" in reason
    assert (store.stats().total_memories, store.as_caller(cwd=site).stats().total_memories) == (
        0,
        1,
    )


def test_old_memory_files_do_not_reach_the_folders_new_repository(store, tmp_path):
    make_repository(store.project)
    old = store.get(store.remember("The old one").id).project
    os.utime(memory_folder(tmp_path, store.project) / "rate.md", (10**9, 10**9))
    shutil.rmtree(store.project / ".git")
    make_repository(store.project, commits=0)

    imported(store, tmp_path / "projects")

    assert (store.stats().total_memories, store.stats(project=old).total_memories) == (0, 2)


@pytest.mark.parametrize("has_transcripts", [True, False])
def test_a_memory_folder_that_two_folders_share_names_both(store, tmp_path, has_transcripts):
    both = [make_repository(tmp_path / name) for name in ("a-b", "a/b")]
    folder = memory_folder(tmp_path, both[0], *both[: 2 * has_transcripts])

    *_, [reason] = imported(store, folder)

    assert all(str(each) in reason for each in both)
    assert imported(store, folder, project="shop") == (1, 0, [])
