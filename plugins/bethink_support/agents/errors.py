"""Finds the lines of a command's output that say what went wrong.

A hook imports this, so patterns compile at first use.
"""

import re

_MOST_LINES = 4
_LONGEST_LINE = 240

_ERROR = (
    r"\b\w*(?:Error|Exception)(?:\[\w+\])?(?::| TS\d)|\b(?:error|ERROR|fatal|panic)(?:\[\w+\])?:"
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
    warnings was what went with wrong yarn zero checked directory
    """.split()
)
_NAMES = r"\[[^\]]*\]|`[^`]*`|'[^']*'|\"[^\"]*\""
_RUNNERS_LINES = (
    r"npm (?:ERR!|error) (?:command|path|workspace|location|A complete log|.*_logs/)"
    r"|error: could not compile|FAIL\s+\S+\s+(?:[\d.]+s|\[)|Traceback \(|For more information"
    r"|\S+: (?:exit \d+|FAIL code)|evaluation failed|[>$] |info Visit"
)


def may_name_an_error(output: str) -> bool:
    lowered = output.lower()
    return any(hint in lowered for hint in _HINTS)


def error_lines(output: str, *, any_line: bool) -> str:
    """The few lines that name the error; with `any_line`, else the last that say anything."""
    lines = [line.strip()[:1000] for line in output.splitlines() if line.strip()]
    shown = [line for line in lines if re.search(_ERROR, line) or re.search(_VERDICT, line)]
    if not (shown or any_line):
        return ""

    telling = causes(lines)
    kept = [line for line in telling if re.search(_ERROR, line)]
    if all("FAIL" in line[:10] for line in kept):  # which only names a test
        kept += [line for line in telling if re.match(_DIAGNOSTIC, line)]

    kept = kept or (telling[-2:] if any_line else []) or shown or lines[-2:]
    return "\n".join(line[:_LONGEST_LINE] for line in list(dict.fromkeys(kept))[:_MOST_LINES])


def causes(lines: list[str]) -> list[str]:
    """Without a runner's own lines, and with a heading such as "Theme error:" joined on."""
    joined: list[str] = []

    for line in lines:
        if joined and joined[-1].endswith(":") and re.search(_ERROR, joined[-1]):
            joined[-1] = f"{joined[-1]} {line}"[:1000]
        else:
            joined.append(line)

    return [line for line in joined if not _is_a_runners(line)]


def _is_a_runners(line: str) -> bool:
    words = re.findall(r"[^\W\d]+", re.sub(_NAMES, "", line).lower())
    return _RUNNERS_WORDS.issuperset(words) or bool(re.match(_RUNNERS_LINES, line))
