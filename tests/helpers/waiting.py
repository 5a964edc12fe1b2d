"""Waits for a condition, never for a length of time."""

import time

# It only stops a hang, and measures nothing.
HANG_SECONDS = 120


def eventually(condition):
    """The first true answer."""
    deadline = time.monotonic() + HANG_SECONDS

    while not (answer := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)

    return answer
