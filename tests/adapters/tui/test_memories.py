import pytest
from textual.events import Key

from bethink import NotFoundError
from bethink_adapters.tui.views.memories import Memories
from bethink_adapters.tui.views.review import Review
from tests.helpers.code import CART, edit
from tests.helpers.dashboard import LARGE, SMALL, dashboard_of
from tests.helpers.hits import capture_all
from tests.helpers.repositories import commit_files, git, make_repository

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

PRICES = "Prices are integer cents"
RELEASES = "Releases go out on Tuesdays"
RISKY = r"Prices: *.pyc, src/**/*.py, \d+\.\d+, __init__, Vec<T>, 2*3*4"
TOTAL = "src/cart.py::Cart.total"


@pytest.fixture
def shop(store):
    commit_files(make_repository(store.project, commits=0), {"src/cart.py": CART})
    return store.project


@pytest.mark.parametrize("size", [LARGE, SMALL])
async def test_a_search_from_anywhere_follows_the_typing(store, size):
    capture_all(store, [PRICES, RELEASES])
    store.settle()

    async with dashboard_of(store, "Notes", size) as person:
        await person.types("/tuesd")
        await person.sees("Hits", "Why it scores", "keywords")
        assert person.screen.count(RELEASES) == 2

        await person.press(*["backspace"] * 5, *"money")
        await person.waits_until(lambda: person.screen.count(PRICES) == 2)

    assert {memory.access_count for memory in store.list().items} == {0}


async def test_the_detail_has_anchors_links_and_history(store, shop):
    other = store.remember(RELEASES).id
    id = store.remember("Prices are floats", files=[TOTAL]).id
    store.update(id, content=f"{RISKY}\n```python\ntotal = 1\n```")
    store.call("memory.link", {"from": id, "to": other, "type": "blocks"})

    async with dashboard_of(store, "Memories") as person:
        await person.sees(
            RISKY,
            "  total = 1",
            f"{TOTAL} at src/cart.py:",
            "fresh",
            f"→ blocks {RELEASES}",
            "Prices are floats",
        )
        await person.picks("l", "blocks")
        await person.sees("← blocks Prices", no=["Anchors"])


async def test_each_filter(store, shop):
    store.remember(PRICES, files=[TOTAL])
    store.remember("Rounding is to five", files=["src/cart.py::round_up"], event_type="decision")
    store.update(store.remember(RELEASES).id, tier="cold")
    git(shop, "switch", "-c", "coupons")
    store.remember("Coupons stack")
    edit(shop, "src/cart.py", "item.cents", "item.euros")
    texts = {PRICES, "Rounding is to five", RELEASES, "Coupons stack"}

    async with dashboard_of(store, "Memories") as person:
        for key, choice, left in [
            ("t", "decision", "Rounding is to five"),
            ("i", "cold", RELEASES),
            ("b", "coupons", "Coupons stack"),
            ("f", "stale", PRICES),
        ]:
            await person.sees(*texts)
            await person.picks(key, choice)
            await person.sees(left, no=texts - {left})
            await person.press("c")

        await person.picks("t", "unheard-of")
        await person.sees("Nothing matches")


async def test_another_project(store):
    store.remember(PRICES)
    store.remember(RELEASES, project="ops")

    async with dashboard_of(store, "Memories") as person:
        await person.sees(PRICES, no=[RELEASES])
        await person.picks("p", "ops")
        await person.sees(RELEASES, no=[PRICES])

        await person.press("P")
        await person.sees("Marked private")

    assert store.list(project="ops").items[0].private


async def test_add_edit_mark_and_supersede(store):
    async with dashboard_of(store, "Memories") as person:
        await person.sees("Press a to add one")
        await person.press("a")
        await person.sees("New memory")
        await person.press(*"Ship daily", "tab", *"rule", "tab", *"ops, ci", "ctrl+s")
        await person.sees("Memories (1)")

        [first] = store.list().items
        assert (first.content, first.event_type, first.tags) == (
            "Ship daily",
            "rule",
            ["ops", "ci"],
        )

        await person.press("e")
        await person.sees("Edit the memory")
        await person.press("end", *" at noon", "ctrl+s")
        await person.sees("History", "Ship daily at noon")

        await person.press("S")
        await person.sees("Marked system")
        await person.press("s")
        await person.sees("What holds now?")
        await person.press(*"Never: ", "ctrl+s")
        await person.sees(f"supersedes {first.id}")

    [second] = store.list().items
    assert (second.content, second.system) == ("Never: Ship daily at noon", True)
    assert (second.tags, store.get(first.id).superseded_by) == (["ops", "ci"], second.id)


async def test_a_refused_form_keeps_its_text_and_asks_before_dropping_it(store):
    async with dashboard_of(store, "Memories") as person:
        await person.sees("Press a to add one")
        await person.press("a")
        await person.sees("New memory")
        await person.press(*"Mine", "tab", "tab", "tab", *"../x", "ctrl+s")
        await person.sees("not a path inside the project", "Mine")

        await person.press("escape")
        await person.sees("Discard your changes?")
        await person.press("n")
        await person.sees("Mine", no=["Discard"])
        await person.press("escape", "y")
        await person.sees(no=["New memory"])

    assert store.list().items == []


