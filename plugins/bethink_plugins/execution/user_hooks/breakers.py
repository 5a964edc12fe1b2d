"""A circuit breaker for each hook, shared by all processes."""

from typing import Literal, NamedTuple

from bethink import Host, Storage
from bethink.clock import to_micros
from bethink_plugins.execution.user_hooks.settings import Hook
from bethink_support.files.home_id import home_id

State = Literal["closed", "open", "half-open"]


class _Counts(NamedTuple):
    # In a row.
    failures: int = 0
    opened_at: int | None = None
    # Trials that have passed since then.
    passed: int = 0


class Breaker:
    def __init__(self, host: Host, name: str, hook: Hook) -> None:
        self._clock = host.clock
        self._storage = host.use(Storage)
        self._key = [home_id(host.home), name]
        self._hook = hook

    def state(self) -> State:
        if (opened_at := self._counts().opened_at) is None:
            return "closed"

        # A clock that has jumped back must not keep it open.
        waited = to_micros(self._clock.now()) - opened_at
        return "open" if 0 <= waited < self._hook.reset_seconds * 1e6 else "half-open"

    def failures(self) -> int:
        return self._counts().failures

    def record(self, *, has_failed: bool) -> None:
        with self._storage.transaction():
            failures, opened_at, passed = self._counts()

            if has_failed:
                opens = opened_at is not None or failures + 1 >= self._hook.failure_threshold
                self._put(_Counts(failures + 1, to_micros(self._clock.now()) if opens else None))
            elif opened_at is not None and passed + 1 < self._hook.half_open_trials:
                self._put(_Counts(0, opened_at, passed + 1))
            else:
                self.close()

    def close(self) -> None:
        self._storage.execute("DELETE FROM hook_breakers WHERE home = ? AND hook = ?", self._key)

    def _counts(self) -> _Counts:
        select = "SELECT failures, opened_at, passed FROM hook_breakers WHERE home = ? AND hook = ?"
        rows = self._storage.query(select, self._key)
        return _Counts(*rows[0]) if rows else _Counts()

    def _put(self, counts: _Counts) -> None:
        self.close()
        self._storage.execute(
            "INSERT INTO hook_breakers VALUES (?, ?, ?, ?, ?)", [*self._key, *counts]
        )
