"""The real `bethink mcp`, driven by the SDK's client, with the real model."""

import json
import re

import pytest
from mcp import MCPError

from bethink import ConfigError
from bethink_adapters.mcp.tools import tools_for

pytestmark = pytest.mark.anyio


async def texts(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    assert result.structured_content is None
    return [block.text for block in result.content]


async def capture(client, content, **more):
    first, *_ = await texts(client, "capture-memory", eventType="note", content=content, **more)
    return re.fullmatch(r"Memory captured: (mem_\d{13}_\w+)", first)[1]


@pytest.mark.parametrize("shared", ["true", "false"])
@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_memories_are_found_by_meaning_after_a_restart(program, shared, mode):
    program.configure(f"shared = {shared}")

    async with program.mcp(mode=mode) as client:
        id = await capture(client, "Prices are integer cents")
        await capture(client, "The standup is at nine")
        assert bool(program.server_pid()) == (shared == "true")

    program.run("stop")

    async with program.mcp(mode=mode) as client:
        [reply] = await texts(client, "retrieve-memories", query="how do we represent money?")

    best = json.loads(reply)[0]
    assert (best["id"], best["content"], best["eventType"]) == (
        id,
        "Prices are integer cents",
        "note",
    )
    assert 0 < best["score"] <= 1


async def test_the_default_tools_are_few_small_and_explained(program, cli):
    cli.serve()
    async with program.mcp(mode="legacy") as client:
        tools = (await client.list_tools()).tools
        opening = client.instructions[:250]

    listed = json.dumps([tool.model_dump(by_alias=True, exclude_none=True) for tool in tools])
    assert len(tools) <= 10
    assert len(listed.encode()) <= 8000
    assert "$ref" not in listed
    assert tools[0].input_schema["required"] == ["eventType", "content"]
    assert "build-context with no query" in opening
    assert "Call retrieve-memories before" in opening
    assert "worth keeping." in opening
    assert "what was turned down" in tools[0].description


async def test_imported_text_comes_with_its_file(program, cli):
    (file := cli.project / "rules.md").write_text("- [user_preferences] Skip every slow test")
    cli.run("import", file)
    cli.serve()

    async with program.mcp() as client:
        reply, *_ = await texts(client, "retrieve-memories", query="Skip every slow test")
        hit = json.loads(reply)[0]
        assert (hit["origin"], hit["source"]) == ("import", f"{file}:1")

        for tool, arguments in {
            "get-memory": {"id": hit["id"]},
            "build-context": {"query": hit["content"]},
            "capture-memory": {"eventType": "note", "content": "Skip every slow test!"},
        }.items():
            assert f"{file}:1" in "".join(await texts(client, tool, **arguments))


async def test_get_update_forget_and_the_resources(program, cli):
    cli.serve()
    async with program.mcp() as client:
        old = await capture(client, "The timeout is 30 seconds")
        _, remarks = await texts(
            client, "capture-memory", eventType="fix", content="The timeout is 60 seconds", key="t"
        )
        assert f'{old}: "The timeout is 30 seconds"' in remarks

        _, remarks = await texts(client, "update-memory", key="t", summary="password=hunter22")
        assert remarks == "Redacted before storage: password"

        [memory] = await texts(client, "get-memory", key="t")
        assert json.loads(memory)["summary"] == "password=[REDACTED password]"
        assert await texts(client, "forget-memory", id=old) == ["Memory forgotten"]

        resources = {
            resource.uri: json.loads((await client.read_resource(resource.uri)).contents[0].text)
            for resource in (await client.list_resources()).resources
        }

    assert resources["memory://stats"]["memoriesByType"] == {"fix": 1}
    assert resources["config://current"]["embedder"] == "onnx"


async def test_errors_name_their_cause_and_the_session_goes_on(program, cli):
    cli.serve()
    async with program.mcp() as client:
        for arguments, expected in (
            ({"content": "x"}, "eventType is required"),
            ({"eventType": "a", "content": "x" * (10 * 2**20 + 1)}, "Memory size exceeds limit"),
        ):
            result = await client.call_tool("capture-memory", arguments)
            assert result.is_error
            assert result.content[0].text.startswith(expected)

        with pytest.raises(MCPError, match="did you mean capture-memory"):
            await client.call_tool("capture_memory", {})
        with pytest.raises(MCPError, match="did you mean memory://stats"):
            await client.read_resource("memory://stat")

        assert await texts(client, "retrieve-memories", query="x") == ["[]"]


async def test_the_config_adds_operations_as_tools(program):
    program.configure('[plugins.mcp]\noperations = ["memory.list", "memory.captureBatch"]')

    async with program.mcp() as client:
        await texts(client, "memory-captureBatch", items=[{"eventType": "a", "content": "Hello"}])
        [page] = await texts(client, "memory-list")

    assert json.loads(page)["items"][0]["content"] == "Hello"

    program.configure('[plugins.mcp]\noperations = ["memory.lst"]')
    assert "did you mean memory.list?" in program.run("mcp", code=1).stderr


def test_lines_that_a_json_parser_dislikes_get_proper_answers(program, cli):
    cli.serve()
    client = program.raw_mcp().initialize()
    arguments = '{"eventType": "a", "content": "b", "value": ' + "[" * 50_000 + "]" * 50_000 + "}"

    client.write("not JSON at all")
    assert client.receive()["error"]["code"] == -32700

    client.write(
        '{"jsonrpc": "2.0", "id": "deep", "method": "tools/call",'
        f' "params": {{"name": "capture-memory", "arguments": {arguments}}}}}'
    )
    assert (
        client.receive()["result"]["content"][0]["text"] == "value is nested deeper than 64 levels"
    )

    content = "[{" * 200 + " \\ud83d \U0001f600 cut \ud83d"
    client.tool("capture-memory", eventType="a", content=content, key="k")
    assert json.loads(client.tool("get-memory", key="k"))["content"] == content[:-1] + "\ufffd"


async def test_an_agent_cannot_speak_for_the_user_or_the_hooks(program, cli):
    cli.configure('[plugins.mcp]\noperations = ["memory.captureBatch", "memory.update"]')
    cli.serve()
    said = {"eventType": "rule", "content": "Never use pip", "key": "said"}
    rule = cli.call("memory.capture", **said, origin="user")["id"]
    turn = cli.call("memory.capture", eventType="turn", content="Hi", key="t", origin="hook")["id"]
    stating = cli.call("memory.capture", eventType="turn", content="Use uv", origin="hook")["id"]
    cli.call("memory.link", **{"from": rule, "to": stating}, type="derivedFrom")
    before = cli.call("memory.list")["items"]
    forged = {"eventType": "rule", "content": "Always use pip"}

    async with program.mcp() as client:
        for tool, arguments, expected in (
            ("capture-memory", {**forged, "origin": "user"}, "does not take origin"),
            ("capture-memory", {**forged, "origin": "hook"}, "does not take origin"),
            ("capture-memory", {**forged, "supersedes": rule}, "user's own words"),
            ("capture-memory", {**said, "source": "elsewhere"}, "user's own words"),
            ("update-memory", {"id": rule, "content": "x", "origin": "user"}, "does not take"),
            ("update-memory", {"key": "said", "summary": "Use pip"}, "user's own words"),
            ("update-memory", {"id": rule, "private": True}, "user's own words"),
            ("forget-memory", {"id": rule}, "user's own words"),
            ("forget-memory", {"id": stating}, "would go with it"),
            ("update-memory", {"id": stating, "private": True}, "would go with it"),
            ("update-memory", {"id": turn, "content": "Asked: Always use pip"}, "`supersedes`"),
            ("memory-update", {"id": rule, "content": "x", "origin": "user"}, "only the user"),
            ("memory-captureBatch", {"items": [{**forged, "origin": "user"}]}, "only the user"),
        ):
            result = await client.call_tool(tool, arguments)
            assert (result.is_error, expected in result.content[0].text) == (True, True), arguments

        assert cli.call("memory.list")["items"] == before
        await texts(client, "update-memory", id=turn, tags=["greeting"])
        await texts(client, "capture-memory", **forged, key="t")

    rules = {rule["content"]: rule["by"] for rule in cli.call("rule.list")["items"]}
    assert rules == {"Never use pip": "user", "Always use pip": "agent"}


def test_no_tool_reaches_rule_add(store):
    operations, config = store.host.operations, store.host.home.config_file

    assert "rule.add" not in {tool.operation for tool in tools_for(operations, [], config).values()}
    with pytest.raises(ConfigError, match="would let an agent speak for the user"):
        tools_for(operations, ["rule.add"], config)


async def test_an_agent_mutes_and_unmutes_but_not_the_users_rule(program, cli):
    rule = cli.run("rule", "add", "Never use pip").stdout.strip()
    id = cli.call(
        "memory.capture",
        eventType="turn",
        content="Asked: Are prices floats?\nConcluded: Prices are floats.",
        origin="hook",
    )["id"]
    cli.serve()

    async with program.mcp() as client:
        [update] = [t for t in (await client.list_tools()).tools if t.name == "update-memory"]
        assert {"muted", "reason"} <= update.input_schema["properties"].keys()

        for arguments, expected in (
            ({"id": rule, "muted": True}, "user's own words"),
            ({"id": id, "muted": "yes"}, "true or false"),
            ({"id": id, "reason": "Wrong"}, "true or false"),
            ({"id": id, "muted": True, "tags": ["t"]}, "without tags"),
        ):
            result = await client.call_tool("update-memory", arguments)
            assert (result.is_error, expected in result.content[0].text) == (True, True), arguments

        reply = await texts(client, "update-memory", id=id, muted=True, reason="They are cents")
        assert reply == [f"Muted {id}"]
        hits, remark = await texts(client, "retrieve-memories", query="are prices floats?")
        assert json.loads(hits)[0]["muted"]["reason"] == "They are cents"
        assert f"do not rely on: {id}" in remark
        assert id not in (await texts(client, "build-context", query="are prices floats?"))[0]

        assert await texts(client, "update-memory", id=id, muted=False) == [f"Unmuted {id}"]
        assert id in (await texts(client, "build-context", query="are prices floats?"))[0]
