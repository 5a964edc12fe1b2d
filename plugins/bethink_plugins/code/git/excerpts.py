"""Code as it may be stored or shown."""

from collections.abc import Callable

from bethink.contracts.code import Lines
from bethink.filtering import Filtered
from bethink_plugins.code.git.syntax.source import Source

Redact = Callable[[str], Filtered]


def redacted_excerpt(source: Source, lines: Lines | None, redact: Redact) -> str:
    """A secret may only be recognised by the lines around it, so the whole file is filtered too."""
    text = redact(source.excerpt(lines)).text
    if lines is None:
        return text

    harmless = set(redact(source.text).text.split("\n"))
    return "\n".join(line if line in harmless else "[REDACTED]" for line in text.split("\n"))
