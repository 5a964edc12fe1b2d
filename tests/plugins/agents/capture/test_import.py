import json

import pytest

from bethink import InvalidInputError
from tests.helpers.agents import AGENTS, CART_MEMORY, ClaudeCode, fix_the_cart, turns
from tests.helpers.repositories import write


def imported(store, path, **more):
    result = store.call("capture.import", {"path": str(path), **more})
    return result["stored"], result["known"], result["passedOver"]


def counters(store):
    return store.call("session.get", {"id": "session-1"})["counters"]


def test_a_transcript_gives_what_the_hooks_would_have(store, agent):
    agent.hooks_on = False
    agent.turn("hello", "Hi!")
    fix_the_cart(agent)

    assert imported(store, agent.transcript, dryRun=True) == (1, 0, 1)
    assert store.list().items == []
    assert imported(store, agent.transcript) == (1, 0, 1)

    [memory] = store.list(filters={"event_type": "turn"}).items
    session = store.call("session.get", {"id": "session-1"})

    assert (memory.content, memory.origin, memory.timestamp.year) == (CART_MEMORY, "import", 2025)
    assert (session["agent"], session["endReason"]) == (agent.name, "imported")
    assert (counters(store)["interactions"], counters(store)["tokens"]) == (2, 6 * 110)


def test_the_report_has_each_turn_that_is_passed_over(store, agent):
    agent.hooks_on = False
    agent.turn("hello", "Hi!")

    report = store.call("store.import", {"path": str(agent.transcript)})

    assert [each["reason"] for each in report["skipped"]] == ["It has nothing to remember"]
    assert (report["stored"], report["failed"]) == (0, False)


def test_no_turn_is_stored_twice(store, agent):
    agent.hooks_on = False
    agent.turn("Next item", "The first is done.")
    agent.hooks_on = True
    agent.turn("Next item", "The second is done.")
    fix_the_cart(agent)

    assert imported(store, agent.transcript) == (1, 2, 0)
    counted = counters(store)
    assert imported(store, agent.transcript) == (0, 3, 0)

    assert len(turns(store)) == counted["interactions"] == 3
    assert counters(store) == counted


def test_a_slash_command_is_the_same_turn_in_the_transcript(store, claude):
    agent = claude()
    agent.turn("/fix-bug 123", "It was a typo.")
    tags = "<command-name>/fix-bug</command-name> <command-args>123</command-args>"
    written = f"<command-message>fix-bug</command-message>{tags}"
    agent.transcript.write_text(agent.transcript.read_text().replace("/fix-bug 123", written))

    assert imported(store, agent.transcript) == (0, 1, 0)


def test_a_forgotten_turn_stays_forgotten(store, agent):
    agent.turn("Where is the wombat?", "In the shed.")
    store.forget(store.list().items[0].id)

    imported(store, agent.transcript)

    assert turns(store) == []


def test_a_turn_that_is_still_going_on_is_left_to_the_hooks(store, agent):
    agent.prompt("Round the total")
    agent.write("src/cart.py")
    assert imported(store, agent.transcript) == (0, 0, 1)

    agent.answer("Rounded.")
    assert turns(store) == ["Asked: Round the total\nConcluded: Rounded.\nChanged: src/cart.py"]


def test_a_resumed_sessions_copy_of_earlier_turns_is_known(store, claude, tmp_path):
    agent = claude()
    agent.hooks_on = False
    fix_the_cart(agent)
    imported(store, agent.transcript)

    copy = tmp_path / "resumed.jsonl"
    copy.write_text(agent.transcript.read_text().replace("session-1", "session-2"))

    assert imported(store, copy) == (0, 1, 0)


