"""Guesses how soon a job should run: what is short and shows something goes first."""

import re

_SLEEPS = re.compile(r"\bsleep\s*\(|\bsleep\s+[\d$\"']|\bsetTimeout\b")
_LONG_LOOP = re.compile(
    r"\bwhile[ (]*(?:True|true|1|:)\s*[:;)\n]|\bfor\s*\(+;;"
    r"|(?:\brange\(|\bseq |\{\d+\.\.)[^)}\n]{0,40}?"
    r"(?:\d(?:_?\d){4}|10\s*\*\*\s*(?:[4-9]|\d\d)|1e\d)"
)
_SHOWS = re.compile(
    r"\b(?:p?print|display|console\.log)\s*\(|\b(?:echo|printf)\s|\.(?:head|tail|describe|info|show)\("
)


def priority_of(code: str) -> int:
    return (
        5
        + 2 * (len(code) < 100)
        - 2 * bool(_SLEEPS.search(code))
        - bool(_LONG_LOOP.search(code))
        + bool(_SHOWS.search(code))
    )
