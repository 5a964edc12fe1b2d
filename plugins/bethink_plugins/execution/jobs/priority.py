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
    adjustments = [
        (len(code) < 100, 2),
        (_SLEEPS.search(code), -2),
        (_LONG_LOOP.search(code), -1),
        (_SHOWS.search(code), 1),
    ]
    return 5 + sum(points for applies, points in adjustments if applies)
