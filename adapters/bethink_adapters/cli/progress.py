"""Progress bars on stderr, and waiting for the model and the indexes."""

import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count, islice
from typing import TYPE_CHECKING, Any

from bethink_adapters.cli.output import print_info

if TYPE_CHECKING:
    from rich.progress import Progress

    from bethink.client import Client

_POLL_SECONDS = 0.2
# A task may fail once and then recover.
_FAILURE_PATIENCE_SECONDS = 5


def progress_bars() -> "Progress":
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    return Progress(console=console, transient=True, disable=not console.is_terminal)


@contextmanager
def working(description: str) -> Iterator[None]:
    """A moving bar, for work of unknown length. Print nothing inside it."""
    if not sys.stderr.isatty():
        yield
        return

    with progress_bars() as progress:
        progress.add_task(description, total=None)
        yield


@dataclass
class Steps:
    """Repeats an operation until nothing remains, and adds up its counts.

    Without a terminal, it tells of its progress in a line for each tenth of the work, at most.
    """

    title: str
    step: Callable[[], Any]
    warnings: list[str]
    _counts: Counter[str] = field(default_factory=Counter)
    _remaining: int | None = None
    _told: int | None = None

    def run(self, most: int | None = None) -> dict[str, int]:
        """With `most`, it stops after so many steps, and the next call goes on."""
        with progress_bars() as progress:
            bar = progress.add_task(self.title, total=None)

            for _ in islice(count(), most):
                if self._remaining == 0:
                    break

                result = self.step()
                self._remaining = remaining = result.pop("remaining", 0)
                self.warnings += [new for new in result.pop("warnings") if new not in self.warnings]
                self._counts.update(result)

                total = (done := self._counts.total()) + remaining
                progress.update(bar, completed=done, total=total)
                if progress.disable and remaining and self._told != (tenth := 10 * done // total):
                    self._told = tenth
                    print_info(f"{self.title}: {done:,} of {total:,}")

        return dict(self._counts)


def wait_until_indexed(client: "Client", *, backlog: bool = True) -> str | None:
    """Returns the reason if the work cannot be finished. Without `backlog`, just the model."""
    most = 0
    healthy_at = time.monotonic()

    with progress_bars() as progress:
        bar = progress.add_task("Loading the model", total=None)

        while True:
            asked_at = time.monotonic()
            status = client.call("system.status")
            asking = time.monotonic() - asked_at

            model = status["embedder"]
            pending = status["pendingEmbeddings"] + status["pendingKeywords"]
            most = max(most, pending)

            if model["state"] == "unavailable" and not status["pendingKeywords"]:
                return str(model["detail"])
            # Only a loaded model can tell whether the stored vectors are its own.
            if not (pending and backlog) and model["state"] in ("ready", "off"):
                return None
            if pending and pending == status["failedEmbeddings"]:
                return f"{pending} memories cannot be embedded; the log says why"

            failure = status.get("failingTasks", {}).get("memory.index")
            if not failure or model["state"] in ("loading", "downloading", "throttled"):
                healthy_at = time.monotonic()

            if model["state"] == "downloading":
                done, total = model["downloadedBytes"], model["totalBytes"]
                progress.update(
                    bar, description="Downloading the model", completed=done, total=total
                )
            elif time.monotonic() - healthy_at > _FAILURE_PATIENCE_SECONDS:
                return str(failure)
            else:
                progress.update(bar, description="Indexing", completed=most - pending, total=most)

            # Counting a large backlog takes time from working on it.
            time.sleep(min(max(_POLL_SECONDS, 10 * asking), 5))
