"""The agents that have only MCP. The SDK's client starts what `setup` wrote, as each would."""

import json
from pathlib import Path

import mcp_types as types
import pytest
from mcp import Client, StdioServerParameters

from bethink_support.agents.catalog import load_agent
from bethink_support.agents.machine import Machine
from tests.helpers.repositories import commit_files, make_repository

pytestmark = [pytest.mark.anyio, pytest.mark.sqlite]

FILES = {
    "vscode": (".config/Code/User/mcp.json", "servers"),
    "zed": (".config/zed/settings.json", "context_servers"),
    "windsurf": (".codeium/windsurf/mcp_config.json", "mcpServers"),
    "claude-desktop": (".config/Claude/claude_desktop_config.json", "mcpServers"),
}
FACT = {"eventType": "note", "content": "Acme pays 90", "key": "rate", "files": ["cart.py"]}


@pytest.fixture
def shop(cli, tmp_path):
    """One of two projects that each have a rule."""
    cli.serve()
    folder = make_repository(tmp_path / "my shop")
    commit_files(folder, {"cart.py": "RATE = 90\n"})

    cli.call("rule.add", content="Prices are cents", project=str(folder))
    cli.call("rule.add", content="Deploy by hand")
    cli.call("rule.add", content="Answer in French", scope="global")
    return folder


@pytest.fixture
def connect(cli, program, user):
    def connect(agent, cwd, *, roots=None, mode="legacy"):
        async def list_roots(context):
            return types.ListRootsResult(roots=[types.Root(uri=each.as_uri()) for each in roots])

        cli.run("setup", agent)
        file, key = FILES[agent]
        entry = json.loads((user / file).read_text())[key]["bethink"]
        server = StdioServerParameters(
            command=entry["command"],
            args=entry["args"],
            env=program.environment | entry["env"],
            cwd=cwd,
        )
        return Client(server, mode=mode, list_roots_callback=None if roots is None else list_roots)

    return connect


async def call(client, tool, **arguments):
    return "\n".join(block.text for block in (await client.call_tool(tool, arguments)).content)


def rules_in(text):
    return [word for word in ("cents", "by hand", "French") if word in text]


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_vs_code_names_its_folder_by_roots(connect, cli, user, shop, mode):
    roots = [shop]

    async with connect("vscode", user, roots=roots, mode=mode) as client:
        assert rules_in(client.instructions) == []
        assert rules_in(await call(client, "build-context")) == ["cents", "French"]
        await call(client, "capture-memory", **FACT)

        roots.clear()
        assert rules_in(await call(client, "build-context")) == ["French"]

    assert cli.call("memory.get", key="rate", project="my shop")["content"] == "Acme pays 90"


async def test_zed_starts_the_server_in_the_project(connect, shop):
    async with connect("zed", shop) as client:
        assert rules_in(client.instructions) == ["cents", "French"]
        assert rules_in(await call(client, "build-context")) == ["cents", "French"]


@pytest.mark.parametrize(
    ("folder", "file"),
    [
        ("Editor.app/Contents/MacOS", "editor"),
        ("share/editor", "resources/app/product.json"),
        ("Code/agentPlugins/synced/1", ".mcp.json"),
    ],
)
async def test_an_editors_own_folder_is_no_project(connect, shop, tmp_path, folder, file):
    (tmp_path / folder / file).parent.mkdir(parents=True)
    (tmp_path / folder / file).touch()

    async with connect("vscode", tmp_path / folder) as client:
        assert "project is required" in await call(client, "capture-memory", **FACT)


@pytest.mark.parametrize("agent", ["claude-desktop", "windsurf"])
async def test_the_model_names_the_project_wherever_the_app_was_launched(connect, cli, shop, agent):
    async with connect(agent, cli.project) as client:
        assert rules_in(client.instructions) == ["French"]
        assert "Give `project` in each call" in client.instructions

        unnamed = await call(client, "build-context")
        assert rules_in(unnamed) == ["French"]
        for reply in (
            unnamed,
            await call(client, "capture-memory", **FACT),
            await call(client, "capture-memory", **FACT, project="."),
            await call(client, "retrieve-memories", query="rate", project="my shpo"),
            await call(client, "build-context", project=f"{shop}-gone"),
        ):
            assert f'- "my shop" in "{shop}"' in reply
        assert "project" in await call(client, "build-context", project="/a\0b")

        await call(client, "capture-memory", **FACT, project=str(shop))
        (shop / "cart.py").write_text("RATE = 95\n")

        for project in (str(shop), "my shop", "My Shop"):
            brief = await call(client, "build-context", project=project)
            memory = json.loads(await call(client, "get-memory", key="rate", project=project))
            assert rules_in(brief) == ["cents", "French"]
            assert memory["freshness"]["status"] == "changed"

    assert [each["name"] for each in cli.call("project.list")["items"]] == ["my shop", "project"]


@pytest.mark.parametrize(
    ("agent", "on_mac", "variable", "folder"),
    [
        ("vscode", True, "XDG_CONFIG_HOME", "/me/Library/Application Support/Code"),
        ("vscode", False, "XDG_CONFIG_HOME", "/moved/Code"),
        ("vscode", False, "VSCODE_APPDATA", "/moved/Code"),
        ("vscode", True, "VSCODE_PORTABLE", "/moved/user-data"),
        ("zed", True, "XDG_CONFIG_HOME", "/me/.config/zed"),
        ("zed", False, "XDG_CONFIG_HOME", "/moved/zed"),
        ("claude-desktop", True, "XDG_CONFIG_HOME", "/me/Library/Application Support/Claude"),
        ("claude-desktop", False, "XDG_CONFIG_HOME", "/moved/Claude"),
    ],
)
def test_where_each_keeps_its_settings(user, monkeypatch, agent, on_mac, variable, folder):
    monkeypatch.setenv(variable, "/moved")

    assert load_agent(agent).folder(Machine(print, Path("/me"), on_mac)) == Path(folder)
