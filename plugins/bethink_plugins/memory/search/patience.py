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


def end_of_share(share: float, deadline: float | None) -> float | None:
    """The moment at which that share of the time left has passed."""
    now = time.monotonic()
    return None if deadline is None else now + share * (deadline - now)


def run_until(end: float | None, work: Callable[[], T]) -> T | None:
    """None if the time runs out. The work then goes on, and helps a later call."""
    return work() if end is None else wait_until(end, in_background(work))


def wait_until(end: float | None, outcome: Future[T]) -> T | None:
    left = None if end is None else min(end - time.monotonic(), threading.TIMEOUT_MAX)

    try:
        outcome.exception(left)
    except TimeoutError:
        outcome.add_done_callback(_log_failure)
        return None

    return outcome.result()


def _log_failure(outcome: Future[T]) -> None:
    if error := outcome.exception():
        log.warning("Work that a search had stopped waiting for failed: %s", error)
