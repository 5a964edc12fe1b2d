"""Upkeep on a large store, and searches meanwhile: python upkeep.py HOME

It works on a copy of a home that fill.py has filled, with the clock 40 days on.
"""

import shutil
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import count
from pathlib import Path

from bethink.testing import Instance

CONFIG = "[plugins.memory]\ncache_bytes = 0"
TOPICS = ["parse arguments", "close a socket", "sort a list", "read a config", "retry a request"]


class Later:
    def now(self) -> datetime:
        return datetime.now(UTC) + timedelta(days=40)

    def uptime(self) -> float:
        """It runs with the clock, so that the 40 days are not taken for a jump."""
        return self.now().timestamp()


def searching_during(store: Instance, work: Callable[[], object]) -> tuple[float, float, float]:
    """The work's seconds, and the p50 and slowest of the searches beside it."""
    worker, times = threading.Thread(target=work), []
    started = time.perf_counter()
    worker.start()

    for number in count():
        asked = time.perf_counter()
        store.recall(f"how to {TOPICS[number % 5]} in case {number}", project="scale")
        times.append(time.perf_counter() - asked)

        worker.join(0.1)
        if not worker.is_alive():
            break

    return time.perf_counter() - started, statistics.median(times), max(times)


def main(home: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(home, Path(folder, "home"), ignore=shutil.ignore_patterns("backups"))

        with Instance(Path(folder), CONFIG, clock=Later()) as store:
            searching_during(store, partial(time.sleep, 5))
            _, quiet, slowest = searching_during(store, partial(time.sleep, 10))
            print(f"| Nothing | | {quiet * 1000:.0f} ms | {slowest:.2f} s | |")

            def report(name: str, operation: str, request: dict[str, object]) -> None:
                results = []
                seconds, p50, most = searching_during(
                    store, lambda: results.append(store.call(operation, request))
                )
                counts = results[0].get("counts", "")
                print(f"| {name} | {seconds:.1f} s | {p50 / quiet:.2f} | {most:.2f} s | {counts} |")

            for policy in store.call("maintenance.list")["items"]:
                report(policy["name"], "maintenance.run", {"name": policy["name"]})

            report("rescore, again", "maintenance.run", {"name": "rescore"})
            report("doctor", "doctor.check", {})
            report(
                "purge",
                "memory.purge",
                {"id": store.list(project="scale").items[0].id, "project": "scale"},
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
