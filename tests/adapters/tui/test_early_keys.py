"""What is typed while the dashboard still waits for the server."""

import asyncio
import threading
from contextlib import asynccontextmanager

import pytest
from textual.events import Key, Paste
from textual.widgets import Input

from bethink import Wrapper, hookimpl
from bethink_adapters.tui.launch import make_dashboard
from bethink_adapters.tui.widgets.paged_list import PagedList
from tests.helpers.dashboard import LARGE, Person

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

# Each of these letters is also the key of an action.
WORD = "quipxes"


@pytest.fixture
def opening(start):
    """The server answers only once the test lets it."""
    answers = threading.Event()

    class Slow:
        @hookimpl
        def bethink_wrappers(self):
            yield Wrapper("system.operations", lambda r, _, run: answers.wait() and run(r))

    store = start('enable = ["slow"]', plugins={"slow": Slow()})
    store.remember(f"The {WORD} are counted nightly")
    store.remember("Prices are integer cents")

    @asynccontextmanager
    async def opened():
        app = make_dashboard(store.host.plugins, store)
        async with app.run_test(size=LARGE) as pilot:
            yield Person(pilot), answers.set

            app.exit()
            while app.is_running:
                await asyncio.sleep(0.01)

    yield opened
    answers.set()


@pytest.mark.parametrize("enter", ["enter", "ctrl+j"])
async def test_a_search_is_kept_and_its_letters_fire_nothing(opening, enter):
    async with opening() as (person, let_it_answer):
        await person.press("/", *WORD, "z", "backspace", enter)
        assert "Overview" not in person.screen

        let_it_answer()

        await person.sees("Hits", "counted nightly")
        await person.waits_until(lambda: isinstance(person.app.focused, PagedList))
        assert person.app.query_one("#search", Input).value == WORD
        assert len(person.app.screen_stack) == 1


async def test_later_keys_stay_behind_the_early_ones(opening):
    async with opening() as (person, let_it_answer):
        await person.press("3", "/")
        person.app.post_message(Paste(WORD[:3]))

        let_it_answer()
        for letter in WORD[3:]:
            person.app.post_message(Key(letter, letter))

        await person.sees("Hits", "counted nightly")
        await person.waits_until(lambda: person.app.query_one("#search", Input).value == WORD)


@pytest.mark.parametrize("keys", [["2", "q"], ["/", "a", "ctrl+q"]])
async def test_quitting_does_not_wait_for_the_server(opening, keys):
    async with opening() as (person, _):
        await person.press(*keys)

        assert person.app.return_code == 0
