"""`bethink doctor` fails, with the cause and the cure, when capture or injection cannot work."""

import json
import os
import shlex
import subprocess
import time

import pytest

from bethink.home import Home
from bethink_adapters.cli import readiness
from bethink_adapters.cli.setup import inspection
from bethink_adapters.cli.setup.plan import Connection
from bethink_support.agents.catalog import agent_names, load_agent
from bethink_support.agents.spool import Spool
from tests.helpers.repositories import make_repository

KEYWORDS_ONLY = 'embedder = "none"\n'
OFF, ON = {"disableAllHooks": True}, {"disableAllHooks": False}
NO_GEMINI_HOOKS = {"hooksConfig": {"enabled": False}}
NO_CODEX_HOOKS = "[features]\nhooks = false\n"
CLAUDE = "user/.claude/settings.json"
CLAUDE_PROJECT, CLAUDE_LOCAL = (
    f"project/.claude/{name}.json" for name in ("settings", "settings.local")
)
CLAUDE_MANAGED = "managed/etc/claude-code/managed-settings.json"
CODEX, CODEX_PROJECT = "user/.codex/config.toml", "project/.codex/config.toml"
GEMINI, GEMINI_PROJECT = "user/.gemini/settings.json", "project/.gemini/settings.json"


@pytest.fixture
def cli(cli, user):
    cli.configure(KEYWORDS_ONLY)
    return cli


@pytest.fixture
def problems_with(user, tmp_path):
    """The doctor's check of one connected agent, without the store that the command opens."""

    def problems_with(agent, files):
        Connection(load_agent(agent), Home.find()).apply(remove=False)
        if agent == "codex":
            trust_in_codex(user)
        for name, settings in files.items():
            add(tmp_path / name, settings)

        return inspection.check_agents(Home.find(), tmp_path / "project")[0]

    return problems_with


def hook_command(agent):
    return inspection.hooks_of(Connection(load_agent(agent), Home.find()))[0].command


def add(file, settings):
    """Text is appended, and an object is merged."""
    file.parent.mkdir(parents=True, exist_ok=True)
    old = file.read_text() if file.exists() else ""
    is_text = isinstance(settings, str)
    file.write_text(old + settings if is_text else json.dumps(json.loads(old or "{}") | settings))


def trust_in_codex(user):
    events = "session_start subagent_start user_prompt_submit post_tool_use stop session_end"

    for event in events.split():
        state = f'[hooks.state."{user}/.codex/hooks.json:{event}:0:0"]\ntrusted_hash = "sha256:0"\n'
        add(user / ".codex/config.toml", state)


def findings(commands, name):
    """Of the one check that fails, beside that of an agent which points to it."""
    checks = json.loads(commands.run("doctor", "--json", code=1).stdout)["items"]
    [failed] = [
        c for c in checks if any("`agents` above" not in f["advice"] for f in c["findings"])
    ]
    assert failed["name"] == name
    return "\n".join(f"{f['problem']} -> {f['advice']}" for f in failed["findings"])


@pytest.mark.parametrize(
    ("agent", "file", "settings", "named"),
    [
        ("claude-code", CLAUDE, OFF, "disableAllHooks"),
        ("claude-code", CLAUDE_PROJECT, OFF, "disableAllHooks"),
        ("claude-code", CLAUDE_LOCAL, f"\ufeff{json.dumps(OFF)}", "disableAllHooks"),
        ("claude-code", CLAUDE_MANAGED, OFF, "disableAllHooks"),
        (
            "claude-code",
            "managed/etc/claude-code/managed-settings.d/a.json",
            OFF,
            "disableAllHooks",
        ),
        ("claude-code", CLAUDE_MANAGED, {"allowManagedHooksOnly": True}, "allowManagedHooksOnly"),
        ("claude-code", CLAUDE_MANAGED, {"strictPluginOnlyCustomization": ["hooks"]}, "strict"),
        ("claude-code", CLAUDE, {"env": {"CLAUDE_CODE_SIMPLE": "1"}}, "CLAUDE_CODE_SIMPLE"),
        ("copilot-cli", "user/.copilot/settings.json", OFF, "disableAllHooks"),
        ("codex", CODEX, NO_CODEX_HOOKS, "features.hooks"),
        ("codex", CODEX, "[features]\ncodex_hooks = false", "features.codex_hooks"),
        (
            "codex",
            "managed/etc/codex/requirements.toml",
            "allow_managed_hooks_only = true",
            "allow_",
        ),
        ("gemini-cli", GEMINI, NO_GEMINI_HOOKS, "hooksConfig.enabled"),
        ("gemini-cli", GEMINI_PROJECT, f"// Why\n{json.dumps(NO_GEMINI_HOOKS)}", "hooksConfig"),
        (
            "gemini-cli",
            "managed/etc/gemini-cli/settings.json",
            NO_GEMINI_HOOKS,
            "hooksConfig.enabled",
        ),
    ],
)
def test_a_setting_that_switches_hooks_off(problems_with, tmp_path, agent, file, settings, named):
    [(problem, advice)] = problems_with(agent, {file: settings})

    assert f"because of {named}" in problem
    assert problem.endswith(f" in {tmp_path / file}")
    assert advice.startswith("Ask your administrator" if "managed/" in file else "Remove that")


