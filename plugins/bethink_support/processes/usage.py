"""Measures and finds the processes of a run."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass

# In the environment of each.
MARK = "BETHINK_RUN"

_KILLING_SECONDS = 5


@dataclass
class Usage:
    """The most that a run's processes have been seen to use together."""

    peak_memory: int = 0
    cpu_seconds: float = 0

    def measure(self, supervisor: int, memory_limit: int) -> None:
        import psutil

        resident, cpu = {}, 0.0

        with suppress(psutil.Error):  # any may end at any moment
            for process in psutil.Process(supervisor).children(recursive=True):
                with suppress(psutil.Error):
                    resident[process] = process.memory_info().rss
                    cpu += sum(process.cpu_times()[:4])

        # Forked processes share pages. Counting those once is slow, so it waits until it matters.
        if sum(resident.values()) > memory_limit and len(resident) > 1:
            for process in resident:
                with suppress(psutil.Error):
                    details = process.memory_full_info()
                    resident[process] = getattr(details, "pss", resident[process])

            # The share of one that has ended meanwhile may have been counted for the others too.
            measured, resident = resident, {}
            for process, share in measured.items():
                with suppress(psutil.Error):
                    resident[process] = min(share, process.memory_info().rss)

        self.peak_memory = max(self.peak_memory, sum(resident.values()))
        self.cpu_seconds = max(self.cpu_seconds, cpu)


def kill_marked(mark: str, session: int | None = None) -> bool:
    """Kill the marked processes, their descendants and the session's. True if none is left."""
    import psutil

    def find() -> list[psutil.Process]:
        found = []

        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):  # gone, or another user's
                is_ours = os.getsid(process.pid) == session or process.environ().get(MARK) == mark
                if is_ours and process.status() != psutil.STATUS_ZOMBIE:
                    found += [process, *process.children(recursive=True)]

        return [process for process in found if process.pid != os.getpid()]

    until = time.monotonic() + _KILLING_SECONDS
    while (left := find()) and time.monotonic() < until:
        for process in left:
            with suppress(psutil.Error):
                process.kill()
        time.sleep(0.01)

    return not left
