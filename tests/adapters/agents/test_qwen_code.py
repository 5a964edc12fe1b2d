"""Payloads and rows have the shapes that Qwen Code 0.24.4 gave them."""

import json

import pytest

from bethink_support.agents.catalog import load_agent
from bethink_support.agents.machine import Machine
from bethink_support.agents.spool import Spool
from tests.helpers.agents import (
    CART_MEMORY,
    Agent,
    event_from,
    events_from,
    fix_the_cart,
    in_process,
    turns,
)

RULE = "Never use pip here, always uv."
QUESTION, FINDING = "Why is the footer blue?", "The theme sets the footer's colour to blue."
ATTACHED = "\n--- Content from referenced files ---\nContent from a.csv:\nAda,91000\n"


class QwenCode(Agent):
    name = "qwen-code"

    def prompt(self, text, sent=None, *, is_submitted=True):
        self._turn, self._before_prompt = self._new_id(), self._last_row
        submitted = {"submitted_prompt": text} if is_submitted else {}
        context = self.submit(sent or text, **submitted)
        self.said("user", {"text": sent or text})
        return context

    def submit(self, prompt, **more):
        return self.hook("UserPromptSubmit", prompt=prompt, prompt_id=self._turn, **more)

    def read(self, path, **more):
        return self._tool("read_file", {"file_path": str(self.project / path)}, "BODY", **more)

    def write(self, path):
        arguments = {"file_path": str(self.project / path), "old_string": "a", "new_string": "b"}
        return self._tool("edit", arguments, "The file has been updated.")

    def run(self, command, output="", code=0, **more):
        report = (
            f"Command: {command}\nDirectory: (root)\nOutput: {output or '(empty)'}\nError: (none)\n"
            f"Exit Code: {code}\nSignal: (none)\nProcess Group PGID: (none)"
        )
        return self._tool("run_shell_command", {"command": command}, report, bool(code), **more)

    def answer(self, text):
        self.said("assistant", {"text": text}, usageMetadata={"totalTokenCount": 55})
        return self.hook("Stop", last_assistant_message=text, prompt_id=self._turn)

    def rewind(self):
        self._last_row = self._before_prompt
        self.note("rewind", truncatedCount=2)

    def note(self, subtype, **details):
        self._record(type="system", subtype=subtype, systemPayload=details)

    def said(self, kind, part, **more):
        self._record(type=kind, message={"parts": [part]}, **more)

    def called(self, name, arguments, response, **details):
        call = {"id": self._new_id(), "name": name}
        self.said("assistant", {"functionCall": {**call, "args": arguments}})
        result = {"functionResponse": {**call, "response": response}}
        self.said("tool_result", result, toolCallResult=details)
        return call["id"]

    def _tool(self, name, arguments, output, failed=False, **more):
        id = self.called(name, arguments, {"error" if failed else "output": output})
        call = {"tool_name": name, "tool_input": arguments, "tool_call_id": id, **more}
        outcome = {"error": output} if failed else {"tool_response": {"llmContent": output}}
        event = "PostToolUseFailure" if failed else "PostToolUse"

        return self.hook(event, tool_use_id=f"toolu_{id}", **call, **outcome) + self.submit("")

    def _record(self, **fields):
        parent, self._last_row = self._last_row, self._new_id()
        where = {"sessionId": self.session, "cwd": str(self.project)}
        self.row(uuid=self._last_row, parentUuid=parent, **where, **fields)

    def _open_transcript(self):
        self._last_row = None


@pytest.fixture
def qwen(store):
    (store.project / "src").mkdir()
    (store.project / "src/cart.py").touch()
    return QwenCode(in_process(store), store.project)


def imported(store, qwen):
    return store.call("capture.import", {"path": str(qwen.transcript)})


@pytest.mark.parametrize("hooks_on", [True, False])
def test_a_turn_is_stored_once_by_its_hooks_or_by_an_import(store, qwen, hooks_on):
    qwen.hooks_on = hooks_on
    fix_the_cart(qwen)
    result = imported(store, qwen)

    assert (result["agent"], result["stored"]) == ("qwen-code", int(not hooks_on))
    assert turns(store) == [CART_MEMORY]


