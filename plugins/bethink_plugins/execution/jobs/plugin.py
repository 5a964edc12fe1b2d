"""Executions: runs queued code under limits."""

from collections.abc import Iterable, Iterator
from functools import partial

from bethink import (
    Eraser,
    Host,
    Loader,
    Memories,
    Operation,
    Projects,
    Service,
    Settings,
    Task,
    Timekeeper,
    hookimpl,
)
from bethink.contracts.execution import Executions
from bethink.contracts.project import Workspace
from bethink.contracts.storage import Migration, Storage, Table
from bethink.contracts.transfer import Exported
from bethink_plugins.execution.jobs.attempts import Attempt
from bethink_plugins.execution.jobs.eraser import erasers
from bethink_plugins.execution.jobs.job_queue import ExportedExecution, JobQueue
from bethink_plugins.execution.jobs.outputs import Outputs
from bethink_plugins.execution.jobs.schema import ARTIFACTS, JOBS, MIGRATIONS, OUTPUTS
from bethink_plugins.execution.jobs.service import ExecutionService
from bethink_plugins.execution.jobs.settings import ExecutionSettings
from bethink_plugins.execution.jobs.workers import Workers


@hookimpl
def bethink_settings() -> type[Settings]:
    return ExecutionSettings


@hookimpl
def bethink_migrations() -> Iterable[Migration]:
    return MIGRATIONS


@hookimpl
def bethink_tables() -> Iterator[Table]:
    yield from (JOBS, OUTPUTS, ARTIFACTS)


@hookimpl
def bethink_requires() -> Iterator[type]:
    yield from (Projects, Timekeeper)


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    settings, home = host.settings(ExecutionSettings), host.home

    def queue() -> JobQueue:
        storage, clock = host.use(Storage), host.clock
        outputs = Outputs(storage, clock, host.use(Timekeeper))
        memories = host.optional(Memories)
        return JobQueue(storage, clock, outputs, memories, host.filter_text, host.announce)

    def workers() -> Workers:
        storage, jobs = host.use(Storage), host.use(JobQueue)
        attempt = partial(Attempt, settings, home, storage, jobs, host.filter_text)
        return Workers(home, host.clock, jobs, settings.workers, attempt)

    def service() -> ExecutionService:
        storage, projects, jobs = host.use(Storage), host.use(Projects), host.use(JobQueue)
        return ExecutionService(settings, home, storage, projects, host.use(Workers), jobs)

    yield Service(JobQueue, queue)
    yield Service(Workers, workers)
    yield Service(Executions, service)


@hookimpl
def bethink_operations(host: Host) -> Iterator[Operation]:
    jobs, of = host.use(Executions), Operation.of

    yield of(jobs.queue, "execution.queue", "execute", "Queue code to be run.")
    yield of(jobs.cancel, "execution.cancel", "execute", "Stop a job.", repeatable=True)
    yield of(jobs.status, "execution.status", "read", "Describe a job.")
    yield of(jobs.wait, "execution.wait", "read", "Wait for a job to end.")
    yield of(jobs.output, "execution.output", "read", "Give what a job has printed so far.")
    yield of(jobs.artifact, "execution.artifact", "read", "Fetch a file that a job wrote.")
    yield of(jobs.listing, "execution.list", "read", "List the jobs, the latest first.")


@hookimpl
def bethink_tasks(host: Host) -> Iterator[Task]:
    workers = host.use(Workers)
    sweep = partial(host.use(JobQueue).outputs.sweep, host.settings(ExecutionSettings).keep_days)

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
def bethink_erasers() -> Iterator[Eraser]:
    return erasers()


@hookimpl
def bethink_status(host: Host) -> dict[str, object]:
    return {"executions": host.use(JobQueue).count_unfinished()}


@hookimpl
def bethink_merge_projects(host: Host, source: str, target: str) -> None:
    update = "UPDATE executions SET project = ? WHERE project = ?"
    host.use(Storage).execute(update, [target, source])


@hookimpl
def bethink_split_project(host: Host, workspace: Workspace, source: str, target: str) -> None:
    update = "UPDATE executions SET project = ? WHERE project = ? AND workspace = ?"
    host.use(Storage).execute(update, [target, source, workspace.id])


@hookimpl
def bethink_export(host: Host) -> Iterator[Exported]:
    return host.use(JobQueue).export()


@hookimpl
def bethink_loaders(host: Host) -> Iterator[Loader]:
    yield Loader("execution", ExportedExecution, host.use(JobQueue).load)
