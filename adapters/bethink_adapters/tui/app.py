"""The frame around the views: tabs, the project, and the state of the connection."""

import time
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from rich.text import Text
from textual.app import App, ComposeResult, SystemCommand
from textual.binding import Binding
from textual.events import Event
from textual.filter import LineFilter
from textual.message import Message
from textual.screen import Screen
from textual.widget import Widget
from textual.widgets import ContentSwitcher, Footer, Input, Static, Tab, Tabs, TextArea

from bethink import BethinkError, Client, ForbiddenError, NotFoundError, Page, PluginError, View
from bethink.contracts.project import Project
from bethink_adapters.formatting.text import safe
from bethink_adapters.tui import keys, themes
from bethink_adapters.tui.calls import ask, has_running_workers, start
from bethink_adapters.tui.early_keys import EarlyKeys
from bethink_adapters.tui.rendering import NoControlCodes, line, plain
from bethink_adapters.tui.views.memories import Memories
from bethink_adapters.tui.views.records import Records
from bethink_adapters.tui.widgets.dialogs import Picker
from bethink_adapters.tui.widgets.form import Form
from bethink_adapters.tui.widgets.paged_list import PagedList
from bethink_adapters.tui.widgets.pane import Browser, Pane, ShowMemory, UseProject
from bethink_adapters.tui.widgets.top_bar import TopBar

_HEARTBEAT_SECONDS = 2
_PATIENCE_SECONDS = 5
_NO_CONTROL_CODES = NoControlCodes()


class ConnectionLost(Message):
    """The server has gone. The client is starting another."""


