"""Maintenance, in words."""

import re
from typing import Any

from bethink_adapters.formatting.text import format_bytes


def describe_outcome(run: dict[str, Any]) -> str:
    if run.get("error"):
        return f"failed: {run['error']}"

    parts = []
    for name, count in run["counts"].items():
        words = re.sub("([A-Z])", r" \1", name).lower()
        is_a_size = words.startswith("bytes")
        parts.append(format_bytes(count) + words[5:] if is_a_size else f"{words}: {count:,}")

    return ", ".join(parts) or "nothing"


def describe_period(seconds: float) -> str:
    for unit, length in (("d", 86_400), ("h", 3600)):
        if seconds % length == 0:
            return f"{seconds / length:g} {unit}"

    return f"{seconds / 60:g} min"
