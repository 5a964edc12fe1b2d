"""One hook of the config: queues its events, and runs them one at a time."""

import json
import logging
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path

from bethink import BethinkError, Clock, Event, ForbiddenError, Storage, UnavailableError
from bethink.contracts.host import FilterText
from bethink.home import Home
from bethink.paths import CAUSES_VARIABLE
from bethink_plugins.execution.user_hooks import command_lines
from bethink_plugins.execution.user_hooks.breakers import Breaker
from bethink_plugins.execution.user_hooks.runs import HookRuns, QueuedRun
from bethink_plugins.execution.user_hooks.settings import Hook, HookSettings
from bethink_support.processes.commands import Command, Outcome, find_program
from bethink_support.processes.run import Run
from bethink_support.processes.sandbox import sandbox_argv

log = logging.getLogger(__name__)

# Nothing tells who caused an edit to a note's file, or a request over HTTP. Such an event that
# follows a run closely may be its echo, and skipping one after so many ends the loop.
_ECHO_SECONDS = 15
_MOST_ECHOES = 20


@dataclass(eq=False)
class UserHook:
    name: str
    hook: Hook
    settings: HookSettings
    home: Home
    storage: Storage
    clock: Clock
    runs: HookRuns
    filter_text: FilterText

    def __post_init__(self) -> None:
        self.breaker = Breaker(self.storage, self.clock, (self.runs.home_id, self.name), self.hook)
        self.wake = threading.Event()

        self._run: Run | None = None
        self._running = threading.Lock()
        self._is_closed = False
        self._ran_at = self.clock.now()
        self._has_run = False
        self._echoes = 0

    def enqueue(self, event: Event) -> None:
        if not self.hook.matches(event.name, event.data.get("toolName", "")):
            return

        context = {**event.data, "event": event.name}
        if event.name.startswith("session."):
            context["sessionId"] = event.data["id"]

        is_own = self.name in event.causes if event.causes else self._is_an_echo(event)
        refusal = "It triggered itself" if is_own else None
        self.runs.add(self.name, context, event.causes or (), refusal)
        self.wake.set()

    def run_next(self) -> bool:
        with self._running:
            if self._is_closed or (queued := self.runs.claim(self.name)) is None:
                return False

            if self.breaker.state() == "open":
                self.runs.finish(self.name, queued.number, "skipped", reason="Circuit breaker open")
            else:
                self._has_run = True
                self._execute(queued)
                self._ran_at = self.clock.now()

        return True

    def fault(self) -> str | None:
        """Why it cannot run at all."""
        try:
            self._argv()
        except (ForbiddenError, UnavailableError) as error:
            return str(error)

        return None

    def close(self) -> None:
        self._is_closed = True
        if run := self._run:
            run.stop()

        with self._running:  # until its end is recorded
            pass

    def _is_an_echo(self, event: Event) -> bool:
        if event.causes is None:
            quiet = (self.clock.now() - self._ran_at).total_seconds()
            follows = bool(self._run) or quiet <= _ECHO_SECONDS
        else:  # a request is made during the run, and a busy writer's would pile up
            follows = bool(self._run) and not self.runs.count_waiting(self.name)

        if self._echoes > _MOST_ECHOES or not follows:
            self._echoes = 0
        elif self._has_run:  # many events after one run are one echo
            self._echoes += 1

        self._has_run = False
        return self._echoes > _MOST_ECHOES

    def _execute(self, queued: QueuedRun) -> None:
        printed: dict[str, object] = {}

        try:
            with tempfile.TemporaryDirectory(
                prefix="bethink-hook-", ignore_cleanup_errors=True
            ) as scratch:
                self._run = run = Run(self._command(queued, Path(scratch)))
                outcome, self._run = run.wait(), None
        except (BethinkError, OSError) as error:
            outcome = Outcome(ending="error", reason=str(error))
        else:
            streams = {"stdout": run.stdout, "stderr": run.stderr}
            printed = {name: self.filter_text(s.text()).text for name, s in streams.items()}
            printed["truncated"] = run.stdout.truncated or run.stderr.truncated

        assert outcome
        if outcome.reason:
            log.warning("The hook %s failed: %s", self.name, outcome.reason)

        with self.storage.transaction():
            self.runs.finish(
                self.name,
                queued.number,
                "failed" if outcome.reason else "succeeded",
                reason=outcome.reason,
                exit_code=outcome.exit_code,
                seconds=outcome.wall_seconds,
                **printed,
            )
            if outcome.ending != "stopped":
                self.breaker.record(has_failed=bool(outcome.reason))

    def _command(self, queued: QueuedRun, scratch: Path) -> Command:
        home, settings, context = self.home, self.settings, queued.context
        folder = Path(context.get("cwd") or context.get("root") or scratch)

        variables = settings.allowed_variables() | command_lines.variables_of(context)
        variables |= {"BETHINK_HOME": str(home.path), "BETHINK_CONFIG": str(home.config_file)}
        variables["TMPDIR"] = str(scratch)
        variables[CAUSES_VARIABLE] = " ".join([*queued.causes, self.name])

        program, *arguments = self._argv()
        sandbox = sandbox_argv(home, folder, scratch) if settings.sandbox else []

        return Command(
            argv=[*sandbox, program, *command_lines.substitute_variables(arguments, variables)],
            folder=folder,
            environment=variables,
            stdin=json.dumps(context).encode(),
            seconds=self.hook.timeout_seconds,
            memory_mb=self.hook.memory_mb or settings.memory_mb,
            output_bytes=settings.output_bytes,
        )

    def _argv(self) -> list[str]:
        name, *arguments = command_lines.parse_command(self.hook.command, self.settings.allow)
        if (program := find_program(name, self.home)) is None:
            raise UnavailableError(f"Command not found: {name}")

        return [program, *arguments]
