"""What holds for the dashboard as a whole."""

import os
import signal
import threading
from contextlib import closing

import pytest
from textual.widgets import Static

from bethink import Client, ConfigError, Operation, Page, Request, View, Wrapper, hookimpl
from bethink.home import Home
from bethink.loading import Plugins
from bethink_adapters.tui.app import ConnectionLost
from bethink_adapters.tui.connections import ConnectionPool
from bethink_adapters.tui.launch import make_dashboard
from tests.helpers.dashboard import LARGE, SMALL, dashboard_of, driving
from tests.helpers.jobs import ENABLED

pytestmark = [pytest.mark.anyio, pytest.mark.slow]

PRICES = "Prices are integer cents"
NASTY = "[bold]a[/x]\x1b[2J\x9b\u202e[@click=app.quit]b"
SHOWN = r"[bold]a[/x]\x1b[2J\x9b\u202e[@click=app.quit]b"


async def test_every_empty_view_says_how_to_fill_it(start):
    async with dashboard_of(start(ENABLED), size=SMALL) as person:
        for advice in [
            "bethink setup",
            "Press a to add",
            "No rules yet",
            "anchored to changes",
            "Connect your agents",
            "Press a to write",
            "A bot stores",
            "bethink run FILE",
            "The first memory",
        ]:
            await person.sees(advice)
            await person.press("]")


async def test_the_project_name_covers_no_tab(start):
    store, name = start(ENABLED), "shop-front-and-checkout"
    store.remember(PRICES, project=name)

    async with dashboard_of(store, size=SMALL, project=name) as person:
        await person.sees("Overview Memories", "Projects Maintenance", name[:20])

        await person.pilot.resize_terminal(*LARGE)
        await person.waits_until(lambda: name[:20] in person.screen.split("\n")[0])

        await person.pilot.resize_terminal(*SMALL)
        await person.sees("Overview Memories", "Projects Maintenance")
        await person.clicks("Maintenance")
        await person.sees("rescore")


async def test_a_disabled_plugin_has_no_view(start):
    store = start('disable = ["chat", "git", "sessions", "capture"]')
    store.remember(PRICES)

    async with dashboard_of(store) as person:
        await person.sees(PRICES, "not checked here", "Notes")
        tabs = person.screen.split("\n")[0]

    assert [name for name in ("Chats", "Review", "Sessions", "Jobs") if name in tabs] == []


class Outsider:
    class Paging(Request):
        cursor: str | None = None

    @hookimpl
    def bethink_operations(self):
        def terms(request: self.Paging, caller) -> Page[dict]:
            last = request.cursor is not None
            term = {"term": "VAT" if last else "SKU", "meaning": NASTY}
            return Page(items=[term], next=None if last else "more")

        yield Operation.of(terms, "glossary.list", "read", "List the terms.")

    @hookimpl
    def bethink_views(self):
        def own(client, project):
            return Static(f"{client.stats(project=project).total_memories} in all")

        yield View("Glossary", "glossary.list")
        yield View("Count", "memory.stats", own)
        yield View("Broken", "memory.stats", lambda client, project: 1 / 0)
        yield View("Odd", "memory.stats")


async def test_a_plugin_adds_views(start):
    store = start('enable = ["outsider"]', plugins={"outsider": Outsider()})
    store.remember(PRICES)

    async with dashboard_of(store, "Glossary") as person:
        await person.sees("SKU", "VAT", SHOWN)

        for view, shown in [
            ("Count", "1 in all"),
            ("Broken", "The view Broken failed to open: ZeroDivisionError"),
            ("Odd", "memory.stats gave an unexpected result"),
        ]:
            await person.clicks(view)
            await person.sees(shown)


