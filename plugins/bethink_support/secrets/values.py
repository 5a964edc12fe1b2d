"""Whether a value under a telling name is a secret, or only code, a placeholder or prose."""

import re

from bethink_support.secrets.cues import HIDDEN
from bethink_support.secrets.names import MAYBE, PASSWORD, SECRET, TELLING, words_of
from bethink_support.secrets.randomness import has_both_cases, is_a_name, is_hex, is_random

# What the syntax says of a value. The later, the more likely it is a literal.
#   PROSE    the password is value, and more words
#   CODE     password = value
#   SETTING  PASSWORD=value
#   QUOTED   password = "value"
PROSE, CODE, SETTING, QUOTED = range(4)

_REFERENCE = (
    r"\$(?:\d|[A-Z_][A-Z\d_]*|[a-z_]+\d?|[a-z]+(?:[A-Z][a-z]+)+)(?:[/:.\[-].*)?|\$env:.*|\$_.*"
    r"|.*(?:\$[{(][A-Za-z_{ ]|\{\{|#\{|<%|\{[a-z_.]*\}|\{[A-Z_]+\}).*"
    r"|\{.*\}|<.*>|\[.*\]|%\w+%|@\w+@|__\w+__"
    r"|%(?:\(\w+\))?[a-z]|:[a-z_]+|\\[a-z].*"
)
_LOCATION = (
    r"(?:~|\.\.?|/[a-z]{2,12}|/Users)/.*|[A-Z]:\\.*|[a-z]{2,12}://.*|arn:.*|[a-z]{3,}(?:/[\w.-]+){2,}"
    r"|[\w./-]+\.(?:json|pem|key|txt|ya?ml|env|p12|crt|py|js|ts)"
)
_IDENTIFIER = r"(?:[a-z_][a-z_\d]*+|_?(?:[A-Z]?[a-z]++|[A-Z]++_?|\d{1,5}+(?=[A-Z][a-z])){1,12}+)"
_EXPRESSION = (
    rf"[-+*&!@$(\[]{{0,2}}{_IDENTIFIER}\d{{0,3}}(?:\.\w+)*"
    r"(?:(?:[(\[<{]|!\(|::|->|\?\.|\.#)(?!.*[)\]]\w).*|[?*])"
)
_LETTER_BY_DIGIT = r"[A-Za-z](?=\d)|\d(?=[A-Za-z])"

_NON_VALUES = set(
    """
    true false none null nil undefined yes no on off ok n a na empty unset required optional todo
    tbd redacted hidden masked omitted removed enabled disabled str string bytes int bool boolean
    text char varchar any unknown include omit same origin const mut
    incorrect invalid wrong mismatch missing expired bcrypt scrypt
    flag flags option argument parameter switch is takes requires needs and or
    """.split()
)
_PLACEHOLDER_WORDS = set("your example placeholder xxx xxxx insert replace".split())
# A name in code is made of such words, and a password rarely is.
_CODE_WORDS = _NON_VALUES | set(
    """
    self this cls args kwargs opts options config cfg conf settings env environ os process req
    request body form params props data input value val values result response res ctx context var
    vars local user username new old current raw plain hash hashed encoded decoded encrypted get
    read prompt field default name url parsed parts item entry row arg param match type p x s v
    candidate given provided supplied entered stored saved chain info entry line answer other
    await lambda function not in if for from the an of to with must should be at
    """.split()
)
_WEAK_PASSWORDS = {"secret", "pass"}
_SYMBOLS = frozenset("!@#$%^&*+=?~")


def is_secret(value: str, promise: int, syntax: int, name: str = "") -> bool:
    """`promise` is the name's, as `names` grades it."""
    value = value[:200]
    shortest = 3 if promise == PASSWORD else 6 if promise == SECRET and name.isupper() else 8
    if len(value) < shortest or value[0] == HIDDEN or not value.strip() or _is_masked(value):
        return False
    if promise < SECRET and _is_a_list_or_pattern(value):
        return False
    if syntax != QUOTED and _is_expression(value, name, syntax):
        return False
    if _is_generated(value):
        return not (_is_an_id(value, promise, name) or _stands_for_another(value))
    if promise == MAYBE or _stands_for_another(value):
        return False

    words = words_of(value)
    if syntax <= CODE and _is_a_variable(value, words):
        return False
    if promise < SECRET or (syntax == PROSE and promise == SECRET):
        return _is_scrambled(value)
    if syntax == PROSE:
        return _is_like_a_password(value, words)
    if promise == SECRET and (value.isdigit() or (" " in value and name.isalpha())):
        return _is_scrambled(value)

    return not _is_wording(value, words, name, syntax) and (
        promise == PASSWORD or syntax > CODE or _is_like_a_password(value, words)
    )


def is_placeholder(value: str) -> bool:
    """For a place that can only hold a password, so that any literal there is one."""
    words = words_of(value)
    is_a_name = value.replace("-", "_").isidentifier() and not _has_digit(value)
    is_a_label = (
        is_a_name and not TELLING.isdisjoint(words) and (value.isupper() or "your" in words)
    )

    return (
        is_a_label
        or value.lower() in ("password", "pass", "passwd", "pwd", "token", "redacted")
        or value in _NON_VALUES
        or not value.strip(HIDDEN)
        or _is_masked(value)
        or _stands_for_another(value)
    )