@pytest.mark.parametrize(
    ("agent", "files", "count"),
    [
        ("claude-code", {CLAUDE_PROJECT: OFF, CLAUDE_LOCAL: ON}, 0),
        ("claude-code", {CLAUDE: OFF, CLAUDE_PROJECT: ON}, 1),
        ("claude-code", {CLAUDE: {"allowManagedHooksOnly": True}, CLAUDE_PROJECT: "[oops"}, 0),
        ("cursor", {CLAUDE: OFF}, 0),
        ("codex", {CODEX_PROJECT: NO_CODEX_HOOKS}, 0),
        (
            "gemini-cli",
            {GEMINI: NO_GEMINI_HOOKS, GEMINI_PROJECT: {"hooksConfig": {"enabled": True}}},
            0,
        ),
    ],
)
def test_only_the_setting_in_force_counts(problems_with, agent, files, count):
    assert len(problems_with(agent, files)) == count


def test_codex_must_trust_and_enable_each_hook(cli, user):
    cli.run("setup", "codex")
    assert "SessionStart, UserPromptSubmit" in findings(cli, "agents")
    assert "FAIL   codex (no event yet)" in cli.run("doctor", code=1).stdout

    trust_in_codex(user)
    assert "ok     agents (codex)" in cli.run("doctor").stdout

    add(user / ".codex/config.toml", "enabled = false\n")
    assert "switched off: SessionEnd -> Start Codex" in findings(cli, "agents")

    add(user / ".codex/config.toml", f'[projects."{cli.project}"]\ntrust_level = "trusted"')
    add(cli.project / ".codex/config.toml", NO_CODEX_HOOKS)
    assert "features.hooks = false" in findings(cli, "agents")


def test_gemini_cli_must_trust_the_folder_and_enable_the_hook(cli, user, tmp_path):
    cli.run("setup", "gemini-cli")
    add(user / ".gemini/trustedFolders.json", {str(tmp_path): "DO_NOT_TRUST"})
    assert "says not to trust -> If you trust" in findings(cli, "agents")

    add(user / ".gemini/trustedFolders.json", {str(cli.project): "TRUST_FOLDER"})
    cli.run("doctor")

    command = hook_command("gemini-cli")
    add(tmp_path / GEMINI, {"hooksConfig": {"disabled": [command]}})
    assert "hooksConfig.disabled" in findings(cli, "agents")


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (None, "which no longer exists -> Run `bethink setup claude-code`"),
        ("#!/absent/python\n", "which cannot start: its Python is gone -> Install Bethink again"),
        ("#!/bin/sh\necho No module named bethink >&2", "cannot start: No module named bethink"),
    ],
)
def test_a_hook_program_that_cannot_run(cli, tmp_path, script, cause):
    cli.run("setup", "claude-code")
    program = tmp_path / "old venv/bethink-hook"
    if script:
        add(program, script)
        program.chmod(0o755)

    ours = shlex.split(hook_command("claude-code"))[-5]
    settings = tmp_path / CLAUDE
    settings.write_text(settings.read_text().replace(shlex.quote(ours), f"'{program}'"))

    assert f"{program}, which" in (found := findings(cli, "agents"))
    assert cause in found


