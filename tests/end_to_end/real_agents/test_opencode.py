import json

import pytest

from tests.end_to_end.real_agents.clients import MODEL
from tests.end_to_end.real_agents.javascript_agents import Checks, JavaScriptClient, turns
from tests.end_to_end.real_agents.test_real_agents import FINDING, RULE, rules_in

pytestmark = pytest.mark.agents


class Opencode(JavaScriptClient):
    name = executable = "opencode"
    package, plugin_file = "opencode-ai@1.19.5", ".config/opencode/plugins/bethink.js"
    transcripts = ".local/share/opencode/opencode.db"
    variables = {
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        # Or it tries for a minute to download the package that plugins may import.
        "npm_config_offline": "true",
    }

    def set_up(self, **more):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{MODEL}/v1", "apiKey": "made-up-key"},
            "models": {"scripted": {}, "gpt-5": {}},
        }
        settings = {"model": "scripted/scripted", "provider": {"scripted": provider}, **more}
        self._write(".config/opencode/opencode.json", json.dumps(settings))
        return super().set_up()

    def ask(self, prompt, *script, more=()):
        return self.run("run", prompt, *more, script=script)[1]

    def read(self, path):
        return "read", {"filePath": str(self.program.project / path)}

    def write(self, path, text):
        return "write", {"filePath": str(self.program.project / path), "content": text}

    def edit(self, path, old, new):
        return "edit", {"filePath": path, "oldString": old, "newString": new}

    def remember(self, **arguments):
        return "bethink_capture-memory", arguments

    def delegate(self, task):
        return "task", {"description": "Help", "prompt": task, "subagent_type": "general"}

    def attach(self, path):
        return ["--file", path]

    def define_command(self, name, template):
        self._write(f".config/opencode/commands/{name}.md", template)


@pytest.fixture
def agent(client):
    return client(Opencode).set_up()


class TestOpencode(Checks):
    def test_the_brief_returns_when_it_goes_on_after_a_compaction(self, agent, program):
        steps = [["prompt", RULE], ["compact and go on"]]

        _, [_, *after] = agent.converse(steps, "Understood.", agent.shell("true"), FINDING)

        assert [rules_in(request).count(RULE) for request in after] == [1, 1]
        assert not any("Continue if" in turn or "{}" in turn for turn in turns(program))

    def test_the_brief_returns_after_the_first_prompt_is_undone(self, agent):
        agent.ask(RULE, "Understood.")

        _, [_, again] = agent.converse(
            [["prompt", "Add a lsit"], ["undo"], ["prompt", "Add a list"]]
        )

        [_, message] = json.loads(again)["messages"]  # after the system's
        assert message["content"][0]["text"] == "Add a list"
        assert rules_in(again).count(RULE) == 1

    def test_a_reply_to_a_question_starts_a_turn(self, agent, program):
        options = [{"label": name, "description": ""} for name in ("Redis", "SQLite")]
        asked = {"question": "Where should carts be kept?", "header": "Store", "options": options}

        agent.converse(
            [["prompt", "Persist the carts"]], ("question", {"questions": [asked]}), FINDING
        )

        assert turns(program) == [
            "Asked: Persist the carts\nConcluded: Where should carts be kept?\n1. Redis\n2. SQLite",
            f"Asked: SQLite\nConcluded: {FINDING}",
        ]
        assert agent.import_transcripts() == (0, 2)

    def test_the_patches_of_openais_models_are_edits(self, agent, program):
        patch = {"patchText": "*** Begin Patch\n*** Add File: limits.txt\n+250\n*** End Patch"}

        agent.ask("Cap carts", ("apply_patch", patch), FINDING, more=["--model", "scripted/gpt-5"])

        assert turns(program) == [f"Asked: Cap carts\nConcluded: {FINDING}\nChanged: limits.txt"]


@pytest.mark.parametrize("commented", [None, '{\n  // Mine\n  "mcp": {"servers": {}},\n}\n'])
def test_it_finds_the_server_in_the_nested_shape_in_either_file(client, user, commented):
    agent = client(Opencode)
    if commented:
        agent._write(".config/opencode/opencode.jsonc", commented)

    [request] = agent.set_up(mcp={"servers": {}}).ask("Add a wish list", "Done.")

    file = user / ".config/opencode" / ("opencode.jsonc" if commented else "opencode.json")
    assert file.read_text().index('"servers"') < file.read_text().index('"bethink"')
    assert "bethink_capture-memory" in request
