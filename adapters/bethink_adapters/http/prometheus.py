"""Metrics through OpenTelemetry, in Prometheus's format. Nothing is sent anywhere."""

import threading
from collections.abc import Callable, Iterator
from typing import Any

from opentelemetry.exporter.prometheus import PrometheusMetricReader
from opentelemetry.metrics import CallbackOptions, Observation
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.resources import Resource
from prometheus_client import CollectorRegistry, generate_latest

from bethink import Caller, Host
from bethink.contracts.metrics import Metrics

_BOUNDS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10]
# Each gauge's meaning, and its place in `system.status`.
_GAUGES = {
    "store.memories": ("Memories in the store", "storedMemories"),
    "store.bytes": ("The size of the database", "storeBytes"),
    "pending.embeddings": ("Memories that wait to be embedded", "pendingEmbeddings"),
    "pending.events": ("Hook events that wait in the spool", "pendingEvents"),
    "cache.entries": ("Answers in the search cache", "searchCache.entries"),
    "cache.bytes": ("The size of the search cache", "searchCache.bytes"),
    "jobs.queued": ("Executions that wait", "executions.queued"),
}


class Prometheus:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._lock = threading.Lock()
        self._status: dict[str, Any] = {}
        self._registry = CollectorRegistry()

        reader = PrometheusMetricReader(registry=self._registry)
        resource = Resource({"service.name": "bethink"})
        self._provider = MeterProvider([reader], resource, shutdown_on_exit=False)
        meter = self._provider.get_meter("bethink")

        self._durations = meter.create_histogram(
            "bethink.operation.duration",
            "s",
            "How long it took",
            explicit_bucket_boundaries_advisory=_BOUNDS,
        )
        self._calls = meter.create_counter("bethink.operations", description="How many were run")
        self._errors = meter.create_counter(
            "bethink.operation.errors", description="How many failed"
        )

        for name, (description, place) in _GAUGES.items():
            meter.create_observable_gauge(
                f"bethink.{name}", [self._gauge(place)], description=description
            )
        if host.provides(Metrics):
            host.use(Metrics).observe(self._record)

    def text(self, caller: Caller) -> bytes:
        """The gauges show what the caller's `system.status` does."""
        with self._lock:
            self._status = self._host.call("system.status", {}, caller)
            return generate_latest(self._registry)

    def close(self) -> None:
        self._provider.shutdown()

    def _record(self, operation: str, seconds: float, error: str | None) -> None:
        self._durations.record(seconds, {"operation": operation})
        self._calls.add(1, {"operation": operation})
        self._errors.add(int(error is not None), {"operation": operation})

    def _gauge(self, place: str) -> Callable[[CallbackOptions], Iterator[Observation]]:
        def observe(options: CallbackOptions) -> Iterator[Observation]:
            outer, _, name = place.rpartition(".")
            if (
                value := (self._status.get(outer, {}) if outer else self._status).get(name)
            ) is not None:
                yield Observation(value)

        return observe
