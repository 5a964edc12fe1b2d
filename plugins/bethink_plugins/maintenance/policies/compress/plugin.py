"""Compresses cold memories that are too short to have been compressed at capture."""

from collections.abc import Iterator

from bethink import Host, Policy, Settings, hookimpl
from bethink.contracts.upkeep import Counts, MemoryUpkeep
from bethink_plugins.maintenance.policies import Minutes


class CompressSettings(Settings, frozen=True):
    every_minutes: Minutes = 1440


@hookimpl
def bethink_settings() -> type[Settings]:
    return CompressSettings


@hookimpl
def bethink_policies(host: Host) -> Iterator[Policy]:
    settings = host.settings(CompressSettings)

    if host.provides(MemoryUpkeep):
        yield Policy(
            name="compress",
            summary="Compress cold memories.",
            every_seconds=60 * settings.every_minutes,
            run=lambda dry_run: _compress(host.use(MemoryUpkeep), dry_run),
        )


def _compress(memories: MemoryUpkeep, dry_run: bool) -> Iterator[Counts]:
    for page in memories.usage("cold"):
        savings = memories.compress(page, dry_run=dry_run)
        yield {"compressed": len(savings), "bytesSaved": sum(savings)}
