"""Runs every plugin's checks."""

from collections.abc import Iterator

from bethink import Caller, Host, Operation, Page, hookimpl
from bethink_plugins.maintenance.doctor.checks import CheckResult, RunChecks, run_check


@hookimpl
def bethink_operations(host: Host) -> Iterator[Operation]:
    def run_checks(request: RunChecks, caller: Caller) -> Page[CheckResult]:
        checks = host.collect("bethink_checks")
        return Page(items=[run_check(check, request.fix) for check in checks])

    summary = "Check the store, and perhaps repair it."
    yield Operation.of(run_checks, "doctor.check", "admin", summary, repeatable=True)
