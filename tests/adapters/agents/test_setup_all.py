"""`bethink setup` with no name, and what holds for every agent."""

import json
import shutil

import pytest

from bethink.errors import ConfigError
from bethink.home import Home
from bethink_adapters.cli.setup.plan import Connection, this_machine
from bethink_support.agents.catalog import agent_names, load_agent
from bethink_support.agents.contract import MARK, Agent, Hooks, OwnFile
from tests.helpers.agents import ClaudeCode
from tests.helpers.repositories import commit_files, make_repository, write

pytestmark = pytest.mark.sqlite

FINDING = "It listens on port 7411, as the proxy has taken 8080."


@pytest.fixture(autouse=True)
def programs(user, tmp_path, monkeypatch):
    """A PATH with git alone, so that no agent of this machine is found."""
    (folder := tmp_path / "bin").mkdir()
    (folder / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(folder))
    return folder


@pytest.fixture
def cli(cli):
    cli.configure('embedder = "none"\n')
    return cli


def tree(user):
    return {path: path.is_file() and path.read_bytes() for path in user.rglob("*")}


def connection(name):
    return Connection(load_agent(name), Home.find())


def connected():
    return [name for name in agent_names() if connection(name).state() == "connected"]


def test_it_finds_agents_by_their_folders_and_programs_and_asks(cli, user, programs):
    (user / ".claude").mkdir()
    (programs / "codex").touch(0o755)
    before = tree(user)

    refused = cli.run("setup", input="n\n")
    assert f"Codex (codex)\n  create {user}/.codex/hooks.json: hooks\n" in refused.stdout
    assert "Connect these 2 agents?" in refused.stderr
    assert "Add --yes" in cli.run("setup", code=1).stderr
    assert "bethink-hook --agent codex" in cli.run("setup", "--dry-run").stdout
    assert tree(user) == before

    assert "trust the hooks" in cli.run("setup", input="y\n").stderr
    assert connected() == ["claude-code", "codex"]
    assert "Connect" not in cli.run("setup").stderr

    cli.run("setup", "--remove")
    assert tree(user) == before
    assert "No agent is connected" in cli.run("setup", "--remove").stderr


def test_with_no_agent_it_names_those_that_it_knows(cli, user):
    assert "with one of claude-code, " in cli.run("setup", "--yes", code=1).stderr
    assert "did you mean codex" in cli.run("setup", "codx", code=2).stderr
    assert tree(user) == {}


def test_one_agents_broken_file_keeps_no_other_from_being_connected(cli, user):
    write(user, {".claude/settings.json": "{ broken"})
    (user / ".gemini").mkdir()

    assert f"{user}/.claude/settings.json: " in cli.run("setup", "--yes", code=1).stderr
    assert connected() == ["gemini-cli"]
    cli.run("setup", "--remove")
    assert connected() == []


@pytest.mark.parametrize(
    ("options", "answers", "types"),
    [(["--yes"], "", {"turn", "commit"}), ([], "y\nn\ny\n", {"commit"}), ([], "y\n", set())],
)
def test_it_offers_the_transcripts_and_the_repository(cli, user, options, answers, types):
    commit_files(make_repository(cli.project), {"cart.py": "x = 1"}, "Round the cart total half up")
    earlier = ClaudeCode(lambda *sent: "", cli.project)
    earlier.turn("Which port does the shop use?", FINDING)
    write(user, {".claude/projects/-shop/1.jsonl": earlier.transcript.read_text()})
    write(user, {".claude/projects/-other/plan.md": "# The plan of another project\n\nUse Rust."})

    cli.run("setup", *options, input=answers)

    stored = cli.call("memory.list")["items"]
    assert {memory["eventType"] for memory in stored} == types
    assert (FINDING in cli.run("inject").stdout) == ("turn" in types)


@pytest.mark.parametrize("name", agent_names())
@pytest.mark.parametrize("has_folder", [False, True])
def test_removing_leaves_nothing_of_ours(user, name, has_folder):
    agent = connection(name)
    if has_folder:
        agent.agent.folder(this_machine()).mkdir(parents=True)
    before = tree(user)

    agent.apply(remove=False)
    assert (connected(), agent.agent.is_installed(this_machine())) == ([name], True)

    agent.apply(remove=True)
    assert tree(user) == before


