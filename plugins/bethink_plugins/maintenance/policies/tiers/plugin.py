"""Moves memories between the hot, warm and cold tiers."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Annotated

from msgspec import Meta

from bethink import Host, Policy, Settings, hookimpl
from bethink.clock import to_micros
from bethink.contracts.memory import ALWAYS_HOT_TYPES, Importance, Tier
from bethink.contracts.upkeep import Counts, MemoryUpkeep, MemoryUsage
from bethink_plugins.maintenance.policies import DAY_MICROS, Days, Minutes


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


@hookimpl
def bethink_settings() -> type[Settings]:
    return TiersSettings


@hookimpl
def bethink_policies(host: Host) -> Iterator[Policy]:
    settings = host.settings(TiersSettings)

    if host.provides(MemoryUpkeep):
        yield Policy(
            name="tiers",
            summary="Rebalance the hot, warm and cold tiers.",
            every_seconds=60 * settings.every_minutes,
            run=lambda dry_run: _Rebalancing(host, settings, dry_run).run(),
        )


class _Rebalancing:
    def __init__(self, host: Host, settings: TiersSettings, dry_run: bool) -> None:
        self._memories = host.use(MemoryUpkeep)
        self._now = to_micros(host.clock.now())
        self._settings, self._dry_run = settings, dry_run

    def run(self) -> Iterator[Counts]:
        for pages in self._memories.usage_by_project():
            hot, candidates = 0, list[MemoryUsage]()

            for page in pages:
                tiers = {of: self._tier_alone(of) for of in page}
                hot += sum(tier == "hot" for tier in tiers.values())

                # Only the best can get a place, so the others are settled at once.
                candidates += [
                    of for of, tier in tiers.items() if tier != "hot" and self._may_heat(of)
                ]
                candidates.sort(key=lambda of: (-of.importance, -of.seq))
                tiers |= {of: self._tier_alone(of) for of in candidates[self._settings.most_hot :]}
                del candidates[self._settings.most_hot :]

                waiting = set(candidates)
                yield self._move({of: tier for of, tier in tiers.items() if of not in waiting})

            room = max(self._settings.most_hot - hot, 0)
            yield self._move(dict.fromkeys(candidates[:room], "hot"))
            yield self._move({of: self._tier_alone(of) for of in candidates[room:]})

    def _tier_alone(self, of: MemoryUsage) -> Tier:
        """Where it belongs unless it wins a place among the hot."""
        settings, idle_days = self._settings, (self._now - of.used_at) / DAY_MICROS
        has_cooled = idle_days >= settings.hot_idle_days and of.importance < settings.cool_below

        if not of.superseded:
            if of.system or of.event_type in ALWAYS_HOT_TYPES:
                return "hot"
            if of.tier == "hot" and not has_cooled:
                return "hot"

        is_forsaken = idle_days >= settings.cold_idle_days and of.reads < settings.cold_below_reads
        return "cold" if is_forsaken or of.tier == "cold" else "warm"

    def _may_heat(self, of: MemoryUsage) -> bool:
        return of.tier == "warm" and of.importance > self._settings.heat_above and not of.superseded

    def _move(self, tiers: Mapping[MemoryUsage, Tier]) -> Counts:
        moving: dict[Tier, list[MemoryUsage]] = defaultdict(list)
        for of, tier in tiers.items():
            if tier != of.tier:
                moving[tier].append(of)

        for tier, memories in () if self._dry_run else moving.items():
            self._memories.move(memories, tier)

        return {f"made{tier.capitalize()}": len(memories) for tier, memories in moving.items()}
