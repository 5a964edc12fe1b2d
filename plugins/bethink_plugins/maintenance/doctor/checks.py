"""Runs checks, and reports what they find."""

import logging
from collections.abc import Iterable

from bethink import BethinkError, Check, Finding, Record, Request

log = logging.getLogger(__name__)


class RunChecks(Request, kw_only=True):
    fix: bool = False


class CheckResult(Record, kw_only=True):
    name: str
    findings: list[Finding]


def run_checks(checks: Iterable[Check], fix: bool) -> list[CheckResult]:
    """Those of one name are reported as one."""
    findings: dict[str, list[Finding]] = {}
    for check in checks:
        findings.setdefault(check.name, []).extend(_run(check, fix))

    return [CheckResult(name=name, findings=found) for name, found in findings.items()]


def _run(check: Check, fix: bool) -> list[Finding]:
    """One that fails keeps no other from running."""
    findings: list[Finding] = []

    try:
        for finding in check.run(fix):
            findings.append(finding)
    except Exception as error:
        if not isinstance(error, BethinkError):
            log.exception("The check %s failed", check.name)

        advice = "Fix that and any other finding, and run `bethink doctor` again"
        findings.append(Finding(problem=f"It cannot be checked: {error}", advice=advice))

    return findings
