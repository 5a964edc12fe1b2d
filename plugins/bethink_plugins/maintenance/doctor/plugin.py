"""Runs every plugin's checks."""

import logging
from collections.abc import Iterator

from bethink import (
    BethinkError,
    Caller,
    Check,
    Finding,
    Host,
    Operation,
    Page,
    Record,
    Request,
    hookimpl,
)

log = logging.getLogger(__name__)


class Examine(Request, kw_only=True):
    fix: bool = False


class Examined(Record, kw_only=True):
    name: str
    findings: list[Finding]


@hookimpl
def bethink_operations(host: Host) -> Iterator[Operation]:
    def examine(request: Examine, caller: Caller) -> Page[Examined]:
        return Page(items=[_run(check, request.fix) for check in host.collect("bethink_checks")])

    summary = "Check the store, and perhaps repair it."
    yield Operation.of(examine, "doctor.check", "admin", summary, repeatable=True)


def _run(check: Check, fix: bool) -> Examined:
    """One that fails keeps no other from running."""
    findings: list[Finding] = []

    try:
        for finding in check.run(fix):
            findings.append(finding)
    except Exception as error:
        if not isinstance(error, BethinkError):
            log.exception("The check %s failed", check.name)

        advice = "See to that and to any other finding, and run `bethink doctor` again"
        findings.append(Finding(problem=f"It cannot be checked: {error}", advice=advice))

    return Examined(name=check.name, findings=findings)
