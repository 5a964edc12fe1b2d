"""Copilot CLI's payloads and rows are as version 1.0.102 gave them."""

import json

import pytest

from bethink_plugins.agents.capture.transcripts import is_transcript
from bethink_support.agents.catalog import load_agent
from tests.helpers.agents import Agent, event_from, events_from, in_process
from tests.plugins.execution.test_user_hooks import config, runs

RULE = "Never use pip here, always uv."
QUESTION = "Why is the cart total off by a cent?"
FINDING = "The cart total was truncated, and it is now rounded to whole cents."
ERROR = "ModuleNotFoundError: No module named 'decimal_tools'"


class CopilotCli(Agent):
    name = "copilot-cli"

    def hook(self, event, **fields):
        time = 1798753561664 + next(self._numbers)
        payload = {"sessionId": self.session, "timestamp": time, "cwd": str(self.project), **fields}
        if not self.hooks_on:
            return ""

        self.log("hook.start", hookType=event, input=payload)
        return self._deliver(self.name, {"transcriptPath": str(self.transcript), **payload})

    def log(self, kind, agent=None, **data):
        row = {"type": kind, "data": data, "id": self._new_id(), "agentId": agent}
        with self.transcript.open("a") as file:
            row["timestamp"] = self._now().isoformat()
            print(json.dumps(row, separators=(",", ":")), file=file)

    def start(self, source="new"):
        return self.hook("sessionStart", source=source)

    def end(self, reason="user_exit"):
        return self.hook("sessionEnd", reason=reason)

    def prompt(self, text, heard=None, **more):
        context = self.hook("userPromptSubmitted", prompt=heard or text)
        self.log("user.message", content=text, delivery="idle", **more)
        return context

    def queue(self, text):
        self.log("user.message", content=text, delivery="steering")

    def ask(self, question, options, reply):
        form = {"properties": {"choice": {"type": "string", "enum": options}}}
        arguments = {"message": question, "requestedSchema": form}
        self.tool("ask_user", arguments, f"User responded: {reply}")

    def read(self, path, body="BODY OF THE FILE"):
        return self.tool("view", {"path": str(self.project / path)}, body)

    def write(self, path, body="BODY OF THE FILE"):
        return self.tool("create", {"path": str(self.project / path), "file_text": body}, "Created")

    def run(self, command, output="", code=0):
        report = f"{output}\n<shellId: 0 completed with exit code {code}>"
        return self.tool("bash", {"command": command}, report)

    def answer(self, text):
        self.log("session.usage_record", usage={"inputTokens": 100, "outputTokens": 10})
        self.log("assistant.message", content=text, toolRequests=[])
        return self.hook("agentStop", stopReason="end_turn")

    def tool(self, name, arguments, output, **more):
        id, context = self._new_id(), ""
        self.log("tool.execution_start", toolCallId=id, toolName=name, arguments=arguments)

        if name in load_agent(self.name).tools:
            result = {"resultType": "success", "textResultForLlm": output}
            call = {"toolName": name, "toolArgs": arguments, "toolResult": result}
            context = self.hook("postToolUse", **call, **more)
        if context:
            output += f'\n\nTool "{name}" succeeded. Additional guidance from postToolUse hooks:\n'

        result = {"content": output + context}
        self.log("tool.execution_complete", toolCallId=id, success=True, result=result)
        return context

    def _edited(self, path, before, old, new):
        arguments = {"path": str(self.project / path), "old_str": old, "new_str": new}
        return self.tool("edit", arguments, "File updated with changes.")

    def _open_transcript(self):
        where = {"sessionId": self.session, "context": {"cwd": str(self.project)}}
        self.log("session.start", producer="copilot-agent", copilotVersion="1.0.102", **where)


@pytest.fixture
def copilot(store):
    (store.project / "cart.py").write_text("def total():\n    return int(x)\n")
    return CopilotCli(in_process(store), store.project, "copilot-1")


