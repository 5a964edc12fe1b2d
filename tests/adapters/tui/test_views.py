import pytest

from tests.helpers.code import CART, edit
from tests.helpers.dashboard import SMALL, dashboard_of
from tests.helpers.jobs import ENABLED
from tests.helpers.repositories import commit_files, make_repository, write

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

PRICES = "Prices are integer cents"


async def test_the_overview_counts_and_follows_the_agents(store, claude):
    commit_files(make_repository(store.project, commits=0), {"src/cart.py": CART})
    store.remember(PRICES, files=["src/cart.py::Cart.total"], event_type="decision")
    store.recall("cents")
    edit(store.project, "src/cart.py", "item.cents", "item.euros")
    write(store.host.home.path, {"notes/project/bad.md": b"\0"})
    store.call("note.sync")

    async with dashboard_of(store) as person:
        await person.sees("0 hot, 1 warm", "stale    1", "decision 1", "remembered 1", "ms, p95")
        await person.sees("1 problem", "notes: ")

        agent = claude()
        store.remember("Use tabs", system=True)
        agent.start()
        agent.turn("Why do invoices come late?", "The mail queue is only flushed at midnight.")
        store.call("capture.drain")
        await person.sees("captured   Asked: Why do invoices", "was given  Use tabs")

        await person.clicks("was given  Use tabs")
        await person.sees("Hits (1)", "project, system")


async def test_a_session_is_a_timeline_that_leads_to_its_memories(store, claude):
    agent = claude()
    agent.prompt("Why do invoices come late?")
    agent.run("make mail", "No rule to make target", 2)
    store.call("capture.drain")

    async with dashboard_of(store, "Sessions") as person:
        await person.sees("claude-code", "asked     Why do invoices", "make mail failed: ")

        agent.answer("The mail queue is only flushed at midnight.")
        store.call("capture.drain")
        await person.sees("answered  The mail queue")

        await person.press("enter", "G", "enter")
        await person.sees("Concluded: The mail queue", "turn, hook")


async def test_a_session_shows_what_its_prompts_were_given_and_why(store, claude):
    id, agent = store.remember("Prices are [b]integer[/b] cents").id, claude()
    agent.prompt("thanks")
    agent.prompt("Are prices integer cents?")
    agent.prompt("Are the prices integer cents, really?")

    async with dashboard_of(store, "Sessions") as person:
        await person.sees("was given nothing", "has no topic", "was given 1 memory, about", no=[id])
        await person.sees("memory    Prices are [b]integer[/b] cents", "score ")
        await person.sees("held back Prices are", "this session was already given it")

        await person.press("enter", "G", "enter")
        await person.sees("Hits (1)")


async def test_a_chat_is_read_and_cleared(store):
    store.call("chat.exchange", {"chatId": 42, "user": "Is it open?", "assistant": "Until six."})

    async with dashboard_of(store, "Chats") as person:
        await person.sees("2 messages", "Is it open?", "Until six.")
        await person.press("x")
        await person.sees("Delete this chat")
        await person.press("y")
        await person.sees("No chats yet")

    assert store.call("chat.stats")["totalMessages"] == 0


async def test_a_job_shows_its_output_as_it_comes_and_is_cancelled(start):
    store = start(ENABLED)
    code = "echo $((40 + 2)); until [ -e go ]; do sleep 0.1; done; seq 30000; sleep 600"
    id = store.call("execution.queue", {"code": code, "language": "bash"})["id"]
    store.call("execution.wait", {"id": id, "timeoutSeconds": 0.1})

    async with dashboard_of(store, "Jobs", SMALL) as person:
        await person.sees("running", "│ 42")
        (store.project / "go").touch()
        await person.sees("29999")

        await person.press("x")
        await person.sees("Cancel this job?")
        await person.press("y")
        await person.sees("cancelled")

    assert store.call("execution.status", {"id": id})["status"] == "cancelled"


async def test_projects_are_scanned_and_chosen(store):
    write(store.project, {"src/cart.py": CART, "pyproject.toml": '[project]\nname = "shop"\n'})

    async with dashboard_of(store, "Projects") as person:
        await person.sees("No projects yet")
        await person.press("s")
        await person.sees("100 of 100", "src/cart.py", "python")

        store.remember(PRICES, project="zoo")
        await person.press("r")
        await person.sees("Projects (2)")
        await person.press("j")
        await person.sees("Its files are not indexed")

        await person.press("u")
        await person.waits_until(lambda: person.screen.split("\n")[0].rstrip().endswith("zoo"))
        await person.press("1")
        await person.sees(PRICES, "not checked here")


async def test_a_policy_is_tried_and_run(store):
    store.remember(PRICES, importance=90)

    async with dashboard_of(store, "Maintenance") as person:
        await person.clicks("tiers ")
        await person.sees("Rebalance the hot", "next run  due")
        await person.press("d")
        await person.sees("would do: made hot: 1")
        assert store.list().items[0].tier == "warm"

        await person.press("n")
        await person.sees("outcome   made hot: 1")

    assert store.list().items[0].tier == "hot"


async def test_a_rule_is_added_edited_and_dropped(store):
    store.call("rule.add", {"content": "Always indent with tabs"})

    async with dashboard_of(store, size=SMALL) as person:
        await person.sees("stated     Always indent with tabs", "remembered 1")
        await person.press("3")
        await person.sees("by      you")

        await person.press("a", *"No pi", "ctrl+s")
        await person.sees("Added", "│ No pi")
        await person.press("e", "end", "p", "ctrl+s")
        await person.sees("│ No pip")

        await person.press("x")
        await person.sees("Dropped: No pip", "│ Always indent with tabs")
        await person.press("A")
        await person.sees("dropped No pip")

    assert [r["content"] for r in store.call("rule.list")["items"]] == ["Always indent with tabs"]
