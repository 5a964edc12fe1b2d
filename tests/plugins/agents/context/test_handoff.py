"""The brief says what was being worked on, what is done, what is left, and on which branch."""

import pytest

from tests.helpers.agents import ClaudeCode
from tests.helpers.repositories import commit_files, git, make_repository
from tests.helpers.stores import imported

HANDOFF = """\
> Working on: Add a CSV export to the orders page
> Done: I added the endpoint /orders.csv. The date filter works.
> Changed: src/orders.py
> To do: Pagination of large exports.
"""


def work(agent):
    agent.prompt("Add a CSV export to the orders page")
    agent.write("src/orders.py")
    agent.answer(
        "I added the endpoint /orders.csv.\n\nStill to do:\n"
        "- The date filter\n- Pagination of large exports\n\nShall I go on?"
    )
    agent.prompt("yes, do the filter")
    agent.write("src/orders.py")
    agent.answer("The date filter works.")


def idle(agent):
    agent.prompt("commit and push")
    agent.run("git push")
    agent.answer("Pushed as 4f2a1c9.")
    agent.turn("What's the tmux shortcut to split a pane?", "Press Ctrl-b and then %.")
    agent.turn("thanks!", "You are welcome.")


def test_the_brief_has_the_last_work_without_chores_or_small_talk(store, claude):
    git(make_repository(store.project), "switch", "-c", "csv-export")
    work(thursday := claude("thursday"))
    idle(thursday)
    idle(claude("friday"))

    brief = claude("monday").start()

    assert brief.endswith(f" | on branch csv-export\n{HANDOFF}\n</bethink-memories>")
    assert brief.count("###") == 1


def test_small_talk_alone_makes_no_brief(claude):
    idle(claude("friday"))

    assert claude("monday").start() == ""


@pytest.mark.parametrize("question", ["Where were we?", "ok, what were we working on"])
def test_asking_where_we_were_gets_the_same(claude, question):
    work(claude("thursday"))
    monday = claude("monday")

    assert monday.start() == monday.turn(question, "At the CSV export's pagination.")
    assert HANDOFF in claude("tuesday").start()


def test_a_markdown_answer_is_read_as_sentences(claude):
    agent = claude()
    agent.prompt("Migrate the users table to UUID keys")
    agent.write("db/uuid.sql")
    agent.answer(
        "Perfect!\n\n## Progress\n\n- [x] Added the column\n- [x] Backfilled the rows\n\n"
        "| Step | State |\n|---|---|\n| backfill | done |\n\nI haven't changed the API.\n\n"
        "**Next steps**\n\n1. Switch the foreign keys\n\nLet me know if you want more!"
    )
    agent.turn("ok, enough of the users table for today", "See you tomorrow!")

    brief = claude("later").start()

    assert "> Done: Added the column. Backfilled the rows. I haven't changed the API.\n" in brief
    assert "> To do: Switch the foreign keys.\n" in brief


@pytest.mark.parametrize(
    "last", [("Paginate", "Large exports have pagination."), ("Scrap the CSV export", "Gone.")]
)
def test_a_small_job_does_not_hide_unfinished_work(claude, last):
    def job(day, prompt, answer):
        (agent := claude(day)).prompt(prompt)
        agent.write(f"src/{day}.py")
        agent.answer(answer)
        return claude(f"after-{day}").start()

    work(claude("monday"))

    assert HANDOFF in job("tuesday", "fix the typo in the readme", "It says receive now.")
    _, latest, earlier = job("wednesday", "Fix the login redirect", "It is fixed.").split("###")
    assert ("login" in latest, "> To do: Pagination" in earlier) == (True, True)
    assert "To do" not in job("thursday", *last)


def test_an_imported_transcript_is_the_users_own_session(store, claude):
    old = ClaudeCode(None, store.project, "old")
    old.hooks_on = False
    work(old)
    imported(store, old.transcript)

    brief = claude().start()

    assert (HANDOFF in brief, "anyone's" in brief) == (True, False)


def test_after_a_compaction_it_covers_this_sessions_task(claude):
    work(agent := claude())
    claude("other").turn("Fix the login redirect", "It now keeps the query string.")
    agent.prompt("Now write the docs of the export")

    brief = agent.start("compact")

    assert "> Now working on: Now write the docs of the export\n" in brief
    assert (HANDOFF in brief, "login" in brief) == (True, False)


def test_what_was_turned_down_is_not_done_and_what_got_no_answer_is_to_do(claude):
    agent = claude()
    agent.turn("Fix the flaky worker test", "I added a sleep.")
    agent.turn("no, that hides the race", "The worker test now waits on an Event.")
    agent.prompt("Also make the worker test run on Windows")
    agent.end()

    brief = claude("later").start()

    assert "> Done: The worker test now waits on an Event.\n" in brief
    assert "> To do: Also make the worker test run on Windows.\n" in brief
    assert "sleep" not in brief


def test_work_on_another_branch_is_labelled_and_comes_second(store, claude):
    make_repository(store.project)
    claude("monday").turn("Fix the login redirect", "It now keeps the query string.")
    git(store.project, "switch", "-c", "csv-export")
    commit_files(store.project, {"src/orders.py": "CSV = True\n"})
    work(claude("tuesday"))
    git(store.project, "switch", "main")

    _, here, there = claude("wednesday").start().split("###")

    assert ("login" in here, "on branch main" in here) == (True, True)
    assert "UNMERGED: from branch csv-export" in there
    assert ("> To do: Pagination" in there, "> Done" in there) == (True, False)
    assert HANDOFF in claude("thursday").prompt("Where were we?")


def test_a_handoff_does_not_keep_the_whole_thread_from_the_session(claude):
    reasons = " ".join(f"Reason {n} is that column c{n} must be quoted." for n in range(12))
    claude("earlier").turn("Add a CSV export to the orders page", reasons)
    agent = claude()

    assert "c11" not in agent.start()
    assert "c11" in agent.prompt("How does the CSV export of the orders quote its columns?")


def test_mere_talk_is_handed_over_in_brief_unless_it_is_asked_for(claude):
    aspects = ("eviction", "locking", "hashing")
    answer = " ".join(f"Its {each} {'was much debated and ' * 8}is settled." for each in aspects)
    claude("friday").turn("I was reading `lru_cache.py`, and the design is neat.", answer)
    monday = claude("monday")

    assert len(monday.start()) < 620 < len(claude("other").prompt("Where were we?"))
