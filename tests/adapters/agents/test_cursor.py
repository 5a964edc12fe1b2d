"""Cursor's payloads are as its docs show them, and as its users have logged them in 3.9 to 3.18."""

import json
import subprocess

import pytest

from bethink_support.agents.catalog import load_agent
from tests.helpers.agents import events_from, in_process

RULE = "Never use pip here, always uv."
FINDING = "The cart total was truncated, and it is now rounded to whole cents."
ERROR = "ModuleNotFoundError: No module named 'decimal_tools'"
CART = "def add():\n    return 1\n\n\ndef total():\n    return int(x)\n"


class Cursor:
    def __init__(self, store, conversation="conversation-1"):
        self._deliver, self.project = in_process(store), store.project
        self.conversation, self.turn, self._calls = conversation, "", 0

    def payload(self, event, **fields):
        return {
            "conversation_id": self.conversation,
            "generation_id": self.turn,
            "model": "default",
            "hook_event_name": event,
            "cursor_version": "3.18.25",
            "workspace_roots": [str(self.project)],
            "user_email": "dev@example.com",
            "transcript_path": None,
            **fields,
        }

    def hook(self, event, **fields):
        return self._deliver("cursor", self.payload(event, **fields))

    def start(self):
        return self.hook("sessionStart", session_id=self.conversation, composer_mode="agent")

    def prompt(self, text):
        self.turn += "g"
        return self.hook("beforeSubmitPrompt", prompt=text, attachments=[])

    def tool(self, name, arguments, event="postToolUse", **fields):
        self._calls += 1
        id = f"call-{self._calls}\nfc_{self._calls}"
        return self.hook(event, tool_name=name, tool_input=arguments, tool_use_id=id, **fields)

    def search(self):
        return self.tool("Grep", {"pattern": "x"}, tool_output='{"pattern":"x","success":true}')

    def run(self, command, **result):
        arguments = {"command": command, "cwd": "", "timeout": 30000}
        return self.tool("Shell", arguments, cwd="", tool_output=json.dumps(result))

    def fail(self, command, error, **more):
        failure = {"error_message": error, "failure_type": "error", "is_interrupt": False, **more}
        return self.tool("Shell", {"command": command}, "postToolUseFailure", **failure)

    def edit(self, path, old, new):
        file = self.project / path
        file.write_text(file.read_text().replace(old, new))
        edits = [{"old_string": old, "new_string": new}]

        assert self.hook("afterFileEdit", file_path=str(file), edits=edits) == ""
        return self.tool("Write", {"file_path": str(file), "content": file.read_text()})

    def answer(self, text):
        return self.hook("afterAgentResponse", text=text)


@pytest.fixture
def cursor(store):
    (store.project / "cart.py").write_text(CART)
    return Cursor(store)


def turns(store):
    return store.call("memory.list", {"filters": {"eventType": "turn"}})["items"]


def test_a_turn_is_captured_once_in_the_project_of_the_workspace(store, cursor, claude):
    cursor.start()
    cursor.prompt(f"Why is the cart total off by a cent? {RULE}")
    cursor.fail("pytest -q", ERROR)
    cursor.fail("make deploy", "Rejected", failure_type="permission_denied")
    cursor.fail("make serve", "Stopped", is_interrupt=True)
    cursor.tool("Read", {"file_path": str(cursor.project / "cart.py")})
    cursor.edit("cart.py", "int(x)", "round(x)")
    cursor.run("pytest -q", output="1 passed\n", exitCode=0)
    cursor.answer(FINDING)
    cursor.hook("sessionEnd", reason="user_close")

    [turn], [session] = turns(store), store.call("session.list", {})["items"]
    counters = [session["counters"][name] for name in ("executions", "fileReads", "fileWrites")]

    assert (turn["source"], turn["files"]) == ("cursor", ["cart.py::total"])
    assert all(text in turn["content"] for text in (ERROR, "Then worked", FINDING))
    assert (session["agent"], session["status"], counters) == ("cursor", "ended", [2, 1, 1])
    assert RULE in claude().start()


