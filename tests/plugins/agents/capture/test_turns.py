import json
from datetime import UTC, datetime

import pytest

from bethink_plugins.agents.capture.events import Turn
from bethink_plugins.agents.capture.seen_turns import SeenTurn
from bethink_plugins.agents.capture.transcripts.base import Transcript
from bethink_support.agents.events import clean, clean_message
from bethink_support.agents.spool import Spool
from tests.helpers.agents import (
    CART_MEMORY,
    ClaudeCode,
    Codex,
    event_from,
    fix_the_cart,
    in_process,
    turns,
)
from tests.helpers.hits import capture_all, contents
from tests.helpers.stores import everything_stored


def test_a_turn_becomes_one_memory(store, agent):
    fix_the_cart(agent)

    [memory] = store.list(filters={"event_type": "turn"}).items
    assert memory.content == CART_MEMORY
    assert (memory.files, memory.origin) == (["src/cart.py"], "hook")
    assert (memory.session_id, memory.source) == ("session-1", agent.name)
    assert "BODY OF THE FILE" not in everything_stored(store)


def test_the_trail_is_found_by_file_name_below_any_finding(store, claude):
    finding = store.remember("Totals are rounded in one place", files=["src/cart.py"]).id
    capture_all(store, [f"Build number {number} passed on the first try" for number in range(20)])

    for session in ("one", "two"):
        agent = claude(session)
        agent.read("src/cart.py")
        agent.write("src/cart.py")
        agent.run("ruff check src/cart.py")

    first, *rest = store.recall("cart.py")

    assert first.id == finding
    assert {hit.content for hit in rest[:3]} == {
        "Read src/cart.py",
        "Changed src/cart.py",
        "ruff check src/cart.py",
    }
    assert {hit.event_type for hit in store.recall("cart.py", include_trail=False)} == {"note"}
    assert store.stats().total_memories == 24


def test_a_long_trail_crowds_out_no_finding_and_costs_no_embedding(store):
    commands = [f"pytest tests/test_{number}.py" for number in range(300)]
    capture_all(store, commands, eventType="command_run", origin="hook")
    assert store.stats().pending_embeddings == 0

    finding = store.remember("The suite is slow, so give pytest four workers").id
    store.settle()

    assert store.recall("pytest tests")[0].id == finding
    assert not any(store.call("index.repair").values())


@pytest.mark.parametrize(
    ("prompt", "answer"),
    [
        ("Hi there!", "Hello! " + "I can read, write and test your code. " * 20),
        ("thanks, that's all", "You're welcome."),
        ("thanks, that is everything I needed", "You're welcome!"),
        ("ok", "Anything else?"),
        ("This session is being continued from a previous conversation. Summary: carts", "Noted."),
        ("<command-name>/compact</command-name>", "<summary>The cart was rounded</summary>"),
        ("OUR BLOCK", "Noted."),
        ("What do you remember?", "OUR BLOCK"),
    ],
    ids=lambda text: text[:12],
)
def test_greetings_recaps_and_our_own_text_are_not_stored(store, agent, prompt, answer):
    store.remember("Prices are integer cents")
    block = store.call("context.build", {"query": "cents"})["text"]

    agent.start()
    agent.turn(prompt.replace("OUR BLOCK", block), answer.replace("OUR BLOCK", block))
    agent.end()

    assert contents(store.list().items) == ["Prices are integer cents"]


def test_our_own_text_is_cut_out_of_a_real_turn(store, agent):
    store.remember("Prices are integer cents")
    block = store.call("context.build", {"query": "cents"})["text"]
    escaped = block.replace("<", "&lt;").replace(">", "&gt;")

    agent.turn(f"Which port?\n<hook_context>{escaped}</hook_context>", f"{block}\nIt is 7411.")

    assert turns(store) == ["Asked: Which port?\nConcluded: It is 7411."]


def test_work_after_a_go_ahead_is_kept_even_if_it_is_interrupted(store, agent):
    agent.prompt("yes please")
    agent.write("src/cart.py")
    agent.prompt("No, stop")

    assert turns(store) == ["Asked: yes please\nChanged: src/cart.py"]


