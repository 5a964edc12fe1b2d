"""Context for a model's prompt: what to give an agent, when, and in what form."""

from collections.abc import Iterator

from bethink import Context, Host, Migration, Operation, Service, Settings, Task, hookimpl
from bethink.contracts.context import InjectionRequest, Injector
from bethink_plugins.agents.context.injector import MIGRATION, Build, ContextInjector
from bethink_plugins.agents.context.settings import ContextSettings


@hookimpl
def bethink_settings() -> type[Settings]:
    return ContextSettings


@hookimpl
def bethink_migrations() -> Iterator[Migration]:
    yield MIGRATION


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    yield Service(ContextInjector, lambda: ContextInjector(host))
    yield Service(Injector, lambda: host.use(ContextInjector))


@hookimpl
def bethink_operations(host: Host) -> Iterator[Operation]:
    injector = host.use(ContextInjector)

    yield Operation(
        name="context.build",
        summary="Format the memories that bear on a query, within a size.",
        access="read",
        request=Build,
        result=Context,
        handler=injector.build,
    )
    yield Operation(
        name="context.inject",
        summary="Give what a hook would: for a start, a prompt, files or an error.",
        access="read",
        request=InjectionRequest,
        result=Context,
        handler=injector.inject,
    )


@hookimpl
def bethink_tasks(host: Host) -> Iterator[Task]:
    sweep = host.use(ContextInjector).sweep
    yield Task(name="context.sweep", run=sweep, every_seconds=86_400, exclusive=True)
