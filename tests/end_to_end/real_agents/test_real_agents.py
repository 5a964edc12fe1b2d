import re
import shutil
from pathlib import Path

import pytest

from tests.end_to_end.real_agents.clients import ClaudeCode, Codex, GeminiCli, prolong_hook_timeouts
from tests.helpers.repositories import git
from tests.helpers.waiting import eventually

pytestmark = pytest.mark.agents

KINDS = [ClaudeCode, Codex, GeminiCli]
PLUGIN = Path(__file__).parents[3] / "contrib/claude-code"

FINDING = "The check needs a limits file, which holds the cart's cap of 250 items."
RULE = "Never use pip here, always uv."
CHECK = "python3 -c \"open('limits.txt')\""


def learn(agent, prompt="Why does the cart check fail?"):
    check, write = agent.shell(CHECK), agent.write("limits.txt", "250")
    agent.ask(prompt, check, write, check, FINDING)


def rules_in(request):
    """Gemini CLI escapes the tags."""
    return "".join(re.findall(r"(?:<|&lt;)bethink-rules.*?/bethink-rules", request))


def sessions(program):
    return program.call("session.list")["items"][::-1]


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.name)
def test_the_second_session_is_told_the_rule_and_finding_of_the_first(client, program, user, kind):
    agent = client(kind).set_up()
    learn(agent, f"Why does the cart check fail? {RULE}")
    eventually(lambda: sessions(program)[0]["status"] == "ended")
    program.run("stop")

    remember = agent.remember(eventType="decision", content="The cap stays at 250")
    delegating = [agent.delegate("List the sources")] if kind is ClaudeCode else []
    requests = agent.ask("Add a wish list", remember, *delegating, "Noted.")

    assert RULE in rules_in(requests[0])
    assert not any("bethink rule drop" in request for request in requests)  # that is for the user
    if delegating:
        [of_the_subagent] = [request for request in requests if "Add a wish list" not in request]
        assert RULE in rules_in(of_the_subagent)

    assert FINDING in requests[0]
    assert "Changed: limits.txt" in requests[0]
    assert git(program.project, "status", "--porcelain") == "?? limits.txt"

    first, second = sessions(program)
    counted = [first["counters"][name] for name in ("interactions", "executions", "fileWrites")]
    [decision] = program.call("memory.list", filters={"eventType": "decision"})["items"]

    assert (first["agent"], counted, first["counters"]["tokens"] > 0) == (
        kind.name,
        [1, 2, 1],
        True,
    )
    assert decision["sessionId"] == second["id"]

    imported = program.json("import", user)
    assert (imported["formats"], imported["stored"], imported["known"]) == (["transcript"], 0, 2)


@pytest.mark.parametrize(
    ("finder", "other"), list(zip(KINDS, [*KINDS[1:], KINDS[0]], strict=True)), ids=lambda k: k.name
)
def test_a_finding_of_one_agent_reaches_another(client, program, finder, other):
    program.configure("plugins.context.brief_size = 0")
    learn(client(finder).set_up())
    (program.project / "limits.txt").unlink()
    agent = client(other).set_up()

    before, after_the_error = agent.ask("Tidy the footer", agent.shell(CHECK), "Done.")
    [on_the_prompt] = agent.ask("What does the cart check need?", "A file.")

    assert FINDING not in before
    assert (FINDING in after_the_error, FINDING in on_the_prompt) == (True, True)


@pytest.mark.parametrize("kind", [ClaudeCode, Codex], ids=lambda kind: kind.name)
def test_a_rule_returns_after_a_compaction(client, kind):
    agent = client(kind).set_up()
    agent.ask(RULE, "Understood.")

    assert rules_in(agent.ask_after_compacting("Add a wish list")).count(RULE) == 1


def test_a_file_that_gemini_puts_into_the_prompt_is_not_stored(client, program, user):
    (program.project / "salaries.csv").write_text("Ada,91000\n")

    [request] = client(GeminiCli).set_up().ask("Sum up @salaries.csv please", FINDING)
    eventually(lambda: sessions(program)[0]["status"] == "ended")
    program.run("import", user)

    [turn] = program.call("memory.list", filters={"eventType": "turn"})["items"]
    assert "Ada,91000" in request
    assert turn["content"] == f"Asked: Sum up @salaries.csv please\nConcluded: {FINDING}"


def test_a_worktree_that_claude_code_enters_is_its_own_checkout(client, program, user):
    agent = client(ClaudeCode).set_up()
    enter = "EnterWorktree", {"name": "fix"}
    write = agent.write(".claude/worktrees/fix/limits.txt", "250")

    agent.ask("Why does the cart check fail?", enter, write, FINDING)
    eventually(lambda: sessions(program)[0]["status"] == "ended")
    [on_main] = agent.ask("What does the cart check need?", "I do not know.")
    program.run("import", user)

    turns = program.call("memory.list", filters={"eventType": "turn"}, order="asc")["items"]
    assert (turns[0]["files"], turns[0]["gitBranch"]) == (["limits.txt"], "worktree-fix")
    assert (len(turns), len(program.call("project.list")["items"])) == (2, 1)
    assert re.search(rf"### [^\\]*UNMERGED[^#]*{re.escape(FINDING)}", on_main)
    assert on_main.count(FINDING) == 1


def test_the_claude_code_plugin_is_valid_and_works(client, program, tmp_path):
    agent = client(ClaudeCode)
    agent.variables = {**agent.variables, "BETHINK_HOME": str(program.home)}
    assert "Validation passed" in agent.run("plugin", "validate", str(PLUGIN))[0]

    plugin = shutil.copytree(PLUGIN, tmp_path / "plugin")
    prolong_hook_timeouts(plugin / "hooks/hooks.json")
    agent.run("plugin", "marketplace", "add", str(plugin))
    agent.run("plugin", "install", "bethink@bethink")
    learn(agent)

    assert FINDING in agent.ask("Add a wish list", "Done.")[0]
