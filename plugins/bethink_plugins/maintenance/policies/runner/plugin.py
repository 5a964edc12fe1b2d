"""Runs the plugins' policies on their schedules, or by hand."""

from collections.abc import Iterator
from functools import partial

from bethink import (
    Forwarding,
    Host,
    Migration,
    Operation,
    Service,
    Storage,
    Table,
    Task,
    Timekeeper,
    hookimpl,
)
from bethink_plugins.maintenance.policies.runner.runner import PolicyRunner
from bethink_plugins.maintenance.policies.runner.runs import MIGRATION, RunLog


@hookimpl
def bethink_migrations() -> Iterator[Migration]:
    yield MIGRATION


@hookimpl
def bethink_tables() -> Iterator[Table]:
    yield Table("policy_runs", bookkeeping=True)


@hookimpl
def bethink_requires() -> Iterator[type]:
    yield Timekeeper


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    policies = partial(host.collect, "bethink_policies")
    yield Service(
        PolicyRunner,
        lambda: PolicyRunner(
            RunLog(host.use(Storage), host.clock, host.use(Timekeeper)), host.clock, policies
        ),
    )


@hookimpl
def bethink_operations(host: Host) -> Iterator[Operation]:
    runner, of = (
        host.use(PolicyRunner),
        partial(Operation.of, repeatable=True, forwarding=Forwarding()),
    )

    yield of(runner.listing, "maintenance.list", "admin", "List the policies and their last runs.")
    yield of(
        runner.run_now, "maintenance.run", "admin", "Run a policy now, or see what it would do."
    )


@hookimpl
def bethink_tasks(host: Host) -> Iterator[Task]:
    runner = host.use(PolicyRunner)
    yield Task(
        name="maintenance", run=runner.step, every_seconds=5, is_busy=lambda: bool(runner.due())
    )


@hookimpl
def bethink_status(host: Host) -> dict[str, object]:
    return {"failingPolicies": host.use(PolicyRunner).errors()}
