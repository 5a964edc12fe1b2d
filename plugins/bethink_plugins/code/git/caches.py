"""What keeps a warm check down to a few `stat` calls."""

import os
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

T = TypeVar("T")

# A file's time lags the clock by up to a tick, so a change this recent may not be the last.
_TICK_NANOSECONDS = 20_000_000
_COARSE_TICK_NANOSECONDS = 2_000_000_000

_Signature = list[tuple[int, int, int]]


class Memo(Generic[T]):
    """Keeps the values that were used last."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._lock = threading.Lock()
        self._values: OrderedDict[Hashable, T] = OrderedDict()

    def __contains__(self, key: Hashable) -> bool:
        return key in self._values

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        with self._lock:
            if key in self._values:
                self._values.move_to_end(key)
                return self._values[key]

        return self.put(key, compute())

    def put(self, key: Hashable, value: T) -> T:
        with self._lock:
            self._values[key] = value
            if len(self._values) > self._capacity:
                self._values.popitem(last=False)

        return value


@dataclass(frozen=True)
class _Kept(Generic[T]):
    value: T
    paths: list[str]
    signature: _Signature
    until: float


class Watched(Generic[T]):
    """A value that holds until one of the paths that came with it changes.

    `seconds` is for a value that also depends on more paths than are worth watching.
    """

    def __init__(
        self,
        compute: Callable[[], tuple[T, Iterable[str | os.PathLike[str]]]],
        seconds: float = 3600,
    ) -> None:
        self._compute = compute
        self._seconds = seconds
        self._kept: _Kept[T] | None = None

    def get(self) -> T:
        kept, began, began_at = self._kept, time.monotonic(), time.time_ns()
        if kept and began < kept.until and _signature(kept.paths) == kept.signature:
            return kept.value

        value, watched = self._compute()
        paths = [os.fspath(path) for path in watched]
        signature = _signature(paths)

        # What is slow to work out is kept for longer.
        until = began + max(self._seconds, 20 * (time.monotonic() - began))
        is_settled = all(changed + _tick(changed) < began_at for changed, _, _ in signature)
        self._kept = _Kept(value, paths, signature, until) if is_settled else None
        return value


def _signature(paths: list[str]) -> _Signature:
    signature = []

    for path in paths:
        try:
            found = os.stat(path)
        except (OSError, ValueError):
            signature.append((0, 0, 0))
        else:
            signature.append((found.st_ctime_ns, found.st_size, found.st_ino))

    return signature


def _tick(changed_at: int) -> int:
    return _TICK_NANOSECONDS if changed_at % 10**9 else _COARSE_TICK_NANOSECONDS
