"""Makes Bethink's fields of values that other programs have written as they pleased."""

import json
import math
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from bethink_support.files.json_values import finite, without_half_characters

# Between the year 5000 in seconds and 1973 in milliseconds.
_SECONDS_BELOW = 1e11
_JAVASCRIPT_DATE = re.compile(r"\w{3} (\w{3}) (\d\d) (\d{4} [\d:]{8}) GMT([-+]\d{4})(?: \(.*\))?")
_HTTP_DATE = re.compile(r"\w{3}, \d\d? \w{3} \d{4} [\d:]{8} (?:GMT|[-+]\d{4})")

_DECODER = json.JSONDecoder(parse_constant=str, parse_float=finite)


def parsed(text: object) -> Any:
    """JSON in a column. What is none stays as it is."""
    if not isinstance(text, str):
        return text

    try:
        return _DECODER.decode(without_half_characters(text))
    except (ValueError, RecursionError):
        return text


def strings_in(value: object) -> Iterator[str]:
    waiting = [value]
    while waiting:
        if isinstance(inner := waiting.pop(), str):
            yield inner
        elif isinstance(inner, dict | list):
            waiting += inner.values() if isinstance(inner, dict) else inner


def first_of(record: dict[str, Any], *names: str) -> Any:
    """The value of a field that tools spell in several ways."""
    return next((record[name] for name in names if record.get(name) not in (None, "")), None)


def without(record: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in record.items() if name not in names}


def as_text(value: object) -> str:
    if value is None or isinstance(value, str):
        return value or ""

    return json.dumps(value, ensure_ascii=False, default=str)


def as_name(value: object) -> str | None:
    """One short line, or None."""
    printable = "".join(letter if letter.isprintable() else " " for letter in as_text(value)[:2000])
    return " ".join(printable.split())[:500] or None


def as_list(value: object) -> list[Any]:
    listed = parsed(value)
    return listed if isinstance(listed, list) else [] if listed in (None, "") else [listed]


def as_tags(value: object) -> list[str]:
    """Of a list, or of text with commas."""
    listed = parsed(value)
    parts = listed.split(",") if isinstance(listed, str) else as_list(listed)
    names = (as_name(as_text(part).strip().removeprefix("#")) for part in parts)
    return list(dict.fromkeys(filter(None, names)))[:1000]


def as_time(value: object) -> str | None:
    """Of ISO 8601, JavaScript's or HTTP's dates, or a count since 1970. The default zone is UTC."""
    number, text = parsed(value), str(value).strip()

    try:
        if isinstance(number, int | float) and not isinstance(number, bool):
            # Seconds, milliseconds, microseconds or nanoseconds.
            units = next((n for n in (1, 10**3, 10**6) if number < n * _SECONDS_BELOW), 10**9)
            moment = datetime.fromtimestamp(number / units, UTC)
        elif found := _JAVASCRIPT_DATE.fullmatch(text):
            moment = parsedate_to_datetime(f"{found[2]} {found[1]} {found[3]} {found[4]}")
        elif _HTTP_DATE.fullmatch(text):
            moment = parsedate_to_datetime(text)
        else:
            moment = datetime.fromisoformat(text.removesuffix(" UTC").replace("z", "Z"))
    except (ValueError, OverflowError, OSError):
        return None

    is_plausible = 1970 < moment.year < 9000
    return moment.replace(tzinfo=moment.tzinfo or UTC).isoformat() if is_plausible else None


def as_weight(value: object) -> float:
    number = parsed(value)
    is_number = isinstance(number, int | float) and math.isfinite(min(number, 1))
    return float(max(min(number, 1), 0)) if is_number else 1.0


def present(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}
