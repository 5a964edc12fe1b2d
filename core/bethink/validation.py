"""Turns untrusted JSON-like data into typed structs, with errors that name the field."""

import math
import re
from collections.abc import Mapping
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from bethink.errors import InvalidInputError, suggest

MAX_DEPTH = 64
MAX_REQUEST_BYTES = 64 * 2**20
REQUEST_TOO_LARGE = "A request may take 64 MiB"
TIME_FORMAT = "must be an ISO 8601 date or time, such as 2026-01-31 or 2026-01-31T09:00:00Z"

T = TypeVar("T")

_PLACE = re.compile(r"(.*?)(?: - at (?:`key` in )?`\$\.?([^`]*)`)?", re.DOTALL)
_MISSING = re.compile(r"Object missing required field `(.*)`")
_UNKNOWN = re.compile(r"Object contains unknown field `(.*)`", re.DOTALL)
_WRONG_TYPE = re.compile(r"Expected `([^`]*)`, got `(.*)`")
_OUT_OF_RANGE = re.compile(r"Expected `\w+`( of length)? ([<>])(=?) (\S+)")
_SURROGATE = re.compile("[\ud800-\udfff]")
_TYPE_NAMES = {
    "str": "a string",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "array": "a list",
    "object": "an object",
    "datetime": "an ISO 8601 time",
}


def convert(data: object, kind: type[T], *, prefix: str = "", noun: str = "field") -> T:
    """Build `kind` from data, or raise InvalidInputError. `prefix` starts every field's path."""
    try:
        return msgspec.convert(data, kind)
    except msgspec.ValidationError as error:
        raise InvalidInputError(_explain(str(error), data, kind, prefix, noun)) from None


def check_json(request: Mapping[str, object]) -> int:
    """Refuse what JSON cannot hold, before anything recursive or a database meets it.

    Returns how many characters its strings have.
    """
    return sum(
        _check_value(name, "A field name", 0) + _check_value(value, name, 0)
        for name, value in request.items()
    )


def _check_value(value: object, field: str, depth: int) -> int:
    if isinstance(value, str):
        if not value.isascii() and _SURROGATE.search(value):
            raise InvalidInputError(f"{field} is not valid Unicode: it holds a lone surrogate")
        return len(value)

    if isinstance(value, dict | list | tuple):
        if depth >= MAX_DEPTH:
            raise InvalidInputError(f"{field} is nested deeper than {MAX_DEPTH} levels")
        if isinstance(value, dict) and not all(isinstance(key, str) for key in value):
            raise InvalidInputError(f"{field} has an object key that is not a string")

        parts = [*value, *value.values()] if isinstance(value, dict) else value
        return sum(_check_value(inner, field, depth + 1) for inner in parts)

    if isinstance(value, float) and not math.isfinite(value):
        raise InvalidInputError(f"{field} holds {value}, which is not a JSON number")
    if value is not None and not isinstance(value, int | float):
        raise InvalidInputError(f"{field} holds a {type(value).__name__}, which is not JSON")

    return 0


def _explain(message: str, data: object, kind: type, prefix: str, noun: str) -> str:
    place = _PLACE.fullmatch(message)
    assert place is not None
    problem, path = place[1], place[2] or ""
    subject = _join(prefix, path) or "The request"
    expected = _type_at(kind, path)

    if missing := _MISSING.fullmatch(problem):
        return f"{_join(prefix, path, missing[1])} is required" + _stray_fields(data, kind, path)

    if unknown := _UNKNOWN.fullmatch(problem):
        hint = suggest(unknown[1], _field_names(expected))
        return f"Unknown {noun} {_join(prefix, path, unknown[1])}{hint}"

    if wrong := _WRONG_TYPE.fullmatch(problem):
        wanted = [_TYPE_NAMES.get(name, name) for name in wrong[1].split(" | ") if name != "null"]
        got = (_TYPE_NAMES | {"bool": "a boolean", "float": "a fraction"}).get(wrong[2], wrong[2])
        return f"{subject} must be {' or '.join(wanted)}, not {got}"

    if bound := _OUT_OF_RANGE.fullmatch(problem):
        return f"{subject} {_describe_bound(*bound.groups())}"

    if "datetime" in problem:
        return f"{subject} must be an ISO 8601 time with an offset, such as 2026-01-31T09:00:00Z"

    if "matching regex" in problem:
        return f"{subject} must not be blank or hold control characters"

    if isinstance(expected, inspect.LiteralType):
        return f"{subject} must be one of {', '.join(map(str, expected.values))}"

    return f"{subject}: {problem}" if path or prefix else problem


def _describe_bound(of_length: str | None, direction: str, inclusive: str, limit: str) -> str:
    limit = limit.removesuffix(".0")

    if of_length and direction == ">":
        return "must not be empty" if limit == "1" else f"needs a length of at least {limit}"
    if of_length:
        return f"is too long: the limit is {limit}"
    if inclusive:
        return f"must be {'at least' if direction == '>' else 'at most'} {limit}"

    return f"must be {'above' if direction == '>' else 'below'} {limit}"


def _stray_fields(data: object, kind: type, path: str) -> str:
    known = _field_names(inspect.type_info(kind))
    stray = [key for key in data if key not in known] if isinstance(data, dict) else []
    return f" (unknown: {', '.join(stray)})" if stray and not path else ""


def _join(*steps: str) -> str:
    return ".".join(filter(None, steps))


def _field_names(info: inspect.Type | None) -> list[str]:
    return [f.encode_name for f in info.fields] if isinstance(info, inspect.StructType) else []


def _type_at(kind: type, path: str) -> inspect.Type | None:
    """The declared type at a path such as `items[3].scope`."""
    info: Any = inspect.type_info(kind)

    for step in re.findall(r"\[[^]]*\]?|[^.[]+", path):
        if isinstance(info, inspect.StructType):
            info = next((field.type for field in info.fields if field.encode_name == step), None)
        else:
            info = getattr(info, "item_type", None)

        while isinstance(info, inspect.Metadata | inspect.UnionType):
            info = info.type if isinstance(info, inspect.Metadata) else info.types[0]

    return info if isinstance(info, inspect.Type) else None