def turns(store):
    request = {"filters": {"eventType": "turn"}, "order": "asc"}
    return [turn["content"] for turn in store.call("memory.list", request)["items"]]


def fix_the_cart(copilot):
    copilot.prompt(QUESTION)
    copilot.run("pytest -q", ERROR, 1)
    copilot.edit("cart.py", "int(x)", "round(x)")
    copilot.run("pytest -q", "1 passed")
    copilot.answer(FINDING)


def import_transcript(store, copilot):
    return store.call("capture.import", {"path": str(copilot.transcript)})


@pytest.mark.parametrize("hooks_on", [True, False])
def test_hooks_and_an_import_store_the_same_turn_once(store, copilot, hooks_on):
    copilot.hooks_on = hooks_on
    fix_the_cart(copilot)

    imported = import_transcript(store, copilot)

    [turn], [session] = turns(store), store.call("session.list", {})["items"]
    assert (imported["stored"], session["agent"]) == (int(not hooks_on), "copilot-cli")
    assert all(text in turn for text in (QUESTION, ERROR, "after changing cart.py", FINDING))
    assert (session["counters"]["executions"], session["counters"]["tokens"]) == (2, 110)


def test_it_is_given_memories_for_a_prompt_a_file_and_an_error(store, copilot):
    fix_the_cart(copilot)
    first, second, third = (CopilotCli(in_process(store), store.project, name) for name in "abc")

    assert FINDING in first.prompt("How is the cart total rounded?")
    assert FINDING in second.read("cart.py")
    assert FINDING in third.run("tox", ERROR, 1)


def test_the_rules_return_after_a_compaction_a_resume_and_in_a_subagent(copilot, claude):
    claude().turn(RULE, "Understood.")
    subagent = {"agentId": "helper", "parentAgentId": copilot.session}

    assert RULE in copilot.start()
    assert copilot.hook("preCompact", trigger="auto", customInstructions="") == ""
    assert copilot.hook("preToolUse", toolName="bethink-search-memory", toolArgs={}) == ""
    assert (RULE in copilot.prompt("Add a wish list"), copilot.run("true")) == (True, "")
    assert RULE in copilot.hook("subagentStart", agentName="explore", **subagent)
    assert RULE in copilot.start("resume")


def test_a_subagents_work_is_part_of_the_turn_and_its_words_are_not(store, copilot):
    own = {"sessionId": "helper", "agentId": "helper", "parentAgentId": copilot.session}

    copilot.prompt(QUESTION)
    copilot.hook("userPromptSubmitted", prompt=RULE, **own)
    copilot.log("user.message", "helper", content=RULE, source="agent-1")
    copilot.tool("apply_patch", "*** Begin Patch\n*** Add File: a.py\n+x\n*** End Patch", "", **own)
    copilot.hook("agentStop", stopReason="end_turn", **own)
    copilot.log("assistant.message", content=FINDING)
    copilot.log("assistant.message", "helper", content="I have added it.")
    copilot.hook("agentStop", stopReason="end_turn")

    assert turns(store) == [f"Asked: {QUESTION}\nConcluded: {FINDING}\nChanged: a.py"]
    assert len(store.call("session.list", {})["items"]) == 1


SKILL = (
    'The user explicitly invoked the "/tidy" skill. Follow its instructions now.\n\n'
    f'<skill-context name="tidy">\n{RULE}\n\n\nARGUMENTS: the cart\n</skill-context>'
)


@pytest.mark.parametrize(
    ("typed", "heard", "more"),
    [
        ("/tidy the cart", SKILL, {}),
        ("/init", f"Analyze this codebase. {RULE}", {}),
        ("", f"Keep working. {RULE}", {"isAutopilotContinuation": True}),
        ("", f"<system_notification>\n{RULE}\n</system_notification>", {"source": "system"}),
    ],
    ids=["skill", "command", "autopilot", "notification"],
)
def test_only_what_the_user_typed_is_the_prompt(store, copilot, claude, typed, heard, more):
    copilot.prompt(typed, heard, **more)
    copilot.write("cart.py")
    copilot.answer(FINDING)

    asked = f"Asked: {typed}\n" if typed else ""
    assert turns(store) == [f"{asked}Concluded: {FINDING}\nChanged: cart.py"]
    assert RULE not in claude().start()
    assert import_transcript(store, copilot)["stored"] == 0


