"""A call of a tool and its result, whether or not they pass through the SDK."""

from typing import Any, NamedTuple

import msgspec


class ToolCall(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    arguments: dict[str, Any] = {}
    meta: dict[str, Any] = msgspec.field(default_factory=dict, name="_meta")


class ToolResult(NamedTuple):
    blocks: list[str]
    failed: bool
