import json
import os
import stat
import subprocess
import tomllib
from pathlib import Path

import pytest

from bethink_support.agents.catalog import load_agent
from bethink_support.agents.spool import DEADLINE_VARIABLE
from tests.helpers.processes import BETHINK

pytestmark = pytest.mark.sqlite

THEIR_HOOKS = {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]}
THEIR_SERVERS = {"other": {"command": "other", "env": {"TOKEN": "their-secret"}}}


def as_json(**data):
    return json.dumps({"theme": "dünkel", **data}, indent="\t", ensure_ascii=False) + "\n"


EXISTING = {
    "claude-code": {
        ".claude/settings.json": as_json(hooks=THEIR_HOOKS),
        ".claude.json": as_json(mcpServers=THEIR_SERVERS),
    },
    "codex": {
        ".codex/hooks.json": as_json(hooks=THEIR_HOOKS),
        ".codex/config.toml": '# mine\nmodel = "x"  # fast\n\n[mcp_servers.other]\ncommand = "o"\n',
    },
    "gemini-cli": {".gemini/settings.json": as_json(hooks=THEIR_HOOKS, mcpServers=THEIR_SERVERS)},
    "cursor": {".cursor/mcp.json": as_json(mcpServers=THEIR_SERVERS, key="their-secret")},
}


def write(user, files):
    for name, text in files.items():
        (user / name).parent.mkdir(exist_ok=True)
        (user / name).write_text(text)


def files_of(user):
    return {str(f.relative_to(user)): f.read_text() for f in user.rglob("*") if f.is_file()}


def parsed(user):
    texts = files_of(user).items()
    return [(tomllib if name.endswith("toml") else json).loads(text) for name, text in texts]


@pytest.mark.parametrize("agent", EXISTING)
def test_setup_merges_repeats_and_undoes_itself(cli, user, agent):
    write(user, EXISTING[agent])

    preview = cli.run("setup", agent, "--dry-run").stdout
    assert ("bethink" in preview, "their-secret" in preview) == (True, False)
    assert (files_of(user), cli.home.exists()) == (EXISTING[agent], False)

    cli.serve()
    assert "Restart" in cli.run("setup", agent).stderr
    installed = files_of(user)
    settings = {key: value for data in parsed(user) for key, value in data.items()}
    servers = settings.get("mcpServers") or settings["mcp_servers"]

    assert list(servers) == ["other", "bethink"]
    folder = ["--folder", "${workspaceFolder}"] if agent == "cursor" else []
    assert (servers["bethink"]["command"], servers["bethink"]["args"]) == (
        BETHINK,
        ["mcp", *folder],
    )
    hooked = {"BETHINK_HOOKED_AGENT": agent} if "bethink-hook" in str(installed) else {}
    assert servers["bethink"]["env"] == {"BETHINK_HOME": str(cli.home), **hooked}
    assert "hooks" in settings
    assert cli.json("status")["embedder"]["state"] == "ready"

    assert "connected already" in cli.run("setup", agent).stderr
    assert files_of(user) == installed

    cli.run("setup", agent, "--remove")
    assert {name: text.rstrip() for name, text in files_of(user).items()} == {
        name: text.rstrip() for name, text in EXISTING[agent].items()
    }


@pytest.mark.parametrize("agent", ["claude-code", "codex", "gemini-cli"])
def test_the_installed_command_runs_in_a_bare_shell(program, user, tmp_path, agent):
    program.home = tmp_path / "it's a $HOME"
    program.run("remember", "Answer tersely", "--type", "user_preferences")

    assert ("trust the hooks" in program.run("setup", agent).stderr) == (agent == "codex")

    [[hook]] = (
        data["hooks"]["SessionStart"][0]["hooks"] for data in parsed(user) if "hooks" in data
    )
    payload = {"hook_event_name": "SessionStart", "session_id": "s", "cwd": str(program.project)}
    bare = {DEADLINE_VARIABLE: os.environ[DEADLINE_VARIABLE]}
    output = subprocess.check_output(
        hook["command"], shell=True, env=bare, input=json.dumps(payload), text=True
    )

    assert "tersely" in output
    assert hook["timeout"] == (5000 if agent == "gemini-cli" else 5)


