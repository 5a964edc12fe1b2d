"""Quick looks at a text, without any pattern, that decide which finders it needs."""

from collections.abc import Iterator

# The start and end of a secret, and its kind.
Span = tuple[int, int, str]

# Stands for each character of an earlier marker.
HIDDEN = "\ufffc"

LONGEST_NAME = 64
FOREIGN_PASSWORDS = "passwort kennwort wachtwoord contraseña contrasena senha hasło пароль".split()
UNSPACED_PASSWORDS = "密码 密碼 パスワード 비밀번호".split()

# Every name of a secret holds one of these, in lower case.
_NAME_CUES = (
    *"pass pw secret token cred key auth cookie sess bearer identified salt pepper psk".split(),
    *"sig= _pin .sid appid=".split(),
    *FOREIGN_PASSWORDS,
    *UNSPACED_PASSWORDS,
)
_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyz0123456789_-."
_DIRECTIVES = ("requirepass", "masterauth", "rootpw", "bindpw")
_SEPARATORS = str.maketrans(dict.fromkeys("!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~", " "))

# Programs that take a password, each with the flags that give it. After a space it is the next
# word, and without one it is joined to the flag.
PROGRAMS = {
    **dict.fromkeys(["mysql", "mariadb", "7z ", "rar "], ("-p",)),
    **dict.fromkeys(["mongo", "sshpass", " login "], ("-p ", "-p")),
    **dict.fromkeys(["redis-cli", "valkey-cli"], ("-a ",)),
    **dict.fromkeys(["sqlcmd", "mosquitto_", "ipmitool", "zip "], ("-P ", "-P")),
    "curl ": ("-u ", "-u", "--user ", "--proxy-user "),
    "http ": ("-a ", "--auth "),
    "ldap": ("-w ",),
    "openssl ": ("-k ", "pass:"),
    "smbclient": ("-U ",),
    **dict.fromkeys(["sqlplus", "htpasswd", "rabbitmqctl", "chpasswd"], ("",)),
}


def places(text: str, literal: str) -> Iterator[int]:
    at = text.find(literal)

    while at >= 0:
        yield at
        at = text.find(literal, at + len(literal))


def has_an_odd_word(text: str) -> bool:
    """A long one that is more than a path, a name in snake case or a commit's hash."""
    for word in text.split():
        word = word.strip("`'\"().,:") if len(word) >= 16 else ""
        if len(word) < 16 or (len(word) == 40 and not word.strip("0123456789abcdef")):
            continue

        for part in word.translate(_SEPARATORS).split():
            is_plain = part.isalpha() and part[1:].islower() and len(part) < 16
            if len(part) >= 8 and not is_plain:
                return True

    return False


def programs_with_flags(text: str) -> list[str]:
    return [
        program
        for program, flags in PROGRAMS.items()
        if program in text and any(f" {flag}" in text for flag in flags)
    ]


def possible_names(text: str, lower: str) -> list[tuple[int, int]]:
    """The start and end of each name that holds a cue, unless plain prose follows it."""
    present = [cue for cue in _NAME_CUES if cue in lower]
    cues = sorted((at, cue.rstrip("=")) for cue in present for at in places(lower, cue))
    names, end = [], 0

    for at, cue in cues:
        if at < end:
            continue

        before = lower[max(at - LONGEST_NAME, 0) : at]
        after = lower[at + len(cue) : at + len(cue) + LONGEST_NAME]
        start = at - len(before) + len(before.rstrip(_NAME_CHARACTERS))
        end = at + len(cue) + len(after) - len(after.lstrip(_NAME_CHARACTERS))

        is_whole = end - at < LONGEST_NAME and text[end - 1] != "."
        is_a_file = text[start - 1 : start] == "/" and "." in text[at:end]
        if (
            is_whole
            and not is_a_file
            and _could_have_a_value(text[start:end], text[end : end + 120])
        ):
            names.append((start, end))

    return names


def takes_an_argument(name: str) -> bool:
    return name.startswith("-") or name in _DIRECTIVES


def _could_have_a_value(name: str, after: str) -> bool:
    after = after.removeprefix("`")
    if not after.strip() or after[0] in "/,;)]}":
        return False
    if after[0] != " " or takes_an_argument(name) or name.isupper():
        return True

    words = [word.rstrip(".,?!") for word in after.partition("\n")[0].split()[:8]]
    if words and words[0] not in ("for", "of", "on", "to", "is", "was", "by", "with"):
        # Only those lead on to a value, apart from a type, as in `var key string = "..."`.
        words = words[:2] if words[1:2] == ["="] else words[:1]

    return not all(
        word.isalpha() and len(word) < 16 and word[1:] == word[1:].lower() for word in words
    )
