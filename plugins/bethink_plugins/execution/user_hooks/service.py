"""All the hooks of the config, and the operations on them."""

from contextlib import suppress
from dataclasses import dataclass

from filelock import Timeout

from bethink import Caller, NotFoundError, Page, Record, Request, Result
from bethink.errors import suggest
from bethink.home import Home
from bethink.operations import Cursor, Limit, Name
from bethink_plugins.execution.user_hooks.breakers import State
from bethink_plugins.execution.user_hooks.runs import HookRun, HookRuns
from bethink_plugins.execution.user_hooks.user_hook import UserHook
from bethink_support.files.locks import file_lock
from bethink_support.processes.detached import spawn_detached


class HookState(Record, kw_only=True):
    name: str
    event: str
    breaker: State
    # In a row.
    failures: int
    # Why it cannot run at all.
    fault: str | None


class HookRef(Request, kw_only=True):
    name: Name


class ListRuns(Request, kw_only=True):
    name: Name | None = None
    limit: Limit = 20
    cursor: Cursor | None = None


@dataclass(eq=False)
class UserHooks:
    home: Home
    runs: HookRuns
    by_name: dict[str, UserHook]

    def states(self) -> list[HookState]:
        return [
            HookState(
                name=name,
                event=each.hook.event,
                breaker=each.breaker.state(),
                failures=each.breaker.failures(),
                fault=each.fault(),
            )
            for name, each in self.by_name.items()
        ]

    def listing(self, request: Request, caller: Caller) -> Page[HookState]:
        return Page(items=self.states())

    def list_runs(self, request: ListRuns, caller: Caller) -> Page[HookRun]:
        found = self.runs.latest(request.name, request.limit + 1, int(request.cursor or 2**62))
        following = str(list(found)[-2]) if len(found) > request.limit else None
        return Page(items=list(found.values())[: request.limit], next=following)

    def reset(self, request: HookRef, caller: Caller) -> Result:
        if request.name not in self.by_name:
            hint = suggest(request.name, self.by_name)
            raise NotFoundError(f"Hook not found: {request.name}{hint}")

        self.by_name[request.name].breaker.close()
        return Result()

    def tidy(self) -> None:
        self.runs.expire_stale({n: each.hook.timeout_seconds for n, each in self.by_name.items()})

    def hand_over(self) -> None:
        """Leave the queued runs to a background process, as no server may follow this one."""
        if self._has_waiting():
            spawn_detached(f"{__package__}.runner", str(self.home.config_file), str(self.home.path))

    def run_all_waiting(self) -> None:
        # Look again after releasing the lock, as another runner may have left its work to this one.
        with suppress(Timeout):
            while self._has_waiting():
                with file_lock(self.home.path / "hooks.lock", timeout=0):
                    for each in self.by_name.values():
                        each.run_next()

    def close(self) -> None:
        for each in self.by_name.values():
            each.close()

    def _has_waiting(self) -> bool:
        return any(map(self.runs.count_waiting, self.by_name))
