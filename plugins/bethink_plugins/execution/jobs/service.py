"""The handlers of the execution operations."""

import time
from contextlib import suppress
from dataclasses import dataclass

from msgspec.structs import replace

from bethink import Caller, Execution, Page, Projects, Storage
from bethink.contracts import execution as contract
from bethink.contracts.execution import ExecutionRef, FetchedArtifact, Output
from bethink.errors import InvalidInputError, NotFoundError, UnavailableError, suggest
from bethink.home import Home
from bethink_plugins.execution.jobs.attempts import interpreter_for
from bethink_plugins.execution.jobs.job_queue import UNFINISHED, JobQueue
from bethink_plugins.execution.jobs.outputs import JobOutput
from bethink_plugins.execution.jobs.priority import priority_of
from bethink_plugins.execution.jobs.settings import ExecutionSettings
from bethink_plugins.execution.jobs.workers import Workers
from bethink_support.ids import full_id, ids_like
from bethink_support.processes.sandbox import sandbox_argv

_POLL_SECONDS = 0.1
_CANCELLING_SECONDS = 10


@dataclass(eq=False)
class ExecutionService:
    settings: ExecutionSettings
    home: Home
    storage: Storage
    projects: Projects
    workers: Workers
    jobs: JobQueue

    def queue(self, request: contract.Queue, caller: Caller) -> Execution:
        request = replace(
            request,
            priority=request.priority or priority_of(request.code),
            timeout_seconds=request.timeout_seconds or self.settings.timeout_seconds,
            sandbox=request.sandbox or self.settings.sandbox,
        )
        self._check(request)
        self.projects.checkout(caller)

        with self.storage.transaction():
            if request.parent:
                parent = ExecutionRef(id=request.parent, project=request.project)
                request = replace(request, parent=self.status(parent, caller).id)
            place = self.projects.place(caller, request.project)
            job = self.jobs.get(self.jobs.add(request, place, caller))

        self.workers.wake.set()
        if not self.workers.is_in_background:
            job.warnings.append("No server runs it; it starts when one does, or on execution.wait")

        return job

    def status(self, request: ExecutionRef, caller: Caller) -> Execution:
        project = self.projects.find(caller, request.project) or ""
        ids = ids_like(self.storage, request.id, "executions", "project = ?", [project])
        id = full_id(request.id, ids)
        for job in self.jobs.select("WHERE id = ? AND project = ?", [id, project]):
            return job

        raise NotFoundError(f"Execution not found in this project: {request.id}")

    def wait(self, request: contract.Wait, caller: Caller) -> Execution:
        return self._wait_until_ended(self.status(request, caller), request.timeout_seconds)

    def cancel(self, request: ExecutionRef, caller: Caller) -> Execution:
        job = self.status(request, caller)
        if job.status not in UNFINISHED:
            return replace(job, warnings=[f"It had already ended, as {job.status}"])

        self.jobs.cancel(job.id)
        self.workers.stop_job(job.id)
        return self._wait_until_ended(job, _CANCELLING_SECONDS)

    def output(self, request: contract.ReadOutput, caller: Caller) -> Output:
        id = self._wait_until_ended(self.status(request, caller), request.wait_seconds).id

        with self.storage.snapshot():
            job, outputs = self.jobs.get(id), self.jobs.outputs
            artifacts, printed = outputs.artifacts(job.id), outputs.printed(job.id)

        if printed is None:
            expired = f"Outputs are deleted after {self.settings.keep_days:g} days"
            printed = JobOutput("", "", False, [expired] if job.finished_at and job.pid else [])

        return Output(
            status=job.status,
            reason=job.reason,
            exit_code=job.exit_code,
            attempts=job.attempts,
            stdout=printed.stdout[request.stdout_from :],
            stderr=printed.stderr[request.stderr_from :],
            truncated=printed.truncated,
            artifacts=artifacts,
            warnings=printed.warnings,
        )

    def artifact(self, request: contract.FetchArtifact, caller: Caller) -> FetchedArtifact:
        if found := self.jobs.outputs.artifact(self.status(request, caller).id, request.name):
            return found

        raise NotFoundError(f"Artifact not found: {request.name}")

    def listing(self, request: contract.ListExecutions, caller: Caller) -> Page[Execution]:
        conditions = {
            "project = ?": self.projects.find(caller, request.project) or "",
            "status = ?": request.status,
            "session_id = ?": request.session_id,
            "number < ?": request.cursor and int(request.cursor),
        }
        given = {sql: value for sql, value in conditions.items() if value is not None}
        clauses = f"WHERE {' AND '.join(given)} ORDER BY number DESC LIMIT ?"

        jobs = self.jobs.select(clauses, [*given.values(), request.limit + 1])
        if len(jobs) <= request.limit:
            return Page(items=jobs)

        [(last,)] = self.storage.query("SELECT number FROM executions WHERE id = ?", [jobs[-2].id])
        return Page(items=jobs[:-1], next=str(last))

    def _check(self, request: contract.Queue) -> None:
        known = self.settings.languages
        if request.language not in known:
            raise InvalidInputError(
                f"language: there is no interpreter for {request.language}"
                f"{suggest(request.language, known)}; name one in plugins.executions.interpreters"
            )

        if not self.settings.workers:  # it runs on another machine
            return

        try:
            interpreter_for(request.language, self.settings, self.home)
            if request.sandbox:
                sandbox_argv(self.home, self.home.path, self.home.path)
        except UnavailableError as error:  # asking again would not help
            raise InvalidInputError(str(error)) from error

    def _wait_until_ended(self, job: Execution, seconds: float) -> Execution:
        until = time.monotonic() + seconds

        while job.status in UNFINISHED and (left := until - time.monotonic()) > 0:
            _raise_if_shutting_down()
            if not self.workers.is_in_background:  # it would not stay to see other jobs through
                self.workers.dispatch(only=job.id)

            with self.workers.ended:
                if (job := self.jobs.get(job.id)).status in UNFINISHED:
                    self.workers.ended.wait(min(left, _POLL_SECONDS))

        return job


def _raise_if_shutting_down() -> None:
    import anyio.from_thread

    with suppress(RuntimeError):  # this is no thread of a server's
        anyio.from_thread.check_cancelled()
