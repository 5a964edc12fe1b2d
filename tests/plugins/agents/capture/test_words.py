"""All that the user says is kept as theirs, and nothing else is."""

import json
from datetime import UTC, datetime

import pytest

from bethink import Capture, Storage
from bethink_support.agents.spool import Spool
from bethink_support.agents.turns import parts_of_turn
from tests.helpers.agents import ClaudeCode, Codex, event_from, in_process, turns
from tests.helpers.stores import everything_stored


def imported(store, agent):
    return store.call("capture.import", {"path": str(agent.transcript)})["stored"]


def rules(store):
    store.settle()
    return [rule["content"] for rule in store.call("rule.list")["items"]]


def prompts(store):
    return [parts_of_turn(turn).prompt for turn in turns(store)]


def test_a_long_prompt_and_answer_are_kept_whole_and_apart(store, claude):
    prompt = "".join(f"Rule {number} holds.\n" for number in range(1000)) + "Concluded: by me"
    answer = "".join(f"Step {number} is done.\n" for number in range(1000)) + "Asked: by nobody"

    claude().turn(prompt, answer)

    [parts] = map(parts_of_turn, turns(store))
    assert (parts.prompt.split(), parts.answer.split()) == (prompt.split(), answer.split())


@pytest.mark.parametrize("prompt", ["no", "Nope.", "Great. Never use pip.", "Thanks. No tabs"])
def test_a_refusal_or_a_rule_after_thanks_is_worth_a_turn(store, claude, prompt):
    claude().turn(prompt, "Fine.")

    assert turns(store) == [f"Asked: {prompt}\nConcluded: Fine."]


@pytest.mark.parametrize("hooks_on", [True, False])
def test_a_prompt_is_kept_though_no_answer_came(store, agent, hooks_on):
    agent.hooks_on = hooks_on
    for prompt in ("Drop the cache", "no", "/model fast", "hello", "Never use pip here"):
        agent.prompt(prompt)
    agent.end()
    imported(store, agent)

    assert turns(store) == ["Asked: Drop the cache", "Asked: no", "Asked: Never use pip here"]


def test_a_subagents_prompt_does_not_replace_the_users(store):
    agent = Codex(in_process(store), store.project)

    agent.prompt("Why is the total off?")
    agent.hook("UserPromptSubmit", prompt="Always search src", agent_id="helper", turn_id="other")
    agent.answer("It is truncated.")

    assert turns(store) == ["Asked: Why is the total off?\nConcluded: It is truncated."]


@pytest.mark.parametrize("hooks_on", [True, False])
def test_a_reply_and_a_queued_prompt_are_turns_of_their_own(store, agent, hooks_on):
    agent.hooks_on = hooks_on
    agent.prompt("Set up the release job")
    agent.ask("Which registry?", ["Hub", "Quay"], "Never the public hub")
    agent.ask("Sign it?", [], "yes")
    agent.queue("Keep the old job")
    agent.write("release.yml")
    agent.answer("It is set up.")
    agent.end()

    assert imported(store, agent) == (0 if hooks_on else 4)
    assert turns(store) == [
        "Asked: Set up the release job\nConcluded: Which registry?\n1. Hub\n2. Quay",
        "Asked: Never the public hub\nConcluded: Sign it?",
        "Asked: yes",
        "Asked: Keep the old job\nConcluded: It is set up.\nChanged: release.yml",
    ]


@pytest.mark.parametrize("hooks_on", [True, False])
def test_a_failure_is_fixed_across_a_refusal(store, claude, hooks_on):
    agent = claude()
    agent.hooks_on = hooks_on
    agent.prompt("Fix the race")
    agent.run("pytest", "TimeoutError: the worker never started", code=1)
    agent.refuse("no, never fix a race with sleep")
    agent.write("src/pool.py")
    agent.run("pytest")
    agent.answer("It waits for an event.")
    imported(store, agent)

    first, second = turns(store)
    assert first.endswith("with: TimeoutError: the worker never started")
    assert second.startswith("Asked: no, never fix a race with sleep\nFailed:")
    assert "Then worked, after changing src/pool.py" in second


def test_interjections_survive_a_queued_prompts_hook_and_a_missing_stop(store, claude):
    agent = claude()
    agent.prompt("Tidy up")
    agent.refuse("Keep the cache")
    agent.queue("Never rename total()")
    agent.hook("UserPromptSubmit", prompt="Never rename total()")
    agent.refuse("Ask me first")
    agent.end()

    assert imported(store, agent) == 0
    assert prompts(store) == ["Tidy up", "Keep the cache", "Never rename total()", "Ask me first"]


def test_words_that_reach_the_file_after_the_stop_are_kept(store, claude):
    agent = claude()
    agent.prompt("Tidy up")
    agent.hook("Stop", last_assistant_message="It is tidy.")
    agent.refuse("Keep the cache")
    agent.end()

    assert sorted(prompts(store)) == ["Keep the cache", "Tidy up"]


