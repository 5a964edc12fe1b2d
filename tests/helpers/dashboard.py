"""Drives the dashboard as a person would, and reads its screen."""

import asyncio
import time
from contextlib import asynccontextmanager

from bethink_adapters.tui.launch import make_dashboard
from tests.helpers.waiting import HANG_SECONDS

LARGE, SMALL = (160, 50), (80, 24)


class Person:
    def __init__(self, pilot):
        self.pilot, self.app, self.press = pilot, pilot.app, pilot.press
        pilot._wait_for_screen = self._wait_for_screen

    async def _wait_for_screen(self, timeout=HANG_SECONDS):
        """The pilot's own waits in vain for a widget that closes meanwhile, as a dialog does."""
        if not self.app.screen_stack:
            return False

        busy, deadline = set(), time.monotonic() + timeout
        widgets = [self.app, *self.app.screen.walk_children(with_self=True)]
        busy.update([w for w in widgets if w.call_later(lambda w=w: busy.discard(w))])

        while not (self.app._exception or all(w._closing or w._closed for w in busy)):
            assert time.monotonic() < deadline, f"still busy: {busy}"
            await asyncio.sleep(0.002)

        return True

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def waits_until(self, condition):
        deadline = time.monotonic() + HANG_SECONDS

        while not condition():
            assert self.app.is_running, "the dashboard has ended"
            assert time.monotonic() < deadline, f"it never happened:\n{self.screen}"
            await asyncio.sleep(0.05)

        await self.pilot.pause()

    async def sees(self, *texts, no=()):
        def is_so():
            screen = self.screen
            return all(text in screen for text in texts) and not any(text in screen for text in no)

        await self.waits_until(is_so)

    async def types(self, text):
        await self.press(*text)

    async def clicks(self, text):
        await self.sees(text)
        [y, *_] = [y for y, line in enumerate(self.screen.split("\n")) if text in line]
        await self.pilot.click(offset=(self.screen.split("\n")[y].index(text), y))

    async def picks(self, key, choice):
        await self.press(key)
        await self.sees("Type to narrow")
        await self.press(*choice, "enter")
        await self.sees(no=["Type to narrow"])


def _prolong_toasts(app):
    """On a busy machine, pressing a key can take longer than its toast lasts."""
    notify = app.notify
    app.notify = lambda message, **options: notify(message, **options | {"timeout": 600})


@asynccontextmanager
async def driving(app, view=None, size=LARGE):
    _prolong_toasts(app)
    app.animation_level = "none"

    async with app.run_test(size=size, notifications=True) as pilot:
        person = Person(pilot)
        await person.sees("Overview", "Live")

        if view:
            await person.clicks(view)
        yield person

        # Quitting ends the workers before the widgets go. Leaving `run_test` does the reverse.
        app.exit()
        while app.is_running:
            await asyncio.sleep(0.01)


def dashboard_of(store, view=None, size=LARGE, project=None):
    return driving(make_dashboard(store.host.plugins, store, project), view, size)
