import json
import shlex
from pathlib import Path

import pytest

from tests.end_to_end.real_agents.clients import MODEL, ClaudeCode, Client
from tests.end_to_end.real_agents.test_real_agents import CHECK, FINDING, RULE, rules_in, sessions
from tests.helpers.repositories import make_repository
from tests.helpers.waiting import eventually

pytestmark = pytest.mark.agents


class Cline(Client):
    name, package = "cline", "cline@3.0.76"

    def __init__(self, installed, program, user):
        super().__init__(installed, program, user)
        # A run may start Cline's hub, which outlives it, so runs go through a shell that stops it.
        self._command = "/bin/sh"
        self.variables = {
            "CLINE": str(installed / "node_modules/cline/bin/cline"),
            "CLINE_NO_AUTO_UPDATE": "1",
        }

    def set_up(self, context_window=200_000):
        provider = "openai-compatible"
        settings = {"provider": provider, "apiKey": "made-up-key", "model": "scripted"}
        settings |= {"baseUrl": f"{MODEL}/v1", "contextWindow": context_window}
        entry = {"settings": settings, "updatedAt": "2026-01-01T00:00:00Z", "tokenSource": "manual"}
        providers = {"version": 1, "lastUsedProvider": provider, "providers": {provider: entry}}

        self._write(".cline/data/settings/providers.json", json.dumps(providers))
        self.program.run("setup", self.name)
        return self

    def run_lines(self, *lines, script):
        stop = "trap '\"$CLINE\" hub stop' EXIT"
        return self.run("-ec", "\n".join([stop, *lines]), script=script)

    def ask(self, prompt, *script, options=("--act",)):
        output, requests = self.run_lines(
            f'"$CLINE" {shlex.join([*options, prompt])}', script=script
        )
        assert "plugin" not in output.lower()  # as Cline's warnings about one do
        return requests

    def shell(self, *commands):
        return "run_commands", {"commands": commands}

    def write(self, path, text):
        return "editor", {"path": str(self.program.project / path), "new_text": text}

    def submit(self, answer):
        """With no --act, a run goes on until it gets this, with a summary that is not too short."""
        return "submit_and_exit", {"summary": answer, "verified": True}


def turns(program):
    eventually(lambda: all(session["status"] == "ended" for session in sessions(program)))
    found = program.call("memory.list", filters={"eventType": "turn"}, order="asc")
    return [turn["content"] for turn in found["items"]]


def test_rules_pass_between_cline_and_claude_code(client, program):
    other_rule = "Always write the changelog in the past tense."
    cline, claude = client(Cline).set_up(), client(ClaudeCode).set_up()

    cline.ask(RULE, "Understood.")
    [to_claude] = claude.ask(other_rule, "Understood.")
    program.run("stop")
    delegate = "spawn_agent", {"systemPrompt": "You help.", "task": "Never list the sources."}
    to_cline, to_its_subagent, _ = cline.ask("Add a wish list", delegate, "None.", "Added.")

    assert RULE in rules_in(to_claude)
    assert [rules_in(each).count(other_rule) for each in (to_cline, to_its_subagent)] == [1, 1]
    assert "Add a wish list" not in to_its_subagent
    assert not any("list the sources" in turn for turn in turns(program))


def test_a_turn_is_stored_once_and_given_for_its_error_file_and_topic(client, program, user):
    program.configure("plugins.context.brief_size = 0")
    (program.project / "salaries.csv").write_text("Ada,91000\n")
    cline = client(Cline).set_up()
    check, write = cline.shell("true", CHECK), cline.write("limits.txt", "250")
    prompt = "Why does the cart check fail? See @./salaries.csv"

    requests = cline.ask(prompt, check, write, check, cline.submit(FINDING), options=())

    [turn], [session] = turns(program), sessions(program)
    counted = [session["counters"][name] for name in ("interactions", "executions", "fileWrites")]
    assert ("Ada,91000" in requests[0], "Ada,91000" in turn) == (True, False)
    assert turn.startswith("Asked: Why does the cart check fail? See [file: salaries.csv]\nFailed:")
    assert "with: FileNotFoundError" in turn
    assert turn.endswith(f"Concluded: {FINDING}\nChanged: limits.txt")
    assert (session["agent"], counted) == ("cline", [1, 4, 1])

    imported = program.json("import", user / ".cline/data/sessions")
    assert (imported["formats"], imported["stored"], imported["known"]) == (["transcript"], 0, 1)

    read = "read_files", {"files": [{"path": str(program.project / "limits.txt")}]}
    on_the_file = cline.ask("Tidy the header", read, "Done.")
    (program.project / "limits.txt").unlink()
    on_the_error = cline.ask("Tidy the footer", cline.shell(CHECK), cline.shell("true"), "Done.")
    on_the_prompt = cline.ask("What does the cart check need?", "A file.")

    given = [[each.count(FINDING) for each in run] for run in (on_the_file, on_the_error)]
    assert (given, FINDING in on_the_prompt[0]) == ([[0, 1], [0, 1, 1]], True)


def test_a_call_lands_in_its_own_project_although_the_hub_began_in_another(client, program):
    cline = client(Cline).set_up()
    make_repository(other := program.project.with_name("other"))
    decision = {"eventType": "decision", "content": "The cap stays at 250", "tags": ["cart"]}

    *_, last = cline.run_lines(
        f'(cd {shlex.quote(str(other))} && "$CLINE" hub start)',
        "CLINE_SESSION_BACKEND_MODE=hub \"$CLINE\" --act 'Note the cap'",
        script=[("bethink__capture-memory", decision), cline.shell("ps -o args= -p $PPID")],
    )[1]

    assert f"--cline-hub-daemon --cwd {other}" in last
    [stored] = program.call("memory.list", filters={"eventType": "decision"})["items"]
    assert stored["sessionId"] == sessions(program)[0]["id"]
    assert [each["name"] for each in program.call("project.list")["items"]] == [
        program.project.name
    ]

    program.run("capture", "pause")
    unannounced = "bethink__capture-memory", {**decision, "content": "The cap is 300"}
    assert "project is required" in cline.ask("Note the new cap", unannounced)[-1]


@pytest.mark.parametrize("kind", ["agentic", "basic"])
def test_a_rule_returns_after_a_compaction(client, kind):
    cline = client(Cline).set_up(context_window=16_000)
    counting = [cline.shell(f"seq {first} 2500") for first in range(4)]

    cline.ask(RULE, cline.submit("Understood."), options=())
    options = "--compaction", kind
    requests = cline.ask("Count a lot", *counting, cline.submit("I have counted."), options=options)

    assert "Context summary" in requests[-1] or "was compacted" in requests[-1]
    assert [rules_in(request).count(RULE) for request in requests] == [1] * 5


def test_a_hook_of_the_users_own_still_speaks_and_a_missing_bethink_breaks_nothing(client, user):
    own = user / "Documents/Cline/Hooks/PostToolUse"
    own.parent.mkdir(parents=True)
    own.write_text('#!/bin/sh\necho \'{"contextModification": "From my own hook"}\'\n')
    cline = client(Cline).set_up()

    plugin = user / ".cline/plugins/bethink.js"
    hook = str(Path(cline.program.command).with_name("bethink-hook"))
    assert hook in plugin.read_text()
    plugin.write_text(plugin.read_text().replace(hook, str(user / "gone")))

    assert "From my own hook" in cline.ask("Tidy the footer", cline.shell("true"), "Done.")[1]
