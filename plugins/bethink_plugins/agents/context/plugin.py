"""Context for a model's prompt: what to give an agent, when, and in what form."""

from collections.abc import Iterator
from functools import partial

from bethink import (
    Host,
    Migration,
    Operation,
    Service,
    Sessions,
    Settings,
    Storage,
    Task,
    Timekeeper,
    hookimpl,
)
from bethink.contracts.context import Injector
from bethink.contracts.memory import Memories
from bethink_plugins.agents.context.injector import MIGRATION, ContextInjector, ContextSettings


@hookimpl
def bethink_settings() -> type[Settings]:
    return ContextSettings


@hookimpl
def bethink_migrations() -> Iterator[Migration]:
    yield MIGRATION


@hookimpl
def bethink_requires() -> Iterator[type]:
    yield from (Memories, Timekeeper)


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    yield Service(Injector, lambda: _injector(host))


@hookimpl
def bethink_operations(host: Host) -> Iterator[Operation]:
    injector = _injector(host)

    summary = "Format the memories that bear on a query, within a size."
    yield Operation.of(injector.build, "context.build", "read", summary)
    summary = "Give what a hook would: for a start, a prompt, files or an error."
    yield Operation.of(injector.inject, "context.inject", "read", summary)


@hookimpl
def bethink_tasks(host: Host) -> Iterator[Task]:
    sweep = partial(_injector(host).sweep, host.use(Timekeeper))
    yield Task(name="context.sweep", run=sweep, every_seconds=86_400, exclusive=True)


def _injector(host: Host) -> ContextInjector:
    settings, storage = host.settings(ContextSettings), host.use(Storage)
    memories, sessions = host.use(Memories), host.optional(Sessions)
    return ContextInjector(settings, storage, host.clock, memories, sessions)
