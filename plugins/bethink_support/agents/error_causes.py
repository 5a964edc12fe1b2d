"""Reduces an error to its causes, which are the same whichever program reported them."""

import hashlib
import re

from bethink_support.agents.errors import CONSEQUENCE, TEST_NAME, error_lines, is_a_runners

_LONGEST_READ = 20_000
_WORD = re.compile(r"[^\W\d]\w+")

# What a runner, a compiler or a log puts in front of a message.
_HEADING = re.compile(
    r"""E:?\ +|npm\ (?:ERR!|error)\ +|(?:FAILED|ERROR)\ \S.*?\ -\ |\[[\w\ :.,+-]+\]:?\ +
    |\#\d+\ [\d.]+\ |[\w-]+\ +\|\ +|\d[\d:.,TZ/+-]+\ ++(?![!=<>]=?\ )
    |\S+(?::\d+){1,2}(?::|\ -)\ +|\S+\(\d+,\d+\):\ |\S+:\(\.\S+\):\ |\*\*\*\ +
    |thread\ '.*?'\ (?:\(\d+\)\ )?panicked\ at\ |Exception\ in\ thread\ ".*?"\ |Uncaught\ +
    |(?:docker|remote|panic|fatal|Caused\ by|Error\ response\ from\ daemon|\S*/ld):\ +
    |g?make(?:\[\d+\])?:\ \*\*\*\ |failed\ to\ solve:\ +
    |(?i:(?:fatal\ )?error)(?:\[\w+\]:|\ [A-Z]+\d+:|:|(?=\ \ ))\ +""",
    re.VERBOSE,
)
# Left on a message as short as `KeyError: 'price'`, which needs it.
_KIND = re.compile(r"(?:[\w.]*(?:Error|Exception)(?: ?\[\w+\])?|\w+ (?:error|failed)): +")
_WORDS_OF_A_MESSAGE = 3
# Each shell, and each way to start Python, words these differently.
_WORDINGS = [
    (re.compile(pattern), wording)
    for pattern, wording in [
        (r".*No module named '?([\w.]+).*", r"No module named '\1'"),
        (r"(.*Cannot find (?:module|package)) '((?:@[\w.-]+/)?\w[\w.-]*)/[^']*'(.*)", r"\1 '\2'\3"),
        (r"(.*ECONNREFUSED) \S*:(\d+)", r"\1 \2"),
        (r".*command not found: (\S+)", r"\1: command not found"),
        (r"(?:.*: )?(\S+): (?:command )?not found", r"\1: command not found"),
        (r"g?make(?:\[\d+\])?: (\S+): No such file or directory", r"\1: command not found"),
        (r"(.*) \[recovered.*\]", r"\1"),
    ]
]
# A message of these words alone fits any number of errors.
_VAGUE = frozenset(
    """
    actual an assert assertion assertionerror be deep equal error exception expect expected failed
    false invalid is left mismatched none not null occurred received right runtimeerror something
    strictly syntax syntaxerror to tobe toequal true types undefined unexpected unknown values went
    wrong in equality object
    """.split()
)
# What differs from one occurrence of an error to the next: folders, addresses, times, positions.
# A status code, the port of a service or a compared value is part of the cause.
_CIRCUMSTANCES = re.compile(
    r"((?:status|code|http|error|assert|==|!=|left:|right:|expected:|received:) -?\d+\b"
    r"|econnrefused \d+|@[\w-]+/)"
    r"|[^\s'\"(]*/(?=[\w.-]+)|0x[0-9a-f]+|[0-9a-f]{8,}|(?<![a-z\d])\d+(?:\.\d+)*"
)
_QUOTED_NAME = re.compile(r"\b(\w+):? ['\"`]([\w.@-]+)['\"`]")
_COMPARISON = re.compile(r"(?:AssertionError: )?assert [\d.-]+ \S+ [\d.-]+")


def cause_of(error: str) -> str:
    """The text to search with. It is empty if the error only says that something failed."""
    return "\n".join(_causes(error))


def error_signatures(error: str) -> list[str]:
    """One for each cause. Two errors are the same if they share one."""
    texts = dict.fromkeys(map(_without_circumstances, _causes(error)))
    return [hashlib.sha256(text.encode()).hexdigest()[:16] for text in texts]


def names_another(text: str, cause: str) -> bool:
    """As a note on "No module named 'cv2'" does, for "No module named 'requests'"."""
    return any(
        name not in text and re.search(rf"\b{word}:? ['\"`]", text)
        for word, name in _QUOTED_NAME.findall(cause)
    )


def _causes(error: str) -> list[str]:
    lines = error_lines(error[-_LONGEST_READ:], any_line=True).splitlines()
    roots = [line for line in lines if line.startswith(("Caused by:", "[cause]:"))][-1:]
    later = [_message(line[len(CONSEQUENCE) :]) for line in lines if line.startswith(CONSEQUENCE)]
    own = [_message(line) for line in roots or lines if not line.startswith(CONSEQUENCE)]

    # pytest's summary repeats the last exception of a chain, and cuts a long message short.
    whole = [message for message in own if message not in later and not message.endswith("...")]
    for messages in (whole, later, own):
        if telling := [message for message in messages if _is_telling(message)]:
            return list(dict.fromkeys(telling))

    return []


def _message(line: str) -> str:
    """Empty if the line is all heading."""
    if is_a_runners(line) or re.match(TEST_NAME, line):
        return ""

    test = re.match(r"FAILED \S+::(\S+) - ", line)
    while heading := _HEADING.match(line) or _kind_before_a_message(line):
        line = line[heading.end() :]

    for pattern, wording in _WORDINGS:
        if found := pattern.fullmatch(line):
            return found.expand(wording)

    # Small numbers are compared in many tests.
    is_common = _COMPARISON.fullmatch(line) and not re.search(r"\d{4}", line)
    return f"{line}, in: {test[1]}" if test and is_common else line


def _kind_before_a_message(line: str) -> re.Match[str] | None:
    kind = _KIND.match(line)
    return kind if kind and len(line[kind.end() :].split()) >= _WORDS_OF_A_MESSAGE else None


def _is_telling(message: str) -> bool:
    if _COMPARISON.fullmatch(message):
        return bool(re.search(r"\d{4}", message))
    if re.search(r"\d{4} [!=<>]=? |[!=<>]=? -?\d{4}", message):  # as telling as a bare comparison
        return True
    if is_a_runners(message) or re.fullmatch(r".*:|(?:\S+ ){1,2}(?i:failed|error)\W*", message):
        return False

    words = _WORD.findall(_without_circumstances(message))
    has_values = bool(re.search(r"(?i:left|received): \S", message))
    return len(words) >= 2 and (has_values or not _VAGUE.issuperset(words))


def _without_circumstances(message: str) -> str:
    return " ".join(_CIRCUMSTANCES.sub(r"\1", message.lower()).split())
