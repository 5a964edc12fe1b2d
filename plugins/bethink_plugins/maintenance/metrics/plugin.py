"""Keeps the latest timings of each operation, for `bethink status`."""

from collections.abc import Iterator

from bethink import Host, Service, hookimpl
from bethink.contracts.metrics import Metrics
from bethink_plugins.maintenance.metrics.timings import Timings


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    yield Service(Timings, Timings)
    yield Service(Metrics, lambda: host.use(Timings))


@hookimpl
def bethink_status(host: Host) -> dict[str, object]:
    return {"operations": host.use(Timings).report()}
