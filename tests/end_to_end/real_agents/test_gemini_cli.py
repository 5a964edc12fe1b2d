import json

import pytest

from tests.end_to_end.real_agents.clients import GeminiCli
from tests.end_to_end.real_agents.test_real_agents import RULE, rules_in, sessions
from tests.helpers.waiting import eventually

pytestmark = pytest.mark.agents

TASK = "Always list the ${sources} first."
# It keeps the last third of a conversation, and takes repeated words for a loop.
LONG_ANSWER = " ".join(str(number**3) for number in range(1500))
OPTIONS = "--yolo", "--model", "gemini-2.5-pro"


def with_a_rule(client):
    agent = client(GeminiCli).set_up()
    agent.ask(RULE, "Understood.")
    return agent


def briefs_in(requests):
    return [rules_in(request).count(RULE) for request in requests]


def prompts(program):
    eventually(lambda: sessions(program)[-1]["status"] == "ended")
    turns = program.call("memory.list", filters={"eventType": "turn"}, order="asc")["items"]
    return [turn["content"].partition("\n")[0].removeprefix("Asked: ") for turn in turns]


def test_a_subagent_is_given_the_brief_and_its_task_is_not_the_users(client, program, user):
    agent = with_a_rule(client)
    delegate = "invoke_agent", {"agent_name": "generalist", "prompt": TASK}
    finish = "complete_task", {"result": {"response": "There are none."}}

    requests = agent.ask("Add a wish list", delegate, agent.shell("true"), finish, "It is added.")
    program.run("import", user)

    assert ["Add a wish list" in request for request in requests] == [True, False, False, True]
    assert TASK in requests[1]
    assert briefs_in(requests) == [1, 1, 1, 1]
    assert TASK not in json.dumps(program.call("memory.list")["items"])


def test_the_brief_returns_once_after_a_manual_compaction(client, program, user):
    agent = with_a_rule(client)
    agent.tokens_read = 90_000
    asked = ["Find where prices are cubed", "Explain the blue footer", "Say who pays the tax"]
    answers = [f"{LONG_ANSWER} In cart.py.", "The theme makes the footer blue."]
    dialogue = [
        ("Type your message", asked[0]),
        ("In cart.py.", asked[1]),
        (answers[1], "/compress"),
        ("compressed", asked[2]),
        ("The buyer", "/quit"),
    ]

    script = [*answers, agent.shell("true"), "The buyer pays the tax at the checkout."]
    requests = agent.run(*OPTIONS, script=script, dialogue=dialogue)[1]
    requests += agent.run(*OPTIONS, "--resume", "latest", "-p", "Thanks")[1]

    assert asked[0] not in requests[2]
    assert briefs_in(requests) == [1, 1, 1, 1, 1]
    assert prompts(program)[-3:] == asked
    assert program.json("import", user)["stored"] == 0


def test_the_brief_returns_once_after_an_automatic_compaction(client, program, user):
    agent = with_a_rule(client)
    agent.ask("Where are the cart's prices cubed?", LONG_ANSWER)

    settings = json.loads((user / agent.hooks_file).read_text())
    settings["model"] = {"compressionThreshold": 0.001}
    (user / agent.hooks_file).write_text(json.dumps(settings))

    script = [agent.shell("true"), agent.shell("pwd"), "The theme makes the footer blue."]
    resumed = *OPTIONS, "--resume", "latest", "-p", "Why is the footer blue?"
    requests = agent.run(*resumed, script=script)[1]

    # No hook runs between the compaction and the first request.
    assert briefs_in(requests) == [0, 1, 1]
    assert prompts(program)[-1] == "Why is the footer blue?"
    assert program.json("import", user)["stored"] == 0