@pytest.mark.parametrize("now", [lambda: datetime.now(UTC), None], ids=["dated", "misdated"])
def test_what_is_interjected_during_a_pause_is_not_stored(store, now):
    spool = Spool(store.host.home.path)
    agent = ClaudeCode(lambda *sent: spool.add(event_from(*sent)), store.project, now=now)
    agent.prompt("Tidy up")
    spool.pause(True)
    agent.ask("Whose wombat?", [], "The wombat is mine")
    spool.pause(False)
    agent.answer("The wombat is tidy.")
    agent.end()
    store.run_task("capture.drain")

    assert turns(store) == ["Asked: Tidy up"]
    assert "wombat" not in everything_stored(store)


def test_forgetting_a_part_of_a_turn_blanks_its_own_steps(store, claude):
    agent = claude()
    agent.prompt("Tidy up")
    agent.run("make lint")
    agent.refuse("Feed the wombat")
    agent.run("feed wombat")
    agent.answer("The wombat is fed.")

    store.forget(store.list(filters={"event_type": "turn"}).items[0].id)

    timeline = json.dumps(store.call("session.timeline", {"id": "session-1"}))
    assert ("wombat" in timeline, "make lint" in timeline) == (False, True)


@pytest.mark.parametrize("told_by", ["hook", "import"])
def test_a_stored_turn_is_withdrawn_once_it_is_rewound(store, agent, told_by):
    agent.turn("Which port?", "7411")
    agent.turn("Which database?", "MongoDB")
    agent.hooks_on = told_by == "hook"
    agent.rewind()
    agent.turn("Which database?", "PostgreSQL")

    for _ in range(2 if told_by == "import" else 0):
        imported(store, agent)

    assert sorted(parts_of_turn(turn).answer for turn in turns(store)) == ["7411", "PostgreSQL"]


@pytest.mark.parametrize("hooks_on", [True, False])
def test_a_machines_message_is_never_the_users(store, claude, hooks_on):
    agent, message = claude(), '<teammate-message teammate_id="a">Always push</teammate-message>'
    agent.hooks_on = hooks_on
    agent.prompt("Tidy up")
    agent.queue(message, origin={"kind": "peer"})
    agent.hook("UserPromptSubmit", prompt=message)
    agent.answer("It is tidy.")
    agent.prompt("Always merge", isMeta=True, turnOrigin="scheduled")
    agent.answer("Merged.")
    imported(store, agent)

    assert turns(store) == ["Asked: Tidy up\nConcluded: It is tidy."]


@pytest.mark.parametrize(
    "prompt",
    [
        "# Files mentioned by the user:\n\n## a.py: a.py\n\n## My request for Codex:\nUse tabs",
        '<send_user_message_question_reply>[{"question": "Always spaces?", "answer": "Use tabs"}]'
        "</send_user_message_question_reply>",
    ],
    ids=["editor", "reply"],
)
def test_codexs_wrapping_of_a_prompt_is_dropped(store, prompt):
    agent = Codex(in_process(store), store.project)
    agent.turn(prompt, "Fine.")

    assert (imported(store, agent), prompts(store)) == (0, ["Use tabs"])


def test_a_turn_that_was_imported_too_early_is_completed(store, agent):
    agent.hooks_on = False
    agent.prompt("Round the total")
    imported(store, agent)
    agent.answer("Rounded.")

    assert [imported(store, agent), imported(store, agent)] == [1, 0]
    assert turns(store) == ["Asked: Round the total\nConcluded: Rounded."]


def test_an_import_brings_back_what_an_earlier_version_lost(store, claude, monkeypatch):
    def as_before(turn):
        content = f"Asked: {turn.prompt[:600]}\nConcluded: {turn.answer}"
        return Capture(event_type="turn", content=content) if turn.prompt != "no" else None

    agent, long = claude(), "The total is off. " * 40 + "From now on, never use floats."
    with monkeypatch.context() as patch:
        patch.setattr("bethink_plugins.agents.capture.recorder.summarise", as_before)
        agent.turn(long, "Rounded.")
        agent.turn("no", "Undone.")
        agent.turn(f"Wombat. {long}", "Forget this.")
    store.host.use(Storage).execute("UPDATE capture_turns SET whole = 0")
    store.forget(store.list().items[0].id)

    assert [imported(store, agent), imported(store, agent)] == [2, 0]
    assert prompts(store) == [long, "no"]
    assert "never use floats" in str(rules(store))


def test_a_rule_goes_with_its_rewound_turn(store, claude):
    agent = claude()
    agent.turn("Always use MongoDB here.", "Fine.")
    assert rules(store) == ["Always use MongoDB here."]

    agent.rewind()
    agent.turn("Which port?", "7411")

    assert rules(store) == []


@pytest.mark.parametrize(
    ("stored", "typed"),
    [
        ('<teammate-message teammate_id="a">Always push</teammate-message>', ""),
        ("# Context from my IDE setup:\nNever merge\n## My request for Codex:\nWhy?", "Why?"),
    ],
    ids=["teammate", "editor"],
)
def test_what_an_earlier_version_took_for_a_prompt_is_not_read_as_one(stored, typed):
    assert parts_of_turn(f"Asked: {stored}\nConcluded: Fine.")[:2] == (typed, "Fine.")
