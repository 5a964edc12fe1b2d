"""Payloads as the plugin sends them in Cline CLI 3.0.76, and as the extension's source has them."""

import json
import os
from datetime import timedelta

import pytest

from bethink_adapters.cli.setup.plan import this_machine
from bethink_support.agents.catalog import load_agent
from bethink_support.agents.events import call_fingerprint
from tests.helpers.agents import CART_MEMORY, event_from, events_from, in_process, turns

QUESTION = "Why is the cart total off by a cent?"
ANSWER = "The total was truncated; it now rounds half up."
ERROR = "collected 3 items\nAssertionError: total 1999 != 2000"
CHOICE = {"question": "Round how?", "options": ["Half up", "Half even"]}


def payload(hook, project="/", **fields):
    return {"hookName": hook, "taskId": "task-1", "workspaceRoots": [str(project)], **fields}


def wrapped(prompt):
    return f'<user_input mode="act">{prompt}</user_input>'


def prompting(prompt):
    return "UserPromptSubmit", {"userPromptSubmit": {"prompt": prompt, "attachments": []}}


def calling(tool, parameters, result="", success=True):
    call = {"toolName": tool, "parameters": parameters, "result": result, "success": success}
    return "PostToolUse", {"postToolUse": call}


def answering(text):
    return "TaskComplete", {"taskComplete": {"taskMetadata": {"result": text}}}


def events_of(step):
    return events_from("cline", payload(step[0], **step[1]))


def play(store, steps, **fields):
    (store.project / "src").mkdir(exist_ok=True)
    (store.project / "src/cart.py").touch()
    deliver = in_process(store)
    return [deliver("cline", payload(hook, store.project, **own, **fields)) for hook, own in steps]


def cart_calls():
    failure = {"result": f"[Command exited with code 1]\n\n[stderr]\n{ERROR}", "success": False}
    success = {"result": "", "success": True}
    edit = {"path": "src/cart.py", "old_text": "int", "new_text": "BODY"}

    return [
        ("read_files", {"files": [{"path": "src/cart.py"}]}, [success]),
        ("run_commands", {"commands": ["ls", "pytest tests -q"]}, [success, failure]),
        ("editor", edit, json.dumps(success)),
        ("run_commands", {"commands": ["pytest tests -q"]}, [success]),
        ("submit_and_exit", {"summary": ANSWER, "verified": True}, "Submission recorded"),
    ]


def cart_turn():
    return [prompting(wrapped(QUESTION)), *(calling(*call) for call in cart_calls())]


def write_session(folder, store, prompt, calls, **manifest):
    def blocks(number, tool, arguments, result):
        use = {"type": "tool_use", "id": f"call_{number}", "name": tool, "input": arguments}
        yield "assistant", [use]
        yield "user", [{"type": "tool_result", "tool_use_id": use["id"], "content": result}]

    attached = {"type": "file", "path": "a.txt", "content": "BODY"}
    contents = [
        ("user", [{"type": "text", "text": wrapped(prompt)}, attached]),
        ("user", [{"type": "text", "text": "[SYSTEM] This run is not complete until you call"}]),
        *(block for number, call in enumerate(calls) for block in blocks(number, *call)),
    ]
    start = store.host.clock.now() + timedelta(seconds=0.2)
    messages = [
        {"id": f"msg_{n}", "role": role, "content": content, "ts": start.timestamp() * 1000 + n}
        for n, (role, content) in enumerate(contents)
    ]

    document = {"version": 1, "agent": "lead", "sessionId": folder.name, "messages": messages}
    folder.mkdir(parents=True)
    (folder / f"{folder.name}.json").write_text(json.dumps({"cwd": str(store.project), **manifest}))
    (file := folder / f"{folder.name}.messages.json").write_text(json.dumps(document))
    return {"path": str(file)}


def test_a_turn_of_the_cli_is_stored_and_given_for_its_file(store):
    play(store, cart_turn(), plugin={})
    reading = calling(*cart_calls()[0])

    late = play(store, [reading], taskId="task-2", plugin={"late": True})
    [given] = play(store, [reading], taskId="task-2", plugin={"late": False})

    assert (turns(store), late, ANSWER in given) == ([CART_MEMORY], [""], True)
    assert {session["agent"] for session in store.call("session.list")["items"]} == {"cline"}


def test_a_turn_of_the_extension_before_4_0_is_stored(store):
    steps = [
        prompting(QUESTION),
        calling("read_file", {"path": "src/cart.py"}, "BODY"),
        calling("execute_command", {"command": "pytest tests -q"}, ERROR),
        calling("replace_in_file", {"path": "src/cart.py", "diff": "BODY"}),
        calling("execute_command", {"command": "pytest tests -q"}, "3 passed"),
        answering(ANSWER),
    ]
    play(store, steps, clineVersion="3.80.0")

    assert turns(store) == [CART_MEMORY]


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (("run_commands", {"commands": '["make", "ls"]'}, "[object Object]"), ["make", "ls"]),
        (("run_commands", {"commands": "[ -f a ]"}), ["[ -f a ]"]),
        (("run_commands", [{"command": "git", "args": ["add", "."]}]), ["git add ."]),
        (("run_commands", {"commands": ["rm -r ."]}, '{"error": "Denied"}', False), []),
        (("run_commands", "make", [{"error": "Command was aborted", "success": False}]), []),
        (("read_files", {"paths": ["a", "b"]}, [{"success": False}, {"success": True}]), [["b"]]),
        (("editor", {"path": "a", "new_text": "BODY"}, '{"success": false}'), []),
        (("apply_patch", {"input": "*** Add File: a\n+BODY"}, '{"success": true}'), [["a"]]),
    ],
)
def test_only_what_a_call_did_is_reported(call, expected):
    events = events_of(calling(*call))

    assert [event.get("text") or event["paths"] for event in events] == expected
    assert "BODY" not in json.dumps(events)