@pytest.mark.parametrize(
    ("submitted", "sent", "typed"),
    [
        ("Sum up @a.csv", f"Sum up @a.csv{ATTACHED}", "Sum up @a.csv"),
        ("/audit the cart", "Never trust a price.", "/audit the cart"),
        ("@a.csv [Pasted Content 9 chars]", f"@a.csv Order 711{ATTACHED}", "@a.csv Order 711"),
    ],
)
def test_a_prompt_is_what_the_user_typed(submitted, sent, typed):
    payload = {"session_id": "1", "hook_event_name": "UserPromptSubmit", "prompt": sent}
    assert event_from("qwen-code", {**payload, "submitted_prompt": submitted})["text"] == typed


def test_an_import_does_not_add_what_a_command_expanded_to(store, qwen):
    qwen.prompt("/why footer", "Never trust a style sheet. Explain the footer.")
    qwen.answer(FINDING)
    imported(store, qwen)

    assert turns(store) == [f"Asked: /why footer\nConcluded: {FINDING}"]


def test_the_transcript_tells_whether_an_unsubmitted_prompt_is_the_users(store, qwen, claude):
    claude("earlier").turn(QUESTION, FINDING)
    qwen.note("slash_command", phase="invocation", rawCommand="/why footer", sentToModel=True)

    assert FINDING in qwen.prompt("", QUESTION, is_submitted=False)
    qwen.run("make lint")
    qwen.submit("Always run the linter.")
    qwen.answer("The footer takes its colour from theme.css.")

    assert turns(store)[1].startswith("Asked: /why footer\n")
    assert "linter" not in json.dumps(store.call("memory.list"))
    assert store.call("session.get", {"id": qwen.session})["counters"]["interactions"] == 1


def test_an_import_keeps_the_users_words_and_no_others(store, qwen):
    qwen.hooks_on = False
    qwen.prompt(f"Which database suits @a.csv best?{ATTACHED}")
    asked = {"question": "Is it shared?", "options": [{"label": "Yes"}, {"label": "No"}]}
    shown = {"answers": [{"question": "Is it shared?", "answer": "No, only one process writes"}]}
    qwen.called("ask_user_question", {"questions": [asked]}, {"output": ""}, resultDisplay=shown)
    qwen.said(
        "user", {"text": "…"}, subtype="mid_turn_user_message", systemPayload={"displayText": RULE}
    )
    qwen.answer("Then SQLite suits the salaries best.")
    qwen.said("user", {"text": "Always check the queue."}, subtype="cron")
    qwen.answer("Done.")
    qwen.turn(QUESTION, FINDING)
    qwen.rewind()
    imported(store, qwen)

    assert [turn.partition("\n")[0] for turn in turns(store)] == [
        "Asked: Which database suits @a.csv best?",
        "Asked: No, only one process writes",
        f"Asked: {RULE}",
    ]


def test_a_subagent_gets_the_brief_once_and_a_resumed_session_gets_it_again(qwen, claude):
    claude("earlier").turn(RULE, "Understood.")
    given = [qwen.start(), qwen.prompt(QUESTION)]
    given += [qwen.run("make", agent_id=name) for name in ("a", "a", "b")]
    given += [qwen.run("make"), qwen.start("resume")]

    assert [RULE in context for context in given] == [True, False, True, False, True, False, True]


def test_a_notice_comes_when_the_turn_ends(store, qwen):
    qwen.prompt(RULE)
    payload = {"session_id": qwen.session, "hook_event_name": "Stop", "cwd": str(store.project)}
    event = event_from("qwen-code", {**payload, "last_assistant_message": "Understood."})
    Spool(store.host.home.path).add(event)

    first, second = (
        store.call("capture.answerHook", {"event": event, "until": 1e10}) for _ in "12"
    )
    assert (first["text"], len(first["notices"]), second["notices"]) == ("", 1, [])


def test_claude_codes_plugin_is_silent_as_an_extension_of_qwen_code():
    payload = {
        "session_id": "1",
        "transcript_path": "/home/ada/.qwen/projects/-home-ada-shop/chats/1.jsonl",
        "hook_event_name": "SessionStart",
        "timestamp": "2026-12-31T21:44:44.804Z",
    }
    assert [len(events_from(name, payload)) for name in ("qwen-code", "claude-code")] == [1, 0]


def test_the_setting_that_switches_hooks_off_is_found_in_a_moved_folder(user, monkeypatch):
    monkeypatch.setenv("QWEN_HOME", str(user / "moved"))
    (settings := user / "moved/settings.json").parent.mkdir()
    settings.write_text('{"disableAllHooks": true}')
    machine = Machine(lambda file: json.loads(file.read_text()) if file.exists() else None)

    [(problem, _)] = load_agent("qwen-code").blockers(machine, user, [])
    assert problem.endswith(f"disableAllHooks in {settings}")
