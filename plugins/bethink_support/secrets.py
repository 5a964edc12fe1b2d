"""Finds secrets in text. Standard library only, so that a hook can use it before spooling.

Every pattern runs in time linear in the text.
"""

import re
from collections.abc import Callable, Iterable
from functools import cache

Replace = Callable[[re.Match[str]], str]


def _pattern(regex: str, flags: int = 0) -> Callable[[], re.Pattern[str]]:
    """Compiled at first use, as most of a hook's texts need none."""
    return cache(lambda: re.compile(regex, flags))


_START = r"(?<![A-Za-z0-9])"

# Each has the literals of which one must occur in the text; most texts then need no regex at all.
_TOKENS = {
    "private key": (
        ["PRIVATE KEY"],
        r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
        r"(?:(?:(?!-----)[\s\S]){0,16000}+-----END [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
        r"|(?:(?:\s|\\[nr]){1,20}+[A-Za-z0-9+/=]{16,}+)++)",
    ),
    "API key": (
        "sk- k_live_ k_test_ whsec_ AKIA ASIA AIza GOCSPX- ya29. gsk_ xai- pplx- SG.".split(),
        rf"{_START}(?:sk-(?:ant|proj|svcacct|or)-[\w-]{{16,}}"
        r"|sk-(?=[\w-]{0,40}[\dA-Z])[\w-]{0,20}[A-Za-z0-9]{16}[\w-]*"
        r"|[sr]k_(?:live|test)_\w{10,}|whsec_\w{16,}|A[KS]IA[A-Z0-9]{16}(?![A-Za-z0-9])"
        r"|AIza[\w-]{30,}|GOCSPX-[\w-]{20,}|ya29\.[\w-]{20,}|(?:gsk_|xai-|pplx-)[A-Za-z0-9]{30,}"
        r"|SG\.[\w-]{16,64}\.[\w-]{16,})",
    ),
    "token": (
        "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- xox xapp- hf_ npm_ pypi- _v1_ dckr_pat_ eyJ"
        " :AA hooks.slack.com bethink_".split(),
        rf"{_START}(?:gh[pousr]_[A-Za-z0-9]{{20,}}|github_pat_\w{{20,}}|glpat-[\w-]{{20,}}"
        r"|(?:xox[abeprs]|xapp)-[\w-]{10,}|(?:hf|npm)_[A-Za-z0-9]{30,}|pypi-AgE[\w-]{30,}"
        r"|do[opr]_v1_[a-f0-9]{64}|dckr_pat_[\w-]{20,}|\d{8,10}:AA[\w-]{30,}"
        r"|(?<![_-])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*"
        r"|bethink_[a-f0-9]{48}|hooks\.slack\.com/services/[\w/]{20,})",
    ),
}

_PRIVATE_TAG = _pattern(r"<(/?)private\s{0,8}>", re.IGNORECASE)
_URL_PASSWORD = _pattern(r"(://[^\s/:@]{0,256}+:)(?!\d+[/?#])([^\s/]{1,256})(@[\w\[])")
_AUTHORIZATION = _pattern(
    r"(\bBearer[ \t]{1,8}|Authorization[\"']?[:=][ \t\"']{0,8}(?:Basic|Token)[ \t]{1,8})"
    r"([\w.~+/=-]{8,})",
    re.IGNORECASE,
)

_FLAG_HINTS = ("--pass", "--token", "--api-key", "--secret", "curl ", "sshpass ", "mysql")
_FLAG = _pattern(
    r"(--(?:pass(?:word|phrase)?|token|api-key|secret)[ ]|\bsshpass[ ]-p[ ]?"
    r"|\bcurl\b[^\n|;]{0,300}?[ ](?:-u|--user)[ ]['\"]?[^\s:]{1,100}:"
    r"|\bmysql\w{0,8}\b[^\n|;]{0,300}?[ ]-p)"
    r"('[^'\n]{1,256}'|\"[^\"\n]{1,256}\"|[^\s'\"`-][^\s'\"`]{0,256})"
)

_SECRET_WORD = (
    r"(?:pass(?:word|wd|phrase)|(?<=[_.-])p(?:ass|wd)|secret|token|credentials?"
    r"|(?:api|access|secret|private|signing|encryption|account|auth|master)[_ -]?key)"
)
_SECRET_HINTS = ("pass", "pwd", "secret", "token", "credential", "key")
_SECRET_NAME = _pattern(rf"{_SECRET_WORD}$", re.IGNORECASE)
_ASSIGNMENT = _pattern(
    rf"(?P<name>{_SECRET_WORD})"
    r"(?P<sign>\\?[\"'`]?[ \t]{0,8}(?::=|=>|=(?!=)|:(?!:))[ \t]{0,8}|[ ]is[ ])"
    r"(?P<value>\\?\"[^\"\n]{1,512}\"|'[^'\n]{1,512}'|`[^`\n]{1,512}`"
    # An unquoted value stops before the next assignment of a URL or connection string.
    r"|(?:(?![&;,][\w ]{1,40}=)[^\s\"'`])++)",
    re.IGNORECASE,
)

