"""Runs a piece of a request's work in another thread, sooner than a new thread would start."""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

T = TypeVar("T")


def in_background(work: Callable[[], T]) -> Future[T]:
    try:
        return _helpers(os.getpid()).submit(work)
    except RuntimeError:  # the main thread has ended, and a pool then takes no more
        outcome: Future[T] = Future()

    try:
        outcome.set_result(work())
    except Exception as error:
        outcome.set_exception(error)

    return outcome


@cache
def _helpers(process: int) -> ThreadPoolExecutor:
    """One for each process, as a fork has none of its parent's threads."""
    # A thread is only added when all the others are busy, as with an endpoint that hangs.
    return ThreadPoolExecutor(256, "helper")
