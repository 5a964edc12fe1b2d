"""The handlers of the execution operations."""

import time
from contextlib import suppress

from msgspec.structs import replace

from bethink import (
    Caller,
    Execution,
    Host,
    InvalidInputError,
    NotFoundError,
    Page,
    Projects,
    Storage,
    UnavailableError,
)
from bethink.contracts import execution as contract
from bethink.contracts.execution import FetchedArtifact, Output, WhichExecution
from bethink.errors import suggest
from bethink_plugins.execution.jobs.attempts import interpreter_for
from bethink_plugins.execution.jobs.jobs import UNFINISHED, Jobs
from bethink_plugins.execution.jobs.outputs import Outputs, Printed
from bethink_plugins.execution.jobs.priority import priority_of
from bethink_plugins.execution.jobs.settings import ExecutionSettings
from bethink_plugins.execution.jobs.workers import Workers
from bethink_support.processes.sandbox import sandbox_words

_POLL_SECONDS = 0.1
_CANCELLING_SECONDS = 10


class Desk:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._settings = host.settings(ExecutionSettings)
        self._storage = host.use(Storage)
        self._projects = host.use(Projects)
        self._workers = host.use(Workers)
        self._jobs = Jobs(host)
        self._outputs = Outputs(host)

    def queue(self, request: contract.Queue, caller: Caller) -> Execution:
        request = replace(
            request,
            priority=request.priority or priority_of(request.code),
            timeout_seconds=request.timeout_seconds or self._settings.timeout_seconds,
            sandbox=request.sandbox or self._settings.sandbox,
        )
        self._check(request)
        self._projects.checkout(caller)

        with self._storage.transaction():
            if request.parent:
                self.status(WhichExecution(id=request.parent, project=request.project), caller)
            job = self._jobs.get(
                self._jobs.add(request, self._projects.ensure(caller, request.project), caller)
            )

        self._workers.wake.set()
        if not self._workers.is_in_background:
            job.warnings.append("No server runs it; it starts when one does, or on execution.wait")

        return job

    def status(self, request: WhichExecution, caller: Caller) -> Execution:
        project = self._projects.find(caller, request.project) or ""
        for job in self._jobs.select("WHERE id = ? AND project = ?", [request.id, project]):
            return job

        raise NotFoundError(f"Execution not found in this project: {request.id}")

    def wait(self, request: contract.Wait, caller: Caller) -> Execution:
        return self._when_ended(self.status(request, caller), request.timeout_seconds)

    def cancel(self, request: WhichExecution, caller: Caller) -> Execution:
        job = self.status(request, caller)
        if job.status not in UNFINISHED:
            return replace(job, warnings=[f"It had already ended, as {job.status}"])

        self._jobs.cancel(job.id)
        self._workers.stop_job(job.id)
        return self._when_ended(job, _CANCELLING_SECONDS)

    def output(self, request: contract.ReadOutput, caller: Caller) -> Output:
        self._when_ended(self.status(request, caller), request.wait_seconds)

        with self._storage.snapshot():
            job, artifacts = self._jobs.get(request.id), self._outputs.artifacts(request.id)
            printed = self._outputs.printed(job.id)

        if printed is None:
            expired = f"Outputs are deleted after {self._settings.keep_days:g} days"
            printed = Printed("", "", False, [expired] if job.finished_at and job.pid else [])

        return Output(
            status=job.status,
            reason=job.reason,
            exit_code=job.exit_code,
            attempts=job.attempts,
            stdout=printed.stdout[request.stdout_from :],
            stderr=printed.stderr[request.stderr_from :],
            truncated=printed.truncated,
            artifacts=artifacts,
            warnings=printed.remarks,
        )

    def artifact(self, request: contract.FetchArtifact, caller: Caller) -> FetchedArtifact:
        if found := self._outputs.artifact(self.status(request, caller).id, request.name):
            return found

        raise NotFoundError(f"Artifact not found: {request.name}")

    def listing(self, request: contract.ListExecutions, caller: Caller) -> Page[Execution]:
        tests = {
            "project = ?": self._projects.find(caller, request.project) or "",
            "status = ?": request.status,
            "session_id = ?": request.session_id,
            "number < ?": request.cursor and int(request.cursor),
        }
        given = {test: value for test, value in tests.items() if value is not None}
        clauses = f"WHERE {' AND '.join(given)} ORDER BY number DESC LIMIT ?"

        jobs = self._jobs.select(clauses, [*given.values(), request.limit + 1])
        if len(jobs) <= request.limit:
            return Page(items=jobs)

        [(last,)] = self._storage.query("SELECT number FROM executions WHERE id = ?", [jobs[-2].id])
        return Page(items=jobs[:-1], next=str(last))

    def _check(self, request: contract.Queue) -> None:
        known = self._settings.languages
        if request.language not in known:
            raise InvalidInputError(
                f"language: there is no interpreter for {request.language}"
                f"{suggest(request.language, known)}; name one in plugins.executions.interpreters"
            )

        if not self._settings.workers:  # it runs on another machine
            return

        try:
            interpreter_for(request.language, self._host)
            if request.sandbox:
                sandbox_words(self._host.home, self._host.home.path, self._host.home.path)
        except UnavailableError as error:  # asking again would not help
            raise InvalidInputError(str(error)) from error

    def _when_ended(self, job: Execution, seconds: float) -> Execution:
        until = time.monotonic() + seconds

        while job.status in UNFINISHED and (left := until - time.monotonic()) > 0:
            _give_way_to_a_shutdown()
            if not self._workers.is_in_background:  # it would not stay to see other jobs through
                self._workers.dispatch(only=job.id)

            with self._workers.ended:
                if (job := self._jobs.get(job.id)).status in UNFINISHED:
                    self._workers.ended.wait(min(left, _POLL_SECONDS))

        return job


def _give_way_to_a_shutdown() -> None:
    import anyio.from_thread

    with suppress(RuntimeError):  # this is no thread of a server's
        anyio.from_thread.check_cancelled()
