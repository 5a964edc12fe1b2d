"""How CPU time grows with the size of an input."""

import gc
import math
import signal
import time
from collections.abc import Callable

# An input is made this many times longer. Linear time grows as much, and quadratic time 16 times.
STEP = 4
MOST_GROWTH = 8
_PATIENCE = 30.0

# Makes the input of a size, and gives the work on it that is timed.
Trial = Callable[[int], Callable[[], object]]


class _TooSlow(BaseException):
    pass


def seconds(work: Callable[[], object], patience: float = _PATIENCE) -> float:
    """The work's CPU time, or infinity if it had to be stopped."""
    signal.signal(signal.SIGPROF, _stop)
    signal.setitimer(signal.ITIMER_PROF, patience)
    gc.disable()
    started = time.thread_time()
    try:
        work()
        return time.thread_time() - started
    except _TooSlow:
        return math.inf
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        gc.enable()


def growth(trial: Trial, size: int, negligible: float) -> tuple[float, float]:
    """The time at `size` over the time at a quarter of it, and the former in seconds.

    Noise only adds time, so a high ratio is measured again and the least times count.
    """
    small = large = math.inf
    for _ in range(3):
        small = min(small, max(seconds(trial(size // STEP)), negligible / STEP))
        large = min(large, seconds(trial(size)))
        if math.isinf(large):
            return large, large
        if large / small <= MOST_GROWTH:
            break
    return large / small, large


def _stop(*_: object) -> None:
    raise _TooSlow
