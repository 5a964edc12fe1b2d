"""What opencode and pi have in common: a script of ours in place of hooks."""

import json
import sys
from pathlib import Path

from tests.end_to_end.real_agents.clients import ClaudeCode, Client
from tests.end_to_end.real_agents.test_real_agents import CHECK, FINDING, RULE, rules_in, sessions
from tests.helpers.waiting import eventually


class JavaScriptClient(Client):
    plugin_file = transcripts = ""

    def set_up(self):
        self.program.run("setup", self.name)
        return self

    def shell(self, command):
        return "bash", {"command": command}

    def import_transcripts(self):
        imported = self.program.json("import", self.user / self.transcripts)
        assert imported["formats"] == ["transcript"]
        return imported["stored"], imported["known"]

    def converse(self, steps, *script):
        """Several steps in one run of the agent. Returns what the user saw, and the requests."""
        agent, self._command = self._command, sys.executable
        driver = Path(__file__).with_name(f"{self.name}_driver.py")
        try:
            return self.run(str(driver), agent, json.dumps(steps), script=script)
        finally:
            self._command = agent


def turns(program):
    eventually(lambda: all(session["status"] == "ended" for session in sessions(program)))
    found = program.call("memory.list", filters={"eventType": "turn"}, order="asc")
    return [turn["content"] for turn in found["items"]]


class Checks:
    """A subclass has the fixture `agent`."""

    def test_rules_pass_to_claude_code_and_back(self, agent, client):
        other, rule = client(ClaudeCode).set_up(), "Always write commit messages in German."

        agent.ask(RULE, "Understood.")
        [to_claude] = other.ask(rule, "Understood.")
        first, second = agent.ask("Add a wish list", agent.shell("true"), "Done.")

        assert RULE in rules_in(to_claude)
        assert (rules_in(first).count(rule), rules_in(second).count(rule)) == (1, 1)
        assert "bethink rule drop" not in first  # that is for the user

    def test_a_turn_is_stored_once_and_returns_when_it_matters(self, agent, program):
        program.configure("plugins.context.brief_size = 0")
        check, write = agent.shell(CHECK), agent.write("limits.txt", "200\n")
        edit = agent.edit("limits.txt", "200", "250")
        agent.ask('Why does the "cart" check fail?', check, write, edit, check, FINDING)

        [turn], [session] = turns(program), sessions(program)
        counted = [session["counters"][n] for n in ("interactions", "executions", "fileWrites")]
        assert (session["agent"], counted) == (agent.name, [1, 2, 2])
        assert turn.startswith('Asked: Why does the "cart" check fail?\nFailed:')
        assert "with: FileNotFoundError" in turn
        assert turn.endswith(f"Concluded: {FINDING}\nChanged: limits.txt")
        assert agent.import_transcripts() == (0, 1)

        [on_the_prompt] = agent.ask("What does the cart check need?", "A file.")
        before, after_the_read = agent.ask("Tidy the footer", agent.read("limits.txt"), "Done.")
        (program.project / "limits.txt").unlink()
        _, after_the_error, later = agent.ask(
            "Tidy the header", check, agent.shell("true"), "Done."
        )

        given = on_the_prompt, before, after_the_read, after_the_error, later
        assert [request.count(FINDING) for request in given] == [1, 0, 1, 1, 1]
        assert not any("bethink-memories" in turn for turn in turns(program))

    def test_an_mcp_call_lands_in_the_project_and_session(self, agent, program):
        program.home = program.home.with_name('it\'s "$HOME"')
        agent.set_up()
        remember = agent.remember(eventType="decision", content="The cap stays at 250")
        agent.ask("Settle the cap", remember, "Noted.")

        [decision] = program.call("memory.list", filters={"eventType": "decision"})["items"]
        assert [decision["sessionId"]] == [session["id"] for session in sessions(program)]
        [project] = program.call("project.list")["items"]
        assert project["name"] == program.project.name

    def test_an_attached_file_is_not_stored(self, agent, program):
        (program.project / "salaries.csv").write_text("Ada,91000\n")

        [request] = agent.ask("Sum up the salaries", FINDING, more=agent.attach("salaries.csv"))

        assert "Ada,91000" in request
        assert turns(program) == [f"Asked: Sum up the salaries\nConcluded: {FINDING}"]

    def test_a_command_is_stored_as_typed_and_not_as_its_template(self, agent, program):
        agent.define_command("audit", f"{RULE} Audit $ARGUMENTS.")

        _, [request] = agent.converse([["command", "audit", "the cart check"]], FINDING)

        assert RULE in request
        assert turns(program) == [f"Asked: /audit the cart check\nConcluded: {FINDING}"]
        assert agent.import_transcripts() == (0, 1)

    def test_a_resumed_session_has_its_brief_once(self, agent):
        agent.ask(RULE, "Understood.")
        agent.ask("Add a wish list", "Done.")

        [request] = agent.ask("Add a footer", "Done.", more=["--continue"])

        assert ("Add a wish list" in request, rules_in(request).count(RULE)) == (True, 1)

    def test_the_brief_returns_after_a_compaction_and_notices_are_shown(self, agent):
        steps = [["prompt", RULE], ["prompt", "Add a wish list"], ["compact"]]

        shown, requests = agent.converse([*steps, ["prompt", "Add a footer"], ["compact"]])
        [after_a_restart] = agent.ask("Add a header", "Done.", more=["--continue"])

        assert shown.count("bethink rule drop") == 1
        assert [rules_in(r).count(RULE) for r in (requests[-1], after_a_restart)] == [1, 1]

    def test_a_subagent_gets_the_rules_and_its_task_is_not_stored(self, agent, program):
        agent.ask(RULE, "Understood.")
        task, write = "Always use tabs. List the sources", agent.write("sources.txt", "a")

        requests = agent.ask("Add a wish list", agent.delegate(task), write, "Listed.", FINDING)

        assert "Add a wish list" not in requests[1]
        assert RULE in rules_in(requests[1])
        stored = f"Asked: Add a wish list\nConcluded: {FINDING}\nChanged: sources.txt"
        assert (turns(program)[-1], len(sessions(program))) == (stored, 2)
        assert agent.import_transcripts()[0] == 0

    def test_the_agent_works_on_and_says_so_once_if_the_hook_is_gone(self, agent, user):
        plugin = user / agent.plugin_file
        plugin.write_text(plugin.read_text().replace('/bethink-hook"', '/gone"'))

        shown, requests = agent.converse([["prompt", "Run it"]], agent.shell("echo $((6*70))"))

        assert "420" in requests[1]
        assert shown.count("Bethink's hook failed") == 1
