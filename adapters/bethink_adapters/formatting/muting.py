"""Words for muting, which the commands, the dashboard and the MCP tools share."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from bethink_adapters.formatting.text import absolute, counted

if TYPE_CHECKING:
    from bethink.contracts.memory import Muted


def since_and_why(muted: "Muted") -> str:
    return ": ".join(filter(None, [f"since {absolute(muted.at)}", muted.reason]))


def outcome(id: str, changed: Sequence[str], *, muted: bool) -> str:
    if not changed:
        return f"{id} is already muted" if muted else f"{id} is not muted"

    others = len(set(changed) - {id})
    thread = f", with {counted(others, 'other turn')} of its thread" if others else ""
    return f"{'Muted' if muted else 'Unmuted'} {id}{thread}"