class Dashboard(App[None]):
    TITLE = "Bethink"
    CSS_PATH = "app.tcss"
    AUTO_FOCUS = "Input, PagedList, Detail"
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (120, "-wide")]
    BINDINGS = [
        Binding("slash", "search", "Search", tooltip="Search the memories", priority=True),
        Binding("p", "pick_project", "Project", tooltip="Choose another project"),
        Binding("question_mark", "help", "Help", tooltip="List the keys"),
        Binding("q", "quit", "Quit"),
        Binding("r", "refresh_view", "Refresh", show=False),
        Binding("W", "suggest", "List the memories that are worth sharing", show=False),
        Binding("T", "toggle_light", "Switch between dark and light", show=False),
        Binding("right_square_bracket", "turn(1)", "Go to the next view", show=False),
        Binding("left_square_bracket", "turn(-1)", "Go to the previous view", show=False),
        *(Binding(key, f"go({place})", show=False) for place, key in enumerate("1234567890")),
    ]

    def __init__(self, client: Client, views: Sequence[View], project: str | None = None) -> None:
        super().__init__()
        self._client, self._offered, self._project = client, views, project
        self._views: list[View] = []
        # The fields of each operation.
        self._operations: dict[str, list[str]] = {}
        self._built: dict[int, Widget] = {}
        self._place = 0
        self._asked_at = 0.0
        self._early_keys = EarlyKeys(self)

        self._tabs = Tabs()
        self._tabs.can_focus = False
        self._top = TopBar(self._tabs)
        self._switcher = ContentSwitcher()
        self._trouble = Static(id="trouble")

        self.register_theme(themes.DARK)
        self.register_theme(themes.LIGHT)
        self.ansi_theme_dark, self.ansi_theme_light = themes.DARK_TERMINAL, themes.LIGHT_TERMINAL

    def compose(self) -> ComposeResult:
        yield self._top
        yield self._trouble
        yield self._switcher
        yield Footer(compact=True)

    def on_mount(self) -> None:
        self._trouble.display = False
        self._check_connection()
        self.set_interval(_HEARTBEAT_SECONDS, self._check_connection)

    async def on_event(self, event: Event) -> None:
        if not self._early_keys.hold(event):
            await super().on_event(event)

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [*super().get_line_filters(), _NO_CONTROL_CODES]

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        if screen is self.screen_stack[0]:
            for node in filter(None, (self._built.get(self._place), self)):
                for binding in keys.bindings_of(node):
                    run = partial(self.run_action, binding.action, node)
                    key = f"Key: {self.get_key_display(binding)}"
                    yield SystemCommand(binding.tooltip or binding.description, key, run)

            for place, view in enumerate(self._views):
                yield SystemCommand(f"Go to {view.title}", "", partial(self.action_go, place))

        yield SystemCommand("Choose a theme", "", self.action_change_theme)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        """`/` has priority, so that it takes the focus before the keys behind it are handed out."""
        is_typing = isinstance(self.focused, Input | TextArea) or self.screen.is_modal
        return not (action == "search" and is_typing)

    async def action_quit(self) -> None:
        if isinstance(self.screen, Form) and self.screen.changes():
            self.screen.action_cancel()
        else:
            self.exit()

    async def action_go(self, place: int) -> None:
        if place >= len(self._views):
            return

        self._place = place
        self._tabs.active = f"tab-{place}"

        if view := self._built.get(place):
            self._switcher.current = view.id
            self._reload()
        else:
            view = self._built[place] = self._build(self._views[place])
            await self._switcher.add_content(view, id=view.id or f"view-{place}", set_current=True)

        parts = [*view.query(PagedList), *view.walk_children(Widget, with_self=True)]
        self.screen_stack[0].set_focus(next((part for part in parts if part.focusable), None))

    async def action_turn(self, step: int) -> None:
        if self._views:
            await self.action_go((self._place + step) % len(self._views))

    async def action_search(self) -> None:
        if memories := await self._memories():
            memories.start_search()

    async def action_suggest(self) -> None:
        is_there = isinstance(self._built.get(self._place), Memories)
        if memories := await self._memories():
            memories.show_suggestions(not (is_there and memories.is_suggesting))

    def action_refresh_view(self) -> None:
        view = self._built.get(self._place)
        if isinstance(view, Browser) and view.listing.is_long:
            view.start_over()
        else:
            self._reload()

    def _reload(self) -> None:
        if isinstance(view := self._built.get(self._place), Pane):
            view.reload()

    def action_help(self) -> None:
        title = self._views[self._place].title if self._views else ""
        self.push_screen(keys.help_for(self, title, self._built.get(self._place)))

    def action_toggle_light(self) -> None:
        self.theme = "light" if self.current_theme.dark else "dark"

    def action_pick_project(self) -> None:
        start(self, "picking", self._pick_project)

    async def on_tabs_tab_activated(self, event: Tabs.TabActivated) -> None:
        if event.tabs is self._tabs:
            place = int(self._tabs.active.removeprefix("tab-"))
            if place != self._place:
                await self.action_go(place)

    async def on_show_memory(self, event: ShowMemory) -> None:
        if memories := await self._memories():
            memories.look_up(event.id)

    async def on_use_project(self, event: UseProject) -> None:
        self._project, self._built = event.id, {}
        self._switcher.current = None
        await self._switcher.remove_children()

        await self.action_go(self._place)
        start(self, "heartbeat", self._reach_the_server)

    def on_connection_lost(self) -> None:
        self._show_trouble("The server has stopped. Starting another…")

    def _check_connection(self) -> None:
        if not has_running_workers(self, "heartbeat"):
            self._asked_at = time.monotonic()
            start(self, "heartbeat", self._reach_the_server)
        elif self._operations and time.monotonic() - self._asked_at > _PATIENCE_SECONDS:
            self._show_trouble("The server does not answer. Waiting…")

    async def _reach_the_server(self) -> None:
        try:
            if not self._operations:
                await self._open_views()
            await self._name_the_project()
        except BethinkError as error:
            self._show_trouble(f"Trying again… {error}")
            return

        if self._trouble.display:
            self._trouble.display = False
            self.notify("The connection was lost, and is back")
            self._reload()

    async def _open_views(self) -> None:
        listed = await ask(self._client, Page[dict[str, Any]], "system.operations")
        self._operations = {operation["name"]: operation["fields"] for operation in listed.items}
        self._views = [view for view in self._offered if view.operation in self._operations]

        for place, view in enumerate(self._views):
            await self._tabs.add_tab(Tab(line(view.title), id=f"tab-{place}"))
        await self.action_go(0)
        start(self, "early keys", self._early_keys.release)

    async def _name_the_project(self) -> None:
        try:
            found = await ask(self._client, Project, "project.get", project=self._project)
            name = line(found.name, "bold")
        except (NotFoundError, ForbiddenError) as error:
            if self._project:
                self.exit(return_code=1, message=plain(f"Error: {error}"))
            name = Text("no project", "dim")

        self._top.name_project(name)

    async def _pick_project(self) -> None:
        try:
            projects = (await ask(self._client, Page[Project], "project.list")).items
        except BethinkError as error:
            self.notify(safe(str(error)), markup=False, severity="error")
            return

        choices = {project.id: line(project.name) for project in projects}
        if not choices:
            self.notify("There is no project yet. The first memory makes one")
        elif chosen := await self.push_screen_wait(Picker("Project", choices)):
            self.post_message(UseProject(chosen))

    async def _memories(self) -> Memories | None:
        for place, view in enumerate(self._views):
            if view.title == Memories.TITLE:
                await self.action_go(place)
                return built if isinstance(built := self._built[place], Memories) else None

        return None

    def _build(self, view: View) -> Widget:
        if view.build is None:
            return Records(self._client, self._project, view, self._operations[view.operation])

        try:
            if not isinstance(built := view.build(self._client, self._project), Widget):
                raise PluginError("build must return a Textual widget")
        except Exception as error:
            failure = f"The view {view.title} failed to open: {type(error).__name__}: {error}"
            return Static(plain(failure, "red"))

        return built

    def _show_trouble(self, text: str) -> None:
        self._trouble.update(plain(text))
        self._trouble.display = True