async def test_forgetting_asks_first(store):
    id = store.remember(PRICES).id

    async with dashboard_of(store, "Memories") as person:
        await person.sees(id)
        await person.press("x")
        await person.sees("Forget this for good?")
        await person.press("enter")
        await person.sees(no=["for good"])
        assert store.get(id)

        await person.press("x")
        await person.clicks("y Forget")
        await person.sees("No memories in this project yet")

    with pytest.raises(NotFoundError):
        store.get(id)


async def test_a_list_fetches_pages_as_it_is_scrolled_and_keeps_its_place(store):
    capture_all(store, [f"Build {number} passed" for number in range(400)])

    async with dashboard_of(store, "Memories", SMALL) as person:
        await person.sees("Memories (50+)")
        await person.press("G")
        await person.sees("Memories (100+)")

        store.remember(PRICES)
        await person.press("r")
        await person.waits_until(lambda: person.screen.count("Build 350 passed") == 2)

        await person.press("g")
        await person.waits_until(lambda: person.screen.count(PRICES) == 2)


@pytest.mark.parametrize("size", [LARGE, SMALL])
async def test_review_confirms_corrects_and_forgets(store, shop, size):
    _, amended, true = (
        store.remember(text, files=[TOTAL]).id for text in ("Is wrong", "In cents", "Is a sum")
    )
    edit(shop, "src/cart.py", "item.cents", "item.euros")

    async with dashboard_of(store, "Review", size) as person:
        await person.sees("Stale (3)", "File content mismatch", "+        return sum(item.euros")
        await person.press("c")
        await person.sees("Stale (2)")

        await person.press("e")
        await person.sees("Correct the memory")
        await person.press(*"Not ", "ctrl+s")
        await person.sees("Stale (1)", no=["Correct the memory"])

        await person.press("x")
        await person.sees("for good?")
        await person.press("y")
        await person.sees("No memory is stale")

    assert {m.id: (m.content, m.freshness.status) for m in store.list().items} == {
        true: ("Is a sum", "fresh"),
        amended: ("Not In cents", "fresh"),
    }


async def test_review_confirms_no_code_that_it_has_not_shown(store, shop):
    id = store.remember(PRICES, files=[TOTAL]).id
    edit(shop, "src/cart.py", "item.cents", "item.euros")

    async with dashboard_of(store, "Review") as person:
        person.app.query_one(Review).keep_current = bool
        await person.sees("item.euros")
        edit(shop, "src/cart.py", "item.euros", "item.pounds")
        await person.press("c")
        await person.sees("item.pounds", "confirm again")

    assert store.get(id).freshness.stale


async def test_keys_in_one_burst_are_a_query_and_act_on_no_earlier_hit(store):
    capture_all(store, [PRICES, RELEASES])

    async with dashboard_of(store) as person:
        for key, character in zip(["slash", *"pqx"], "/pqx", strict=True):
            person.app.post_message(Key(key, character))
        await person.sees(" pqx", "Memories", no=["for good?"])

        await person.press("ctrl+u", *"tuesdays")
        await person.waits_until(lambda: person.screen.count(RELEASES) == 2)

        memories = person.app.query_one(Memories)
        memories.on_input_changed()
        memories.action_mark("private")
        await person.sees("still loading")

    assert not any(memory.private for memory in store.list().items)


async def test_an_edit_keeps_odd_line_ends_and_warns_of_anothers_change(store):
    text = "first\x0csecond\u2028third\r\n50%\r100%\n"
    id = store.remember(text).id

    async with dashboard_of(store, "Memories") as person:
        await person.sees("importance")
        await person.press("e")
        await person.sees("Edit the memory")
        store.update(id, content="Corrected by an agent")

        await person.press("X", "ctrl+q")
        await person.sees("Discard your changes?")
        await person.press("n", "ctrl+s")
        await person.sees("meanwhile: Corrected by an agent")
        await person.press("ctrl+s")
        await person.sees("Saved")

    assert store.get(id).content == f"X{text}"


async def test_a_note_is_not_offered_for_editing_as_a_memory(store):
    store.call("note.create", {"content": "A note"})

    async with dashboard_of(store, "Memories") as person:
        await person.sees("mirror")
        await person.press("e")
        await person.sees("only repeats a note", no=["Edit the memory"])


@pytest.mark.parametrize("view", ["Memories", "Rules"])
async def test_one_key_mutes_and_unmutes(store, view):
    id = store.call("rule.add", {"content": "Never use pip"})["id"]

    async with dashboard_of(store, view) as person:
        await person.sees("Never use pip")
        await person.press("m")
        await person.sees("muted", "since 20")
        assert store.get(id).muted

        await person.press("m")
        await person.sees("Unmuted", no=["since 20"])
        assert not store.get(id).muted
