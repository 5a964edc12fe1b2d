"""Maintenance: each policy's last run, and running it now."""

from datetime import UTC, datetime
from typing import Any

from rich.text import Text
from textual.binding import Binding

from bethink import Page, Record
from bethink_adapters.formatting.maintenance import describe_outcome, describe_period
from bethink_adapters.formatting.text import absolute, relative
from bethink_adapters.tui.rendering import age, cell, fields, line, plain, row
from bethink_adapters.tui.widgets.paged_list import Source
from bethink_adapters.tui.widgets.pane import Browser


class ScheduledPolicy(Record):
    name: str
    summary: str
    every_seconds: float
    last_run: dict[str, Any] | None
    next_run_at: datetime


class Maintenance(Browser[ScheduledPolicy]):
    TITLE = "Policies"
    BINDINGS = [
        Binding("n", "run_now(False)", "Run now", tooltip="Run this policy now"),
        Binding("d", "run_now(True)", "Dry run", tooltip="See what this policy would do"),
    ]

    def source(self) -> Source[ScheduledPolicy]:
        return Source(
            fetch=lambda cursor: self.ask(Page[ScheduledPolicy], "maintenance.list"),
            row=_policy_row,
            key=lambda policy: policy.name,
            if_empty="No policy is active. Take some out of `disable` in the config.",
        )

    async def describe(self, item: ScheduledPolicy) -> None:
        last, is_due = item.last_run, item.next_run_at <= datetime.now(UTC)
        facts = {
            "every": describe_period(item.every_seconds),
            "last run": f"{absolute(_start_of(last))}, for {last['seconds']:.1f} s"
            if last
            else "never",
            "outcome": describe_outcome(last) if last else None,
            "next run": "due" if is_due else relative(item.next_run_at),
        }

        self.detail.set_title(item.name)
        self.detail.show(plain(item.summary), fields(facts))

    def action_run_now(self, dry_run: bool) -> None:
        async def run(policy: ScheduledPolicy) -> None:
            self.tell(f"Running {policy.name}…")
            try:
                ran = await self.ask(
                    dict[str, Any], "maintenance.run", name=policy.name, dryRun=dry_run
                )
            finally:
                self.reload()

            self.tell(
                f"{policy.name} {'would do' if dry_run else 'did'}: {describe_outcome(ran)}",
                seconds=8,
            )

        self.with_current(run)


def _start_of(run: dict[str, Any]) -> datetime:
    return datetime.fromisoformat(run["startedAt"])


def _policy_row(policy: ScheduledPolicy) -> Text:
    name = cell(policy.name, 10, "blue")
    if not (last := policy.last_run):
        return row(name, Text("never", "dim"))

    return row(
        name, age(_start_of(last)), line(describe_outcome(last), "red" if last["error"] else "")
    )
