"""Credentials in a URL, or in another address of a database."""

import re
from collections.abc import Iterator

from bethink_support.secrets.cues import Span, places
from bethink_support.secrets.randomness import is_hex, is_random
from bethink_support.secrets.values import is_placeholder

# People paste passwords without escaping them, so one may hold a slash or an @.
_URL = r"://([^\s/:'\"]{0,256}+)(?::((?:(?!://)[^\s'\"]){1,256}))?"
_DATABASES = ("sql", "postgres", "mongo", "redis", "amqp")
# Go's MySQL driver, Oracle's JDBC driver and a .pgpass file write no scheme before them.
_OTHERS = {
    "@tcp(": r"\w:([^\s:'\"]{1,100})@tcp\(",
    ":thin:": r":thin:\w{1,64}/([^\s@]{1,100})@",
    ":5432:": r":5432:[A-Za-z_*][\w-]{0,63}:[A-Za-z_*][\w.-]{0,63}:([^\s'\"]{1,100})",
}


def url_credentials(text: str) -> Iterator[Span]:
    for match in re.finditer(_URL, text) if "://" in text else ():
        user, rest = match[1].partition("@")[0], match[2] or ""
        password = rest[: _end_of_password(rest)]

        # Digits before a slash are a port, unless it is a database, whose path holds no @.
        if re.match(r"\d{1,5}[/?#,]", password):
            scheme = text[max(match.start() - 24, 0) : match.start()].rpartition(" ")[2]
            if "=" in password or "," in password or not any(db in scheme for db in _DATABASES):
                password = ""

        if password and not user.startswith("[") and not is_placeholder(password):
            yield match.start(2), match.start(2) + len(password), "password"

        is_a_user = bool(password) or "@" in match[1]
        if is_a_user and len(user) >= 20 and (is_hex(user) or is_random(user)):
            yield match.start(1), match.start(1) + len(user), "token"

    for literal, regex in _OTHERS.items():
        for match in re.finditer(regex, text) if literal in text else ():
            if not is_placeholder(match[1]):
                yield *match.span(1), "password"


def _end_of_password(rest: str) -> int:
    """The last @ before the host's path, which may hold an @ of its own."""
    end = 0

    for at in places(rest, "@"):
        is_past_the_host = "/" in rest[end:at] and not set(rest[end:at]).isdisjoint(".:")
        if rest[at - 1 : at] == "/" or (end and is_past_the_host):
            break
        end = at

    return end