async def test_stored_text_is_shown_as_text(start):
    store, name = start(ENABLED), "[/x][bold]"
    where = {"project": name}
    id = store.remember(NASTY, event_type=name, tags=[name], **where).id
    store.call("note.create", {"content": NASTY, "title": name, **where})
    store.call("chat.add", {"chatId": name, "role": "user", "content": NASTY})
    store.call("session.create", {"id": name, "agent": name, **where})
    job = store.call("execution.queue", {"code": f"print({NASTY!r})", "sandbox": False})
    store.call("execution.wait", {"id": job["id"]})

    async with dashboard_of(store, project=name) as person:
        for key, shown in [("1", SHOWN), ("2", SHOWN), ("5", name), ("6", SHOWN), ("7", SHOWN)]:
            await person.press(key)
            await person.sees(shown, no=["\x1b", "\x9b", "\u202e", "Loading"])

        await person.press("slash", *id, "enter")
        await person.sees("Hits (1)", f"tags        {name}")

        for key, title in [("x", "for good?"), ("t", "Type to narrow"), ("e", "Edit the memory")]:
            await person.press(key)
            await person.sees(title, no=["\x1b", "\x9b", "\u202e"])
            await person.press("escape" if key != "e" else "!")
            await person.sees(no=[title] * (key != "e"))

        await person.press("ctrl+s")
        await person.sees("History")

        await person.picks("p", "project")
        await person.sees("Press a to add")
        await person.press("8")
        await person.sees(f"│ {SHOWN}")

    assert store.get(id, **where).content == f"!{NASTY}"


async def test_help_the_palette_and_the_light_theme(store):
    store.remember(PRICES)

    async with dashboard_of(store, "Memories", SMALL) as person:
        await person.sees("e Edit", "q Quit")
        await person.press("?")
        await person.sees("Mark it private")
        await person.press("escape", "T")
        await person.waits_until(lambda: not person.app.current_theme.dark)

        await person.press("ctrl+p", *"private")
        await person.sees("Mark it private", no=["Add a memory"])
        await person.press("enter")
        await person.sees("Marked private")


@pytest.mark.parametrize(
    ("config", "message"),
    [('disable = ["tui"]', "disable names tui"), ('plugins.tui.theme = "lihgt"', "mean light")],
)
def test_mistakes_in_the_config(start, config, message):
    store = start(config)

    with pytest.raises(ConfigError, match=message):
        make_dashboard(store.host.plugins, store)


async def test_an_unknown_project_ends_it(store):
    app = make_dashboard(store.host.plugins, store, "nowhere")
    await app.run_async(headless=True)

    assert app.return_code == 1


async def test_a_call_that_hangs_holds_up_nothing(start):
    release = threading.Event()

    class Slow:
        @hookimpl
        def bethink_wrappers(self):
            yield Wrapper("memory.stats", lambda request, _, run: release.wait() and run(request))

    store = start('enable = ["slow"]', plugins={"slow": Slow()})
    store.remember(PRICES)

    async with dashboard_of(store, "Memories") as person:
        await person.sees("Memories (1)", "importance")
        release.set()
        await person.press("1")
        await person.sees("1 warm")


@pytest.fixture
def connected(program, monkeypatch):
    """The dashboard as `bethink tui` makes it."""
    monkeypatch.chdir(program.project)
    home = Home.find(path=program.home)

    with closing(ConnectionPool(home)) as connections:

        def connected():
            app = make_dashboard(Plugins(home), Client(connections))
            connections.on_loss = lambda: app.post_message(ConnectionLost())
            return driving(app, "Memories")

        yield connected


async def test_a_dead_server_is_told_of_and_replaced(program, connected):
    program.run("remember", PRICES)

    async with connected() as person:
        await person.sees("Memories (1)")
        os.kill(pid := program.server_pid(), signal.SIGSTOP)
        await person.sees("does not answer")

        program.configure('ranker = "unheard-of"')
        os.kill(pid, signal.SIGKILL)
        await person.sees("no plugin named unheard-of", "Trying again", PRICES)

        program.configure("")
        await person.sees("is back", no=["Trying again"])
        await person.press("P")
        await person.sees("Marked private")


async def test_without_a_server(program, connected):
    program.configure("shared = false")
    program.run("remember", PRICES)

    async with connected() as person:
        await person.sees("Memories (1)")

    assert program.server_pid() is None
