"""Finds secrets in text. Standard library only, so that a hook can use it before spooling.

Each module finds one sort of secret, and gives its place in the text. A module is imported only
when the text could hold its sort, as a hook pays for every import and every pattern. Each looks
a bounded distance around a cue, so the time is linear in the text.
"""

import re
from collections.abc import Iterable, Iterator

from bethink_support.secrets.cues import (
    HIDDEN,
    Span,
    has_an_odd_word,
    possible_names,
    programs_with_flags,
)

_MARKER = r"\[REDACTED(?: [A-Za-z ]{1,16})?\]"
# A marker changes what stands around the rest, so the result is read again until it holds still.
_MOST_PASSES = 4


def redact(
    text: str, name: str = "", extra: Iterable[re.Pattern[str]] = ()
) -> tuple[str, set[str]]:
    """The text with a marker for each secret, and the kinds found.

    `name` is the JSON key that the text stands under, if any.
    """
    found: set[str] = set()
    patterns = list(extra)

    for _ in range(_MOST_PASSES):
        spans = _merged(_find(_without_markers(text), name, patterns))
        if not spans:
            break

        pieces, resume = [], 0
        for start, end, kind in spans:
            pieces += [text[resume:start], f"[REDACTED {kind}]"]
            resume = end
            found.add(kind)

        text = "".join(pieces) + text[resume:]

    return text, found


def _without_markers(text: str) -> str:
    """Of the same length. The words of a marker would otherwise read as a secret's name."""
    if "[REDACTED" not in text:
        return text

    return re.sub(_MARKER, lambda marker: HIDDEN * len(marker[0]), text)


def _find(text: str, name: str, patterns: list[re.Pattern[str]]) -> Iterator[Span]:
    """Those that know the kind best come first."""
    # The dotted I is the one letter whose lower case is longer, and places must stay the same.
    lower = text.replace("\u0130", "I").lower()
    is_odd = has_an_odd_word(text)

    if "<private" in lower:
        from bethink_support.secrets.private import private_spans

        yield from private_spans(text)

    if is_odd or "PRIVATE KEY" in text:
        from bethink_support.secrets.formats import known_formats

        yield from known_formats(text)

    for pattern in patterns:
        yield from ((*m.span(), "secret") for m in pattern.finditer(text) if m[0].strip(HIDDEN))

    if ":5432:" in text or ("@" in text and any(cue in text for cue in ("://", "@tcp(", ":thin:"))):
        from bethink_support.secrets.urls import url_credentials

        yield from url_credentials(text)

    if programs := programs_with_flags(text):
        from bethink_support.secrets.commands import passwords_in_commands

        yield from passwords_in_commands(text, programs)

    if (names := possible_names(text, lower)) or name:
        from bethink_support.secrets.assignments import named_secrets

        yield from named_secrets(text, names, name)

    if is_odd:
        from bethink_support.secrets.random_words import random_words

        yield from random_words(text, name)


def _merged(spans: Iterable[Span]) -> list[Span]:
    """In order. Spans that overlap become one, of the first one's kind."""
    merged: list[Span] = []

    for start, end, kind in sorted(spans, key=lambda span: span[0]):
        if merged and start < merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]), merged[-1][2])
        else:
            merged.append((start, end, kind))

    return merged
