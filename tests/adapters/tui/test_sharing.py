import pytest

from tests.helpers.code import CART, edit
from tests.helpers.dashboard import SMALL, dashboard_of
from tests.helpers.repositories import commit_files, make_repository

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

PRICES = "Prices are integer cents"
FRIDAYS = ".bethink/memories/fridays.md"


def shared_texts(store):
    files = sorted(store.project.glob(".bethink/memories/*.md"))
    return [file.read_text().rpartition("---\n")[2].strip() for file in files]


async def test_a_suggestion_is_shared_corrected_and_unshared(store):
    commit_files(make_repository(store.project, commits=0), {"src/cart.py": CART})
    store.remember(PRICES, files=["src/cart.py::Cart.total"], event_type="decision")
    store.remember("My review is on Monday", private=True, event_type="decision")

    async with dashboard_of(store, size=SMALL) as person:
        await person.sees("0 files, 1 suggested (W)", "My review")
        await person.press("w")
        await person.sees("cannot be shared")

        await person.press("W")
        await person.sees("Worth sharing (1)", "as it is a decision", "w Share", "q Quit")
        await person.press("w")
        await person.sees("Nothing here seems worth sharing")
        assert shared_texts(store) == [PRICES]

        edit(store.project, "src/cart.py", "item.cents", "item.euros")
        person.app.clear_notifications()
        await person.press("4")
        await person.sees(f"shared: {PRICES}")
        await person.press("e")
        await person.sees("Correct the memory")
        await person.press("end", "!", "ctrl+s")
        await person.sees("No memory is stale")
        assert shared_texts(store) == [f"{PRICES}!"]

        person.app.clear_notifications()
        await person.press("W")
        await person.sees("Nothing here seems")
        await person.press("W")
        await person.sees("Memories (2)")
        await person.press("G", "x")
        await person.sees("Unshare this?")
        await person.press("y")
        await person.sees(f"decision   {PRICES}!", no=["shared:"])

    assert shared_texts(store) == []


async def test_a_rule_and_what_a_turn_decided_are_shared(store, claude):
    theirs = "---\ntype: rule\nauthor: '[b]Bob'\n---\nNever [/] on Fridays\x1b[2J\n"
    commit_files(make_repository(store.project, commits=0), {FRIDAYS: theirs})
    store.call("rule.add", {"content": "Always use uv"})
    claude().turn("Why do invoices come late?", "The mail queue is only flushed at midnight.")
    store.call("capture.drain")

    async with dashboard_of(store, "Rules") as person:
        await person.sees("[b]Bob shared: Never [/] on Fridays\\x1b[2J (fridays.md)")
        await person.press("w")
        await person.sees("shared: Always use uv (always-use-uv-", "Rules (2)")
        await person.press("e")
        await person.sees("Edit the memory")
        await person.press("end", "x", "ctrl+s")
        await person.sees("changed since shared: Always use uvx", "has the earlier text")
        await person.press("w")
        await person.sees("Updated", "Rules (2)", no=["changed since"])

        await person.press("2")
        await person.picks("t", "turn")
        await person.sees("Memories (1)", "Asked: Why")
        await person.press("w")
        await person.sees("in your own words")
        await person.press(*"Flush hourly", "ctrl+s")
        await person.sees("flush-hourly-", no=["in your own words"])

    assert shared_texts(store) == ["Always use uvx", "Flush hourly", "Never [/] on Fridays\x1b[2J"]


async def test_the_highlight_follows_a_memory_whose_file_is_listed_pages_further_down(store):
    make_repository(store.project)
    items = [{"eventType": "note", "content": f"Item {number}"} for number in range(120)]
    store.call("memory.captureBatch", {"items": items})
    store.remember(PRICES)

    async with dashboard_of(store, "Memories", SMALL) as person:
        await person.sees(PRICES, "Memories (")
        await person.press("w")
        await person.sees(f"shared: {PRICES}", "shared in")
