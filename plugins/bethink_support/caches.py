"""What keeps a warm check down to a few `stat` calls."""

import os
import threading
import time
from collections.abc import Callable, Collection, Hashable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, NamedTuple, ParamSpec, TypeVar

from cachetools import LRUCache, cached
from cachetools.keys import hashkey

P = ParamSpec("P")
T = TypeVar("T")

# A file's time lags the clock by up to a tick, so a change this recent may not be the last.
_TICK_NANOSECONDS = 20_000_000
_COARSE_TICK_NANOSECONDS = 2_000_000_000

_Signature = tuple[int, int, int]


def memoize(
    function: Callable[P, T], size: int, key: Callable[..., Hashable] = hashkey
) -> Callable[P, T]:
    """An LRU cache around it. Given a bound method, each instance has its own.

    Of the threads that want the same value, one works it out and the others wait.
    """
    return cached(LRUCache(size), key, condition=threading.Condition())(function)


class BatchCache(Generic[T]):
    """A thread-safe LRU cache for values that are cheaper to work out many at a time."""

    def __init__(self, size: int) -> None:
        self._values: LRUCache[Hashable, T] = LRUCache(size)
        self._lock = threading.Lock()

    def get(
        self, scope: Hashable, keys: Collection[str], compute: Callable[[set[str]], dict[str, T]]
    ) -> dict[str, T]:
        with self._lock:
            known = {key: self._values[scope, key] for key in keys if (scope, key) in self._values}

        new = compute(missing) if (missing := set(keys) - known.keys()) else {}
        with self._lock:
            self._values.update({(scope, key): value for key, value in new.items()})

        return known | new


class _CacheEntry(NamedTuple, Generic[T]):
    value: T
    signatures: list[tuple[str, _Signature]]
    until: float


@dataclass(eq=False)
class StatCache(Generic[T]):
    """Caches a value until one of the paths that came with it changes."""

    compute: Callable[[], tuple[T, Iterable[str | Path]]]
    # Lower it for a value that also depends on more paths than are worth watching.
    seconds: float = 3600
    _entry: _CacheEntry[T] | None = None
    # After a start, many hooks want the same value at once.
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def get(self) -> T:
        with self._lock:
            return self._get()

    def _get(self) -> T:
        entry, began, began_at = self._entry, time.monotonic(), time.time_ns()
        if entry and began < entry.until and all(_signature(p) == s for p, s in entry.signatures):
            return entry.value

        value, watched = self.compute()
        signatures = [(path, _signature(path)) for path in map(str, watched)]

        # What is slow to work out is kept for longer.
        until = began + max(self.seconds, 20 * (time.monotonic() - began))
        can_be_kept = all(is_settled(at, began_at) for _, (at, _, _) in signatures)
        self._entry = _CacheEntry(value, signatures, until) if can_be_kept else None
        return value


def _signature(path: str) -> _Signature:
    try:
        found = os.stat(path)
    except (OSError, ValueError):
        return 0, 0, 0

    return found.st_ctime_ns, found.st_size, found.st_ino


def is_settled(changed_at: int, now: int) -> bool:
    """Whether a later change of the file would give it another time. Both are in nanoseconds."""
    tick = _TICK_NANOSECONDS if changed_at % 10**9 else _COARSE_TICK_NANOSECONDS
    return changed_at + tick < now
