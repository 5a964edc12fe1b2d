"""Distilling: turns become rules and threads, in the background."""

from collections.abc import Iterator

from bethink import Caller, Host, Memories, Service, Sessions, Task, hookimpl
from bethink.contracts.distilling import Distiller, Distilling
from bethink.contracts.rules import Rules
from bethink_plugins.agents.distilling.worker import DistillingWorker


class _Idle:
    """For a config that has no sessions, no memories or no distiller."""

    def catch_up(self, caller: Caller) -> None:
        """There is nothing to distil."""


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    def worker() -> DistillingWorker:
        services = host.use(Sessions), host.use(Memories), host.optional(Rules)
        return DistillingWorker(*services, lambda: host.use(Distiller))

    yield Service(DistillingWorker, worker)
    yield Service(Distilling, lambda: host.use(DistillingWorker) if _has_work(host) else _Idle())


@hookimpl
def bethink_tasks(host: Host) -> Iterator[Task]:
    step = host.use(DistillingWorker).step if _has_work(host) else bool
    yield Task(name="distilling.turns", run=step, every_seconds=1, before_exit=True)


@hookimpl
def bethink_status(host: Host) -> dict[str, object]:
    return {"pendingDistilling": host.use(Sessions).count_undistilled() if _has_work(host) else 0}


def _has_work(host: Host) -> bool:
    return all(map(host.provides, (Distiller, Memories, Sessions)))
