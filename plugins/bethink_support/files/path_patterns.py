"""Checks patterns in the syntax of `.gitignore` that a setting holds."""

import re
from collections.abc import Iterable

from pathspec import GitIgnoreSpec


def check_patterns(patterns: Iterable[str]) -> None:
    """It raises a ValueError that names the broken one."""
    for pattern in patterns:
        try:
            GitIgnoreSpec.from_lines([pattern])
        except re.error as error:  # pathspec passes a range such as [z-a] on unchecked
            raise ValueError(f"Invalid git pattern: {pattern!r}: {error.msg}") from error
