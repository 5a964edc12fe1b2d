"""The MCP server tells the real clients apart, by the names that they give themselves."""

import json

import pytest

from tests.end_to_end.real_agents.clients import ClaudeCode, Codex, GeminiCli

pytestmark = pytest.mark.agents

RULE = "Never use pip here"
FETCH = "Start each conversation"


@pytest.fixture(autouse=True)
def running_server(cli, program):
    """With the SDK loaded, as Claude Code sends its first request without a server that is slow."""
    cli.serve()
    program.raw_mcp().initialize()


@pytest.mark.parametrize("kind", [ClaudeCode, Codex, GeminiCli], ids=lambda kind: kind.name)
def test_an_agent_with_hooks_gets_the_brief_once(client, program, kind):
    agent = client(kind).set_up()
    program.run("rule", "add", RULE)

    request = agent.ask("Add a wish list", "Done.")[0]

    assert "Long-term memory for this project" in request
    assert (request.count(RULE), FETCH in request) == (1, False)


def test_claude_code_without_hooks_gets_it_in_one_call_by_its_roots(client, program, user):
    servers = {"bethink": {"command": program.command, "args": ["mcp", "--folder", "~"]}}
    servers["bethink"]["env"] = {"BETHINK_HOME": str(program.home)}
    (user / ".claude.json").write_text(json.dumps({"mcpServers": servers}))
    program.run("rule", "add", RULE)

    fetch = ("mcp__bethink__build-context", {})
    before, after = client(ClaudeCode).ask("Add a wish list", fetch, "Done.")

    assert (FETCH in before, RULE in before, RULE in after) == (True, False, True)
