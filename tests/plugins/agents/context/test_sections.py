"""Which sections of a project's guidance an agent is given."""

import re

import pytest

from bethink_support.agents.catalog import load_agent
from bethink_support.agents.instructions import loaded_files
from tests.helpers.agents import ClaudeCode, Codex, in_process
from tests.helpers.repositories import commit_files, make_repository, write

QUESTION = "how do we tag a release"
RELEASES = "# Releases\n\nRun `make release`, which pushes a signed tag. Never tag by hand.\n"
OTHER = "# Style\n\nPrices are integers in cents.\n"


def indexed(store, files):
    write(make_repository(store.project), files)
    store.call("guidance.index")
    store.settle()


def sources(store, agent, folder=""):
    client = store.as_caller(cwd=store.project / folder)
    text = client.call("context.inject", {"query": QUESTION, "agent": agent})["text"]
    return re.findall(r"\| from (\S+):\d+", text)


def test_an_agent_is_not_given_its_own_file_and_why_says_so(store):
    indexed(store, {"CLAUDE.md": RELEASES, "AGENTS.md": OTHER})

    given = Codex(in_process(store), store.project, "first").prompt(QUESTION)
    assert "| from CLAUDE.md:3 | Releases\n> Run `make release`" in given
    assert "Do not take it for the user's words." in given

    assert ClaudeCode(in_process(store), store.project, "second").prompt(QUESTION) == ""
    latest = store.call("session.injections", {"sessionId": "second"})["items"][0]
    assert latest["heldBack"]["objection"] == "Claude Code loads CLAUDE.md by itself"


@pytest.mark.parametrize(
    ("files", "given_to"),
    [
        ({"README.md": RELEASES}, "claude-code codex gemini-cli unknown"),
        ({"GEMINI.md": RELEASES}, "claude-code codex unknown"),
        ({"AGENTS.md": RELEASES, "CLAUDE.md": OTHER}, "claude-code gemini-cli unknown"),
        ({"AGENTS.md": RELEASES}, "claude-code gemini-cli unknown"),
        ({"AGENTS.md": RELEASES, "CLAUDE.md": RELEASES}, "gemini-cli unknown"),
        ({"AGENTS.md": RELEASES, "CLAUDE.md": "See @AGENTS.md."}, "gemini-cli unknown"),
        (
            {"docs/a.md": RELEASES, "CLAUDE.md": "@b.md", "b.md": "@docs/a.md"},
            "codex gemini-cli unknown",
        ),
        (
            {"docs/a.md": RELEASES, "CLAUDE.md": "`@docs/a.md`"},
            "claude-code codex gemini-cli unknown",
        ),
        ({".claude/rules/git/tags.md": RELEASES}, "codex gemini-cli unknown"),
    ],
)
def test_each_agent_is_given_only_what_it_does_not_load(store, files, given_to):
    indexed(store, files)
    agents = ("claude-code", "codex", "gemini-cli", "unknown")

    assert [agent for agent in agents if sources(store, agent)] == given_to.split()


def test_a_link_counts_as_the_file_that_it_leads_to(store):
    (store.project / "GEMINI.md").symlink_to("AGENTS.md")
    indexed(store, {"AGENTS.md": RELEASES, "CLAUDE.md": OTHER})

    assert (sources(store, "gemini-cli"), sources(store, "claude-code")) == ([], ["AGENTS.md"])


def test_codex_loads_a_subfolders_file_only_if_it_starts_there(store):
    indexed(store, {"api/AGENTS.md": RELEASES})

    assert sources(store, "codex") == ["api/AGENTS.md"]
    assert sources(store, "codex", "api") == sources(store, "cursor") == []


def test_no_import_or_link_is_followed_out_of_the_project(tmp_path):
    root = tmp_path.resolve() / "shop"
    write(tmp_path, {"diary.md": "Mine", "shop/CLAUDE.md": f"@../diary.md @{tmp_path}/diary.md"})
    (root / ".claude").mkdir()
    (root / ".claude/rules").symlink_to(tmp_path)

    loaded = loaded_files(load_agent("claude-code").instructions, root, root, [])

    assert list(loaded) == [root / "CLAUDE.md"]


def test_a_manual_changes_nothing_about_what_else_is_given(store):
    make_repository(store.project)
    id = store.remember("A release is tagged only after Dana has signed off on it").id
    store.settle()
    before = store.call("context.inject", {"query": QUESTION})["text"]

    steps = "first second third fourth fifth sixth seventh eighth ninth tenth last".split()
    indexed(store, {f"docs/{s}.md": f"# Tag a release\n\nThe {s} step." for s in steps})
    after = store.call("context.inject", {"query": QUESTION})

    assert after["text"].split("\n\n")[1] == before.split("\n\n")[1]
    assert (after["ids"][0], len(after["ids"])) == (id, 3)


def test_a_bare_commit_is_not_given_for_a_question_that_the_docs_answer(store):
    reason = "Tag each release from CI\n\nA release that was tagged by hand had no signature."
    commit_files(make_repository(store.project), {"a.sh": "1"}, "Fix the tag script for release")
    commit_files(store.project, {"b.sh": "2"}, reason)
    store.call("git.indexCommits")
    indexed(store, {"README.md": RELEASES})

    text = store.call("context.inject", {"query": QUESTION})["text"]

    assert text.index("make release") < text.index("Tag each release from CI")
    assert "tag script" not in text


def test_a_section_comes_only_for_a_prompt_that_it_bears_on_and_only_once(store, claude):
    indexed(store, {"README.md": RELEASES + "\n# Branches\n\nName the branch `fix/...`.\n"})
    agent = claude()

    assert agent.start() == agent.read("README.md") == ""
    assert agent.prompt("oh whoops, accidentally switched branches") == ""
    assert "make release" in agent.prompt(QUESTION)
    assert agent.prompt(QUESTION) == ""


def test_a_muted_section_is_not_given(store):
    indexed(store, {"README.md": RELEASES})
    store.call("memory.mute", {"id": store.recall(QUESTION)[0].id})

    assert sources(store, "codex") == []


def test_no_memory_is_cut_to_make_room_for_a_section(store):
    text = " ".join(f"To tag release {n} we ask Dana first." for n in range(44))
    indexed(store, {"README.md": RELEASES + "\nThen tag the release again. " * 30})
    store.remember(text)
    store.settle()

    assert text in store.call("context.inject", {"query": QUESTION})["text"]


def test_in_a_large_tree_a_hook_sees_edits_and_leaves_new_files_to_the_background(store, claude):
    indexed(store, {"README.md": OTHER, **{f"src/{n}/a.py": "" for n in range(301)}})

    write(store.project, {"README.md": RELEASES})
    assert "from README.md" in claude("first").prompt(QUESTION)

    write(store.project, {"README.md": None, "RELEASING.md": RELEASES})
    assert claude("second").prompt(QUESTION) == ""
    store.run_task("guidance.follow")
    assert "from RELEASING.md" in claude("third").prompt(QUESTION)


def test_a_file_that_was_checked_out_today_is_not_what_happened_today(store):
    indexed(store, {"README.md": RELEASES})

    assert store.recall("what happened today")[0].score < 0.5


def test_a_question_in_routine_words_is_given_the_section_that_is_headed_by_them(store, claude):
    indexed(store, {"README.md": "# Running the tests\n\nUse `tox -e fast`, as it is quick."})

    assert claude().prompt("run the tests") == ""
    assert "tox -e fast" in claude().prompt("How do I run the tests?")
