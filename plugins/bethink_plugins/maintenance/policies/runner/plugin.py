"""Runs the plugins' policies on their schedules, or by hand."""

from collections.abc import Iterator
from functools import partial

from bethink import Forwarding, Host, Migration, Operation, Service, Table, Task, hookimpl
from bethink_plugins.maintenance.policies.runner.runner import Runner
from bethink_plugins.maintenance.policies.runner.runs import MIGRATION, Runs


@hookimpl
def bethink_migrations() -> Iterator[Migration]:
    yield MIGRATION


@hookimpl
def bethink_tables() -> Iterator[Table]:
    yield Table("policy_runs", bookkeeping=True)


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    yield Service(Runner, partial(Runner, host))


@hookimpl
def bethink_operations(host: Host) -> Iterator[Operation]:
    runner, of = host.use(Runner), partial(Operation.of, repeatable=True, forwarding=Forwarding())

    yield of(runner.listing, "maintenance.list", "admin", "List the policies and their last runs.")
    yield of(
        runner.run_now, "maintenance.run", "admin", "Run a policy now, or see what it would do."
    )


@hookimpl
def bethink_tasks(host: Host) -> Iterator[Task]:
    runner = host.use(Runner)
    yield Task(
        name="maintenance", run=runner.step, every_seconds=5, is_busy=lambda: bool(runner.due())
    )


@hookimpl
def bethink_status(host: Host) -> dict[str, object]:
    errors = Runs(host).errors()
    return {"failingPolicies": {n: errors[n] for n in errors.keys() & host.use(Runner).policies}}
