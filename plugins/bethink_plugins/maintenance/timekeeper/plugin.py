"""Tells time that has passed from a jump of the clock, so that a jump makes nothing expire."""

from collections.abc import Iterator

from bethink import Host, Migration, Service, Storage, Table, Task, Timekeeper, hookimpl
from bethink_plugins.maintenance.timekeeper.keeper import MIGRATION, StoredTimekeeper
from bethink_support.sql.copying import table_with_records


@hookimpl
def bethink_migrations() -> Iterator[Migration]:
    yield MIGRATION


@hookimpl
def bethink_tables() -> Iterator[Table]:
    yield Table("clock_history", bookkeeping=True)


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    def has_records() -> bool:
        return bool(table_with_records(host.use(Storage), host.tables()))

    yield Service(
        StoredTimekeeper, lambda: StoredTimekeeper(host.use(Storage), host.clock, has_records)
    )
    yield Service(Timekeeper, lambda: host.use(StoredTimekeeper))


@hookimpl
def bethink_started(host: Host) -> None:
    host.use(Timekeeper).observe()


@hookimpl
def bethink_tasks(host: Host) -> Iterator[Task]:
    yield Task(name="timekeeper.record", run=host.use(StoredTimekeeper).record, every_seconds=300)
