"""Executions: runs queued code under limits."""

from collections.abc import Iterable, Iterator
from functools import partial

import msgspec

from bethink import (
    Execution,
    Executions,
    Exported,
    Host,
    Loader,
    Migration,
    Operation,
    Service,
    Settings,
    Storage,
    Table,
    Task,
    hookimpl,
)
from bethink_plugins.execution.jobs.desk import Desk
from bethink_plugins.execution.jobs.jobs import UNFINISHED, Jobs
from bethink_plugins.execution.jobs.outputs import Outputs
from bethink_plugins.execution.jobs.schema import MIGRATIONS
from bethink_plugins.execution.jobs.settings import ExecutionSettings
from bethink_plugins.execution.jobs.workers import Workers

_EXPORT_PAGE = 100


class ExportedExecution(Execution, kw_only=True):
    code: str


@hookimpl
def bethink_settings() -> type[Settings]:
    return ExecutionSettings


@hookimpl
def bethink_migrations() -> Iterable[Migration]:
    return MIGRATIONS


@hookimpl
def bethink_tables() -> Iterator[Table]:
    for name in ("executions", "execution_outputs", "execution_artifacts"):
        yield Table(name, restore=False)  # a job must not run again


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    yield Service(Workers, partial(Workers, host))
    yield Service(Executions, partial(Desk, host))


@hookimpl
def bethink_operations(host: Host) -> Iterator[Operation]:
    desk, of = host.use(Executions), Operation.of

    yield of(desk.queue, "execution.queue", "execute", "Queue code to be run.")
    yield of(desk.cancel, "execution.cancel", "execute", "Stop a job.", repeatable=True)
    yield of(desk.status, "execution.status", "read", "Describe a job.")
    yield of(desk.wait, "execution.wait", "read", "Wait for a job to end.")
    yield of(desk.output, "execution.output", "read", "Give what a job has printed so far.")
    yield of(desk.artifact, "execution.artifact", "read", "Fetch a file that a job wrote.")
    yield of(desk.listing, "execution.list", "read", "List the jobs, the latest first.")


@hookimpl
def bethink_tasks(host: Host) -> Iterator[Task]:
    workers = host.use(Workers)
    sweep = partial(Outputs(host).sweep, host.settings(ExecutionSettings).keep_days)

    yield Task(
        name="execution.dispatch",
        run=workers.poll,
        every_seconds=0.5,
        wake=workers.wake,
        is_busy=workers.is_busy,
    )
    yield Task(name="execution.tidy", run=workers.tidy, every_seconds=600, at_start=True)
    yield Task(name="execution.sweep", run=sweep, every_seconds=3600)


@hookimpl
def bethink_status(host: Host) -> dict[str, object]:
    counts = host.use(Storage).query(
        "SELECT status, count(*) FROM executions WHERE status IN ? GROUP BY status",
        [list(UNFINISHED)],
    )
    return {"executions": {"queued": 0, "running": 0, **dict(counts)}}


@hookimpl
def bethink_merge_projects(host: Host, source: str, target: str) -> None:
    update = "UPDATE executions SET project = ? WHERE project = ?"
    host.use(Storage).execute(update, [target, source])


@hookimpl
def bethink_export(host: Host) -> Iterator[Exported]:
    jobs, last = Jobs(host), ""

    while page := jobs.select("WHERE id > ? ORDER BY id LIMIT ?", [last, _EXPORT_PAGE]):
        for job in page:
            code = host.filter_text(jobs.work_of(job.id).code).text
            yield Exported("execution", ExportedExecution(**msgspec.structs.asdict(job), code=code))

        last = page[-1].id


@hookimpl
def bethink_loaders(host: Host) -> Iterator[Loader]:
    yield Loader("execution", ExportedExecution, lambda job: Jobs(host).load(job, job.code))
