"""The `Metrics` contract: the latest timings of each operation, in memory."""

import math
from collections import Counter, defaultdict, deque

from bethink import Record
from bethink.contracts.metrics import Observer

_KEPT = 1000


class Timing(Record, kw_only=True):
    # Since this process started. The rest is of the last thousand.
    count: int
    error_rate: float
    p50_ms: float
    p95_ms: float
    p99_ms: float


class Timings:
    def __init__(self) -> None:
        self._latest: dict[str, deque[tuple[float, bool]]] = defaultdict(
            lambda: deque(maxlen=_KEPT)
        )
        self._counts: Counter[str] = Counter()
        self._observers: list[Observer] = []

    def record(self, operation: str, seconds: float, error: str | None) -> None:
        self._latest[operation].append((seconds, error is not None))
        self._counts[operation] += 1

        for observer in self._observers:
            observer(operation, seconds, error)

    def observe(self, observer: Observer) -> None:
        self._observers.append(observer)

    def report(self) -> dict[str, Timing]:
        return {name: self._timing(name) for name in sorted(self._counts)}

    def _timing(self, operation: str) -> Timing:
        calls = sorted(self._latest[operation].copy())

        def milliseconds(share: float) -> float:
            return round(1000 * calls[math.ceil(share * len(calls)) - 1][0], 2)

        return Timing(
            count=self._counts[operation],
            error_rate=round(sum(has_failed for _, has_failed in calls) / len(calls), 4),
            p50_ms=milliseconds(0.5),
            p95_ms=milliseconds(0.95),
            p99_ms=milliseconds(0.99),
        )
