"""Purges, and the record that makes them hold. The other plugins join with `bethink_erasers`."""

from collections.abc import Iterator
from functools import partial

from bethink import Exported, Host, Loader, Migration, Operation, Purges, Service, Storage, hookimpl
from bethink.contracts.remote import Forwarder
from bethink.contracts.upkeep import Backups, DatabaseUpkeep
from bethink_plugins.maintenance.purge.erasers import Erasers
from bethink_plugins.maintenance.purge.ledger import MIGRATION
from bethink_plugins.maintenance.purge.operations import ExportedPurge, PurgeOperations
from bethink_plugins.maintenance.purge.service import PurgeService


@hookimpl
def bethink_migrations() -> Iterator[Migration]:
    yield MIGRATION


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    def build() -> PurgeService:
        return PurgeService(
            host.home,
            host.use(Storage),
            lambda: Erasers(host.collect("bethink_erasers")),
            partial(host.optional, DatabaseUpkeep),
            partial(host.optional, Backups),
            host.migrations,
            host.caller().user,
            host.announce,
        )

    yield Service(PurgeService, build)
    yield Service(Purges, lambda: host.use(PurgeService))


@hookimpl
def bethink_operations(host: Host) -> Iterator[Operation]:
    purge, summary = _operations(host).purge_text, "Take a text out of all that holds it."
    yield Operation.of(purge, "store.purge", "admin", summary, repeatable=True)


@hookimpl(trylast=True)
def bethink_reconcile(host: Host, cause: str) -> None:
    if cause == "recovery":  # a restore does this in `upheld`
        purges = host.use(PurgeService)
        purges.repeat(purges.ledger.all())


@hookimpl
def bethink_export(host: Host) -> Iterator[Exported]:
    return _operations(host).export()


@hookimpl
def bethink_loaders(host: Host) -> Iterator[Loader]:
    operations = _operations(host)
    yield Loader("purge", ExportedPurge, operations.load, operations.finish_import)


def _operations(host: Host) -> PurgeOperations:
    return PurgeOperations(host.use(PurgeService), host.provides(Forwarder))
