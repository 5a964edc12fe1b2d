"""Tool schemas from the operations' request types. Every byte costs the agent context."""

from collections.abc import Mapping
from typing import Any

import msgspec

# Dispatch checks these, and an agent gains nothing from reading them.
_NOISE = {"title", "default", "pattern", "minLength", "maxLength", "maxItems", "maxProperties"}


def input_schema(
    request: type, notes: Mapping[str, str], hidden: tuple[str, ...]
) -> dict[str, Any]:
    schema = msgspec.json.schema(request)
    compact = _compact(schema, schema.pop("$defs", {}), ())
    properties = compact.setdefault("properties", {})

    for field in hidden:
        del properties[field]
    for field, note in notes.items():
        properties[field]["description"] = note

    return compact


def _compact(
    schema: dict[str, Any], definitions: dict[str, Any], within: tuple[str, ...]
) -> dict[str, Any]:
    """With each $ref inlined, and each optional field's null left out."""
    if name := schema.get("$ref", "").rpartition("/")[2]:
        if name in within:  # a recursive type cannot be inlined
            return {"type": "object"}

        inlined = {key: value for key, value in definitions[name].items() if key != "description"}
        return _compact(inlined, definitions, (*within, name))

    compact = {key: value for key, value in schema.items() if key not in _NOISE and value != []}

    if "anyOf" in compact:
        choices = [c for c in compact.pop("anyOf") if c.get("type") != "null"]
        choices = [_compact(choice, definitions, within) for choice in choices]
        compact |= choices[0] if len(choices) == 1 else {"anyOf": choices}

    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            compact[key] = _compact(schema[key], definitions, within)

    if "properties" in schema:
        fields = schema["properties"].items()
        compact["properties"] = {name: _compact(f, definitions, within) for name, f in fields}

    return compact
