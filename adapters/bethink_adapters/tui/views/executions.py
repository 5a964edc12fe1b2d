"""Executions: jobs, with their output as it comes."""

from collections.abc import Iterable

from rich.text import Text
from textual.binding import Binding
from textual.widget import Widget

from bethink import Client, Execution, Page
from bethink.contracts.execution import Output
from bethink_adapters.formatting.text import format_bytes
from bethink_adapters.tui.calls import has_running_workers
from bethink_adapters.tui.rendering import (
    LONGEST_SHOWN,
    age,
    cell,
    fields,
    line,
    plain,
    row,
    section,
)
from bethink_adapters.tui.widgets.detail import Detail
from bethink_adapters.tui.widgets.dialogs import Confirm
from bethink_adapters.tui.widgets.paged_list import Source
from bethink_adapters.tui.widgets.pane import Browser

_STYLES = {"queued": "dim", "running": "bold cyan", "completed": "green", "cancelled": "yellow"}
_UNFINISHED = ("queued", "running")
_TAIL = LONGEST_SHOWN // 2
_NO_JOBS = (
    "No jobs in this project yet.\n\nStart one with `bethink run FILE`. Agents start them with"
    " the tool run-code."
)


class Executions(Browser[Execution]):
    TITLE = "Jobs"
    REFRESH_SECONDS = 1
    BINDINGS = [Binding("x", "cancel", "Cancel", tooltip="Cancel this job")]

    def __init__(self, client: Client, project: str | None) -> None:
        super().__init__(client, project)
        self._output = Detail("Output")
        # Which attempt of which job is shown, and how much of each stream lies before its tail.
        self._followed = ("", 0)
        self._skipped = {"stdoutFrom": 0, "stderrFrom": 0}

    def beside(self) -> Iterable[Widget]:
        self.detail.can_focus = False
        return [self.detail.add_class("summary"), self._output]

    def source(self) -> Source[Execution]:
        return Source(
            fetch=self.pages(Page[Execution], "execution.list", limit=50, project=self.project),
            row=_job_row,
            if_empty=_NO_JOBS,
        )

    def keep_current(self) -> None:
        super().keep_current()

        job = self.listing.current
        if job and job.status in _UNFINISHED and not has_running_workers(self, "side"):
            self.refresh_side()

    async def describe(self, item: Execution) -> None:
        self.detail.set_title(item.id)
        self.detail.show(fields(_facts(item)))

        if is_new := (item.id, item.attempts) != self._followed:
            self._followed = item.id, item.attempts
            self._skipped = dict.fromkeys(self._skipped, 0)

        request = {"id": item.id, "project": self.project, **self._skipped}
        output = await self.ask(Output, "execution.output", **request)
        was_at_the_end = self._output.scroll_y >= self._output.max_scroll_y

        self._show(output)
        if is_new or was_at_the_end:
            self._output.scroll_end(animate=False)

    def action_cancel(self) -> None:
        self.with_current(self._cancel)

    def _show(self, output: Output) -> None:
        self._skipped["stdoutFrom"] += max(len(output.stdout) - _TAIL, 0)
        self._skipped["stderrFrom"] += max(len(output.stderr) - _TAIL, 0)

        stdout, stderr = output.stdout[-_TAIL:].rstrip(), output.stderr[-_TAIL:].rstrip()
        earlier = Text("`bethink jobs output` has what came before", "dim italic")
        files = (line(f"{file.name} ({format_bytes(file.size)})") for file in output.artifacts)

        self._output.show(
            earlier if any(self._skipped.values()) else None,
            plain(stdout) if stdout or stderr else Text("Nothing has been printed", "dim"),
            plain(stderr, "red"),
            Text("The output was cut at its limit", "yellow") if output.truncated else None,
            section("Artifacts", files),
        )

    async def _cancel(self, job: Execution) -> None:
        if job.status not in _UNFINISHED:
            self.tell("This job has ended")
        elif await self.app.push_screen_wait(Confirm("Cancel this job?", job.preview, "Cancel it")):
            await self.change("Cancelled", "execution.cancel", id=job.id)


def _job_row(job: Execution) -> Text:
    return row(
        age(job.queued_at), cell(job.status, 9, _STYLES.get(job.status, "red")), line(job.preview)
    )


def _facts(job: Execution) -> dict[str, str]:
    used = [
        job.language,
        job.wall_seconds is not None and f"{job.wall_seconds:.1f} s",
        job.peak_memory_bytes and format_bytes(job.peak_memory_bytes),
    ]
    return {"state": job.reason or job.status, "ran": ", ".join(str(part) for part in used if part)}
