import asyncio

import pytest

from bethink_adapters.tui.app import Dashboard
from bethink_adapters.tui.views.memories import Memories
from tests.helpers.dashboard import dashboard_of
from tests.helpers.waiting import HANG_SECONDS

pytestmark = [pytest.mark.anyio, pytest.mark.slow]


async def until(condition):
    """A person's waiting would also wait for the busy handler."""
    async with asyncio.timeout(HANG_SECONDS):
        while not condition():
            await asyncio.sleep(0.01)


async def test_it_follows_rows_that_arrive_while_the_last_ones_are_handled(store, monkeypatch):
    first, second = (store.remember(text).id for text in ("Use tabs", "Ship on Tuesdays"))
    is_busy, may_go_on = asyncio.Event(), asyncio.Event()

    async def take_long(self):
        is_busy.set()
        await may_go_on.wait()

    async with dashboard_of(store, "Memories") as person:
        await person.sees(f"─ {second}", "importance")
        memories = person.app.query_one(Memories)
        monkeypatch.setattr(
            Dashboard, "on_option_list_option_highlighted", take_long, raising=False
        )

        try:
            memories.look_up(first)
            await until(lambda: is_busy.is_set() and f"─ {first}" in person.screen)

            memories.look_up(second)
            await until(lambda: f"─ {second}" in person.screen)
        finally:
            may_go_on.set()

        await person.sees("Hits (1)", "Ship on Tuesdays", no=["Use tabs"])
