import json
import shlex

import pytest

from bethink_support.agents.catalog import load_agent
from bethink_support.agents.events import call_fingerprint
from tests.helpers.agents import CART_MEMORY, event_from, events_from, turns
from tests.helpers.recorded import launch_in, recorded, replay


def payload(event, **fields):
    return {"hook_event_name": event, "session_id": "session-1", **fields}


@pytest.fixture
def rows(store):
    return list(map(json.loads, recorded("pi-*-session.jsonl", store.project).splitlines()))


@pytest.fixture
def imported(store, tmp_path):
    def imported(rows):
        (path := tmp_path / "session.jsonl").write_text("\n".join(map(json.dumps, rows)))
        result = store.call("capture.import", {"path": str(path)})
        return result["agent"], result["stored"], result["known"]

    return imported


def test_a_recorded_turn_is_stored_once_also_if_it_was_forked(store, rows, imported):
    replay(store, "pi")
    fork = {**rows[0], "id": "fork", "parentSession": f"/old/2026-12-31_{rows[0]['id']}.jsonl"}

    assert [imported(rows), imported([fork, *rows[1:]])] == [("pi", 0, 1)] * 2

    [session] = store.call("session.list", {})["items"]
    [turn] = store.call("memory.list", {"filters": {"eventType": "turn"}})["items"]
    assert (session["agent"], session["counters"]["fileReads"]) == ("pi", 1)
    assert turn["content"] == CART_MEMORY


def test_an_import_passes_over_a_subagents_session(rows, imported):
    mark = {"type": "custom", "customType": "bethink-subagent"}
    assert imported([rows[0], mark, *rows[1:]]) == ("pi", 0, 0)


def test_an_import_gives_what_the_extension_would_have(store, rows, imported):
    assert imported(rows) == ("pi", 1, 0)
    assert turns(store) == [CART_MEMORY]
    assert store.call("session.list", {})["items"][0]["counters"]["tokens"] == 6 * 55


@pytest.mark.parametrize(
    ("typed", "opening"), [("/audit cart", "Asked: /audit cart\n"), ("", "Fail")]
)
def test_an_import_takes_the_extensions_word_for_what_was_typed(
    store, rows, imported, typed, opening
):
    note = {"type": "custom", "customType": "bethink-typed", "data": {"text": typed}}

    imported([rows[0], note, *rows[1:]])

    assert turns(store)[0].startswith(opening)


@pytest.mark.parametrize(
    ("sent", "typed"),
    [
        ('<file name="/a">\nOne</file>\nTwo\n</file>\n<file name="/b"></file>\nSum up', "Sum up"),
        ('<skill name="pdf" location="/a">\nNever guess.\n</skill>\n\nFill', "/skill:pdf Fill"),
        ('What is <file name="/a"> for?', 'What is <file name="/a"> for?'),
    ],
)
def test_files_and_skills_are_not_the_users_words(sent, typed):
    assert event_from("pi", payload("UserPromptSubmit", prompt=sent))["text"] == typed


def test_an_edit_names_its_lines_and_keeps_no_text(user):
    (user / "cart.py").write_text("A = 1\nSECRET = 2\n")
    edit = {"path": "~/cart.py", "edits": [{"oldText": "B = 2", "newText": "SECRET = 2"}]}

    event = event_from("pi", payload("PostToolUse", tool_name="edit", tool_input=edit))

    [(line, _)] = event["edits"][0]["lines"]
    assert (event["paths"], line) == ([str(user / "cart.py")], 2)
    assert "SECRET" not in json.dumps(event)


@pytest.mark.parametrize(
    ("status", "failures"), [("Command timed out after 5 seconds", [True]), ("Command aborted", [])]
)
def test_a_command_that_the_user_stops_has_not_failed(status, failures):
    result = {"output": f"Building\n\n{status}", "isError": True}
    call = {"tool_name": "bash", "tool_input": {"command": "make"}, "tool_response": result}

    events = events_from("pi", payload("PostToolUse", **call))

    assert [event["failed"] for event in events] == failures


def test_a_memory_call_is_announced_under_the_tools_own_name():
    call = payload("PreToolUse", tool_name="mcp__bethink__get_memory", tool_input={"key": "cap"})
    assert event_from("pi", call)["text"] == call_fingerprint("get-memory", {"key": "cap"})


def test_notices_wait_for_a_run_that_can_show_them():
    takes_notices = load_agent("pi").takes_notices
    assert [takes_notices({"has_ui": has_ui}) for has_ui in (True, False)] == [True, False]


def test_setup_keeps_an_odd_home_as_it_is_and_the_exposure_that_the_user_chose(
    cli, user, monkeypatch
):
    monkeypatch.setenv("PI_CODING_AGENT_DIR", str(folder := user / "moved"))
    cli.home = user / 'it\'s "$HOME"'

    cli.run("setup", "pi")
    entry = json.loads((file := folder / "mcp.json").read_text())["mcpServers"]["bethink"]

    assert (entry["exposure"], "$HOME" in json.dumps(entry)) == ("direct", False)
    assert f"BETHINK_HOME={cli.home}" in shlex.split(entry["args"][1])
    assert launch_in(folder / "extensions/bethink.js")["variables"]["BETHINK_HOME"] == str(cli.home)

    file.write_text(chosen := file.read_text().replace('"direct"', '"codemode"'))
    cli.run("setup", "pi")
    assert file.read_text() == chosen

    cli.run("setup", "pi", "--remove")
    assert not folder.exists()