_PLACEHOLDER = _pattern(
    r"\[REDACTED.*|\$\{?[A-Za-z_]+\}?|\$\{.*|\$\(.*|\{.*\}|<.*>|%\(?\w*\)?s|[*x.\u2026]+"
    r"|true|false|none|null|nil|str|string",
    re.IGNORECASE,
)
_CODE = _pattern(r"[A-Za-z_][\w.]*[(\[].*|[A-Za-z_]+(?:\.[A-Za-z_]+)+|[~.]*/[a-z_./-]+")
_VARIABLE = _pattern(r"[a-z]+(?:_[a-z]+)+|[A-Z]+(?:_[A-Z]+)+")


def redact(
    text: str, name: str = "", extra: Iterable[re.Pattern[str]] = ()
) -> tuple[str, set[str]]:
    """The text with a marker for each secret, and the kinds found.

    `name` is the JSON key that the text stands under, if any.
    """
    found: set[str] = set()

    def marker(kind: str) -> str:
        found.add(kind)
        return f"[REDACTED {kind}]"

    def marking(kind: str) -> Replace:
        return lambda match: marker(kind) if match[0] else ""

    if "<" in text:
        text = _drop_private_spans(text, marker)

    for kind, (hints, regex) in _TOKENS.items():
        if any(hint in text for hint in hints):
            text = re.sub(regex, marking(kind), text)

    for pattern in extra:
        text = pattern.sub(marking("secret"), text)

    word = _SECRET_NAME().search(name[-32:]) if name else None
    if word and _is_secret(word[0], text, quoted=True):
        return marker(_kind_of(word[0])), found

    return _redact_by_context(text, marker), found


def _redact_by_context(text: str, marker: Callable[[str], str]) -> str:
    """Secrets that have no shape of their own, and are known by what stands before them."""

    def in_url(match: re.Match[str]) -> str:
        plain = _PLACEHOLDER().fullmatch(match[2])
        return match[0] if plain else match[1] + marker("password") + match[3]

    def in_header(match: re.Match[str]) -> str:
        plain = re.fullmatch(r"[A-Za-z][a-z.-]+|[A-Z_]+", match[2])
        return match[0] if plain else match[1] + marker("token")

    def after_flag(match: re.Match[str]) -> str:
        # "--password is optional" is prose.
        value, in_prose = match[2].strip("'\""), match[1].startswith("--") and match[2][0].isalpha()
        secret = _is_secret("password", value, quoted=not in_prose, in_prose=in_prose)
        return match[1] + marker("password") if secret else match[0]

    lower = text.lower()
    if any(hint in text for hint in _FLAG_HINTS):
        text = _FLAG().sub(after_flag, text)
    if "://" in text:
        text = _URL_PASSWORD().sub(in_url, text)
    if "bearer" in lower or "authorization" in lower:
        text = _AUTHORIZATION().sub(in_header, text)
    if any(hint in lower for hint in _SECRET_HINTS):
        text = _ASSIGNMENT().sub(lambda match: _redact_assignment(match, marker), text)

    return text


def _drop_private_spans(text: str, marker: Callable[[str], str]) -> str:
    """Spans nest, and one that is never closed runs to the end."""
    kept = []
    depth = resume = 0

    for tag in _PRIVATE_TAG().finditer(text):
        if not tag[1]:
            if depth == 0:
                kept += [text[resume : tag.start()], marker("private text")]
            depth += 1
        elif depth:
            depth -= 1
            resume = tag.end()

    return "".join(kept) + ("" if depth else text[resume:])


def _redact_assignment(match: re.Match[str], marker: Callable[[str], str]) -> str:
    name, sign, written = match.group("name", "sign", "value")
    quoted = written.lstrip("\\")[:1] in ('"', "'", "`")

    if quoted:
        value = written.removeprefix("\\")[1:-1].removesuffix("\\")
    else:
        value = written.rstrip(".,;)]")

    # Unlike NAME=value, "name: value" and "name is value" are often just prose.
    if not _is_secret(name, value, quoted=quoted, in_prose="=" not in sign):
        return match[0]

    return name + sign + written.replace(value, marker(_kind_of(name)), 1)


def _is_secret(name: str, value: str, *, quoted: bool, in_prose: bool = False) -> bool:
    if not value.strip() or _PLACEHOLDER().fullmatch(value) or value.startswith("[REDACTED"):
        return False
    if not quoted and (_CODE().fullmatch(value) or _VARIABLE().fullmatch(value)):
        return False

    looks_random = bool(re.search(r"[\d!@#$%^&*+]|(?:[a-z][A-Z].{0,8}){3}", value))
    if _kind_of(name) == "password":
        if quoted:
            return True
        return len(value) >= 4 and (looks_random or not (in_prose or value.lower() == name.lower()))

    if in_prose and not quoted:
        return len(value) >= 8 and looks_random

    return " " not in value and (len(value) >= 12 or (len(value) >= 6 and looks_random))


def _kind_of(name: str) -> str:
    return "password" if name.lower().startswith(("pass", "pwd")) else "secret"