def test_odd_rows_are_counted_and_cost_no_turn(store, agent):
    agent.hooks_on = False
    agent.prompt("Which \ud83d port?")
    agent.row(type="some-future-row", payload=None)
    with agent.transcript.open("ab") as file:
        file.write(b'\xff not JSON\n[1]\n\n{"type": "user", "message": 5, "content": 5}\r\n')
    agent.answer("7411")
    with agent.transcript.open("ab") as file:
        file.write(b'{"type": "still being wri')

    result = store.call("capture.import", {"path": str(agent.transcript)})

    assert turns(store) == ["Asked: Which ? port?\nConcluded: 7411"]
    assert "rows are unreadable" in result["warnings"][0]


@pytest.mark.parametrize("text", ["", "shopping list", '{"type": "header"}'])
def test_a_file_that_is_no_transcript_is_named(store, tmp_path, text):
    (tmp_path / "other.jsonl").write_text(text)

    with pytest.raises(InvalidInputError, match=r"other\.jsonl is no transcript"):
        imported(store, tmp_path / "other.jsonl")


def test_the_command_imports_a_folder_each_to_its_own_project(cli, tmp_path):
    (elsewhere := tmp_path / "blog").mkdir()
    for kind in AGENTS:
        agent = kind(lambda *sent: "", cli.project, kind.name)
        agent.turn(f"Who are you, {kind.name}?", "An agent.")

    ClaudeCode(lambda *sent: "", elsewhere, "old").turn("Which port?", "7411")
    (tmp_path / "transcripts/history.jsonl").write_text(json.dumps({"display": "hi"}))

    first = cli.run("import", tmp_path / "transcripts")
    again = cli.json("import", tmp_path / "transcripts")

    assert first.stdout == "transcript: 4 stored, 0 known already, 1 skipped\n"
    assert "history.jsonl: its format is none of" in first.stderr
    assert (again["stored"], again["known"]) == (0, 4)
    assert [cli.call("memory.stats", project=p)["totalMemories"] for p in (None, "blog")] == [
        3,
        1,
    ]
    assert "nothing in" in cli.run("import", cli.project, code=1).stderr


def test_a_transcript_with_an_upper_case_extension(store, agent):
    agent.hooks_on = False
    agent.turn("Which port?", "7411")
    path = agent.transcript.rename(agent.transcript.with_suffix(".JSONL"))

    assert store.call("store.import", {"path": str(path)})["stored"] == 1


def test_transcripts_are_found_in_hidden_folders_and_settings_are_not(store, tmp_path):
    agent = ClaudeCode(lambda *sent: "", store.project)
    agent.turn("Which port?", "7411")
    files = {".claude/a.jsonl": agent.transcript.read_bytes(), ".claude/settings.json": "{}"}
    write(tmp_path / "user", files)

    result = store.call("store.import", {"path": str(tmp_path / "user")})

    assert (result["stored"], result["skipped"]) == (1, [])


@pytest.mark.parametrize(
    ("prompt", "encoding"), [("Ποια θύρα;", "cp1253"), ("Где порт?", "cp1251")]
)
def test_a_transcript_that_is_not_unicode_is_named_and_stops_no_other(
    store, agent, prompt, encoding
):
    agent.hooks_on = False
    agent.turn("PROMPT", "7411")
    text = agent.transcript.read_text()
    data = text.replace("PROMPT", prompt).encode(encoding)
    agent.transcript.write_bytes(data)

    with pytest.raises(InvalidInputError, match="save it as UTF-8") as refusal:
        imported(store, agent.transcript)
    assert agent.transcript.name in str(refusal.value)
    assert turns(store) == []

    agent.transcript.with_name("other.jsonl").write_text(text.replace("PROMPT", prompt), "utf-8")
    result = store.call("store.import", {"path": str(agent.transcript.parent)})

    assert "save it as UTF-8" in str(result["skipped"])
    assert turns(store) == [f"Asked: {prompt}\nConcluded: 7411"]
    assert agent.transcript.read_bytes() == data


def test_an_unknown_format_is_refused_with_the_known_ones(store):
    with pytest.raises(InvalidInputError, match=r"format must be one of .*transcript"):
        store.call("store.import", {"path": ".", "format": "transcripts"})
