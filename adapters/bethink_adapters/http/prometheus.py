"""Metrics in Prometheus's format. They are only served, and never sent anywhere."""

from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.metrics import disable_created_metrics

from bethink import Caller, NotFoundError
from bethink.contracts.metrics import Metrics, Status

_BUCKETS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10]
# Each gauge's meaning, and its place in the status.
_GAUGES = {
    "store_memories": ("Memories in the store", "storedMemories"),
    "store_bytes": ("The size of the database", "storeBytes"),
    "pending_embeddings": ("Memories that wait to be embedded", "pendingEmbeddings"),
    "pending_events": ("Hook events that wait in the spool", "pendingEvents"),
    "cache_entries": ("Answers in the search cache", "searchCache.entries"),
    "cache_bytes": ("The size of the search cache", "searchCache.bytes"),
    "jobs_queued": ("Executions that wait", "executions.queued"),
}


class Prometheus:
    def __init__(self, metrics: Metrics | None, status: Status | None) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._status = status
        self._registry = CollectorRegistry()

        common: dict[str, Any] = {
            "labelnames": ["operation"],
            "namespace": "bethink",
            "registry": self._registry,
        }
        self._durations = Histogram(
            "operation_duration_seconds", "How long it took", buckets=_BUCKETS, **common
        )
        self._calls = Counter("operations", "How many were run", **common)
        self._errors = Counter("operation_errors", "How many failed", **common)

        if metrics:
            metrics.observe(self._record)

    def text(self, caller: Caller) -> bytes:
        """The gauges show what this caller may see of the status, so each request has its own."""
        if self._status is None:
            raise NotFoundError("/metrics needs the plugin system, which is disabled")

        status, gauges = self._status.report(caller), CollectorRegistry()

        for name, (description, place) in _GAUGES.items():
            outer, _, key = place.rpartition(".")
            if (value := (status.get(outer, {}) if outer else status).get(key)) is not None:
                Gauge(name, description, namespace="bethink", registry=gauges).set(value)

        return generate_latest(self._registry) + generate_latest(gauges)

    def _record(self, operation: str, seconds: float, error: str | None) -> None:
        self._durations.labels(operation).observe(seconds)
        self._calls.labels(operation).inc()
        self._errors.labels(operation).inc(error is not None)
