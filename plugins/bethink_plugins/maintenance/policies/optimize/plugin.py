"""Has the database put its indexes in order."""

from collections.abc import Iterator

from bethink import Host, Policy, Settings, hookimpl
from bethink.contracts.upkeep import DatabaseUpkeep
from bethink_plugins.maintenance.policies import Minutes


class OptimizeSettings(Settings, frozen=True):
    every_minutes: Minutes = 1440


@hookimpl
def bethink_settings() -> type[Settings]:
    return OptimizeSettings


@hookimpl
def bethink_policies(host: Host) -> Iterator[Policy]:
    settings = host.settings(OptimizeSettings)

    if host.provides(DatabaseUpkeep):
        yield Policy(
            name="optimize",
            summary="Optimise the indexes.",
            every_seconds=60 * settings.every_minutes,
            run=lambda dry_run: host.use(DatabaseUpkeep).optimize(dry_run),
        )