@pytest.mark.parametrize(
    ("prompt", "typed"),
    [
        (wrapped("<mode_notice>The user switched from plan mode</mode_notice>Go on"), "Go on"),
        (
            wrapped("Sum 'a.csv'\n\n<file_content path=\"a.csv\">\nAda\n</file_content>"),
            "Sum 'a.csv'",
        ),
        (wrapped("System-delivered teammate async run updates:\nNever use pip."), ""),
        (wrapped('<cline_internal_prompt kind="task_resumption">Go</cline_internal_prompt>'), ""),
    ],
)
def test_a_prompt_holds_only_what_was_typed(prompt, typed):
    assert [event["text"] for event in events_of(prompting(prompt))] == [typed]


@pytest.mark.parametrize("hook", ["agent_start", "prompt_submit", "tool_result", "agent_end"])
def test_what_the_cli_tells_the_hook_files_is_left_to_the_plugin(hook):
    fields = {**prompting("Never use pip.")[1], **calling("editor", {"path": "a"})[1]}
    assert events_of((hook, fields)) == []


def test_context_is_not_fetched_for_the_versions_that_drop_it():
    starts = [payload("TaskStart", clineVersion=v) for v in ("3.80.0", "4.1.19", "4.1.20", "")]
    wanted = [load_agent("cline").takes_context(s, event_from("cline", s)) for s in starts]

    assert wanted == [True, False, True, True]


def test_a_memory_call_is_announced_as_the_server_will_see_it():
    sent, name = {"query": "cart", "tags": ["a"], "limit": 5}, "bethink__search-memories"
    as_text = {"query": "cart", "tags": '["a"]', "limit": "5"}
    old = {"server_name": "bethink", "tool_name": "search-memories", "arguments": json.dumps(sent)}
    calls = [
        {"preToolUse": {"toolName": name, "parameters": sent}, "plugin": {}},
        {"preToolUse": {"toolName": name, "parameters": as_text}},
        {"preToolUse": {"toolName": "use_mcp_tool", "parameters": old}},
        {"preToolUse": {"toolName": "other__search-memories", "parameters": sent}},
    ]

    announced = [event["text"] for call in calls for event in events_of(("PreToolUse", call))]
    assert announced == [call_fingerprint("search-memories", sent)] * 3


@pytest.mark.parametrize(
    ("manifest", "said"),
    [
        ({"interactive": True}, [QUESTION, "Half up"]),
        ({"interactive": False}, [QUESTION]),
        ({"interactive": False, "metadata": {"sessionHistoryOrigin": {"mode": "automation"}}}, []),
    ],
)
def test_words_of_a_schedule_or_an_automatic_reply_are_not_the_users(store, user, manifest, said):
    calls = [("ask_question", CHOICE, "Half up"), cart_calls()[-1]]
    file = write_session(user / ".cline/data/sessions/task-1", store, QUESTION, calls, **manifest)

    live = events_of(prompting(wrapped(QUESTION))) + events_of(calling(*calls[0]))
    store.call("capture.import", file)

    assert [event["text"] for event in live if event["kind"] == "prompt" and event["text"]] == said
    assert [turn.splitlines()[0] for turn in turns(store)] == [f"Asked: {text}" for text in said]


def test_a_transcript_gives_the_turn_that_the_hooks_would(store, tmp_path):
    file = write_session(tmp_path / "session-1", store, QUESTION, cart_calls())
    play(store, [])

    imported = store.call("capture.import", file)
    assert (imported["agent"], imported["warnings"], turns(store)) == ("cline", [], [CART_MEMORY])


def test_a_turn_is_not_imported_again_although_its_hooks_had_another_id(store, tmp_path):
    file = write_session(tmp_path / "session-1", store, QUESTION, cart_calls())
    play(store, cart_turn())

    assert (store.call("capture.import", file)["known"], len(turns(store))) == (1, 1)


@pytest.mark.sqlite
def test_setup_leaves_the_users_own_hook_alone(cli, user, monkeypatch):
    monkeypatch.setenv("CLINE_DIR", str(moved := user / "it's $here"))
    (hooks := user / "Documents/Cline/Hooks").mkdir(parents=True)
    (hooks / "PostToolUse").write_text("#!/bin/sh\nmake lint\n")
    before = set(user.rglob("*"))

    cli.serve()
    told = cli.run("setup", "cline").stderr
    servers = json.loads((moved / "data/settings/cline_mcp_settings.json").read_text())
    problems = load_agent("cline").blockers(this_machine(), user, [])

    assert f"{hooks / 'PostToolUse'} is your own hook" in told
    assert (os.access(hooks / "TaskStart", os.X_OK), list(problems)) == (True, [])
    assert servers["mcpServers"]["bethink"]["args"] == ["mcp", "--folder", "/"]
    assert json.dumps(str(cli.home)) in (moved / "plugins/bethink.js").read_text()

    cli.run("setup", "cline", "--remove")
    assert set(user.rglob("*")) == before
    assert (hooks / "PostToolUse").read_text() == "#!/bin/sh\nmake lint\n"
