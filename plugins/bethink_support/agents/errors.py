"""Finds the lines of a command's output that say what went wrong.

A hook imports this, so patterns compile at first use.
"""

import re

_MOST_LINES = 4
_LONGEST_LINE = 240
# How far from a message the line that explains it may stand.
_NEARBY = 8
_PYTESTS_DIFF = 40

# Marks an exception that was raised because of the one before it.
CONSEQUENCE = "then "
# A line that says which test failed, and not why.
TEST_NAME = r"--- FAIL: |FAIL:? \S+(?: \(\S+\))?$|ERROR: \w+ \(\S+\)$|(?:FAILED|ERROR) \S+$"

_ERROR = (
    r"\b\w*(?:Error|Exception)(?: ?\[\w+\])?(?::| TS\d)|\b(?:error|ERROR|fatal|panic)(?:\[\w+\])?:"
    r"|\berror (?:TS|CS)\d|^npm (?:ERR!|error)|^(?:\[\S+\] )?(?:FAILED|FAIL|--- FAIL:|ERROR)\s"
    r"|: (?:command )?not found|No such file or directory|Permission denied|No module named"
    r"|Connection refused|Segmentation fault|panicked at|: \*\*\* |^\d+:\d+ +error |^\[ERROR\] "
)
# These show a failure, though not its cause.
_VERDICT = (
    r"\b[1-9]\d* (?:failed|failing|failures?|errors?)\b|^FAIL$|BUILD FAIL|ELIFECYCLE"
    r"|\b(?:exit status|with exit code) [1-9]"
)
# Every match of those two holds one of these, which are far cheaper to look for.
_HINTS = "err exception fa panic *** exit elifecycle found such denied named refused".split()
# These name a cause once a command is known to have failed.
_CAUSE = (
    r"undefined reference to|multiple definition of|^CONFLICT \(|^! \[(?:remote )?rejected\]"
    r"|^E +(?:assert |fixture |Failed: )|^Caused by:|^unknown (?:shorthand )?flag|^expect\(received"
    r"|Error response from daemon|^\S+:\d+: .*, in: |(?:^|^#\d+ [\d.]+ )E: "
)
# A place in a file and a message, or a linter's rule.
_DIAGNOSTIC = r"\S+\.\w+(?::\d+){1,2}:? (?!in |note|(?i:\w*warning))\S|[A-Z]{1,4}\d{3,4}:? "
# All that a runner has to say when what it ran has failed, apart from names and numbers.
_RUNNERS_WORDS = frozenset(
    """
    a aborting above an and at available build built checking checks code command compilation
    compile complete completed could done due during elifecycle entering err error errors exception
    exit exited fail failed failing failure failures fatal file files finished fix fixable for found
    gmake in info issue issues job leaving lifecycle line lint m make ms non npm occurred of on
    option passed pnpm potentially previous problem problems process recipe returned run running s
    script seconds see source status target task tasks test tests the time to total value warning
    warnings was what went with wrong yarn zero checked directory details log logs more output
    please information returncode terminated
    """.split()
)
_NAMES = r"\[[^\]]*\]|`[^`]*`|'[^']*'|\"[^\"]*\""
_RUNNERS_LINES = (
    r"npm (?:ERR!|error) (?:command|path|workspace|location|A complete log|.*_logs/)"
    r"|error: could not compile|FAIL\s+\S+\s+(?:[\d.]+s|\[)|Traceback \(|For more information"
    r"|\S+: (?:exit \d+|FAIL code)|evaluation failed|[>$] |info Visit"
    r"|npm (?:ERR!|error) (?:code|errno|syscall|signal|ERESOLVE|While resolving|Found:|node_mod)"
    r"|npm (?:ERR!|error) +(?:Failed at|This is|\S+@\S+ \S+: `|\S+@\S+ from the root)"
    r"|(?:\w*Error: )?Command failed|\S*CalledProcessError|Node\.js v|hint: |[Uu]sage: |Run '.*help"
    r"|(?i:error: )(?:failed to push some|could not apply|test failed, to|linking with|linker comm)"
    r"|(?i:error: )(?:failed to run custom|subprocess-exited|metadata-generation|Failed building)"
    r"|fatal: Could not read from remote|collect2: |ImportError while |Automatic merge failed"
    r"|.*process .* did not complete successfully|Error: Process completed|File \".*\", line \d"
    r"|\d+ \||Dockerfile:\d+$"
)
# Messages that many errors share. The statement that failed tells those apart.
_NEEDS_ITS_STATEMENT = (
    r"(?:E +)?(?:AssertionError(?:$|: (?:\w+ is not \w+|[\d.-]+ != [\d.-]+)$)|SyntaxError: invalid"
    r" syntax$|(?:AssertionError: )?assert (?:[\d\W]|True|False|None|not|is|in)+$)"
)
_CHAINED = ("The above exception was the direct cause", "During handling of the above exception")


