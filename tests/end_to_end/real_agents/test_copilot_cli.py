import json
import shutil

import pytest

from tests.end_to_end.real_agents.clients import MODEL, ClaudeCode, Client
from tests.end_to_end.real_agents.test_real_agents import (
    CHECK,
    FINDING,
    PLUGIN,
    RULE,
    learn,
    rules_in,
    sessions,
)
from tests.helpers.waiting import eventually

pytestmark = pytest.mark.agents


class CopilotCli(Client):
    name, executable = "copilot-cli", "copilot"
    package, hooks_file = "@github/copilot@1.0.102", ".copilot/hooks/bethink.json"
    variables = {
        "COPILOT_OFFLINE": "true",
        "COPILOT_PROVIDER_BASE_URL": f"{MODEL}/v1",
        "COPILOT_PROVIDER_API_KEY": "made-up-key",
        "COPILOT_MODEL": "scripted",
        # This also trusts the project, so that its hooks run.
        "COPILOT_ALLOW_ALL": "true",
    }

    def set_up(self):
        self.program.run("setup", self.name)
        settings = json.loads((self.user / self.hooks_file).read_text())
        for [hook] in settings["hooks"].values():
            hook["timeoutSec"] *= 50

        self._write(self.hooks_file, json.dumps(settings))
        return self

    def ask(self, prompt, *script, options=()):
        return self.run("-p", prompt, *options, script=script)[1]

    def shell(self, command):
        return "bash", {"command": command, "description": "Run it"}

    def write(self, path, text):
        return "create", {"path": str(self.program.project / path), "file_text": text}


def turns(program):
    eventually(lambda: all(session["status"] == "ended" for session in sessions(program)))
    return program.call("memory.list", filters={"eventType": "turn"}, order="asc")["items"]


def test_a_rule_reaches_claude_code_and_the_other_way_round(client):
    copilot, claude = client(CopilotCli).set_up(), client(ClaudeCode).set_up()
    other = "Always write commit messages in English."

    copilot.ask(RULE, "Understood.")
    [of_claude] = claude.ask(other, "Understood.")
    task = {"agent_type": "explore", "name": "a", "description": "Help", "prompt": "List sources"}
    shown, requests = copilot.run(
        "-p", "Add a wish list", script=[("task", task), "None.", "Done."]
    )

    [of_the_subagent] = [request for request in requests if "Add a wish list" not in request]
    assert RULE in rules_in(of_claude)
    assert (other in rules_in(requests[0]), other in rules_in(of_the_subagent)) == (True, True)
    assert "bethink rule drop" in shown
    assert not any("bethink rule drop" in request for request in requests)


def test_a_turn_is_captured_once_though_it_runs_claude_codes_hooks(client, program, user):
    copilot = client(CopilotCli).set_up()
    copilot.variables = {**copilot.variables, "BETHINK_HOME": str(program.home)}
    program.run("setup", "claude-code")
    shutil.copytree(user / ".claude", program.project / ".claude")
    check, write = copilot.shell(CHECK), copilot.write("limits.txt", "250")
    plugin = ["--plugin-dir", str(PLUGIN)]

    copilot.ask("Why does the cart check fail?", check, write, check, FINDING, options=plugin)

    [turn], [session] = turns(program), sessions(program)
    counted = [session["counters"][name] for name in ("interactions", "executions", "fileWrites")]
    assert (session["agent"], turn["source"], counted) == ("copilot-cli", "copilot-cli", [1, 2, 1])
    assert all(
        text in turn["content"] for text in ("FileNotFoundError", "changing limits.txt", FINDING)
    )

    imported = program.json("import", *user.glob(".copilot/session-state/*/events.jsonl"))
    assert (imported["formats"], imported["stored"], imported["known"]) == (["transcript"], 0, 1)


def test_a_finding_reaches_it_on_a_prompt_an_error_and_a_file(client, program):
    program.configure("plugins.context.brief_size = 0")
    learn(client(ClaudeCode).set_up())
    copilot, limits = client(CopilotCli).set_up(), program.project / "limits.txt"

    _, after_the_read = copilot.ask("Tidy the header", ("view", {"path": str(limits)}), "Done.")
    limits.unlink()
    before, after_the_error = copilot.ask("Tidy the footer", copilot.shell(CHECK), "Done.")
    [on_the_prompt] = copilot.ask("What does the cart check need?", "A file.")

    given = [FINDING in text for text in (before, after_the_read, after_the_error, on_the_prompt)]
    assert given == [False, True, True, True]


def test_an_mcp_call_lands_in_its_project_and_session(client, program, tmp_path):
    program.home = tmp_path / "it's a $HOME"
    remember = "bethink-capture-memory", {"eventType": "decision", "content": "The cap is 250"}

    client(CopilotCli).set_up().ask("Note the cap", remember, "Noted.")

    [decision] = program.call("memory.list", filters={"eventType": "decision"})["items"]
    assert decision["sessionId"] == sessions(program)[0]["id"]


def test_the_rules_return_after_a_resume_and_a_compaction(client):
    copilot = client(CopilotCli).set_up()
    copilot.ask(RULE, "Understood.")
    copilot.ask("Add a wish list", "Added.")

    [resumed] = copilot.ask("Add a basket", "Added.", options=["--continue"])
    copilot.ask("/compact", "A summary.", options=["--continue"])
    [compacted] = copilot.ask("Add a footer", "Added.", options=["--continue"])

    assert (rules_in(resumed).count(RULE), rules_in(compacted).count(RULE)) == (1, 1)


def test_setup_finds_it_and_imports_its_old_transcripts(client, program):
    learn(client(CopilotCli))

    program.run("setup", "--yes")

    [turn] = program.call("memory.list", filters={"eventType": "turn"})["items"]
    assert all(
        text in turn["content"] for text in ("FileNotFoundError", "changing limits.txt", FINDING)
    )
