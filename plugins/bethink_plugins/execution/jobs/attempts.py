"""One attempt at a job, from its claim to its result."""

import logging
import re
import time
from pathlib import Path

from bethink import BethinkError, Execution, Host, Storage, UnavailableError
from bethink.contracts.execution import Status
from bethink.paths import CAUSES_VARIABLE
from bethink_plugins.execution.jobs.jobs import Claim, Jobs
from bethink_plugins.execution.jobs.outputs import Outputs, Printed, collect_artifacts
from bethink_plugins.execution.jobs.settings import ExecutionSettings
from bethink_support.processes.commands import Command, Outcome, find_program
from bethink_support.processes.run import Capped, Run
from bethink_support.processes.sandbox import sandbox_words

log = logging.getLogger(__name__)

# Another machine takes a worker for dead after this long. One that is cut off stops well before.
LEASE_SECONDS = 90

_REPORT_SECONDS = 0.2
_HEARTBEAT_SECONDS = 10
_SAVING_TRIES = 30
_LONGEST_WORD = 500
_SUFFIXES = {"python": ".py", "bash": ".sh", "typescript": ".ts", "go": ".go"}


class Attempt:
    def __init__(self, host: Host, claim: Claim, scratch: Path, lock: int) -> None:
        self._host = host
        self._settings = host.settings(ExecutionSettings)
        self._storage = host.use(Storage)
        self._jobs = Jobs(host)
        self._outputs = Outputs(host)
        self._claim = claim
        self._scratch = scratch
        self._lock = lock
        self._run: Run | None = None
        self._is_stopped = False

    def stop(self) -> None:
        """The job is then queued again, unless it has been cancelled."""
        self._is_stopped = True
        if self._run:
            self._run.stop()

    def carry_out(self) -> None:
        try:
            command = self._command(self._jobs.get(self._claim.id))
        except (UnavailableError, OSError) as error:
            self._jobs.finish(self._claim, "failed", Outcome(ending="error", reason=str(error)))
            return

        self._run = run = Run(command, self._claim.attempt)
        try:
            outcome = self._follow(run)
        finally:
            run.stop()
            run.wait()

        self._conclude(run, outcome)

    def _command(self, job: Execution) -> Command:
        settings, work = self._settings, self._jobs.work_of(job.id)
        home, words = self._host.home, interpreter_for(job.language, self._host)

        for name in ("artifacts", "tmp", "work"):
            (self._scratch / name).mkdir(mode=0o700, parents=True)

        file = self._scratch / f"job{_SUFFIXES.get(job.language, '')}"
        file.write_text(work.code, encoding="utf-8")
        folder = work.folder or self._scratch / "work"

        if job.sandbox or settings.sandbox:
            words = sandbox_words(home, folder, self._scratch) + words

        own = {"BETHINK_ARTIFACTS": f"{self._scratch}/artifacts", "TMPDIR": f"{self._scratch}/tmp"}
        own |= {"BETHINK_HOME": str(home.path), "BETHINK_CONFIG": str(home.config_file)}
        own |= {CAUSES_VARIABLE: " ".join(work.causes)} if work.causes else {}
        # As `python -c` would, it can import from the folder that it runs in.
        own |= {"PYTHONPATH": str(folder)} if job.language == "python" else {}

        return Command(
            words=[*words, str(file)],
            folder=folder,
            environment=own | settings.allowed_variables(),
            seconds=job.timeout_seconds,
            memory_mb=settings.memory_mb,
            output_bytes=settings.output_bytes,
            held=[self._lock],
        )

    def _follow(self, run: Run) -> Outcome:
        pause, held_at = _REPORT_SECONDS, time.monotonic()
        sizes, published = (0, 0), None

        while (outcome := run.wait(pause)) is None:
            began, earlier = time.monotonic(), sizes
            sizes = len(run.stdout.data), len(run.stderr.data)
            state = run.pid, sizes, sizes != earlier, run.stdout.truncated, run.stderr.truncated

            try:
                if self._is_stopped or not self._jobs.is_wanted(self._claim):
                    run.stop()
                elif state != published or began - held_at > _HEARTBEAT_SECONDS:
                    self._publish(run, self._printed(run, is_growing=sizes != earlier), {})
                    published, held_at = state, began
            except BethinkError as error:  # the database may come back
                if began - held_at > LEASE_SECONDS / 3:
                    log.error("Stopping the job %s: %s", self._claim.id, error)
                    run.stop()

            pause = max(_REPORT_SECONDS, min(4 * (time.monotonic() - began), 2))

        return outcome

    def _conclude(self, run: Run, outcome: Outcome) -> None:
        room = self._settings.artifact_mb * 2**20
        artifacts, remarks = collect_artifacts(self._scratch / "artifacts", room)
        printed = self._printed(run, is_growing=False)._replace(remarks=remarks)

        # Giving up would have a job that is done run a second time.
        for tries_left in reversed(range(_SAVING_TRIES)):
            try:
                with self._storage.transaction():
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
            self._jobs.finish(self._claim, failure if outcome.reason else "completed", outcome)
        elif self._jobs.is_wanted(self._claim):
            self._jobs.give_back(self._claim)
        else:
            self._jobs.finish(self._claim, "cancelled", outcome)

    def _publish(self, run: Run, printed: Printed, artifacts: dict[str, bytes]) -> None:
        with self._storage.transaction():
            if self._jobs.hold(self._claim, run.pid):
                self._outputs.put(self._claim.id, printed, artifacts)

    def _printed(self, run: Run, *, is_growing: bool) -> Printed:
        is_running = run.wait(0) is None

        def text_of(stream: Capped) -> str:
            text = stream.text()
            # Half of a secret would not be recognised, so a word that may be cut is left out.
            last = re.split(r"\s", text[-_LONGEST_WORD:])[-1]
            may_be_cut = is_growing or stream.truncated or (is_running and "://" in last)
            if may_be_cut and len(last) < _LONGEST_WORD:
                text = text.removesuffix(last)

            return self._host.filter_text(text).text

        truncated = run.stdout.truncated or run.stderr.truncated
        return Printed(text_of(run.stdout), text_of(run.stderr), truncated, [])


def interpreter_for(language: str, host: Host) -> list[str]:
    if (words := host.settings(ExecutionSettings).languages.get(language)) is None:
        raise UnavailableError(f"This worker has no interpreter for {language}")
    if (program := find_program(words[0], host.home)) is None:
        raise UnavailableError(f"The interpreter {words[0]} is not installed")

    return [program, *words[1:]]
