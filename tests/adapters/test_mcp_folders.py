"""Which project an MCP call is about, with the real `bethink mcp`."""

import json

import mcp_types as types
import pytest

from tests.helpers.agents import ClaudeCode, through_the_hook
from tests.helpers.repositories import commit_files, git, make_repository

pytestmark = pytest.mark.anyio

FACT = {"eventType": "note", "content": "Acme pays 90"}


async def test_a_server_that_is_started_outside_the_project(program, cli, tmp_path):
    cli.serve()
    (site := tmp_path / "my site").mkdir()
    opened = [site]

    async def list_roots(context):
        return types.ListRootsResult(roots=[types.Root(uri=each.as_uri()) for each in opened])

    async with program.mcp("--folder", str(cli.project), cwd="/") as client:
        assert not (await client.call_tool("capture-memory", FACT)).is_error

    unset = ("--folder", "${workspaceFolder}")
    async with program.mcp(
        *unset, cwd="/", mode="legacy", list_roots_callback=list_roots
    ) as client:
        assert not (await client.call_tool("capture-memory", FACT)).is_error

        opened.append(cli.project)
        refusal = await client.call_tool("capture-memory", FACT)
        assert refusal.is_error
        assert "project is required" in refusal.content[0].text

        for more in ({"project": "named"}, {"scope": "global"}):
            assert not (await client.call_tool("capture-memory", FACT | more)).is_error

    names = [project["name"] for project in cli.call("project.list")["items"]]
    assert names == ["my site", "named", "project"]


async def test_calls_follow_a_worktree_and_a_move_of_the_repository(program, cli, tmp_path):
    cli.serve()
    folder = make_repository(tmp_path / "site")
    commit_files(folder, {"cart.py": "RATE = 90\n"})
    git(folder, "worktree", "add", tmp_path / "fix")
    agent = ClaudeCode(through_the_hook(program), tmp_path / "fix")

    async with program.mcp(cwd=folder) as client:
        agent.prompt("Remember the rate")
        in_the_turn = FACT | {"key": "turn"}
        agent.hook("PreToolUse", tool_name="mcp__bethink__capture-memory", tool_input=in_the_turn)
        await client.call_tool("capture-memory", in_the_turn)
        await client.call_tool("capture-memory", FACT | {"key": "rate", "files": ["cart.py"]})

        folder.rename(tmp_path / "moved")
        replies = [await client.call_tool("get-memory", {"key": key}) for key in ("turn", "rate")]

    of_the_turn, anchored = (json.loads(reply.content[0].text) for reply in replies)
    assert of_the_turn["gitBranch"] == "fix"
    assert anchored["freshness"]["status"] == "fresh"
