"""Reads a request as its sender meant it: "3" for 3, "a, b" for a list, a date for a time."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, time
from functools import cache
from typing import Any

import msgspec
from msgspec import inspect

from bethink.errors import InvalidInputError
from bethink.validation import TIME_FORMAT, check_json

_SCALARS = {inspect.IntType: int, inspect.FloatType: float, inspect.BoolType: bool}
_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ].+)?")
# But not a path such as `[id].tsx`.
_JSON_LIST = re.compile(r"""\[(\s*["'{].*|.*\])""", re.DOTALL)
# As Python or YAML writes one.
_PLAIN_LIST = re.compile(r"\[(?: *+(?:'[^',\\]++'|[^\W\d][\w-]*+) *+(?:,(?!\])|(?=\])))++\]")
_type_info = cache(inspect.type_info)


def read_request(data: Mapping[str, Any], kind: type) -> dict[str, Any]:
    """The same request in its declared JSON types. What fits none is left for `convert`."""
    return _read_fields(data, _type_info(kind), "")


def read_list(text: str, field: str, *, splits: bool = True) -> Any:
    if splits and _PLAIN_LIST.fullmatch(text.strip()):
        return [item.strip(" '") for item in text.strip()[1:-1].split(",")]
    if _JSON_LIST.fullmatch(text.strip()):
        return _decode(text, field)
    if "," in text and not splits:
        raise InvalidInputError(f"{field} has a comma, which may be part of an item; send a list")

    return [item.strip() for item in text.split(",") if item.strip()]


def read_time(text: str, field: str, *, end_of_day: bool = False) -> datetime:
    """Without an offset it is this machine's time."""
    if not (written := _TIME.fullmatch(text.strip().upper())):
        raise InvalidInputError(f"{field} {TIME_FORMAT}")

    try:
        moment = datetime.fromisoformat(written[0])
    except ValueError as error:
        raise InvalidInputError(f"{field} {TIME_FORMAT} ({error})") from None

    if end_of_day and not written[1]:
        moment = datetime.combine(moment, time.max.replace(fold=1))  # the hour may come twice
    if moment.tzinfo:
        return moment

    # The first and the last year stand for "no limit", and an offset could overflow them.
    return moment.astimezone() if 1 < moment.year < 9999 else moment.replace(tzinfo=UTC)


def _read_fields(data: Mapping[str, Any], struct: Any, prefix: str) -> dict[str, Any]:
    read = dict(data)

    for field in (field for field in struct.fields if field.encode_name in data):
        name, types = field.encode_name, _choices(field.type)
        value = read[name] = _read(data[name], types, prefix + name)
        if value is None and not (field.required or {inspect.NoneType, inspect.AnyType} & {*types}):
            del read[name]

    return read


def _read(value: Any, types: dict[type, Any], field: str) -> Any:
    listed = next((each for each in types.values() if hasattr(each, "item_type")), None)
    items = _choices(listed.item_type) if listed else {}

    if isinstance(value, str) and inspect.AnyType not in types:
        if inspect.StrType in types and not listed:
            return None if (field, value) == ("project", "null") else value
        if (value := value.strip()) in ("", "null"):
            return None
        if inspect.DateTimeType in types:
            return read_time(value, field, end_of_day=field.endswith("until")).isoformat()

        if listed:
            # Names have a pattern. Paths and free text may hold commas.
            is_free = inspect.StrType in items and not items[inspect.StrType].pattern
            value = read_list(value, field, splits=not (is_free or field.endswith("files")))
        elif {inspect.StructType, inspect.DictType} & {*types} and value.startswith("{"):
            value = _decode(value, field)

    if isinstance(value, dict) and inspect.StructType in types:
        return _read_fields(value, types[inspect.StructType], f"{field}.")
    if listed and (isinstance(value, list | tuple) or type(value) is int):
        values = [value] if isinstance(value, int) else value
        return [_read(item, items, f"{field}[{at}]") for at, item in enumerate(values)]

    for kind in (kind for declared, kind in _SCALARS.items() if declared in types):
        with suppress(msgspec.ValidationError):
            value = msgspec.convert(value, kind, strict=False)
            check_json({field: value})  # "NaN" is a float to msgspec
            return value

    is_text = inspect.StrType in types and inspect.IntType not in types
    return str(value) if is_text and type(value) in (int, float) else value


def _choices(declared: Any) -> dict[type, Any]:
    """The members of a union, or the one type, by their class."""
    if isinstance(declared, inspect.Metadata):
        return _choices(declared.type)
    if isinstance(declared, inspect.UnionType):
        return {kind: each for member in declared.types for kind, each in _choices(member).items()}

    return {type(declared): declared}


def _decode(text: str, field: str) -> Any:
    try:
        value = msgspec.json.decode(text)
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"{field} looks like JSON, but is not valid: {error}") from None

    check_json({field: value})
    return value
