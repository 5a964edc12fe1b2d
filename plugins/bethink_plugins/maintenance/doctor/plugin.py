"""Runs every plugin's checks."""

from collections.abc import Iterator

from bethink import Caller, Check, Host, Operation, Page, Storage, Task, hookimpl
from bethink.contracts.upkeep import Backups
from bethink_plugins.maintenance.doctor.checks import CheckResult, RunChecks, run_checks
from bethink_plugins.maintenance.doctor.checksums import Checksums
from bethink_support.sql.text_tables import TextTable


@hookimpl
def bethink_operations(host: Host) -> Iterator[Operation]:
    def check(request: RunChecks, caller: Caller) -> Page[CheckResult]:
        return Page(items=run_checks(host.collect("bethink_checks"), request.fix))

    summary = "Check the store, and perhaps repair it."
    yield Operation.of(check, "doctor.check", "admin", summary, repeatable=True)


@hookimpl
def bethink_checks(host: Host) -> Iterator[Check]:
    yield Check("checksums", _checksums(host).check)


@hookimpl
def bethink_tasks(host: Host) -> Iterator[Task]:
    yield Task(name="doctor.checksums", run=_checksums(host).fill, every_seconds=60, at_start=True)


def _checksums(host: Host) -> Checksums:
    return Checksums(host.use(Storage), _text_tables(host), host.optional(Backups))


def _text_tables(host: Host) -> list[TextTable]:
    return [table for table in host.tables().values() if isinstance(table, TextTable)]
