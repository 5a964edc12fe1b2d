"""Rewrites the shared SQL, and its parameters, for PostgreSQL."""

import re
from functools import lru_cache
from itertools import count

import msgspec

from bethink.contracts.storage import Params

# "C" orders text by its bytes, as SQLite does.
_TYPES = {
    "INTEGER": "BIGINT",
    "REAL": "DOUBLE PRECISION",
    "BLOB": "BYTEA",
    "TEXT": 'TEXT COLLATE "C"',
}
_TOKEN = re.compile(
    r"""
    (?P<kept> '[^']*' | "[^"]*" | --[^\n]* | /\*.*?\*/ | \bAS\s+TEXT\b )
    | (?P<list> \b(?i:(?P<negated>NOT\s+)?IN)\s+\? )
    | (?P<type> \b(?:INTEGER|REAL|BLOB|TEXT)\b )
    | \?
    """,
    re.VERBOSE | re.DOTALL,
)


@lru_cache(maxsize=1024)
def to_dialect(sql: str) -> str:
    numbers = count(1)

    def rewrite(token: re.Match[str]) -> str:
        if token["kept"]:
            return token[0]
        if token["type"]:
            return _TYPES[token[0]]
        if token["list"]:
            return f"{'<> ALL' if token['negated'] else '= ANY'}(${next(numbers)})"

        return f"${next(numbers)}"

    return _TOKEN.sub(rewrite, sql)


def bound(params: Params) -> list[object]:
    return [_bound(value) for value in params]


def _bound(value: object) -> object:
    if isinstance(value, bool):
        return int(value)

    if not isinstance(value, list | tuple):
        return value
    if value and isinstance(value[0], str):
        return list(value)

    # As a literal, a list of numbers takes its column's type, and is far quicker to send.
    numbers = msgspec.json.encode(value).decode().replace("true", "1").replace("false", "0")
    return "{" + numbers[1:-1] + "}"