def _is_masked(value: str) -> bool:
    return not value.strip("*xX.\u2026\u2022-_#? ") or value.endswith(
        ("...", "\u2026", "****", "xxxx")
    )


def _stands_for_another(value: str) -> bool:
    """A variable, a template's field, or the place where the secret is kept."""
    if not set(value).isdisjoint("${<[%@_:\\") and re.fullmatch(_REFERENCE, value):
        return True

    return not set(value).isdisjoint("/:.") and bool(re.fullmatch(_LOCATION, value))


def _is_a_list_or_pattern(value: str) -> bool:
    return not set(value.rstrip("=")).isdisjoint("=,\\[(") or value.count(":") > 2


def _is_generated(value: str) -> bool:
    if len(value) < 16 or " " in value:
        return False

    return (is_hex(value) and not value.replace("-", "").isdigit()) or is_random(value)


def _is_an_id(value: str, promise: int, name: str) -> bool:
    """A UUID under a plain "key" or "session", or the id of a GPG key."""
    is_a_uuid = promise == MAYBE and name.isalpha() and value.count("-") == 4
    is_of_gpg = name.lower().endswith("signingkey") and value.isupper() and len(value) in (16, 40)

    return (is_a_uuid or is_of_gpg) and is_hex(value)


def _is_expression(value: str, name: str, syntax: int) -> bool:
    """A call, an index or a type. A password may have brackets too, but they seldom end it."""
    if set(value).isdisjoint("([<{:>?#*"):
        return False
    if re.match(r"[a-z_.]+\)+\.[a-z_]+\(", value):  # the last argument, and a call on the result
        return True
    if syntax == SETTING and (value[-1] not in "([)]" or (name.isupper() and value.istitle())):
        return False
    if is_random(value) and len(re.findall(_LETTER_BY_DIGIT, value)) >= 3:
        return False

    return bool(re.fullmatch(_EXPRESSION, value))


def _is_scrambled(value: str) -> bool:
    """Too short to be surely random, but with digits among its letters as no term has."""
    if len(value) < 8 or not re.fullmatch(r"[\w+/=.!@#$%^&*-]+", value, re.ASCII):
        return False

    changes = len(re.findall(_LETTER_BY_DIGIT, value))
    if value.startswith("0x") or is_a_name(value):
        return False

    return changes >= 3 or (changes > 0 and has_both_cases(value) and is_random(value))


def _is_a_variable(value: str, words: list[str]) -> bool:
    if value[0] in "([{<":
        return not _is_scrambled(value[1:])

    name = value.lstrip("*&@$!")
    if not name.replace(".", "_").isidentifier():
        return False
    if name != value and name.islower() and not _has_digit(name):
        return True
    if "." in name and not (name.istitle() or name[-1].isdigit() or is_random(name)):
        return True

    # A variable may be numbered, but not as in Password123.
    is_numbered = _has_digit(name[:-1]) and not name.endswith(("32", "64", "256"))
    return not is_numbered and any(word in _CODE_WORDS or word in TELLING for word in words)


def _is_like_a_password(value: str, words: list[str]) -> bool:
    """Enough to stand out in a sentence, where "argon2-hashed" and "8-64" must not."""
    if len(value) < 6 or " " in value or not value.isascii():
        return False
    if value.isdigit() or _is_scrambled(value):
        return True
    if value[0] in "('\"" or ("_" in value and value.isupper()):
        return False
    if words and not _SYMBOLS.isdisjoint(value.rstrip("!?*")):
        return True

    if re.fullmatch(r"(?i)(?:sha|md|aes|rsa|[hre]s|base|utf|argon|pbkdf|[bs]crypt)-?\d.*", value):
        return False
    if _has_digit(value):
        return bool(words) and not re.fullmatch(r"\d+-?[a-z]+|.*-[a-z]+", value)

    return len(words) >= 3 and "/" not in value and _CODE_WORDS.isdisjoint(words)


def _is_wording(value: str, words: list[str], name: str, syntax: int) -> bool:
    """A label, a message or the name of a setting, which speaks of a secret and is none."""
    if " " not in value and (_has_digit(value) or not _SYMBOLS.isdisjoint(value)):
        return False
    if not words:
        return " " in value

    if _NON_VALUES.issuperset(words) or words[0] in _PLACEHOLDER_WORDS or words[-1] == "here":
        return True
    if " " in value:
        speaks_of_it = not TELLING.isdisjoint(words) and (len(words) < 3 or not value.islower())
        return speaks_of_it or not _CODE_WORDS.isdisjoint(words)

    # Such as TOKEN_HEADER = "x-token", password=password, or the name of a variable.
    own = words_of(name)
    is_from_the_environment = syntax == SETTING and name.isupper()
    repeats_the_name = set(own).issuperset(words) or (
        len(own) > 1 and words[-len(own) :] == own and not is_from_the_environment
    )
    is_a_label = len(words) == 1 or repeats_the_name or (value.isupper() and "_" in value)

    if value.lower() in _WEAK_PASSWORDS:
        return repeats_the_name
    if is_a_label and not TELLING.isdisjoint(words):
        return True

    # PASSWORD=my_secret_password is a weak password, but the same value for `password` is code.
    is_an_argument = syntax == SETTING and not (is_from_the_environment or name.startswith("-"))
    return is_an_argument and _is_a_variable(value, words)


def _has_digit(value: str) -> bool:
    return any(map(str.isdigit, value))
