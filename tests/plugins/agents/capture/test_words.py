"""All that the user says is kept as theirs, and nothing else is."""

import pytest

from bethink_support.agents.turns import parts_of_turn
from tests.helpers.agents import Codex, in_process, turns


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
    store.call("capture.import", {"path": str(agent.transcript)})

    assert turns(store) == ["Asked: Drop the cache", "Asked: no", "Asked: Never use pip here"]


def test_a_subagents_prompt_does_not_replace_the_users(store):
    agent = Codex(in_process(store), store.project)

    agent.prompt("Why is the total off?")
    agent.hook("UserPromptSubmit", prompt="Always search src", agent_id="helper", turn_id="other")
    agent.answer("It is truncated.")

    assert turns(store) == ["Asked: Why is the total off?\nConcluded: It is truncated."]
