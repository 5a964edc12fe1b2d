"""Stored text, numbers and times, for a terminal."""

import re
from datetime import UTC, datetime

# With those that reverse the direction of text, and halves of surrogate pairs.
CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

_UNITS = [("d", 86_400), ("h", 3600), ("min", 60)]
_LONGEST_RELATIVE_SECONDS = 30 * 86_400


def safe(text: str) -> str:
    """With each control character written out, as \\x1b."""
    return CONTROL.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str, longest: int = 300) -> str:
    line = " ".join(safe(text.lstrip()[: 4 * longest]).split())
    return line if len(line) <= longest else line[: longest - 1] + "…"


def counted(number: int, one: str, many: str | None = None) -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def format_bytes(size: float) -> str:
    for unit, bytes_in_it in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= bytes_in_it:
            return f"{size / bytes_in_it:.1f} {unit}"

    return f"{size:.0f} B"


def relative(moment: datetime, now: datetime | None = None) -> str:
    """Such as `5 min ago` or `in 2 d`; the date if it is over a month away."""
    seconds = ((now or datetime.now(UTC)) - moment).total_seconds()
    if abs(seconds) > _LONGEST_RELATIVE_SECONDS:
        return absolute(moment).split()[0]

    for unit, length in _UNITS:
        if number := int(abs(seconds) // length):
            return f"{number} {unit} ago" if seconds > 0 else f"in {number} {unit}"

    return "just now"


def absolute(moment: datetime) -> str:
    """In the local zone, unless that would leave the calendar, as for the year 1."""
    local = moment.astimezone() if 1 < moment.year < 9999 else moment
    return local.isoformat(" ", "minutes")[:16]


def indented(text: str) -> str:
    return "\n".join(f"    {line}" for line in text.replace("\r\n", "\n").split("\n"))
