"""Waits for slow work, such as a model's, for only a share of the time that a caller has left."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

log = logging.getLogger(__name__)

T = TypeVar("T")


def run_within(share: float, deadline: float | None, work: Callable[[], T]) -> T | None:
    """None if that share of the time runs out. The work then goes on, and helps a later call."""
    if deadline is None:
        return work()

    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="search-helper").start()

    seconds = min(share * (deadline - time.monotonic()), threading.TIMEOUT_MAX)
    if wait([outcome], seconds).done:
        return outcome.result()

    outcome.add_done_callback(_log_failure)
    return None


def _log_failure(outcome: Future[T]) -> None:
    if error := outcome.exception():
        log.warning("Work that a search had stopped waiting for failed: %s", error)
