"""Values that a name introduces, in the syntax of code, config files, headers, flags or prose."""

import re
from collections.abc import Iterator

from bethink_support.secrets.cues import LONGEST_NAME, Span, takes_an_argument
from bethink_support.secrets.names import MAYBE, PASSWORD, SECRET, promise_of
from bethink_support.secrets.values import CODE, PROSE, QUOTED, SETTING, is_secret

_LONGEST_LINK = 120
# So much of a value without quotes is judged.
_LONGEST_BARE = 128

_CLOSE = r"(?:\\?[\"'`]\]?|\*\*|\[\d{0,4}\])? ?"
_TYPE = r"(?:: ?| )[&*]?(?:'static )?[A-Za-z][\w.\[\]<>?]{0,30}(?: \| \w{1,12})? "
_VALUE_FIELD = r"\"?(?:value|Value|default)\"? ?[:=] ?"
_WHOSE = r"(?: (?:for|of|on|to)(?: \S{1,30}){1,4}?)?"
# What may lie between a name and its value. Each link has literals of which it needs one, so that
# few are compiled, and says what it makes of a value without quotes. Runs of spaces are one by now.
_LINKS = (
    # NAME=value, ${NAME:-value} and <name>value</name>
    (["="], r"=(?![= >])", SETTING),
    ([":-"], r":-(?=[^ }]{1,100}\})", SETTING),
    (["</"], r">(?=[^<]{1,100}</)|</key>\s{0,4}<string>", SETTING),
    # name: Type = value
    ([" ="], rf"{_TYPE}= ?", CODE),
    # The name in one field and the value in the next, as Kubernetes, Terraform and XML have it
    (["alue", "default"], rf"[\"']?(?:,| \{{[^}}]{{0,60}}?)?\s{{1,3}}{_VALUE_FIELD}", CODE),
    # name = value, "name": value, name => value
    (["=", ":"], rf"{_CLOSE}(?:[:?]?=(?![=>])|=>|:(?!:)(?:\*\*)?) ?(?:\(\s{{0,3}})?", CODE),
    # name == "value", name || "value"
    (["==", "!=", "||", "??"], rf"{_CLOSE}(?:[=!]==?|\|\||\?\?) ?(?=[\"'])", CODE),
    # getenv("NAME", "value"), setName("value")
    ([",", " or "], r"[\"'](?:, ?(?:default=)?|\]?\)? or )(?=[bru]?[\"'])", PROSE),
    (['("', "('"], r"\((?=[\"'])", PROSE),
    # A table's cells, and sentences
    ([" | "], r"(?:`|\*\*)? \| ", PROSE),
    (["\uff1a", "\u662f", "\u306f"], r"[\uff1a\u662f\u306f][:\uff1a]? ?", PROSE),
    ([" is", "'s ", " was ", " to ", ": "], rf"`?{_WHOSE}(?: is(?: now)?:?|'s| was| to|:) ", PROSE),
    ([" "], r" (?:- )?", PROSE),
)
_SCHEMES = "bearer basic token apikey api-key bot key ssws".split()
_IN_QUOTES = (
    r"(?:[bruf@]|br)?(\\?(?:\"\"\"|'''|[\"'`]))((?:(?!\1)(?:\\.|[^\n])){1,512}+)\1(?![A-Za-z0-9])"
)
# It may follow a quote that is never closed, as in text that was cut. It stops before the next
# assignment of a URL or a connection string.
_BARE = (
    r"(?:[\"'](?=\w))?"
    r"((?:[^\s\"'`&;,<\\]++|[&;,](?![\w ]{1,40}=)|<(?!/)|\\(?!n)|(?<=\w)['\"](?=\w))++)"
)


def named_secrets(text: str, names: list[tuple[int, int]], key: str) -> Iterator[Span]:
    """`key` is the JSON key that the whole text stands under."""
    key = key[-LONGEST_NAME:]
    if key and (promise := promise_of(key)) and is_secret(text, promise, QUOTED, key):
        yield 0, len(text), _kind_of(promise)
        return

    resume = 0

    for start, end in names:
        if end > resume and (span := _value_after(text, start, end)):
            resume = span[1]
            yield span


def _value_after(text: str, start: int, end: int) -> Span | None:
    name, before = text[start:end], text[max(start - 40, 0) : start].rpartition("\n")[2]
    written = text[end : end + _LONGEST_LINK]

    if name.lower() == "identified":
        is_sql = name.isupper() or "user " in before or "@" in before
        link = re.match(r"(?i) (?:with \w+ )?by (?=['\"])", written) if is_sql else None
        return link and _judge(text, end + link.end(), "password", PASSWORD, QUOTED)

    # A shell's message for an unset variable, and a test's result.
    if written.startswith(":?") or name + written[:2] == "PASS: ":
        return None

    # In "API key" and "public key", the word before is a part of the name.
    has_adjective = name.lower() in ("key", "token") and before[-2:-1].isalpha()
    promise = promise_of(f"{before.split()[-1]} {name}" if has_adjective else name)
    if not promise:
        return None

    spaced = re.sub(r"[ \t]+", " ", written) if "  " in written or "\t" in written else written

    for literals, regex, syntax in _LINKS:
        if any(map(spaced.__contains__, literals)) and (link := re.match(regex, spaced)):
            at = end + _length_as_written(link[0], written)
            context = _refined(link[0], syntax, promise, name, before)
            if span := _judge(text, at, name, *context):
                return span
            if syntax != PROSE:
                return None

    return None