def test_capture_that_is_paused_disabled_or_without_a_spool(cli, monkeypatch):
    cli.run("setup", "claude-code")
    cli.run("capture", "pause")
    assert "paused, so no turn is stored -> Run `bethink capture" in findings(cli, "capture")
    cli.run("capture", "resume")

    monkeypatch.setenv("BETHINK_HOOK_OFF", "1")
    assert "BETHINK_HOOK_OFF is set" in findings(cli, "capture")
    monkeypatch.delenv("BETHINK_HOOK_OFF")

    cli.configure(f'{KEYWORDS_ONLY}disable = ["context"]')
    assert "context is disabled, so nothing is injected" in findings(cli, "capture")
    cli.configure(KEYWORDS_ONLY)

    monkeypatch.setattr(readiness, "MOST_EVENTS", 1)
    (cli.home / "spool/left.part").touch()
    assert "is full" in findings(cli, "capture")

    (cli.home / "spool").rename(cli.home / "old")
    (cli.home / "spool").touch()
    assert "Hooks cannot save events" in cli.run("doctor", code=1).stdout


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder to another user")
def test_the_cure_for_a_repository_of_another_user_works(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    os.chown(make_repository(cli.project), 4242, 4242)

    cure = findings(cli, "git").partition("run: ")[2]
    assert "safe.directory" in cure

    subprocess.run(shlex.split(cure), check=True)
    assert "ok     git" in cli.run("doctor").stdout


def test_git_that_is_missing_or_cannot_read_the_repository(cli, monkeypatch):
    (make_repository(cli.project) / ".git/HEAD").write_text("garbage")
    assert "-> Repair the repository" in findings(cli, "git")

    monkeypatch.setenv("PATH", "/absent")
    assert "not installed -> Install git" in findings(cli, "git")


def test_a_server_that_cannot_start(program, user):
    program.configure(KEYWORDS_ONLY)
    (program.home / "server.sock").mkdir()
    found = findings(program, "server")
    assert "The server cannot start: " in found
    assert "server.sock" in found

    (program.home / "server.sock").rmdir()
    assert "ok     server" in program.run("doctor").stdout


@pytest.mark.sqlite
def test_every_connected_agent_is_tried_from_end_to_end(cli):
    cli.serve()
    names = [name for name in agent_names() if name != "codex"]  # it awaits the user's trust
    for name in names:
        Connection(load_agent(name), Home.find()).apply(remove=False)

    checks = {check["name"]: check.get("note") for check in cli.json("doctor")["items"]}

    assert checks["claude-code"] == "hook and MCP server answer; no event yet"
    assert [name for name in names if "MCP server answer" not in checks[name]] == []
    assert (Spool(cli.home).waiting(), cli.call("session.list")["items"]) == ([], [])
    assert cli.json("why")["items"] == []


@pytest.mark.sqlite
def test_the_doctor_says_when_an_agent_last_sent_an_event(cli, program):
    cli.serve()
    cli.run("setup", "claude-code")
    cli.run("setup", "gemini-cli")
    program.hook("gemini-cli", '{"hook_event_name": "SessionEnd", "session_id": "s"}')
    three_days_ago = time.time() - 3.2 * 86400
    os.utime(cli.home / "last-event-gemini-cli", (three_days_ago, three_days_ago))

    report = cli.run("doctor").stdout

    assert "claude-code (hook and MCP server answer; no event yet)" in report
    assert "gemini-cli (hook and MCP server answer; last event 3 d ago)" in report


@pytest.mark.sqlite
@pytest.mark.parametrize(
    ("added", "problem"),
    [
        ({"disabled": True}, "is switched off in"),
        ({"env": {"PYTHONHOME": "/absent"}}, "lists no tools: "),
    ],
)
def test_an_mcp_entry_that_the_user_has_spoilt(cli, user, added, problem):
    cli.serve()
    cli.run("setup", "claude-code")
    entry = json.loads((user / ".claude.json").read_text())["mcpServers"]["bethink"]
    entry |= added | {"env": entry["env"] | added.get("env", {})}
    add(user / ".claude.json", {"mcpServers": {"bethink": entry}})

    assert problem in findings(cli, "claude-code")


@pytest.mark.sqlite
def test_a_hook_that_does_not_understand_its_agent(cli, monkeypatch):
    cli.serve()
    cli.run("setup", "claude-code")
    monkeypatch.setattr(load_agent("claude-code"), "sample_start", lambda *_: [])

    assert "gives no context at a session's start: the hook's input is not" in findings(
        cli, "claude-code"
    )


@pytest.mark.parametrize(
    ("agent", "file", "named"),
    [
        ("gemini-cli", GEMINI, "excluded"),
        ("qwen-code", "project/.qwen/settings.json", "allowed"),
        ("claude-code", "user/.claude.json", "disabledMcpServers"),
    ],
)
def test_a_setting_that_leaves_our_server_out(problems_with, tmp_path, agent, file, named):
    def settings(name):
        names = {named: [name]}
        return {"mcp": names, "projects": {str(tmp_path / "project"): names}}

    harmless, harmful = ("bethink", "other") if named == "allowed" else ("other", "bethink")

    assert problems_with(agent, {file: settings(harmless)}) == []
    [(problem, _)] = problems_with(agent, {file: settings(harmful)})
    assert problem.endswith(f"{named} in {tmp_path / file}")
