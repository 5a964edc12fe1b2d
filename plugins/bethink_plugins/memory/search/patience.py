"""Waits for slow work, such as a model's, for only a share of the time that a caller has left."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from bethink_support.background import in_background

log = logging.getLogger(__name__)

T = TypeVar("T")


def run_within(share: float, deadline: float | None, work: Callable[[], T]) -> T | None:
    """None if that share of the time runs out. The work then goes on, and helps a later call."""
    return work() if deadline is None else wait_within(share, deadline, in_background(work))()


def wait_within(share: float, deadline: float | None, outcome: Future[T]) -> Callable[[], T | None]:
    """What waits as `run_within` does. The share is that of the time which is left now."""
    began = time.monotonic()

    def wait() -> T | None:
        left = None if deadline is None else began + share * (deadline - began) - time.monotonic()
        try:
            outcome.exception(left and min(left, threading.TIMEOUT_MAX))
        except TimeoutError:
            outcome.add_done_callback(_log_failure)
            return None

        return outcome.result()

    return wait


def _log_failure(outcome: Future[T]) -> None:
    if error := outcome.exception():
        log.warning("Work that a search had stopped waiting for failed: %s", error)
