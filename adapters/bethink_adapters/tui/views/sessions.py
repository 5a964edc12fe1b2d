"""Sessions, each as a timeline."""

from collections.abc import Iterable

from rich.text import Text
from textual.widget import Widget
from textual.widgets import OptionList

from bethink import Client, Page, Session
from bethink_adapters.formatting.text import absolute, counted
from bethink_adapters.tui.rendering import age, cell, fields, row
from bethink_adapters.tui.views import sharing
from bethink_adapters.tui.views.feed import share_one_of, show_one_of
from bethink_adapters.tui.views.timeline import Step, load_timeline
from bethink_adapters.tui.widgets.paged_list import PagedList, Source
from bethink_adapters.tui.widgets.pane import Browser

_NO_SESSIONS = (
    "No sessions in this project yet.\n\nConnect your agents with `bethink setup`, and each of"
    " their sessions shows up here."
)


class Sessions(Browser[Session]):
    TITLE = "Sessions"
    BINDINGS = [sharing.SHARE_KEY]

    def __init__(self, client: Client, project: str | None) -> None:
        super().__init__(client, project)
        self._timeline: PagedList[Step] = PagedList("Timeline")
        self._followed: str | None = None

    def beside(self) -> Iterable[Widget]:
        self.detail.can_focus = False
        return [self.detail.add_class("summary"), self._timeline]

    def source(self) -> Source[Session]:
        return Source(
            fetch=self.pages(Page[Session], "session.list", limit=50, project=self.project),
            row=_session_row,
            if_empty=_NO_SESSIONS,
        )

    async def describe(self, item: Session) -> None:
        self.detail.set_title(item.id)
        self.detail.show(fields(_facts(item)))

        if item.id == self._followed:
            self._timeline.reload()
            return

        self._followed = item.id
        self._timeline.open(load_timeline(self, item.id))

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        if event.option_list is self._timeline and (step := self._timeline.current):
            self.attempt(show_one_of, self, step.memories)

    def action_share(self) -> None:
        if self._timeline.has_focus and (step := self._timeline.current):
            self.attempt(share_one_of, self, step.memories)
        else:
            self.tell("Press enter, and choose the turn to share")


def _session_row(session: Session) -> Text:
    return row(
        age(session.last_active_at),
        cell(session.agent or "no agent", 11, "blue"),
        cell(session.status, 7, "green" if session.status == "active" else "dim"),
        Text(counted(session.counters.interactions, "prompt")),
    )


def _facts(session: Session) -> dict[str, str]:
    of = session.counters
    ending = (
        f" until {absolute(session.ended_at)} ({session.end_reason})" if session.ended_at else ""
    )
    work = [
        f"{counted(of.file_reads, 'file')} read",
        f"{of.file_writes:,} changed",
        counted(of.executions, "command"),
        *([counted(of.tokens, "token")] if of.tokens else []),
    ]

    return {
        "time": absolute(session.started_at) + ending,
        "work": ", ".join(work),
        "memories": f"{of.memory_reads:,} read, {of.memory_writes:,} written",
    }
