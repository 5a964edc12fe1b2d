import json
import shlex

import pytest

from tests.end_to_end.real_agents.clients import MODEL
from tests.end_to_end.real_agents.javascript_agents import Checks, JavaScriptClient, turns
from tests.end_to_end.real_agents.test_real_agents import FINDING, RULE, learn, rules_in

pytestmark = pytest.mark.agents


class Pi(JavaScriptClient):
    name = executable = "pi"
    package = "@earendil-works/pi-coding-agent@1.11.0"
    plugin_file, transcripts = ".pi/agent/extensions/bethink.js", ".pi/agent/sessions"
    variables = {"PI_OFFLINE": "1"}

    def set_up(self):
        provider = {
            "baseUrl": f"{MODEL}/v1",
            "api": "openai-completions",
            "apiKey": "made-up-key",
            "models": [{"id": "scripted", "contextWindow": 100_000}],
        }
        # It compacts by itself at 10,000 tokens, and keeps next to nothing.
        compaction = {"reserveTokens": 90_000, "keepRecentTokens": 1}
        settings = {"defaultProvider": "scripted", "defaultModel": "scripted"}

        self._write(".pi/agent/models.json", json.dumps({"providers": {"scripted": provider}}))
        self._write(".pi/agent/settings.json", json.dumps({**settings, "compaction": compaction}))
        return super().set_up()

    def ask(self, prompt, *script, more=()):
        return self.run(*more, "-p", prompt, script=script)[1]

    def read(self, path):
        return "read", {"path": path}

    def write(self, path, text):
        return "write", {"path": path, "content": text}

    def edit(self, path, old, new):
        return "edit", {"path": path, "edits": [{"oldText": old, "newText": new}]}

    def remember(self, **arguments):
        return "mcp__bethink__capture_memory", arguments

    def delegate(self, task):
        """pi has no tool for this. Its extensions start another pi."""
        return self.shell(shlex.join([self._command, "-p", task]))

    def attach(self, path):
        return [f"@{path}"]

    def define_command(self, name, template):
        self._write(f".pi/agent/prompts/{name}.md", template)


@pytest.fixture
def agent(client):
    return client(Pi).set_up()


class TestPi(Checks):
    def test_the_brief_returns_after_a_compaction_within_a_turn(self, agent):
        agent.ask(RULE, "Understood.")
        long_output = agent.shell("for n in $(seq 900); do printf '%050d\\n' $n; done")

        _, *after = agent.ask("Add a wish list", long_output, agent.shell("true"), "Done.")

        assert "compacted" in after[0]
        assert [rules_in(request).count(RULE) for request in after] == [1, 1]

    @pytest.mark.parametrize("behaviour", ["steer", "followUp"])
    def test_a_queued_prompt_is_a_turn_and_is_given_memories(self, agent, program, behaviour):
        program.configure("plugins.context.brief_size = 0")
        learn(agent)
        first, second = "Make the footer of the shop blue", "What does the cart check need?"
        wait = agent.shell("until [ -e ~/queued ]; do sleep 0.1; done")
        answers = ["The footer of the shop is blue now, by its theme.", "It needs the limits file."]

        script = [wait, *answers[behaviour == "steer" :]]
        _, requests = agent.converse([["queue", first, behaviour, second]], *script)

        assert [FINDING in request for request in requests] == [*[False] * (len(script) - 1), True]
        assert turns(program)[-1] == f"Asked: {second}\nConcluded: {answers[1]}"
        assert (answers[0] in turns(program)[-2]) == (behaviour == "followUp")

    def test_the_message_of_another_extension_is_not_the_users(self, agent, program, user):
        send = f"async () => pi.sendUserMessage({json.dumps(RULE)})"
        nag = f'export default (pi) => pi.registerCommand("nag", {{ handler: {send} }});'
        agent._write(".pi/agent/extensions/nag.js", nag)

        _, [request] = agent.converse([["command", "nag", ""]], FINDING)
        stored = turns(program)
        program.run("import", user / agent.transcripts)

        assert RULE in request
        assert not any(RULE in turn for turn in stored + turns(program))
