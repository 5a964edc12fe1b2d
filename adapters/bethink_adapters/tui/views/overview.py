"""Overview: how much there is, how it is doing, and what is going on."""

import time
from typing import Any

from rich.console import Group
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Container, Vertical
from textual.widgets import Sparkline, Static

from bethink import BethinkError, Client, InvalidInputError, NotFoundError, Page, Stats
from bethink.contracts.memory import Origin
from bethink_adapters.formatting.health import find_problems
from bethink_adapters.formatting.text import counted, format_bytes
from bethink_adapters.tui.calls import has_running_workers, start
from bethink_adapters.tui.rendering import bars, fields, line, plain, row
from bethink_adapters.tui.views import sharing
from bethink_adapters.tui.views.feed import FeedEntry, load_feed, share_one_of, show_one_of
from bethink_adapters.tui.widgets.detail import Detail
from bethink_adapters.tui.widgets.paged_list import PagedList
from bethink_adapters.tui.widgets.pane import Pane

_DAYS = 30
_MOST_CHECKED = 500
# Counting a large store takes time, so it gets at most this share of the server's.
_COUNTING_SHARE = 0.02
_LONGEST_PAUSE_SECONDS = 20
_SERIES: dict[str, list[Origin]] = {
    "remembered": ["deliberate", "mirror", "user"],
    "captured": ["hook", "import"],
}
_TIMED = {"search": "memory.search", "capture": "memory.capture", "hook": "capture.answerHook"}


class Overview(Pane):
    REFRESH_SECONDS = 2
    BINDINGS = [sharing.SHARE_KEY]

    def __init__(self, client: Client, project: str | None) -> None:
        super().__init__(client, project)
        self._totals, self._types = Detail("Memories"), Detail("By type")
        self._health = Detail("Health")
        self._sparklines = {name: (Static(), Sparkline([])) for name in _SERIES}
        self._feed: PagedList[FeedEntry] = PagedList("Live")
        self._next_count = 0.0

    def compose(self) -> ComposeResult:
        with Container(id="panels"):
            yield self._totals

            with Vertical(id="activity", classes="panel") as activity:
                activity.border_title = f"Last {_DAYS} days"
                for label, sparkline in self._sparklines.values():
                    yield from (label, sparkline)

            yield from (self._types, self._health)

        yield self._feed

    def on_mount(self) -> None:
        self._feed.open(load_feed(self))
        self._start_counting()

    def keep_current(self) -> None:
        self._feed.keep_current()
        if time.monotonic() > self._next_count and not has_running_workers(self, "counting"):
            self._start_counting()

    def reload(self) -> None:
        self._feed.reload()
        self._start_counting()

    def on_option_list_option_selected(self) -> None:
        if news := self._feed.current:
            self.attempt(show_one_of, self, news.memories)

    def action_share(self) -> None:
        if news := self._feed.current:
            self.attempt(share_one_of, self, news.memories)

    def _start_counting(self) -> None:
        start(self, "counting", self._count)

    async def _count(self) -> None:
        started = time.monotonic()

        try:
            status = await self.ask(dict[str, Any], "system.status")
            self._show_health(status)
            await self._count_memories(status)
            await self._count_activity()
        except BethinkError as error:
            self._totals.show(plain(str(error), "red"))

        pause = min((time.monotonic() - started) / _COUNTING_SHARE, _LONGEST_PAUSE_SECONDS)
        self._next_count = started + pause

    async def _count_memories(self, status: dict[str, Any]) -> None:
        stats = await self.ask(Stats, "memory.stats", project=self.project)
        nothing = Text("None yet", "dim")
        self._types.show(bars(stats.memories_by_type) if stats.memories_by_type else nothing)

        tiers = (f"{stats.memories_by_tier.get(t, 0):,} {t}" for t in ("hot", "warm", "cold"))
        totals: dict[str, str | Text | None] = {
            "total": row(Text(f"{stats.total_memories:,}", "bold"), _size(stats)),
            "tiers": ", ".join(tiers),
            "stale": await self._stale(),
            "shared": await self._shared(status),
            "backlog": _backlog(stats, status),
        }
        self._totals.show(fields(totals))

    async def _stale(self) -> Text:
        request = {"limit": _MOST_CHECKED, "project": self.project}
        try:
            page = await self.ask(Page[Any], "memory.check", **request)
        except (NotFoundError, InvalidInputError):  # git is off, or this is another project
            return Text("not checked here", "dim")

        count = Text(f"{len(page.items):,}", "bold yellow" if page.items else "green")
        return row(count, Text(f"of the latest {_MOST_CHECKED}", "dim") if page.next else None)

    async def _shared(self, status: dict[str, Any]) -> Text | None:
        try:
            suggested = len(await sharing.suggestions(self))
        except InvalidInputError:  # sharing is off, or this is another project
            return None

        hint = Text(f", {suggested} suggested (W)", "cyan") if suggested else ""
        return Text.assemble(counted(status["sharing"]["files"], "file"), hint)

    async def _count_activity(self) -> None:
        request = {"periods": _DAYS, "project": self.project}
        of = (await self.ask(dict[str, Any], "memory.activity", **request))["byOrigin"]

        for name, (label, sparkline) in self._sparklines.items():
            days = [sum(day) for day in zip(*(of[origin] for origin in _SERIES[name]), strict=True)]
            label.update(Text.assemble((f"{name} ", "dim"), f"{sum(days):,}"))
            sparkline.data = days

    def _show_health(self, status: dict[str, Any]) -> None:
        problems = [line(f"{source}: {text}", "yellow") for source, text in find_problems(status)]
        plugins = counted(len(status["plugins"]), "plugin")
        verdict = counted(len(problems), "problem") if problems else "all well"
        state = Text(f"{plugins}, {verdict}", "bold yellow" if problems else "green")

        team, model = status.get("team"), status.get("embedder")
        facts = {
            "team": team and team.get("user") and f"connected as {team['user']}",
            "model": model["state"] if model and not team else None,
            **{name: _latency(status, operation) for name, operation in _TIMED.items()},
        }
        self._health.show(Group(state, fields(facts), *problems))


def _size(stats: Stats) -> Text:
    return Text(f"({format_bytes(stats.total_size)})", "dim")


def _backlog(stats: Stats, status: dict[str, Any]) -> Text:
    waiting = {
        "to embed": stats.pending_embeddings,
        "to distil": status.get("pendingDistilling"),
        "events": status["pendingEvents"],
        "jobs": status.get("executions", {}).get("queued"),
    }
    listed = ", ".join(f"{number:,} {what}" for what, number in waiting.items() if number)
    return Text(listed, "yellow") if listed else Text("none", "green")


def _latency(status: dict[str, Any], operation: str) -> Text:
    if not (timing := status.get("operations", {}).get(operation)):
        return Text("not timed yet", "dim")

    return Text.assemble(f"{timing['p50Ms']:.0f} ms", (f", p95 {timing['p95Ms']:.0f}", "dim"))