def _length_as_written(link: str, written: str) -> int:
    """Of a link that was matched with each run of spaces as one."""
    if written.startswith(link) and written[len(link) : len(link) + 1] not in (" ", "\t"):
        return len(link)

    length = 0
    for character in link:
        rest = written[length:]
        length += len(rest) - len(rest.lstrip(" \t")) if character == " " else 1

    return length


def _refined(link: str, syntax: int, promise: int, name: str, before: str) -> tuple[int, int, bool]:
    """The promise and the syntax, and whether quotes make the value a literal of this name."""
    if link == " ":
        is_netrc = name == "password" and " login " in before
        if takes_an_argument(name) or before.endswith(("setx ", "ENV ")) or is_netrc:
            return promise, CODE if name.startswith("--") else SETTING, True
        return promise, PROSE, promise == PASSWORD and name.isalpha()

    if link.endswith("| ") and "{{" in before:  # a template's filter, and no table
        return MAYBE, PROSE, False
    if link.startswith("("):
        is_a_setter = name.rpartition(".")[2].lower().startswith(("set", "with"))
        return promise if is_a_setter else MAYBE, PROSE, is_a_setter
    if link[1:2] == ",":
        # The default of a variable, unless it is the next of a list of names.
        return promise, PROSE, name.isupper() and before[-2:-1] == "("

    # A value after a colon is YAML's only if the name starts the line.
    if link.strip(" *") == ":" and before.strip(" \t-*#>/").replace(" ", "").isalpha():
        return promise, PROSE, True

    # An INI file has "password = word" at the margin. Elsewhere the word is a variable.
    if "=" in link and syntax == CODE and (before or name.startswith(("self.", "this."))):
        return promise, PROSE, True

    return promise, syntax, syntax != PROSE or promise == PASSWORD


def _judge(
    text: str, at: int, name: str, promise: int, syntax: int, trusts_quotes: bool = True
) -> Span | None:
    if name.lower().endswith("authorization"):
        at += _length_of_scheme(text[at : at + 9])

    has_a_quote = not set(text[at : at + 4]).isdisjoint("\"'`")

    if quoted := re.compile(_IN_QUOTES).match(text, at) if has_a_quote else None:
        start, end = quoted.start(2) + _length_of_scheme(quoted[2]), quoted.end(2)
        # Markdown's backticks hold code more often than a literal.
        is_markdown = quoted[1] == "`" and "=" not in text[at - 2 : at]
        syntax = PROSE if not trusts_quotes else CODE if is_markdown else QUOTED
    elif bare := re.compile(_BARE).match(text, at, at + _LONGEST_BARE):
        start, end = bare.start(1), bare.start(1) + len(_trimmed(bare[1]))
        if syntax == SETTING and name.istitle() and text[end : end + 1] == " ":
            # In a connection string, only a semicolon ends the value.
            more = re.match(r"(?: \w+){1,4};\w", text[end : end + 64])
            end += more.end() - 2 if more else 0
        syntax = _syntax_of_bare(syntax, name, text[end : end + 40].partition("\n")[0])
    else:
        return None

    if not is_secret(text[start:end], promise, syntax, name):
        return None
    if not quoted and end - at > _LONGEST_BARE - 8 and (whole := re.compile(_BARE).match(text, at)):
        end = whole.end()

    return start, end, "token" if name.lower() in ("bearer", "authorization") else _kind_of(promise)


def _length_of_scheme(value: str) -> int:
    """Of the word that comes before the token in an Authorization header."""
    scheme, space, _ = value.partition(" ")
    return len(scheme) + 1 if space and scheme.lower() in _SCHEMES else 0


def _trimmed(value: str) -> str:
    """Without the punctuation of the sentence or the call that it ends."""
    value = value.partition("\uff0c")[0].partition("\u3002")[0].rstrip(".,;:\\")
    if not value.endswith((")", "]", "}")):
        return value

    for opening, closing in ("()", "[]", "{}", "()"):
        surplus = value.count(closing) - value.count(opening)
        value = value[: max(len(value.rstrip(closing)), len(value) - max(surplus, 0))]

    return value


def _syntax_of_bare(syntax: int, name: str, rest_of_line: str) -> int:
    rest = rest_of_line.strip()

    if syntax == SETTING:
        # An argument of a call, where a word without quotes is a variable.
        return PROSE if rest[:1] in (",", ")") and not name.isupper() else SETTING
    # More words make it a sentence, unless they are a comment or the rest of a command.
    if syntax == CODE and rest and not rest.startswith(("#", "-", "\\", "&&")):
        return PROSE

    return syntax


def _kind_of(promise: int) -> str:
    return "password" if promise > SECRET else "secret"
