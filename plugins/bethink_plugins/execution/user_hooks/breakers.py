"""A circuit breaker for each hook, shared by all processes."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from bethink import Clock, Storage
from bethink.clock import to_micros
from bethink_plugins.execution.user_hooks.settings import Hook

State = Literal["closed", "open", "half-open"]


class _Counts(NamedTuple):
    # In a row.
    failures: int = 0
    opened_at: int | None = None
    # Trials that have passed since then.
    passed: int = 0


@dataclass(eq=False)
class Breaker:
    storage: Storage
    clock: Clock
    # The home's id and the hook's name.
    key: tuple[str, str]
    hook: Hook

    def state(self) -> State:
        if (opened_at := self._counts().opened_at) is None:
            return "closed"

        # A clock that has jumped back must not keep it open.
        waited = to_micros(self.clock.now()) - opened_at
        return "open" if 0 <= waited < self.hook.reset_seconds * 1e6 else "half-open"

    def failures(self) -> int:
        return self._counts().failures

    def record(self, *, has_failed: bool) -> None:
        with self.storage.transaction():
            failures, opened_at, passed = self._counts()

            if has_failed:
                opens = opened_at is not None or failures + 1 >= self.hook.failure_threshold
                self._put(_Counts(failures + 1, to_micros(self.clock.now()) if opens else None))
            elif opened_at is not None and passed + 1 < self.hook.half_open_trials:
                self._put(_Counts(0, opened_at, passed + 1))
            else:
                self.close()

    def close(self) -> None:
        self.storage.execute("DELETE FROM hook_breakers WHERE home = ? AND hook = ?", self.key)

    def _counts(self) -> _Counts:
        select = "SELECT failures, opened_at, passed FROM hook_breakers WHERE home = ? AND hook = ?"
        rows = self.storage.query(select, self.key)
        return _Counts(*rows[0]) if rows else _Counts()

    def _put(self, counts: _Counts) -> None:
        self.close()
        self.storage.execute("INSERT INTO hook_breakers VALUES (?, ?, ?, ?, ?)", self.key + counts)
