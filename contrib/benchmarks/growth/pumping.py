"""Makes the texts on which a regular expression is most likely to backtrack."""

import re
from collections import deque
from collections.abc import Iterator
from functools import cache, partial
from re import _compiler, _parser

from contrib.benchmarks.growth.timing import growth, seconds

_ALPHABET = "a 1A\n_-./:,=\"'`\\([{<>}])*#$@!?|;&+\t\r修é\0"
_ENDINGS = ("", "\0", _ALPHABET)
_SCREENED_AT = 1_000

# A start, a piece that is repeated, and an end.
Pump = tuple[str, str, str]


def worst_growth(pattern: re.Pattern, methods: set[str], size: int) -> tuple[float, float, Pump]:
    """The steepest growth among the pumps that are slowest at a small size."""

    def trial(pump: Pump, size: int):
        start, piece, end = pump
        text = start + piece * (size // len(piece)) + end
        subject = text.encode() if isinstance(pattern.pattern, bytes) else text
        if methods and methods <= {"match", "fullmatch"}:
            return lambda: [getattr(pattern, method)(subject) for method in methods]
        if methods and methods <= {"match", "fullmatch", "search"}:
            return lambda: pattern.search(subject)
        return lambda: deque(pattern.finditer(subject), 0)

    screened = {}
    for pump in _pumps(pattern):
        screened[pump] = seconds(trial(pump, min(size, _SCREENED_AT)), patience=0.05)
        if screened[pump] > 0.05:
            break

    slowest = sorted(screened, key=screened.get)[-2:]
    measured = [(*growth(partial(trial, pump), size, 0.002), pump) for pump in slowest]
    return max(measured, default=(0, 0, ("", "", "")))


def _pumps(pattern: re.Pattern) -> list[Pump]:
    found: dict[Pump, None] = {}
    for before, body, after in _repeats(_parser.parse(pattern.pattern, pattern.flags), ""):
        inside = (body, body + after, body[:-1] + before[-1:])
        begun_again = (before, before + body, before + body + " ")
        for piece in filter(None, inside + begun_again):
            found |= dict.fromkeys((before, piece, end) for end in _ENDINGS)
    return list(found)


def _repeats(items, before: str) -> Iterator[tuple[str, str, str]]:
    """For each open-ended repeat: text that leads to it, that it takes, and that follows it."""
    for place, (kind, value) in enumerate(items):
        for inner in _parts(kind, value):
            yield from _repeats(inner, before)
        if kind.name.endswith("_REPEAT") and value[1] > _SCREENED_AT:
            after = _sample(items[place + 1 :][:1])
            yield from ((before, body, after) for body in _samples(value[2]))
        before += _sample(items[place : place + 1])


def _parts(kind, value) -> list:
    match kind.name:
        case "BRANCH":
            return value[1]
        case "ATOMIC_GROUP":
            return [value]
        case "GROUPREF_EXISTS":
            return [part for part in value[1:] if part]
    is_group = kind.name.endswith(("_REPEAT", "SUBPATTERN", "ASSERT", "ASSERT_NOT"))
    return [value[-1]] if is_group else []


def _samples(items) -> list[str]:
    """Texts that the items match: one for each alternative, or each kind of character."""
    if len(items) == 1:
        kind, value = items[0]
        if kind.name in ("IN", "ANY", "NOT_LITERAL"):
            return list(_characters(items))
        if parts := _parts(kind, value):
            return [text for part in parts for text in _samples(part)]
    return [_sample(items)]


def _sample(items) -> str:
    """A short text that the items match, if their assertions are left aside."""
    text = ""
    for place, (kind, value) in enumerate(items):
        if kind.name == "LITERAL":
            text += chr(value)
        elif kind.name in ("IN", "ANY", "NOT_LITERAL"):
            text += _characters(items[place : place + 1])[:1]
        elif not kind.name.startswith("ASSERT") and (parts := _parts(kind, value)):
            text += _sample(parts[0]) * (value[0] if kind.name.endswith("_REPEAT") else 1)
    return text


def _characters(items) -> str:
    kind, value = items[0]
    return _matching(kind, tuple(value) if kind.name == "IN" else value)


@cache
def _matching(kind, value) -> str:
    state = _parser.State()
    state.flags = re.UNICODE
    one = _compiler.compile(_parser.SubPattern(state, [(kind, value)]))
    members = value if kind.name == "IN" else ()
    own = [
        chr(each[0] if type(each) is tuple else each)
        for k, each in members
        if k.name in ("LITERAL", "RANGE")
    ]
    return "".join(dict.fromkeys(filter(one.match, [*_ALPHABET, *own[:4]])))
