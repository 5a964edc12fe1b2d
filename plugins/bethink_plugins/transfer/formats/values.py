"""Makes Bethink's fields of values that other programs have written as they pleased."""

import json
import math
import re
from datetime import UTC, datetime
from typing import Any

# Between the year 5000 in seconds and 1973 in milliseconds.
_SECONDS_BELOW = 1e11
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_SURROGATE = re.compile(r"[\ud800-\udfff]")


def parsed(text: object) -> Any:
    """JSON in a column. What is none stays as it is."""
    if not isinstance(text, str):
        return text

    try:
        value = json.loads(text, parse_constant=str)

        # JavaScript can shorten a text in the middle of an emoji, and the half is no Unicode.
        if _ESCAPED_SURROGATE.search(text):
            value = json.loads(_SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)))

        return value
    except (ValueError, RecursionError):
        return text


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
    """Of ISO 8601, or of seconds or milliseconds since 1970. Without an offset, it is UTC."""
    number = parsed(value)

    try:
        if isinstance(number, int | float) and not isinstance(number, bool):
            moment = datetime.fromtimestamp(
                number if number < _SECONDS_BELOW else number / 1000, UTC
            )
        else:
            moment = datetime.fromisoformat(str(value).strip())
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
