"""Up to version 0.2, an injection counted as a read. This works out what a memory is without them.

A read left 0.95 of the gap between importance and 100, and an update 0.9, in whatever order.
"""

import math
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from bethink.contracts.memory import ALWAYS_HOT_TYPES, Importance, Tier

# As those versions had them.
_KEPT_BY_A_READ = 0.95
_KEPT_BY_AN_UPDATE = 0.9
_DEFAULT_GAP = 50
_HOT_ABOVE = 80
# After some 500 reads, a float no longer shows where the importance started.
_SMALLEST_GAP = 1e-9


class Standing(Struct, rename="camel"):
    """The fields of a memory that reads changed or that tell of them. Times are microseconds."""

    importance: Importance
    earned_importance: Importance | None
    tier: Tier
    access_count: int
    accessed_at: int | None
    update_count: int
    updated_at: int
    # How many of the updates changed its text.
    versions: int
    event_type: str
    system: bool


def without_injections(old: Standing, times: Sequence[int]) -> Standing:
    """`times` says when it was injected. Every other read is taken to have been deliberate."""
    counted = sorted(at for at in times if old.accessed_at and at <= old.accessed_at)
    if not (injections := min(len(counted), old.access_count)):
        return old

    reads = old.access_count - injections
    before = old.importance if old.earned_importance is None else old.earned_importance
    gap = 100 - before

    if 0 < gap < _SMALLEST_GAP:
        gap = _DEFAULT_GAP * _KEPT_BY_A_READ**reads * _KEPT_BY_AN_UPDATE**old.update_count
    elif gap:
        since_update = sum(at > old.updated_at for at in counted)
        gap /= _KEPT_BY_A_READ ** min(injections, _reads_since_set(old, gap, since_update))

    after = round(max(100 - gap, 0), 9)
    has_faded = old.importance < before

    return replace(
        old,
        importance=after * old.importance / before if has_faded else after,
        earned_importance=after if has_faded else None,
        tier="warm" if after <= _HOT_ABOVE < before and _was_heated(old) else old.tier,
        access_count=reads,
        accessed_at=old.accessed_at if reads else None,
    )


def _reads_since_set(old: Standing, gap: float, since_update: int) -> int:
    """An update may have set the importance, and then earlier reads are no longer part of it.

    Nothing records that. But people choose whole numbers, so retrace the steps as far as one.
    """
    # No gap was ever wider than 100.
    most = min(old.access_count, math.floor(math.log(gap / 100, _KEPT_BY_A_READ) + 1e-3))
    if not old.update_count:
        return most

    for reads in range(most, since_update, -1):
        start = gap / _KEPT_BY_A_READ**reads
        for _ in range(old.update_count):
            if (start := start / _KEPT_BY_AN_UPDATE) > 101:
                break
            if math.isclose(start, round(start), rel_tol=max(1e-9, 1e-12 / gap)):
                return reads

    return min(since_update, most)


def _was_heated(old: Standing) -> bool:
    """An update that changed no text may have chosen the tier, so the policy is left to judge."""
    is_always_hot = old.system or old.event_type in ALWAYS_HOT_TYPES
    return old.tier == "hot" and not is_always_hot and old.update_count <= old.versions
