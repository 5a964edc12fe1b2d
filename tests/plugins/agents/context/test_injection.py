import math
import re
from types import SimpleNamespace

from bethink_plugins.agents.context import injector
from tests.helpers.agents import AGENTS, fix_the_cart, in_process
from tests.helpers.hits import capture_all

BACKGROUND = ["The standup is at nine", "Releases go out on Tuesdays", "Logs go to the archive"]


def ids_in(text):
    return re.findall(r"^### (mem_\w+)", text, re.MULTILINE)


def test_the_brief_holds_standing_memories_and_where_the_last_session_stopped(store, claude):
    def remember(text, **fields):
        return store.remember(text, **fields).id

    preference = remember("Answer tersely", event_type="user_preferences", scope="global")
    system = remember("Never push to main", system=True)
    hot = store.update(remember("The API is frozen"), tier="hot").id
    remember("An ordinary note")
    remember("My diary", event_type="user_preferences", private=True)
    store.update(remember("Use Python 2", importance=100), tier="cold")

    earlier = claude("earlier")
    earlier.turn("Which port?", "7411")
    earlier.turn("Migrate the orders table", "Half done; the indexes are left.")

    brief = claude("later").start()

    assert ids_in(brief)[1:] == [preference, system, hot]
    assert re.search(r"where the last session stopped.*\n> Working on: Migrate the orders", brief)


def test_a_new_project_gets_no_brief(agent):
    assert agent.start() == ""


def test_the_brief_comes_again_after_a_compaction_but_not_on_resuming(store, agent):
    store.remember("Answer tersely", event_type="user_preferences")
    assert "tersely" in agent.start()
    agent.turn("Migrate the orders table", "Half done.")

    assert agent.start("resume") == ""
    after_compaction = agent.start("compact")
    assert ("tersely" in after_compaction, "Half done" in after_compaction) == (True, True)


def test_a_prompt_gets_only_what_is_relevant_and_new_to_the_session(store, claude):
    [standup, *_] = capture_all(store, BACKGROUND)
    agent = claude()

    assert ids_in(agent.turn("When is the standup?", "At nine.")) == [standup]
    assert agent.prompt("Tell me again when the standup is") == ""
    assert [agent.prompt(text) for text in ("Who painted the Mona Lisa?", "go on", "hi")] == [
        ""
    ] * 3
    assert standup in ids_in(claude("another").prompt("When is the standup?"))


def test_a_session_is_not_given_its_own_findings_and_any_other_agent_is(store, agent):
    question = "Why was the cart total off by a cent?"
    fix_the_cart(agent)
    assert agent.prompt(question) == ""

    for kind in AGENTS:
        assert "rounds half up" in kind(in_process(store), store.project, kind.name).prompt(
            question
        )


def test_being_given_to_an_agent_changes_nothing_in_a_memory(store, claude):
    id = store.remember("The standup is at nine").id
    before = store.list().items

    assert "at nine" in claude().prompt("When is the standup?")
    assert store.call("context.build", {"query": "When is the standup?"})["ids"] == [id]
    assert store.list().items == before


def test_opening_a_file_gives_the_memories_anchored_to_it_once(store, agent):
    (store.project / "src/cart.py").write_text("".join(f"x{n} = {n}\n" for n in range(30)))
    wanted = store.remember("Totals round half up", files=["src/cart.py:10-24"]).id
    store.remember("Taxes are regional", files=["src/tax.py"])
    store.remember("My own doubt", files=["src/cart.py"], private=True)

    context = agent.read("src/cart.py")

    assert (ids_in(context), "src/cart.py:10-24" in context) == ([wanted], True)
    assert (agent.write("src/cart.py"), agent.read("/etc/hostname")) == ("", "")
    assert "regional" in agent.write("src/tax.py")


def test_another_sessions_trail_is_never_injected(claude):
    claude("earlier").read("src/cart.py")
    later = claude("later")

    assert (later.read("src/cart.py"), later.prompt("Read src/cart.py")) == ("", "")


def test_a_subagent_takes_nothing_away_from_its_parent(store, claude):
    store.remember("Totals round half up", files=["src/cart.py"])
    agent = claude()

    assert agent.read("src/cart.py", agent_id="helper") == agent.read("src/cart.py") != ""


def test_a_failed_command_gets_the_earlier_fix_of_the_same_error(store, agent, claude):
    earlier = claude("earlier")
    earlier.prompt("Serve the app")
    earlier.run("./serve", "/tmp/a1/db.py:12: OSError: port 8000 is in use", code=1)
    earlier.run("./stop-old-server")
    earlier.run("./serve")
    earlier.run("./deploy", "error: the quota is used up", code=1)
    earlier.answer("It is up.")

    assert agent.run("./deploy", "error: the quota is used up", code=1) == ""
    assert agent.run("./serve", "ValueError: the config has no name", code=1) == ""

    context = agent.run("make run", "/srv/b2/db.py:97: OSError: port 8080 is in use", code=1)
    assert "fixed this error" in context
    assert "> ```bash\n> ./stop-old-server\n" in context


def test_a_failed_command_gets_a_fix_that_someone_wrote_down(store, claude):
    capture_all(store, BACKGROUND)
    fix = store.remember("On ENOSPC from the file watcher, raise max_user_watches").id

    context = claude().run("npm start", "Error: ENOSPC: limit for file watchers reached", code=1)

    assert ids_in(context) == [fix]


def test_the_command_prints_the_same_for_other_tools(cli):
    cli.run("remember", "Totals round half up", "--file", "src/cart.py")

    for options in (["--file", "src/cart.py"], ["--query", "how do totals round?"]):
        assert cli.run("inject", *options).stdout.startswith("## Relevant Context\n")

    assert cli.run("inject", "--query", "who painted the Mona Lisa?").stdout == ""
    assert "not a path inside the project" in cli.run("inject", "--file", "/etc/x").stderr


def test_what_was_ready_too_late_for_the_hook_is_offered_again(store, claude, monkeypatch):
    id, agent = store.remember("Prices are integer cents").id, claude()

    with monkeypatch.context() as slow_commit:
        before_and_after = iter([0, math.inf])
        slow_commit.setattr(injector, "time", SimpleNamespace(monotonic=before_and_after.__next__))
        agent.prompt("Are prices integer cents?")

    assert ids_in(agent.prompt("Are the prices in cents?")) == [id]
    assert agent.prompt("Are prices integer cents?") == ""
