"""Runs the plugins' background tasks."""

from collections.abc import Iterator

from bethink import Host, Migration, Service, Storage, Table, hookimpl
from bethink.contracts.scheduling import Scheduler
from bethink_plugins.maintenance.scheduler.threads import ThreadScheduler


@hookimpl
def bethink_migrations() -> Iterator[Migration]:
    yield Migration(
        "create_task_runs",
        "CREATE TABLE task_runs (name TEXT PRIMARY KEY, started_at INTEGER NOT NULL)",
    )


@hookimpl
def bethink_tables() -> Iterator[Table]:
    yield Table("task_runs", bookkeeping=True)


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    yield Service(Scheduler, lambda: ThreadScheduler(host.use(Storage), host.clock))


@hookimpl
def bethink_status(host: Host) -> dict[str, object]:
    scheduler = host.use(Scheduler)
    assert isinstance(scheduler, ThreadScheduler)
    return {"failingTasks": dict(scheduler.failures)}