def test_the_turn_of_a_killed_agent_is_closed_when_its_session_expires(store, claude, fake_clock):
    agent = claude()
    agent.prompt("Round the total")
    agent.write("src/cart.py")

    fake_clock.advance(hours=25)
    store.run_task("sessions.sweep")

    assert turns(store) == ["Asked: Round the total\nChanged: src/cart.py"]


def test_a_fix_names_the_commands_that_led_to_it(store, agent):
    agent.prompt("Start the app")
    agent.run("grep -r port src", code=1)
    agent.run("python app.py", "ModuleNotFoundError: No module named 'flask'", code=1)
    agent.run("ls")
    agent.run("pip install flask")
    agent.run("python app.py")
    agent.run("make docs", "make: *** No rule to make target 'docs'.", code=2)
    agent.answer("It runs.")

    [memory] = turns(store)
    assert "Then worked:\n```bash\npip install flask\npython app.py\n```" in memory
    assert memory.endswith("make docs\n```\nwith: make: *** No rule to make target 'docs'.")
    assert "grep" not in memory


@pytest.mark.parametrize(
    ("failed", "passed", "is_a_fix"),
    [
        ("npm test", "npm ls", False),
        ("pytest tests/test_cart.py -q", "pytest tests/test_tax.py -q", False),
        ("pytest", "pytest tests/test_tax.py", False),
        ("pytest tests", "uv run pytest -x tests", True),
        ("python app.py", "python3 app.py", True),
    ],
)
def test_only_the_same_work_done_another_way_is_a_fix(store, claude, failed, passed, is_a_fix):
    agent = claude()
    agent.prompt("Check it")
    agent.run(failed, "error: it does not work", code=1)
    agent.run(passed)
    agent.answer("So it stands.")

    assert ("Then worked" in turns(store)[0]) == is_a_fix


def test_what_a_command_shows_of_a_file_is_no_error(store, agent):
    source = "try:\n    pass\nexcept ValueError: # BODY OF THE FILE"

    agent.prompt("Look around")
    agent.run("sed -n 1,80p src/cart.py && rg -i 'except|raise' src | head", source)
    agent.run("cat ~/.netrc && ./login", "BODY OF THE FILE", code=1)
    agent.run("printf 'BODY OF THE FILE\\n' > src/new.py")
    agent.answer("Seen.")

    assert "BODY" not in everything_stored(store)


def test_a_conclusion_after_the_first_stop_is_kept(store, claude):
    findings = [
        f"The {part} leaks, as its cache is never emptied. " * 2 for part in ("pool", "mailer")
    ]
    agent = claude()

    agent.turn("Find the leak", "I will look into it.")
    agent.write("src/pool.py")
    agent.answer(findings[0])
    agent.turn("<task-notification>The helper is done</task-notification>", findings[1])

    assert turns(store)[1:] == [
        f"Concluded: {findings[0].strip()}\nChanged: src/pool.py",
        f"Concluded: {findings[1].strip()}",
    ]


def test_an_interrupted_question_is_taken_up_by_a_go_ahead(store, agent):
    agent.prompt("Which Redis do we run?")
    agent.turn("continue", "7.2")
    store.call("capture.import", {"path": str(agent.transcript)})

    assert turns(store) == ["Asked: Which Redis do we run?\nConcluded: 7.2"]


@pytest.mark.parametrize(
    "prompt",
    ["Why does <system-reminder> break it?", "<summary> tags do not fold", "/compact-db now"],
)
def test_talk_of_tags_and_recaps_is_kept_whole(store, claude, prompt):
    claude().turn(prompt, "The <hook_context> tag is not closed.")

    assert turns(store) == [f"Asked: {prompt}\nConcluded: The <hook_context> tag is not closed."]


def test_codexs_outcomes_come_from_its_transcript(store):
    agent = Codex(in_process(store), store.project)
    agent.prompt("Check it")
    agent.run("./check --strict", "two problems were found", code=1)
    agent.run("./check", "ValueError: this one was expected, and caught")
    agent.answer("Only the lax check passes.")

    [memory] = turns(store)
    assert "with: two problems were found\nThen worked:\n```bash\n./check\n```" in memory
    assert "ValueError" not in memory


