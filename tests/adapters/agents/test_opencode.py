import json
from contextlib import closing

import apsw
import pytest

from bethink import InvalidInputError
from bethink_support.agents.events import call_fingerprint
from tests.helpers.agents import CART_MEMORY, event_from, events_from, turns
from tests.helpers.recorded import launch_in, recorded, replay

RULE = "Never use pip here, always uv."


def payload(event, **fields):
    return {"hook_event_name": event, "session_id": "ses_1", "cwd": "/shop", **fields}


def tool(name, arguments, **response):
    return payload("PostToolUse", tool_name=name, tool_input=arguments, tool_response=response)


@pytest.fixture
def database(store, tmp_path):
    def database(changes=""):
        with closing(apsw.Connection(str(path := tmp_path / "opencode.db"))) as connection:
            connection.execute(recorded("opencode-*.sql", store.project) + changes)
        return str(path)

    return database


def test_a_recorded_turn_is_stored_once_and_its_subagent_gets_the_rules(store, database):
    store.call("rule.add", {"content": RULE})

    contexts = replay(store, "opencode")
    imported = store.call("store.import", {"path": database()})

    [session] = store.call("session.list", {})["items"]
    counted = [session["counters"][name] for name in ("interactions", "fileReads", "fileWrites")]
    assert (turns(store), session["agent"], counted) == ([CART_MEMORY], "opencode", [1, 1, 1])
    assert [number for number, context in enumerate(contexts) if RULE in context] == [0, 3]
    assert (imported["stored"], imported["known"], imported["skipped"]) == (0, 1, [])


def test_an_import_leaves_out_subagents_and_forks_and_goes_past_a_bad_session(store, database):
    path = database("""
        INSERT INTO session SELECT 'fork', NULL, directory, NULL, 9e12 FROM session LIMIT 1;
        INSERT INTO message SELECT id, 'fork', time_created, data FROM message;
        INSERT INTO session SELECT 'bad', NULL, directory, NULL, 1 FROM session LIMIT 1;
        INSERT INTO message VALUES ('m', 'bad', 2, '{');
        INSERT INTO part VALUES ('p', 'm', '[]');
    """)

    [skipped] = store.call("store.import", {"path": path})["skipped"]

    assert turns(store) == [CART_MEMORY]
    assert skipped["reason"].startswith("The session bad: no prompt was found")
    with pytest.raises(InvalidInputError, match="name one of the sessions"):
        store.call("capture.import", {"path": path})


def test_an_import_leaves_out_what_was_undone(store, database):
    path = database("""
        UPDATE session SET revert = json_object('messageID', (SELECT min(id) FROM message));
    """)

    assert store.call("store.import", {"path": path})["stored"] == 0


def test_the_template_of_init_is_not_imported_as_the_users_words(store, database):
    template = f"Create or update `AGENTS.md` for this repository. {RULE}"
    path = database(f"""
        UPDATE part SET data = json_set(data, '$.text', '{template}') WHERE data LIKE '%Why is%';
    """)

    store.call("store.import", {"path": path})

    assert turns(store)[0].startswith("Asked: /init\n")


def test_a_file_of_that_name_that_is_no_database_is_named(store, tmp_path):
    (path := tmp_path / "opencode.db").write_text("Not a database, though long enough for one")

    with pytest.raises(InvalidInputError, match="reading it as opencode's failed"):
        store.call("store.import", {"path": str(path)})


@pytest.mark.parametrize(
    ("sent", "typed"),
    [
        ('"Is \\"this\\" right?"\npiped', 'Is "this" right?\npiped'),
        ('"Total" is wrong, not "sum"', '"Total" is wrong, not "sum"'),
    ],
)
def test_only_the_quotes_of_opencode_run_are_taken_off(sent, typed):
    assert event_from("opencode", payload("UserPromptSubmit", prompt=sent))["text"] == typed


def test_a_command_that_timed_out_has_failed_and_one_that_was_stopped_has_not_run():
    def ended(note):
        output = f"(no output)\n\n<shell_metadata>\n{note}\n</shell_metadata>"
        return tool("bash", {"command": "make", "workdir": "api"}, output=output, exit=None)

    event = event_from("opencode", ended("shell tool terminated command after exceeding timeout"))

    assert (event["failed"], event["cwd"], event["folder"]) == (True, "/shop/api", "/shop")
    assert event["error"] == "shell tool terminated command after exceeding timeout"
    assert events_from("opencode", ended("User aborted the command")) == []


def test_patches_replies_and_memory_calls_are_understood():
    patch = {"patchText": "*** Begin Patch\n*** Add File: a.py\n+SECRET\n*** End Patch"}
    asked = [{"question": "Where?", "options": [{"label": "Redis"}]}, {"question": "When?"}]
    replied = tool("question", {"questions": asked}, answers=[["Redis (Recommended)"], []])
    call = payload("PreToolUse", tool_name="bethink_get-memory", tool_input={"key": "cap"})

    written = event_from("opencode", tool("apply_patch", patch))
    said = [(event["kind"], event["text"]) for event in events_from("opencode", replied)]

    assert (written["paths"], "SECRET" in json.dumps(written)) == (["a.py"], False)
    assert said == [("answer", "Where?\n1. Redis"), ("prompt", "Redis")]
    assert event_from("opencode", call)["text"] == call_fingerprint("get-memory", {"key": "cap"})


@pytest.mark.parametrize(
    ("files", "chosen", "is_nested"),
    [
        ({}, "opencode.json", False),
        ({"opencode.json": "{}", "opencode.jsonc": "{\n  // Mine\n}\n"}, "opencode.jsonc", False),
        ({"opencode.json": '{"mcp": {"servers": {}}}'}, "opencode.json", True),
        ({"opencode.json": '{"mcp": {"servers": {"type": "local"}}}'}, "opencode.json", False),
    ],
)
def test_setup_follows_the_file_that_wins_and_its_shape(cli, user, files, chosen, is_nested):
    (folder := user / ".config/opencode").mkdir(parents=True)
    for name, text in files.items():
        (folder / name).write_text(text)

    cli.run("setup", "opencode")
    servers = json.loads((folder / chosen).read_text().replace("// Mine", ""))["mcp"]
    entry = (servers["servers"] if is_nested else servers)["bethink"]

    assert (entry["type"], entry["command"][1:]) == ("local", ["mcp"])
    assert launch_in(folder / "plugins/bethink.js")["hook"][1:] == ["--agent", "opencode"]

    cli.run("setup", "opencode", "--remove")
    assert {path.name: path.read_text() for path in folder.iterdir()} == files


def test_the_server_stays_in_its_file_when_the_other_appears(cli, user, monkeypatch):
    monkeypatch.setenv("OPENCODE_CONFIG_DIR", str(folder := user / "moved"))
    cli.run("setup", "opencode")
    (folder / "opencode.jsonc").write_text("{}")

    cli.run("setup", "opencode")
    assert (folder / "opencode.jsonc").read_text() == "{}"

    cli.run("setup", "opencode", "--remove")
    assert [path.name for path in folder.iterdir()] == ["opencode.jsonc"]
