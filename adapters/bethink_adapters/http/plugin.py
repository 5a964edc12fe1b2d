"""The HTTP API."""

from collections.abc import Iterator
from functools import partial

from bethink import Event, Host, Service, Settings, Task, Timekeeper, Transport, hookimpl
from bethink.contracts.metrics import Metrics, Status
from bethink.contracts.remote import Tokens
from bethink.contracts.storage import Migration, Storage, Table
from bethink.contracts.transport import McpEndpoint
from bethink_adapters.http.events import EventStream
from bethink_adapters.http.idempotency import MIGRATION, IdempotencyStore
from bethink_adapters.http.settings import HttpSettings


@hookimpl
def bethink_settings() -> type[Settings]:
    return HttpSettings


@hookimpl
def bethink_migrations() -> Iterator[Migration]:
    yield MIGRATION


@hookimpl
def bethink_tables() -> Iterator[Table]:
    yield Table("http_replies", restore=False)


@hookimpl
def bethink_requires() -> list[type]:
    return [Tokens, Timekeeper]


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    yield Service(IdempotencyStore, lambda: IdempotencyStore(host.use(Storage), host.clock))
    yield Service(EventStream, EventStream)


@hookimpl
def bethink_transports(host: Host) -> Iterator[Transport]:
    yield Transport("http", partial(_serve, host), on_demand=False)


async def _serve(host: Host) -> None:
    # Litestar is slow to import, and only a server needs it.
    from bethink_adapters.http.app import build_app
    from bethink_adapters.http.guard import Guard
    from bethink_adapters.http.prometheus import Prometheus
    from bethink_adapters.http.server import serve

    settings, tokens = host.settings(HttpSettings), host.use(Tokens)
    prometheus = Prometheus(host.optional(Metrics), host.optional(Status))

    def build(mcp: object) -> Guard:
        app = build_app(
            host, host.use(IdempotencyStore), tokens, host.use(EventStream), prometheus, mcp
        )
        return Guard(app, tokens, settings)

    await serve(settings, host.home, build, lambda: host.optional(McpEndpoint))


@hookimpl
def bethink_event(host: Host, event: Event) -> None:
    if event.name == "store.purging":
        host.use(IdempotencyStore).forget_texts()
    else:
        host.use(EventStream).publish(event)


@hookimpl
def bethink_tasks(host: Host) -> Iterator[Task]:
    sweep = partial(host.use(IdempotencyStore).sweep, host.use(Timekeeper))
    yield Task(name="http.sweep", run=sweep, every_seconds=3600, exclusive=True)