def test_words_that_no_hook_reports_come_from_the_transcript(store, copilot, claude):
    copilot.prompt(QUESTION)
    copilot.ask("How should I round it?", ["Half up", "Half even"], "Half even")
    copilot.queue(RULE)
    denial = {"kind": "denied-interactively-by-user", "feedback": "Never run rm in this repo."}
    copilot.log("permission.completed", result=denial)
    copilot.answer(FINDING)

    rules = claude().start().partition("</bethink-rules>")[0]
    assert "2. Half even" in turns(store)[0]
    assert (RULE in rules, denial["feedback"] in rules) == (True, True)


def test_a_command_that_fails_in_the_background_has_failed(store, copilot):
    copilot.prompt(QUESTION)
    copilot.tool("bash", {"command": "tox"}, "<command started in background with shellId: 7>")
    copilot.tool("read_bash", {"shellId": "7"}, f"{ERROR}\n<shellId: 7 completed with exit code 2>")
    copilot.answer(FINDING)

    assert ERROR in turns(store)[0]


def test_the_answer_is_found_after_a_rewind_has_cut_the_transcript(store, copilot):
    before = copilot.transcript.read_text()
    copilot.turn(QUESTION, "The cart total is summed as floats, which loses a cent.")
    copilot.transcript.write_text(before)
    copilot.turn(QUESTION, FINDING)

    assert FINDING in turns(store)[-1]


def test_a_user_hook_is_told_the_answer_from_the_transcript(start):
    store = start(config("cat", "agent.answer"))

    CopilotCli(in_process(store), store.project).turn(QUESTION, FINDING)

    assert [json.loads(run["stdout"])["text"] for run in runs(store)] == [FINDING]


def test_older_versions_give_the_arguments_as_a_text():
    result = {"resultType": "success", "textResultForLlm": f"{ERROR}\n<exited with exit code 1>"}
    call = {"toolName": "bash", "toolArgs": '{"command": "tox"}', "toolResult": result}
    payload = {"sessionId": "s", "timestamp": 1, "cwd": "/shop", **call}

    event = event_from("copilot-cli", payload)

    assert (event["text"], event["error"]) == ("tox", ERROR)
    assert events_from("copilot-cli", {**payload, "toolArgs": "{"}) == []


def test_a_chat_of_vs_code_is_not_taken_for_its_transcript(copilot):
    start = json.loads(copilot.transcript.read_text())
    assert is_transcript(copilot.transcript)

    start["data"]["vscodeVersion"] = "1.115.0"
    copilot.transcript.write_text(json.dumps(start) + "\n")
    assert not is_transcript(copilot.transcript)


def test_a_notice_is_a_line_of_progress_before_the_context():
    lines = load_agent("copilot-cli").output({}, "Two\nlines", ["New rule"]).split("\n")

    assert list(map(json.loads, lines)) == [
        {"type": "progress", "message": "New rule"},
        {"additionalContext": "Two\nlines"},
    ]


def test_setup_follows_its_variable_and_leaves_nothing(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("COPILOT_HOME", str(folder := tmp_path / "moved"))

    cli.run("setup", "copilot-cli")
    hooks = json.loads((folder / "hooks/bethink.json").read_text())
    server = json.loads((folder / "mcp-config.json").read_text())["mcpServers"]["bethink"]
    cli.run("setup", "copilot-cli", "--remove")

    assert (hooks["version"], server["args"], server["tools"]) == (1, ["mcp"], ["*"])
    assert not folder.exists()
