"""Importance fades while a memory goes unused, and more slowly the more it has been read."""

import math
from collections.abc import Iterator
from typing import Annotated

from msgspec import Meta

from bethink import Host, Policy, Settings, hookimpl
from bethink.contracts.upkeep import Counts, MemoryUpkeep, MemoryUsage
from bethink_plugins.maintenance.policies import Days, Minutes


class RescoreSettings(Settings, frozen=True):
    every_minutes: Minutes = 15
    half_life_days: Days = 90
    # The share of its importance that a memory never loses.
    floor: Annotated[float, Meta(ge=0, le=1)] = 0.5


@hookimpl
def bethink_settings() -> type[Settings]:
    return RescoreSettings


@hookimpl
def bethink_policies(host: Host) -> Iterator[Policy]:
    settings = host.settings(RescoreSettings)

    if host.provides(MemoryUpkeep):
        yield Policy(
            name="rescore",
            summary="Rescore importance from use and age.",
            every_seconds=60 * settings.every_minutes,
            run=lambda dry_run: _rescore(host, settings, dry_run),
        )


def _rescore(host: Host, settings: RescoreSettings, dry_run: bool) -> Iterator[Counts]:
    memories = host.use(MemoryUpkeep)

    for page in memories.usage():
        scores = {memory: _importance(memory, settings) for memory in page}
        changed = {memory: score for memory, score in scores.items() if score != memory.importance}

        if not dry_run:
            memories.fade(changed)
        yield {"rescored": len(changed)}


def _importance(memory: MemoryUsage, settings: RescoreSettings) -> float:
    """It does not look at the present importance, so how often it ran makes no difference."""
    if memory.system:
        return memory.earned_importance

    half_life = settings.half_life_days * (1 + math.log2(1 + memory.reads))
    loss: float = (
        memory.earned_importance
        * (1 - settings.floor)
        * (1 - 0.5 ** (memory.idle_days / half_life))
    )

    # In whole points, so that most runs have nothing to write.
    return memory.earned_importance - math.floor(loss)