def test_a_prompts_memories_come_with_the_first_tool_of_its_turn(store, cursor, claude):
    claude().turn("Why is the cart total off by a cent?", FINDING)

    assert cursor.prompt("How is the cart total rounded?") == ""
    assert "cart" not in "".join(f.read_text() for f in store.host.home.path.glob("postponed/*"))
    assert FINDING in cursor.search()
    assert cursor.search() == ""


def test_they_do_not_count_as_given_if_the_turn_has_no_tool(store, cursor, claude):
    claude().turn("Why is the cart total off by a cent?", FINDING)
    cursor.prompt("How is the cart total rounded?")
    cursor.answer("I do not know.")

    assert list(store.host.home.path.glob("postponed/*")) == []
    cursor.prompt("Is the cart total rounded to whole cents?")
    assert FINDING in cursor.search()


def test_the_rules_come_at_the_start_and_after_a_compaction(cursor, claude):
    claude().turn(RULE, "Understood.")

    assert RULE in cursor.start()
    assert cursor.hook("preCompact", trigger="auto") == ""
    assert (RULE in cursor.search(), cursor.search()) == (True, "")


@pytest.mark.parametrize("stream", ["output", "stdout", None])
def test_a_failure_and_an_edit_are_given_what_is_known_of_them(store, cursor, stream):
    cursor.prompt("Why is the cart total off by a cent?")
    cursor.fail("pytest -q", ERROR)
    cursor.edit("cart.py", "int(x)", "round(x)")
    cursor.run("pytest -q", exitCode=0)
    cursor.answer(FINDING)
    other = Cursor(store, "conversation-2")

    given = other.run("tox", exitCode=1, **{stream: ERROR}) if stream else other.fail("tox", ERROR)

    assert FINDING in given
    assert FINDING in Cursor(store, "conversation-3").edit("cart.py", "return 1", "return 2")


def test_the_same_words_twice_are_two_prompts_if_turns_have_no_ids(cursor):
    cursor.turn = cursor.conversation
    payload = cursor.payload("beforeSubmitPrompt", prompt="yes")

    assert len({event["id"] for _ in range(2) for event in events_from("cursor", payload)}) == 2


def test_a_window_without_a_folder_is_not_the_hooks_own(cursor, user, monkeypatch):
    monkeypatch.delenv("CURSOR_PROJECT_DIR", raising=False)

    [event] = events_from("cursor", cursor.payload("sessionStart", workspace_roots=[]))

    assert (event["folder"], event["cwd"]) == (str(user), str(user))


def test_setup_registers_no_hook_that_decides_and_leaves_the_users(cli, user):
    file, theirs = user / ".cursor/hooks.json", {"command": "./format.sh"}
    file.parent.mkdir()
    file.write_text(before := json.dumps({"version": 1, "hooks": {"afterFileEdit": [theirs]}}))

    cli.run("setup", "cursor")
    hooks = json.loads(file.read_text())["hooks"]
    cli.run("setup", "cursor", "--remove")

    assert [name for name in hooks if name.startswith(("before", "preTool", "sub", "stop"))] == [
        "beforeSubmitPrompt"
    ]
    assert hooks["afterFileEdit"][0] == theirs
    assert json.loads(file.read_text()) == json.loads(before)
    assert load_agent("cursor").output({}, "", ["A notice"]) is None


def test_the_installed_hook_answers_from_cursors_own_folder(program, user):
    program.run("remember", "The cart total is rounded to whole cents", "--type", "decision")
    program.run("setup", "cursor")
    hooks = json.loads((user / ".cursor/hooks.json").read_text())["hooks"]

    def run(event, **fields):
        common = {"conversation_id": "c", "workspace_roots": [str(program.project)]}
        payload = json.dumps({"hook_event_name": event, **common, **fields})
        options = {"cwd": user / ".cursor", "env": program.environment, "text": True}
        return subprocess.check_output(
            hooks[event][0]["command"], shell=True, input=payload, **options
        )

    assert run("beforeSubmitPrompt", prompt="How is the cart total rounded?") == ""
    [(key, context)] = json.loads(run("postToolUse", tool_name="Grep", tool_input={})).items()
    assert (key, "whole cents" in context) == ("additional_context", True)
