"""User hooks: commands from the config, run on agents' events and Bethink's own."""

from collections.abc import Iterator
from functools import partial

from bethink import (
    Caller,
    Event,
    Host,
    Migration,
    NotFoundError,
    Operation,
    Page,
    Record,
    Request,
    Result,
    Service,
    Settings,
    Table,
    Task,
    hookimpl,
)
from bethink.errors import suggest
from bethink.operations import Cursor, Limit, Name
from bethink_plugins.execution.user_hooks.breakers import State
from bethink_plugins.execution.user_hooks.runs import MIGRATION, HookRun, Runs
from bethink_plugins.execution.user_hooks.settings import HookSettings
from bethink_plugins.execution.user_hooks.user_hook import UserHook


class HookState(Record, kw_only=True):
    name: str
    event: str
    breaker: State
    # In a row.
    failures: int
    # Why it cannot run at all.
    fault: str | None


class WhichHook(Request, kw_only=True):
    name: Name


class ListRuns(Request, kw_only=True):
    name: Name | None = None
    limit: Limit = 20
    cursor: Cursor | None = None


class UserHooks:
    def __init__(self, host: Host) -> None:
        configured = host.settings(HookSettings).hooks()
        self.by_name = {name: UserHook(host, name, hook) for name, hook in configured.items()}
        self._runs = Runs(host)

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

    def runs(self, request: ListRuns, caller: Caller) -> Page[HookRun]:
        found = self._runs.latest(request.name, request.limit + 1, int(request.cursor or 2**62))
        following = str(list(found)[-2]) if len(found) > request.limit else None
        return Page(items=list(found.values())[: request.limit], next=following)

    def reset(self, request: WhichHook, caller: Caller) -> Result:
        if request.name not in self.by_name:
            raise NotFoundError(
                f"Hook not found: {request.name}{suggest(request.name, self.by_name)}"
            )

        self.by_name[request.name].breaker.close()
        return Result()

    def tidy(self) -> None:
        self._runs.give_up_on({n: each.hook.timeout_seconds for n, each in self.by_name.items()})

    def close(self) -> None:
        for each in self.by_name.values():
            each.close()


@hookimpl
def bethink_settings() -> type[Settings]:
    return HookSettings


@hookimpl
def bethink_migrations() -> Iterator[Migration]:
    yield MIGRATION


@hookimpl
def bethink_tables() -> Iterator[Table]:
    for name in ("hook_runs", "hook_breakers"):
        yield Table(name, restore=False)  # a hook must not run again


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    yield Service(UserHooks, partial(UserHooks, host))


@hookimpl
def bethink_event(host: Host, event: Event) -> None:
    for each in host.use(UserHooks).by_name.values():
        each.notice(event)


@hookimpl
def bethink_tasks(host: Host) -> Iterator[Task]:
    hooks = host.use(UserHooks)

    for name, each in hooks.by_name.items():
        yield Task(name=f"hook.{name}", run=each.run_next, every_seconds=1, wake=each.wake)

    yield Task(name="hooks.tidy", run=hooks.tidy, every_seconds=600)

    def hand_over() -> None:
        from bethink_plugins.execution.user_hooks import finishing

        finishing.hand_over(host)

    if hooks.by_name:
        yield Task(name="hooks.handOver", run=hand_over, every_seconds=None, before_exit=True)


@hookimpl
def bethink_operations(host: Host) -> Iterator[Operation]:
    hooks, of = host.use(UserHooks), Operation.of

    yield of(hooks.listing, "hook.list", "admin", "List the user hooks.", repeatable=True)
    yield of(
        hooks.runs, "hook.runs", "admin", "List hooks' runs, the latest first.", repeatable=True
    )
    yield of(hooks.reset, "hook.reset", "admin", "Close a hook's breaker.", repeatable=True)


@hookimpl
def bethink_status(host: Host) -> dict[str, object]:
    return {"hooks": host.use(UserHooks).states()}
