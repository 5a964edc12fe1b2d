"""Lets the hooks' raw tool events go, and memories of the types that the config names."""

import math
from collections.abc import Iterator
from datetime import timedelta

from bethink import Host, Policy, Sessions, Settings, hookimpl
from bethink.contracts.session import TRAIL_TYPES
from bethink.contracts.upkeep import Counts, MemoryUpkeep, MemoryUsage
from bethink_plugins.maintenance.policies import Days, Minutes


class ExpirySettings(Settings, frozen=True):
    every_minutes: Minutes = 1440
    trail_days: Days = 60
    # For each type, the days that a memory lasts after it was last read or written.
    types: dict[str, Days] = {}


@hookimpl
def bethink_settings() -> type[Settings]:
    return ExpirySettings


@hookimpl
def bethink_policies(host: Host) -> Iterator[Policy]:
    settings = host.settings(ExpirySettings)

    if host.provides(MemoryUpkeep):
        yield Policy(
            name="expiry",
            summary="Expire old tool events, and the configured types.",
            every_seconds=60 * settings.every_minutes,
            run=lambda dry_run: _expire(host, settings, dry_run),
        )


def _expire(host: Host, settings: ExpirySettings, dry_run: bool) -> Iterator[Counts]:
    memories = host.use(MemoryUpkeep)

    for page in memories.usage():
        expired = [memory for memory in page if memory.idle_days > _lifetime_days(memory, settings)]
        if not dry_run:
            memories.expire(expired)
        yield {"memories": len(expired)}

    if host.provides(Sessions):
        before = host.clock.now() - timedelta(days=settings.trail_days)
        for count in host.use(Sessions).expire_steps(before, dry_run=dry_run):
            yield {"sessionEvents": count}


def _lifetime_days(memory: MemoryUsage, settings: ExpirySettings) -> float:
    if memory.system or memory.origin == "mirror":
        return math.inf

    is_raw = memory.origin == "hook" and memory.event_type in TRAIL_TYPES
    return settings.types.get(memory.event_type, settings.trail_days if is_raw else math.inf)
