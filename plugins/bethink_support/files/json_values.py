"""Reads the JSON values of a text one after another, and goes on after a damaged one."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

CUT_SHORT = "it is cut short"
NO_OBJECT = "it is text outside any object"

# What may stand between values: also a Markdown fence, and what is left of a damaged list.
_BETWEEN = re.compile(r"(?:[\s\ufeff,\]}]|(?:```|~~~)\w*+)*+")
_COMMENT = re.compile(r"(?://|#).*|/\*[\s\S]*?(?:\*/|\Z)|<!--[\s\S]*?(?:-->|\Z)")
_NEXT_OBJECT = re.compile(r"(?m)^[ \t]*+\{")
_ESCAPE = re.compile(
    r"(?i)\\(?:\\|ud[89ab][\da-f]{2}\\ud[c-f][\da-f]{2}|(?P<half>ud[89a-f][\da-f]{2}))"
)
_UP_TO_A_TRAILING_COMMA = re.compile(r'((?:"(?:[^"\\\n]++|\\.?)*+"?|[^",]++|,(?!\s*+[]}]))*+),?')
_REST_OF_LINE = re.compile(r".*")
# Each error costs a pass over the text before it.
_MOST_ERRORS = 200


class Value(NamedTuple):
    line: int
    value: Any
    # It is an object from inside a damaged value.
    is_fragment: bool = False


class Damage(NamedTuple):
    line: int
    cause: str
    # Nothing after it could be read.
    is_final: bool = False


class Comment(NamedTuple):
    line: int


def finite(number: str) -> float | str:
    """A number that JSON cannot hold stays text."""
    return float(number) if math.isfinite(float(number)) else number


def without_half_characters(text: str) -> str:
    """JavaScript can shorten a text in the middle of an emoji, and the half is no Unicode."""
    return _ESCAPE.sub(lambda found: r"\ufffd" if found["half"] else found[0], text)


def pieces(text: str) -> Iterator[Value | Damage | Comment]:
    objects: list[dict[str, Any]] = []

    def keep(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        objects.append(whole := dict(pairs))
        if len(whole) < len(pairs):  # the last value of a key counts, and no other is lost
            whole |= {f"{k} ({n})": v for n, (k, v) in enumerate(pairs, 1) if v != whole[k]}
        return whole

    decoder = json.JSONDecoder(
        object_pairs_hook=keep,
        parse_constant=lambda name: None if name == "NaN" else name,
        parse_float=finite,
    )
    text = _UP_TO_A_TRAILING_COMMA.sub(r"\1 ", without_half_characters(text))
    line, start, end, errors = 1, 0, 0, 0

    while (found := _end_of(_BETWEEN, text, end)) < len(text):
        line, start = line + text.count("\n", start, found), found
        objects.clear()

        if comment := _COMMENT.match(text, start):
            end = comment.end()
            yield Comment(line)
        elif text[start] not in "[{":
            end = _end_of(_REST_OF_LINE, text, start)
            yield Damage(line, NO_OBJECT)
        else:
            try:
                value, end = decoder.raw_decode(text, start)
            except (ValueError, RecursionError) as error:
                errors += 1
                damage, end = _damage(error, text, start, line, gives_up=errors == _MOST_ERRORS)
                yield from (Value(line, each, is_fragment=True) for each in objects)
                yield damage
            else:
                yield Value(line, value)


def _damage(
    error: Exception, text: str, start: int, line: int, *, gives_up: bool
) -> tuple[Damage, int]:
    """Also gives where to go on: at the next line that starts an object."""
    if not isinstance(error, json.JSONDecodeError):
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else str(error)
        error = json.JSONDecodeError(cause, text, start)

    following = _NEXT_OBJECT.search(text, max(start + 1, error.pos - error.colno + 1))
    if following and following.end() <= error.pos:  # the object that the error is in
        following = _NEXT_OBJECT.search(text, following.end())

    if error.msg.startswith("Unterminated") or error.pos >= len(text.rstrip()):
        return Damage(error.lineno, CUT_SHORT, is_final=True), len(text)

    cause = f"{error.msg.removesuffix(' at')} at line {error.lineno:,}, character {error.colno:,}"
    if following and not gives_up:
        # An error where the next object starts is that of the last, which has no end.
        return Damage(
            line if following.end() - 1 == error.pos else error.lineno, cause
        ), following.start()

    return Damage(error.lineno, cause, is_final="{" in text[error.pos :]), len(text)


def _end_of(pattern: re.Pattern[str], text: str, start: int) -> int:
    return found.end() if (found := pattern.match(text, start)) else start
