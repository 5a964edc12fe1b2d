"""The HTTP API."""

from collections.abc import Iterator
from functools import partial

from bethink import Event, Host, Migration, Service, Settings, Table, Task, Transport, hookimpl
from bethink_adapters.http.events import Changes
from bethink_adapters.http.idempotency import MIGRATION, Replies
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
def bethink_services(host: Host) -> Iterator[Service]:
    yield Service(Replies, partial(Replies, host))
    yield Service(Changes, Changes)


@hookimpl
def bethink_transports(host: Host) -> Iterator[Transport]:
    async def serve() -> None:
        # Litestar is slow to import, and only a server needs it.
        from bethink_adapters.http.serving import serve

        await serve(host)

    yield Transport("http", serve, on_demand=False)


@hookimpl
def bethink_event(host: Host, event: Event) -> None:
    if event.name == "store.purging":
        host.use(Replies).forget_texts()
    else:
        host.use(Changes).publish(event)


@hookimpl
def bethink_tasks(host: Host) -> Iterator[Task]:
    yield Task(name="http.sweep", run=host.use(Replies).sweep, every_seconds=3600, exclusive=True)
