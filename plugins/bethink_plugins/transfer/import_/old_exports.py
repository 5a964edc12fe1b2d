"""Takes back what injections added to the memories in an export of version 0.1 or 0.2."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import msgspec

from bethink import Memory, SessionEvent
from bethink.clock import to_micros
from bethink_support.counted_injections import Standing, without_injections

VERSIONS_THAT_COUNTED_INJECTIONS = ("0.1.0", "0.2.0")


def injection_times(lines: Iterable[str]) -> dict[str, list[int]]:
    """By memory. A line that is damaged is reported when its own turn comes."""
    times = defaultdict(list)

    for line in lines:
        if '"injection"' in line:
            with suppress(msgspec.DecodeError, RecursionError, LookupError, TypeError):
                event = msgspec.convert(msgspec.json.decode(line)["data"]["event"], SessionEvent)
                for id in event.text.split() if event.kind == "injection" else ():
                    times[id].append(to_micros(event.at))

    return times


def corrected(record: Any, times: dict[str, list[int]]) -> Any:
    """A memory's record. One that is not valid is left for its loader to refuse."""
    try:
        memory = msgspec.convert(record, Memory)
        added = {
            "accessedAt": memory.accessed_at and to_micros(memory.accessed_at),
            "updatedAt": to_micros(memory.updated_at),
            "earnedImportance": memory.earned_importance,
            "versions": len(memory.history),
        }
        old = msgspec.convert(record | added, Standing)
    except msgspec.ValidationError:
        return record

    new = without_injections(old, times.get(memory.id, ()))
    return record | {
        "importance": new.importance,
        "earnedImportance": new.earned_importance,
        "tier": new.tier,
        "accessCount": new.access_count,
        "accessedAt": record["accessedAt"] if new.accessed_at else None,
    }
