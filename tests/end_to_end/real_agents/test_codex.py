import json

import pytest

from tests.end_to_end.real_agents.clients import Codex
from tests.end_to_end.real_agents.test_real_agents import RULE, rules_in

pytestmark = pytest.mark.agents

TASK = "Always list the sources first."


def test_a_subagent_is_given_the_brief_and_its_task_is_not_the_users(client, program, user):
    agent = client(Codex).set_up()
    agent.ask(RULE, "Understood.")

    # It inherits none of its parent's history. Either of the two may ask the model next.
    spawn = "collaboration.spawn_agent", {"task_name": "a", "message": TASK, "fork_turns": "none"}
    wait = "collaboration.wait_agent", {"timeout_ms": 10_000}
    requests = agent.ask("Add a wish list", spawn, wait, wait, wait)
    program.run("import", user)

    of_the_subagent = next(request for request in requests if "Add a wish list" not in request)
    assert TASK in of_the_subagent
    assert rules_in(of_the_subagent).count(RULE) == 1
    assert TASK not in json.dumps(program.call("memory.list")["items"])