def may_name_an_error(output: str) -> bool:
    lowered = output.lower()
    return any(hint in lowered for hint in _HINTS)


def error_lines(output: str, *, any_line: bool) -> str:
    """The few lines that name the error; with `any_line`, else the last that say anything."""
    lines = [line.strip()[:1000] for line in output.splitlines() if line.strip()]
    shown = [line for line in lines if re.search(_ERROR, line) or re.search(_VERDICT, line)]
    if not (shown or any_line):
        return ""

    telling = _without_runners(_explained(lines))
    kept = _first_of_npm([line for line in telling if re.search(f"{_ERROR}|{_CAUSE}", line)])
    if all("FAIL" in line[:10] for line in kept):  # which only names a test
        places = (line for line in telling if re.match(_DIAGNOSTIC, line))
        kept += [line for line in places if not re.fullmatch(r"\S+ \w+Error", line)]

    kept = kept or (telling[-2:] if any_line else []) or shown or lines[-2:]
    kept = list(dict.fromkeys(kept))
    # The names of tests give way to what went wrong in them.
    best = sorted(kept, key=lambda line: bool(re.match(TEST_NAME, line)))[:_MOST_LINES]
    return "\n".join(line[:_LONGEST_LINE] for line in kept if line in best)


def is_a_runners(line: str) -> bool:
    words = re.findall(r"[^\W\d]+", re.sub(_NAMES, "", line).lower())
    return _RUNNERS_WORDS.issuperset(words) or bool(re.match(_RUNNERS_LINES, line))


def _without_runners(lines: list[str]) -> list[str]:
    """A heading such as "Theme error:" is joined to the line under it."""
    joined: list[str] = []

    for line in lines:
        above = joined[-1] if joined else ""
        is_heading = above.endswith(":") and re.search(f"{_ERROR}|{_CAUSE}", above)
        if is_heading or (above and re.match(r"(?:left|right|Expected|Received): ", line)):
            joined[-1] = f"{above} {line}"[:1000]
        else:
            joined.append(line)

    return [line for line in joined if not is_a_runners(line)]


def _explained(lines: list[str]) -> list[str]:
    """Adds to a message what the lines around it say about it."""
    explained = []
    is_chained = False

    for place, line in enumerate(lines):
        if re.match(_NEEDS_ITS_STATEMENT, line):
            above = lines[max(place - _NEARBY, 0) : place]
            line = _with_statement(line, above, lines[place : place + _PYTESTS_DIFF])
        elif line.endswith("]: mismatched types"):
            labels = (
                re.search(r"\^ (expected .*)", each) for each in lines[place : place + _NEARBY]
            )
            line += next((f": {label[1]}" for label in labels if label), "")
        elif quoted := re.fullmatch(r"error: (['\"])(.+ .+)\1", line):  # as TAP has it
            line = f"error: {quoted[2]}"

        if line.startswith(_CHAINED):
            is_chained = True
        elif is_chained and re.match(r"(?:E +|\S+:\d+: )?[\w.]+(?:[:,] |$)", line):
            line, is_chained = CONSEQUENCE + line, False

        explained.append(line)

    return explained


def _with_statement(message: str, above: list[str], below: list[str]) -> str:
    """Its file is named too, so that the text of an excluded file can be left out."""
    above = [line for line in above if line.strip("^~ ")]
    before, statement = ["", "", *above][-2:]

    if statement.startswith("> "):
        frame = next(filter(None, (re.fullmatch(r"(\S+):(\d+): \w+", e) for e in below)), None)
    else:
        frame = re.match(r'File "(.+)", line (\d+)', before) or re.match(
            r"(\S+):(\d+): in ", before
        )

    if not frame:
        return message
    return (
        f"{frame[1]}:{frame[2]}: {message.removeprefix('E ').strip()}, in: {statement.lstrip('> ')}"
    )


def _first_of_npm(lines: list[str]) -> list[str]:
    """npm starts its advice with "npm error" too."""
    npms = [line for line in lines if line.startswith(("npm ERR!", "npm error"))]
    quoting = [line for line in npms if re.search(_ERROR, line[9:].strip())]
    advice = set(npms) - set(quoting or npms[:1])
    return [line for line in lines if line not in advice]