@pytest.mark.parametrize(
    "text", ["", "{}", '{"hooks": {"AfterAgent": []}, "mcpServers": {}}\n', "// Mine\n{}\n"]
)
def test_what_was_empty_before_us_stays(user, text):
    write(user, {".gemini/settings.json": text})

    for remove in (False, False, True):
        connection("gemini-cli").apply(remove=remove)

    assert (user / ".gemini/settings.json").read_text() == text


def test_what_was_added_beside_ours_stays(user):
    connection("claude-code").apply(remove=False)
    settings = json.loads((file := user / ".claude/settings.json").read_text())
    settings["hooks"]["Stop"][0]["hooks"].append(mine := {"command": "say done"})
    file.write_text(json.dumps(settings))

    connection("claude-code").apply(remove=True)

    assert json.loads(file.read_text()) == {"hooks": {"Stop": [{"hooks": [mine]}]}}
    assert not (user / ".claude.json").exists()


def test_with_no_record_of_the_setup_emptied_files_go_and_folders_stay(user):
    connection("codex").apply(remove=False)
    (Home.find().path / "setup.json").unlink()

    connection("codex").apply(remove=True)

    assert tree(user) == {user / ".codex": False}


class Scripted(Agent):
    name = "codex"

    def registrations(self, machine, launch):
        items = {"stop": {"command": launch.hook_command}}
        return [
            Hooks(machine.home / "hooks.json", items, beside={"version": 1}),
            OwnFile(machine.home / "Stop", f"# {MARK}\n", executable=True),
        ]


def test_a_users_file_with_the_name_of_ours_is_never_touched(user):
    write(user, {"Stop": "bethink-hook --agent codex; say done"})
    before, agent = tree(user), Connection(Scripted(), Home.find())

    with pytest.raises(ConfigError, match="Stop is not Bethink's"):
        agent.apply(remove=False)

    assert (agent.apply(remove=True), tree(user)) == ([], before)


def test_a_key_beside_the_hooks_stays_while_the_users_hooks_need_it(user):
    agent = Connection(Scripted(), Home.find())
    agent.apply(remove=False)
    settings = json.loads((user / "hooks.json").read_text())
    settings["hooks"]["stop"].append(mine := {"command": "say done"})
    write(user, {"hooks.json": json.dumps(settings)})

    agent.apply(remove=True)

    assert json.loads((user / "hooks.json").read_text()) == {
        "version": 1,
        "hooks": {"stop": [mine]},
    }


@pytest.mark.parametrize("name", ["claude-code", "opencode", "zed"])
def test_a_home_that_no_longer_applies_leaves_every_entry(user, monkeypatch, name):
    monkeypatch.setenv("BETHINK_HOME", str(user / "old-home"))
    connection(name).apply(remove=False)
    monkeypatch.delenv("BETHINK_HOME")

    assert connection(name).state() == "differs"
    connection(name).apply(remove=False)

    assert not any("old-home" in each.file.read_text() for each in connection(name).registrations)


def test_the_users_own_command_and_adjustments_to_our_hook_stay(user):
    connection("claude-code").apply(remove=False)
    settings = json.loads((file := user / ".claude/settings.json").read_text())
    mine = [{"hooks": [{"command": "tee -a log | bethink-hook --agent claude-code; say hi"}]}]
    [hook] = settings["hooks"]["Stop"][0]["hooks"]
    hook |= {"command": f"BETHINK_HOOK_SECONDS=20 {hook['command']}", "timeout": 30, "async": False}
    settings["hooks"]["Notification"] = mine
    file.write_text(json.dumps(settings))

    assert connection("claude-code").state() == "connected"
    connection("claude-code").apply(remove=True)
    assert json.loads(file.read_text()) == {"hooks": {"Notification": mine}}


def test_a_faulty_plugin_is_named_and_stops_no_other_agent(cli, user):
    source = (
        "from bethink_support.agents.contract import Agent\n"
        "class Faulty(Agent):\n    name = 'faulty'\nAGENT = Faulty()\n"
    )
    cli.install_plugin("faulty", source, group="bethink.agents")
    (user / ".gemini").mkdir()

    assert "The plugin faulty failed to" in cli.run("setup", "--yes", code=1).stderr
    assert connected() == ["gemini-cli"]
    assert "The plugin faulty failed to" in cli.run("doctor", code=1).stdout
    cli.run("setup", "--remove", code=1)
    assert connected() == []
