"""Muting is an argument of update-memory, as one more tool would cost every session context."""

from typing import Any

from bethink import InvalidInputError, Request
from bethink.reading import read_request
from bethink_adapters.mcp.provenance import TARGET
from bethink_adapters.mcp.tools import MUTE, MUTING_ARGUMENTS, UNMUTE, Tool


class _Muting(Request, kw_only=True):
    muted: bool = False
    reason: str = ""


def routed(tool: Tool, arguments: dict[str, Any]) -> tuple[Tool, dict[str, Any]]:
    """The tool that does the work, with its arguments."""
    if tool.more_arguments is not MUTING_ARGUMENTS:
        return tool, arguments

    read = read_request(arguments, _Muting)
    if not read.keys() & MUTING_ARGUMENTS:
        return tool, read

    rest = {name: value for name, value in read.items() if value is not None}
    if not isinstance(muted := rest.pop("muted", None), bool):
        raise InvalidInputError("muted must be true or false, and reason only goes with it")
    if others := sorted(rest.keys() - {*TARGET, "reason"}):
        raise InvalidInputError(f"muted needs a call of its own, without {', '.join(others)}")

    if not muted:
        rest.pop("reason", None)

    return MUTE if muted else UNMUTE, rest
