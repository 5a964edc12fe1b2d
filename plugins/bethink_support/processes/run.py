"""One run of a command, watched by a thread of its own."""

import os
import secrets
import selectors
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

from bethink_support.processes import usage
from bethink_support.processes.commands import Command, Ending, Outcome

_SUPERVISOR = [sys.executable, "-I", "-S", str(Path(__file__).with_name("supervisor.py"))]
_SAMPLE_SECONDS = 0.05
_GRACE_SECONDS = 5


class CappedBuffer:
    """The start of a stream."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self.data = bytearray()
        self.truncated = False

    def add(self, data: bytes) -> None:
        room = self._limit - len(self.data)
        self.data += data[:room]
        self.truncated |= len(data) > room

    def text(self) -> str:
        return bytes(self.data).decode(errors="replace")


class Run:
    """It starts at once. `mark` finds its processes again, should even the supervisor be killed."""

    def __init__(self, command: Command, mark: str | None = None) -> None:
        self.stdout = CappedBuffer(command.output_bytes)
        self.stderr = CappedBuffer(command.output_bytes)
        self._command = command
        self._mark = mark or secrets.token_hex(8)
        self._report = CappedBuffer(1000)
        self._ending: Ending | None = None
        self._usage = usage.Usage()
        self._outcome: Outcome | None = None

        self._socket, self._supervisors_socket = socket.socketpair()
        self._thread = threading.Thread(target=self._run, name="command", daemon=True)
        self._thread.start()

    @property
    def pid(self) -> int | None:
        first = self._report.text().partition("\n")[0]
        return int(first) if first.isdigit() else None

    def wait(self, seconds: float | None = None) -> Outcome | None:
        """None if it still runs. Once there is an outcome, all its processes are gone."""
        self._thread.join(seconds)
        return self._outcome

    def stop(self, ending: Ending = "stopped") -> None:
        self._ending = self._ending or ending
        with suppress(OSError):  # it has ended
            self._socket.shutdown(socket.SHUT_WR)

    def _run(self) -> None:
        began = time.monotonic()

        try:
            with self._socket, self._start() as supervisor:
                self._watch(supervisor, began + self._command.seconds)
            self._outcome = self._build_outcome(time.monotonic() - began)
        except Exception as error:
            cause = getattr(error, "strerror", None) or repr(error)
            where = getattr(error, "filename", None) or self._command.argv[0]
            self._outcome = Outcome(ending="error", reason=f"Cannot run it: {where}: {cause}")

    def _start(self) -> "subprocess.Popen[bytes]":
        command = self._command

        # A file, as a pipe would block on a command that reads nothing.
        with self._supervisors_socket as link, tempfile.TemporaryFile() as stdin:
            stdin.write(command.stdin)
            stdin.seek(0)

            return subprocess.Popen(
                [*_SUPERVISOR, str(link.fileno()), *command.argv],
                cwd=command.folder,
                env={**command.environment, usage.MARK: self._mark},
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=[link.fileno(), *command.inherited_fds],
                start_new_session=True,
            )

    def _watch(self, supervisor: "subprocess.Popen[bytes]", deadline: float) -> None:
        with selectors.DefaultSelector() as streams:
            assert supervisor.stdout
            assert supervisor.stderr
            streams.register(supervisor.stdout, selectors.EVENT_READ, self.stdout)
            streams.register(supervisor.stderr, selectors.EVENT_READ, self.stderr)
            streams.register(self._socket, selectors.EVENT_READ, self._report)

            try:
                self._enforce_limits(supervisor.pid, streams, deadline)
            finally:
                # Only on Linux can the supervisor adopt orphans, and a command may have killed it.
                if self._final_report() is None or sys.platform != "linux":
                    usage.kill_marked(self._mark, session=supervisor.pid)

            until = time.monotonic() + 1
            while _read(streams, 0) and time.monotonic() < until:
                pass

    def _enforce_limits(
        self, supervisor: int, streams: selectors.BaseSelector, deadline: float
    ) -> None:
        """Returns when the supervisor is gone, or has not obeyed in time."""
        sample_at = time.monotonic() + _SAMPLE_SECONDS
        link = self._socket.fileno()

        while link in streams.get_map() and not self._ending:
            _read(streams, min(sample_at, deadline) - time.monotonic())

            if (now := time.monotonic()) >= deadline:
                self.stop("timeout")
            elif now >= sample_at:
                self._usage.measure(supervisor, self._memory_limit)
                sample_at = now + max(_SAMPLE_SECONDS, 3 * (time.monotonic() - now))

                if self._usage.peak_memory > self._memory_limit:
                    self.stop("memory")

        until = time.monotonic() + _GRACE_SECONDS
        while link in streams.get_map() and time.monotonic() < until:
            _read(streams, _SAMPLE_SECONDS)

    @property
    def _memory_limit(self) -> int:
        return self._command.memory_mb * 2**20

    def _final_report(self) -> tuple[int, int, float] | None:
        words = self._report.text().split()
        return (int(words[1]), int(words[2]), float(words[3])) if self.pid and words[3:] else None

    def _build_outcome(self, seconds: float) -> Outcome:
        code, peak, cpu = self._final_report() or (None, 0, 0.0)
        peak = max(peak, self._usage.peak_memory)

        # It may have ended by itself just as it was stopped, or gone over between two samples.
        ending = self._ending if code in (None, -signal.SIGKILL) else None
        ending = ending or ("memory" if peak > self._memory_limit else "exited")
        ending = "error" if ending == "exited" and code is None else ending

        return Outcome(
            ending=ending,
            reason=self._reason(ending, code),
            exit_code=code,
            peak_memory=peak,
            cpu_seconds=round(max(cpu, self._usage.cpu_seconds), 4),
            wall_seconds=round(seconds, 4),
        )

    def _reason(self, ending: Ending, code: int | None) -> str | None:
        match ending:
            case "timeout":
                return f"Command timed out after {round(self._command.seconds * 1000)}ms"
            case "memory":
                return "Command exceeded memory limit"
            case "stopped":
                return "Command was stopped"
            case "error" if self._report.text().startswith("error "):
                return f"Cannot run {self._command.argv[0]}: {self._report.text()[6:].strip()}"
            case "error":
                return "The process that supervised the command was killed"
            case "exited" if code and code < 0:
                return f"Command was killed by signal {-code}"
            case "exited":
                return f"Command failed with exit code {code}" if code else None


def _read(streams: selectors.BaseSelector, seconds: float) -> bool:
    """Returns whether any stream was ready."""
    ready = streams.select(max(seconds, 0))

    for key, _ in ready:
        if data := os.read(key.fd, 65_536):
            key.data.add(data)
        else:
            streams.unregister(key.fileobj)

    return bool(ready)
