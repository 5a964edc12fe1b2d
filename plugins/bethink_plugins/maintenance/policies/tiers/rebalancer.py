"""Decides which tier each memory belongs in."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from bethink import Settings
from bethink.contracts.memory import ALWAYS_HOT_TYPES, Importance, Tier
from bethink.contracts.upkeep import Counts, MemoryUpkeep, MemoryUsage
from bethink_plugins.maintenance.policies import Days, Minutes


class TiersSettings(Settings, frozen=True):
    every_minutes: Minutes = 60
    hot_idle_days: Days = 1
    cool_below: Importance = 70
    heat_above: Importance = 80
    # In each project.
    most_hot: Annotated[int, Meta(ge=0)] = 250
    cold_idle_days: Days = 30
    cold_below_reads: Annotated[int, Meta(ge=0)] = 5

    def __post_init__(self) -> None:
        if self.cool_below > self.heat_above:
            raise ValueError("cool_below must not be above heat_above")


@dataclass(frozen=True)
class TierRebalancer:
    memories: MemoryUpkeep
    settings: TiersSettings
    dry_run: bool

    def run(self) -> Iterator[Counts]:
        for pages in self.memories.usage_by_project():
            hot, candidates = 0, list[MemoryUsage]()

            for page in pages:
                tiers = {memory: self._tier_alone(memory) for memory in page}
                hot += sum(tier == "hot" for tier in tiers.values())

                # Only the best can get a place, so the others are settled at once.
                candidates += [
                    memory
                    for memory, tier in tiers.items()
                    if tier != "hot" and self._may_heat(memory)
                ]
                candidates.sort(key=lambda memory: (-memory.importance, -memory.seq))
                tiers |= {
                    memory: self._tier_alone(memory)
                    for memory in candidates[self.settings.most_hot :]
                }
                del candidates[self.settings.most_hot :]

                waiting = set(candidates)
                yield self._move(
                    {memory: tier for memory, tier in tiers.items() if memory not in waiting}
                )

            room = max(self.settings.most_hot - hot, 0)
            yield self._move(dict.fromkeys(candidates[:room], "hot"))
            yield self._move({memory: self._tier_alone(memory) for memory in candidates[room:]})

    def _tier_alone(self, memory: MemoryUsage) -> Tier:
        """Where it belongs unless it wins a place among the hot."""
        settings, idle_days = self.settings, memory.idle_days
        has_cooled = idle_days >= settings.hot_idle_days and memory.importance < settings.cool_below

        if not memory.superseded:
            if memory.system or memory.event_type in ALWAYS_HOT_TYPES:
                return "hot"
            if memory.tier == "hot" and not has_cooled:
                return "hot"

        is_unused = (
            idle_days >= settings.cold_idle_days and memory.reads < settings.cold_below_reads
        )
        return "cold" if is_unused or memory.tier == "cold" else "warm"

    def _may_heat(self, memory: MemoryUsage) -> bool:
        return (
            memory.tier == "warm"
            and memory.importance > self.settings.heat_above
            and not memory.superseded
        )

    def _move(self, tiers: Mapping[MemoryUsage, Tier]) -> Counts:
        moving: dict[Tier, list[MemoryUsage]] = defaultdict(list)
        for memory, tier in tiers.items():
            if tier != memory.tier:
                moving[tier].append(memory)

        for tier, memories in () if self.dry_run else moving.items():
            self.memories.move(memories, tier)

        return {f"made{tier.capitalize()}": len(memories) for tier, memories in moving.items()}
