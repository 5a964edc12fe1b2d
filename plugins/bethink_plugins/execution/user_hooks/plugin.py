"""User hooks: commands from the config, run on agents' events and Bethink's own."""

from collections.abc import Iterator
from functools import partial

from bethink import Event, Host, Operation, Service, Settings, Task, hookimpl
from bethink.contracts.storage import Migration, Storage, Table
from bethink_plugins.execution.user_hooks.runs import MIGRATION, HookRuns
from bethink_plugins.execution.user_hooks.service import UserHooks
from bethink_plugins.execution.user_hooks.settings import HookSettings
from bethink_plugins.execution.user_hooks.user_hook import UserHook
from bethink_support.files.home_id import home_id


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
    def build() -> UserHooks:
        settings, storage = host.settings(HookSettings), host.use(Storage)
        home, clock = host.home, host.clock
        runs = HookRuns(storage, clock, home_id(home))
        by_name = {
            name: UserHook(name, hook, settings, home, storage, clock, runs, host.filter_text)
            for name, hook in settings.hooks().items()
        }
        return UserHooks(home, runs, by_name)

    yield Service(UserHooks, build)


@hookimpl
def bethink_event(host: Host, event: Event) -> None:
    if event.name == "store.purging":
        host.use(UserHooks).runs.forget_texts()

    for each in host.use(UserHooks).by_name.values():
        each.enqueue(event)


@hookimpl
def bethink_tasks(host: Host) -> Iterator[Task]:
    hooks = host.use(UserHooks)

    for name, each in hooks.by_name.items():
        yield Task(name=f"hook.{name}", run=each.run_next, every_seconds=1, wake=each.wake)

    yield Task(name="hooks.tidy", run=hooks.tidy, every_seconds=600)

    if hooks.by_name:
        yield Task(name="hooks.handOver", run=hooks.hand_over, every_seconds=None, before_exit=True)


@hookimpl
def bethink_operations(host: Host) -> Iterator[Operation]:
    hooks, of = host.use(UserHooks), partial(Operation.of, repeatable=True)

    yield of(hooks.listing, "hook.list", "admin", "List the user hooks.")
    yield of(hooks.list_runs, "hook.runs", "admin", "List hooks' runs, the latest first.")
    yield of(hooks.reset, "hook.reset", "admin", "Close a hook's breaker.")


@hookimpl
def bethink_status(host: Host) -> dict[str, object]:
    return {"hooks": host.use(UserHooks).states()}
