"""Runs checks, and reports what they find."""

import logging

from bethink import BethinkError, Check, Finding, Record, Request

log = logging.getLogger(__name__)


class RunChecks(Request, kw_only=True):
    fix: bool = False


class CheckResult(Record, kw_only=True):
    name: str
    findings: list[Finding]


def run_check(check: Check, fix: bool) -> CheckResult:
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

    return CheckResult(name=check.name, findings=findings)
