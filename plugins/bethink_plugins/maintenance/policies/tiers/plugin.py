"""Moves memories between the hot, warm and cold tiers."""

from collections.abc import Iterator

from bethink import Host, Policy, Settings, hookimpl
from bethink.contracts.upkeep import Counts, MemoryUpkeep
from bethink_plugins.maintenance.policies.tiers.rebalancer import TierRebalancer, TiersSettings


@hookimpl
def bethink_settings() -> type[Settings]:
    return TiersSettings


@hookimpl
def bethink_policies(host: Host) -> Iterator[Policy]:
    settings = host.settings(TiersSettings)

    def run(dry_run: bool) -> Iterator[Counts]:
        return TierRebalancer(host.use(MemoryUpkeep), settings, dry_run).run()

    if host.provides(MemoryUpkeep):
        yield Policy(
            name="tiers",
            summary="Rebalance the hot, warm and cold tiers.",
            every_seconds=60 * settings.every_minutes,
            run=run,
        )
