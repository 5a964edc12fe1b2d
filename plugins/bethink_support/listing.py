"""Names the first few of many things in a message."""

from collections.abc import Sequence


def first_few(names: Sequence[str], most: int, total: int = 0) -> str:
    """Such as "a, b and 3 more". Give `total` if there are more than `names`."""
    more = max(total, len(names)) - most
    return ", ".join(names[:most]) + (f" and {more:,} more" if more > 0 else "")
