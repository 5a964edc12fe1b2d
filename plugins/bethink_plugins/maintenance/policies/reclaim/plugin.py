"""Has the database give up the space of what was deleted."""

from collections.abc import Iterator

from bethink import Host, Policy, Settings, hookimpl
from bethink.contracts.upkeep import DatabaseUpkeep
from bethink_plugins.maintenance.policies import Minutes


class ReclaimSettings(Settings, frozen=True):
    every_minutes: Minutes = 1440


@hookimpl
def bethink_settings() -> type[Settings]:
    return ReclaimSettings


@hookimpl
def bethink_policies(host: Host) -> Iterator[Policy]:
    settings = host.settings(ReclaimSettings)

    if host.provides(DatabaseUpkeep):
        yield Policy(
            name="reclaim",
            summary="Reclaim the space of what was deleted.",
            every_seconds=60 * settings.every_minutes,
            run=lambda dry_run: host.use(DatabaseUpkeep).reclaim(dry_run),
        )