@pytest.mark.parametrize(
    ("agent", "name", "text"),
    [
        ("claude-code", ".claude.json", "{ broken"),
        ("claude-code", ".claude.json", '{"mcpServers": []}'),
        ("claude-code", ".claude/settings.json", '{"hooks": {"Stop": "mine"}}'),
        ("cursor", ".cursor/mcp.json", '{"a": 1, "a": 2}'),
        ("codex", ".codex/config.toml", "model = "),
        ("codex", ".codex/config.toml", 'mcp_servers = { a = { command = "x" } }'),
    ],
)
def test_a_file_that_cannot_be_parsed_leaves_every_file_untouched(cli, user, agent, name, text):
    write(user, {name: text})

    assert f"{user / name}: " in cli.run("setup", agent, code=1).stderr
    assert files_of(user) == {name: text}


@pytest.mark.parametrize(
    "text",
    [
        'mcp_servers.a.command = "x"\nmodel = "m"\n',
        '[mcp_servers.a]\ncommand = "x"\n\n[other]\nn = 1\n\n[mcp_servers.b]\ncommand = "y"\n',
    ],
)
def test_any_layout_of_codexs_config_is_kept(cli, user, text):
    old_entry = '[mcp_servers.bethink]\ncommand = "/old"\nenabled = true\n\n'
    later = "# about the rest\n[tui]\nwide = true\n"
    write(user, {".codex/config.toml": f"{text}\n{old_entry}{later}"})

    cli.run("setup", "codex")
    settings = tomllib.loads((user / ".codex/config.toml").read_text())
    ours = settings["mcp_servers"].pop("bethink")

    assert (ours["command"], ours["enabled"]) == (BETHINK, True)
    assert settings == tomllib.loads(text + later)

    cli.run("setup", "codex", "--remove")
    assert (user / ".codex/config.toml").read_text() == f"{text}\n{later}"


def test_an_older_entry_is_replaced_in_its_place_through_a_link(cli, user, tmp_path):
    old = {"hooks": [{"type": "command", "command": "/old/bethink-hook --agent codex || true"}]}
    dotfile = tmp_path / "hooks.json"
    dotfile.write_text(json.dumps({"hooks": {"Stop": [old, *THEIR_HOOKS["Stop"]], "Gone": [old]}}))
    dotfile.chmod(0o640)
    (user / ".codex").mkdir()
    (user / ".codex/hooks.json").symlink_to(dotfile)

    cli.run("setup", "codex")

    hooks = json.loads(dotfile.read_text())["hooks"]
    assert BETHINK in hooks["Stop"][0]["hooks"][0]["command"]
    assert (hooks["Stop"][1:], "Gone" in hooks) == (THEIR_HOOKS["Stop"], False)
    assert stat.S_IMODE(dotfile.stat().st_mode) == 0o640


def test_removing_what_is_not_there_makes_no_file(cli, user):
    assert "not connected" in cli.run("setup", "codex", "--remove").stderr
    assert files_of(user) == {}


def test_the_claude_code_plugin_has_the_same_hooks():
    file = Path(__file__).parents[3] / "contrib/claude-code/hooks/hooks.json"
    groups = load_agent("claude-code").hook_groups("bethink-hook --agent claude-code || true")

    assert json.loads(file.read_text())["hooks"] == {event: [g] for event, g in groups.items()}


@pytest.mark.parametrize("agent", ["gemini-cli", "cursor"])
def test_a_dollar_in_a_path_survives_an_agent_that_expands_variables(cli, user, tmp_path, agent):
    cli.home = tmp_path / "it's a $HOME"
    cli.configure('embedder = "none"')
    cli.serve()

    cli.run("setup", agent)

    assert not any("$HOME" in text for text in files_of(user).values())
    assert f"{agent} (hook and MCP server answer" in cli.run("doctor").stdout
    assert not (user / ".local").exists()