def test_forgetting_a_turn_blanks_it_in_the_timeline(store, claude):
    claude().turn("Where is the wombat?", "The wombat is in the shed.")
    store.forget(store.list().items[0].id)

    assert "wombat" not in json.dumps(store.call("session.timeline", {"id": "session-1"}))


def test_an_event_is_taken_in_once_however_often_it_arrives(store):
    spool, events = Spool(store.host.home.path), []
    fix_the_cart(ClaudeCode(lambda *sent: events.append(event_from(*sent)), store.project))

    # Twice at once, as from two installed hooks, and all again, as after a crash.
    for event in [*(event for event in events for _ in range(2)), *events]:
        spool.add(event)
    store.run_task("capture.drain")

    assert turns(store) == [CART_MEMORY]
    assert store.call("session.get", {"id": "session-1"})["counters"]["executions"] == 2


@pytest.mark.parametrize("server", ["keeps up", "comes late"])
def test_a_hundred_stops_on_a_growing_transcript_read_each_turn_once(
    store, agent_kind, monkeypatch, server
):
    read, rows = [], Transcript.rows
    monkeypatch.setattr(
        Transcript, "rows", lambda *a, **k: (read.append(r) or r for r in rows(*a, **k))
    )

    def deliver(name, payload):
        Spool(store.host.home.path).add(event_from(name, payload))
        if server == "keeps up":
            store.run_task("capture.drain")

    agent = agent_kind(deliver, store.project)
    for number in range(100):
        agent.hooks_on = False
        agent.prompt(f"Question {number}")
        agent.hooks_on = True
        agent.answer(f"Answer {number}")
    agent.end()
    store.run_task("capture.drain")

    assert turns(store, limit=200) == [
        f"Asked: Question {n}\nConcluded: Answer {n}" for n in range(100)
    ]
    assert len(read) == len(agent.transcript.read_text().splitlines())
    assert store.call("session.get", {"id": "session-1"})["counters"]["tokens"] == 100 * 110


def test_a_damaged_event_is_set_aside_and_holds_up_no_other(store):
    spool = Spool(store.host.home.path)
    spool.add({"kind": "prompt", "session": 7})
    agent = ClaudeCode(lambda *sent: spool.add(event_from(*sent)), store.project)
    agent.turn("Which port?", "7411")

    store.run_task("capture.drain")

    status = store.call("system.status")
    assert (len(turns(store)), status["pendingEvents"]) == (1, 0)
    assert "an event was rejected" in status["capture"]["failure"]
    assert len(spool.waiting(".rejected")) == 1


def test_the_end_of_a_long_prompt_and_answer_is_kept(store, agent):
    filler = "".join(f"Step {number} changed nothing.\n" for number in range(2000))
    code = f"```\n{filler}```\n"

    agent.turn(f"{filler}Why is it slow?", f"I looked.\n{code}So the index was missing.")

    [memory] = turns(store)
    assert "Why is it slow?\nConcluded: I looked." in memory
    assert memory.endswith("So the index was missing.")
    assert memory.count("```") == 4


def test_a_long_turn_is_known_by_what_earlier_versions_kept_of_it():
    text, now = "".join(f"Line {number}\n" for number in range(2000)), datetime.now(UTC)
    old, new = (
        Turn(id="1", started_at=now, ended_at=now, prompt=cut(text), answer=cut(text))
        for cut in (clean, clean_message)
    )

    assert old != new
    assert SeenTurn.of(old, "s", "import") == SeenTurn.of(new, "s", "import")


def test_a_huge_write_is_listed_without_being_compared(store, agent, monkeypatch):
    monkeypatch.delattr("bethink_support.agents.edits._changed")

    agent.prompt("Dump the table")
    agent.write("dump.sql", "INSERT INTO t VALUES (1);\n" * 50_000)
    agent.answer("Dumped.")

    assert turns(store) == ["Asked: Dump the table\nConcluded: Dumped.\nChanged: dump.sql"]
