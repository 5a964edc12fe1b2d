"""Counts what happens to each project's memories, by day. It uses only Bethink's public API."""

from collections.abc import Iterator
from datetime import timedelta

from bethink import (
    Caller,
    Event,
    Host,
    Migration,
    Operation,
    Page,
    Projects,
    Record,
    Request,
    Settings,
    Storage,
    View,
    hookimpl,
)

_ADD_TO_COUNT = """
    ON CONFLICT (project, day, event) DO UPDATE SET times = activity_days.times + excluded.times
"""


class ActivitySettings(Settings, frozen=True):
    days: int = 7

    def __post_init__(self) -> None:
        if not 1 <= self.days <= 3650:
            raise ValueError("days must be from 1 to 3650")


class Report(Request):
    project: str | None = None


class Count(Record):
    day: str
    event: str
    times: int


@hookimpl
def bethink_settings() -> type[Settings]:
    return ActivitySettings


@hookimpl
def bethink_migrations() -> Iterator[Migration]:
    yield Migration(
        "create_days",
        """
        CREATE TABLE activity_days (
            project TEXT NOT NULL,
            day TEXT NOT NULL,
            event TEXT NOT NULL,
            times INTEGER NOT NULL,
            PRIMARY KEY (project, day, event)
        )
        """,
    )


@hookimpl
def bethink_event(host: Host, event: Event) -> None:
    if event.name.startswith("memory.") and event.data["project"]:
        host.use(Storage).execute(
            f"INSERT INTO activity_days VALUES (?, ?, ?, 1) {_ADD_TO_COUNT}",
            [event.data["project"], host.clock.now().date().isoformat(), event.name],
        )


@hookimpl
def bethink_merge_projects(host: Host, source: str, target: str) -> None:
    storage = host.use(Storage)
    storage.execute(
        "INSERT INTO activity_days SELECT ?, day, event, times FROM activity_days"
        f" WHERE project = ? {_ADD_TO_COUNT}",
        [target, source],
    )
    storage.execute("DELETE FROM activity_days WHERE project = ?", [source])


@hookimpl
def bethink_operations(host: Host) -> Iterator[Operation]:
    def report(request: Report, caller: Caller) -> Page[Count]:
        project = host.use(Projects).find(caller, request.project)
        since = host.clock.now().date() - timedelta(days=host.settings(ActivitySettings).days)

        rows = host.use(Storage).query(
            "SELECT day, event, times FROM activity_days WHERE project = ? AND day > ?"
            " ORDER BY day DESC, event",
            [project, since.isoformat()],
        )
        return Page(items=[Count(*row) for row in rows])

    yield Operation(
        name="activity.report",
        summary="Count what happened to this project's memories in the last days.",
        access="read",
        request=Report,
        result=Page[Count],
        handler=report,
    )


@hookimpl
def bethink_views() -> Iterator[View]:
    yield View("Activity", "activity.report")
