"""Progress bars on stderr, and waiting for the model and the indexes."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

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
