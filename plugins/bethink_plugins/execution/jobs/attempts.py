"""One attempt at a job, from its claim to its result."""

import logging
import re
import time
from dataclasses import dataclass
from pathlib import Path

from bethink import BethinkError, Execution, Storage, UnavailableError
from bethink.contracts.execution import Status
from bethink.contracts.host import FilterText
from bethink.home import Home
from bethink.paths import CAUSES_VARIABLE
from bethink_plugins.execution.jobs.job_queue import Claim, JobQueue
from bethink_plugins.execution.jobs.outputs import JobOutput, collect_artifacts
from bethink_plugins.execution.jobs.settings import ExecutionSettings
from bethink_support.processes.commands import Command, Outcome, find_program
from bethink_support.processes.run import CappedBuffer, Run
from bethink_support.processes.sandbox import sandbox_argv

log = logging.getLogger(__name__)

# Another machine takes a worker for dead after this long. One that is cut off stops well before.
LEASE_SECONDS = 90

_REPORT_SECONDS = 0.2
_HEARTBEAT_SECONDS = 10
_SAVING_TRIES = 30
_LONGEST_WORD = 500
_SUFFIXES = {"python": ".py", "bash": ".sh", "typescript": ".ts", "go": ".go"}


@dataclass(eq=False)
class Attempt:
    settings: ExecutionSettings
    home: Home
    storage: Storage
    jobs: JobQueue
    filter_text: FilterText
    claim: Claim
    scratch: Path
    # The descriptor of the worker's lock, which the job's supervisor inherits.
    lock: int

    _run: Run | None = None
    _is_stopped: bool = False

    def stop(self) -> None:
        """The job is then queued again, unless it has been cancelled."""
        self._is_stopped = True
        if self._run:
            self._run.stop()

    def run(self) -> None:
        try:
            command = self._command(self.jobs.get(self.claim.id))
        except (UnavailableError, OSError) as error:
            self.jobs.finish(self.claim, "failed", Outcome(ending="error", reason=str(error)))
            return

        self._run = run = Run(command, self.claim.attempt)
        try:
            outcome = self._monitor(run)
        finally:
            run.stop()
            run.wait()

        self._save_result(run, outcome)

    def _command(self, job: Execution) -> Command:
        settings, work = self.settings, self.jobs.input_of(job.id)
        home, words = self.home, interpreter_for(job.language, settings, self.home)

        for name in ("artifacts", "tmp", "work"):
            (self.scratch / name).mkdir(mode=0o700, parents=True)

        file = self.scratch / f"job{_SUFFIXES.get(job.language, '')}"
        file.write_text(work.code, encoding="utf-8")
        folder = work.folder or self.scratch / "work"

        if job.sandbox or settings.sandbox:
            words = sandbox_argv(home, folder, self.scratch) + words

        own = {"BETHINK_ARTIFACTS": f"{self.scratch}/artifacts", "TMPDIR": f"{self.scratch}/tmp"}
        own |= {"BETHINK_HOME": str(home.path), "BETHINK_CONFIG": str(home.config_file)}
        if work.causes:
            own[CAUSES_VARIABLE] = " ".join(work.causes)
        if job.language == "python":  # like `python -c`, it can import from its working folder
            own["PYTHONPATH"] = str(folder)

        return Command(
            argv=[*words, str(file)],
            folder=folder,
            environment=own | settings.allowed_variables(),
            seconds=job.timeout_seconds,
            memory_mb=settings.memory_mb,
            output_bytes=settings.output_bytes,
            inherited_fds=[self.lock],
        )

    def _monitor(self, run: Run) -> Outcome:
        pause, held_at = _REPORT_SECONDS, time.monotonic()
        sizes, published = (0, 0), None

        while (outcome := run.wait(pause)) is None:
            began, earlier = time.monotonic(), sizes
            sizes = len(run.stdout.data), len(run.stderr.data)
            state = run.pid, sizes, sizes != earlier, run.stdout.truncated, run.stderr.truncated

            try:
                if self._is_stopped or not self.jobs.should_continue(self.claim):
                    run.stop()
                elif state != published or began - held_at > _HEARTBEAT_SECONDS:
                    self._publish(run, self._printed(run, is_growing=sizes != earlier), {})
                    published, held_at = state, began
            except BethinkError as error:  # the database may come back
                if began - held_at > LEASE_SECONDS / 3:
                    log.error("Stopping the job %s: %s", self.claim.id, error)
                    run.stop()

            pause = max(_REPORT_SECONDS, min(4 * (time.monotonic() - began), 2))

        return outcome

    def _save_result(self, run: Run, outcome: Outcome) -> None:
        room = self.settings.artifact_mb * 2**20
        artifacts, warnings = collect_artifacts(self.scratch / "artifacts", room)
        printed = self._printed(run, is_growing=False)._replace(warnings=warnings)

        # Giving up would have a job that is done run a second time.
        for tries_left in reversed(range(_SAVING_TRIES)):
            try:
                with self.storage.transaction():
                    self._publish(run, printed, artifacts)
                    self._record(outcome)
                return
            except BethinkError:
                if self._is_stopped or not tries_left:
                    raise
                time.sleep(2)

    def _record(self, outcome: Outcome) -> None:
        if outcome.ending != "stopped":
            failure: Status = "timeout" if outcome.ending == "timeout" else "failed"
            self.jobs.finish(self.claim, failure if outcome.reason else "completed", outcome)
        elif self.jobs.should_continue(self.claim):
            self.jobs.requeue(self.claim)
        else:
            self.jobs.finish(self.claim, "cancelled", outcome)

    def _publish(self, run: Run, printed: JobOutput, artifacts: dict[str, bytes]) -> None:
        with self.storage.transaction():
            if self.jobs.heartbeat(self.claim, run.pid):
                self.jobs.outputs.put(self.claim.id, printed, artifacts)

    def _printed(self, run: Run, *, is_growing: bool) -> JobOutput:
        is_running = run.wait(0) is None

        def text_of(stream: CappedBuffer) -> str:
            text = stream.text()
            # Half of a secret would not be recognised, so a word that may be cut is left out.
            last = re.split(r"\s", text[-_LONGEST_WORD:])[-1]
            may_be_cut = is_growing or stream.truncated or (is_running and "://" in last)
            if may_be_cut and len(last) < _LONGEST_WORD:
                text = text.removesuffix(last)

            return self.filter_text(text).text

        truncated = run.stdout.truncated or run.stderr.truncated
        return JobOutput(text_of(run.stdout), text_of(run.stderr), truncated, [])


def interpreter_for(language: str, settings: ExecutionSettings, home: Home) -> list[str]:
    if (words := settings.languages.get(language)) is None:
        raise UnavailableError(f"This worker has no interpreter for {language}")
    if (program := find_program(words[0], home)) is None:
        raise UnavailableError(f"The interpreter {words[0]} is not installed")

    return [program, *words[1:]]
