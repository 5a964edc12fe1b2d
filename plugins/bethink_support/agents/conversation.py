"""What plugins must read alike in a conversation: its subjects, chores, options and reversals."""

import math
import re
from collections.abc import Set
from functools import lru_cache

from bethink_support.phrases import is_small_talk
from bethink_support.sentences import sentences
from bethink_support.terms import STOP_TERMS, chunks, stem

_EMPTY = STOP_TERMS | frozenset(
    map(
        stem,
        """
        actually add always another anything around ask back bit can't come concluded done else even
        every exactly find first get give go good great hey instead keep know let like look make
        maybe mean much need never new next off ok okay one only out over own please pretty quick
        rather really right same say see seem since something sound still sure take thank thing
        think through time try two under up use want way well without won't work yeah yes yet
        """.split(),
    )
)
# Words that any talk about code has, and that therefore tell no subject from another.
_OF_ANY_CODE = frozenset(
    map(stem, "call case change check code file fix function issue problem py run src test".split())
)
_READ = 4000

_CHORE = re.compile(
    r"\W*(?:(?:ok(?:ay)?|now|then|and|please|just|also|great|thanks|good|nice|looks good|lgtm|yes"
    r"|go ahead|(?:can|could) you|git|let'?s)\W+)*"
    r"(?:commit|push|pull|stage|stash|amend|rebase|lint|format|ship it"
    r"|(?:open|create|make) (?:a|the) (?:commit|pr|pull request)|(?:git )?(?:status|diff)\W*$"
    r"|(?:re-?)?run (?:all )?(?:of )?(?:the )?(?:tests?|suite|linter|lint|formatter))"
    r"(?:\W+(?:it|this|that|these|them|the|all|everything|changes?|work|and|then|push|commit|to"
    r"|again|now|please|thanks|for|me|up|origin|main|master|branch|what|we|have|so|far|too))*\W*",
    re.IGNORECASE,
)
_WHERE_WERE_WE = re.compile(
    r"\bwhere (?:were|was|are|did|had) (?:we|i|you)(?: at| leave off| left off| stop| get to)?"
    r"(?: (?:last time|yesterday|again|on \w+))?\W*$|\bwhere (?:we|i|you) (?:left off|stopped)\b"
    r"|\bwhat (?:were|was|are|have) (?:we|i|you) (?:been )?(?:doing|working on|up to)"
    r"(?: (?:last time|yesterday|again|on \w+))?\W*$|\bcatch me up\W*$"
    r"|\bwhat(?:'?s| is) (?:left|next|remaining|still open|the status)(?: to do)?\W*$"
    r"|\bwhat did (?:we|i|you) do (?:last|yesterday)",
    re.IGNORECASE,
)
_REVERSAL = re.compile(
    r"\b(?:instead|no longer|any ?more|after all|actually|on second thoughts?|scratch that"
    r"|chang\w+ (?:of plans?|(?:my|our) minds?|(?:it|that|this|the [\w -]{1,40}) to)|mistake"
    r"|(?:switch|mov|migrat)\w* (?:[\w-]+ ){0,5}(?:to|from|off|away)|replac\w+|revert\w*|revers\w+"
    r"|revis\w+|amend\w*|supersed\w+|undo|(?:roll\w*|go|going) back|drop\w*|abandon\w*|scrap\w*"
    r"|ditch\w*|get rid of|was wrong|(?:did|does)(?:n'?t| not) work|new (?:rule|plan))\b",
    re.IGNORECASE,
)
_OPTION = re.compile(
    r"^[ \t>#*_-]*(?:(?:option|approach|alternative|plan)\s+(?P<named>\d|[a-e])\b"
    r"|\(?(?P<listed>\d|[a-e])[.)])"
    r"|(?<=\s)(?:\*\*)?(?:option (?P<inline>\d|[a-e])\b(?=\W*(?:[:\u2013\u2014(-]|is\b|would\b))"
    r"|\(?(?P<bracketed>\d|[a-e])\))",
    re.IGNORECASE | re.MULTILINE,
)
_RECOMMENDATION = re.compile(
    r"\b(?:recommend|suggest|i(?:'d| would) (?:go|pick|choose|lean)|my (?:pick|vote|preference))",
    re.IGNORECASE,
)


@lru_cache(maxsize=2048)
def terms_of(text: str) -> frozenset[str]:
    """The stems of the words that mean something."""
    found = (term for chunk in chunks(text[:_READ]) for term in chunk.parts + chunk.wholes)
    return frozenset(term for term in found if len(term) > 1 or not term.isascii()) - _EMPTY


def subject_of(text: str) -> frozenset[str]:
    return terms_of(text) - _OF_ANY_CODE


def likeness(one: Set[str], other: Set[str]) -> float:
    """The cosine of two subjects."""
    return len(one & other) / math.sqrt(len(one) * len(other) or 1)


def is_chore(prompt: str) -> bool:
    """Routine that says nothing about the work, such as "commit and push"."""
    return len(prompt) <= 100 and bool(_CHORE.fullmatch(prompt))


def says_nothing(prompt: str) -> bool:
    return is_small_talk(prompt) or is_chore(prompt) or asks_where_we_were(prompt)


def asks_where_we_were(prompt: str) -> bool:
    return len(prompt) <= 120 and bool(_WHERE_WERE_WE.search(prompt.replace("\u2019", "'")))


def reverses_something(text: str) -> bool:
    return bool(_REVERSAL.search(text[:_READ].replace("\u2019", "'")))


def is_question(sentence: str) -> bool:
    return sentence.rstrip(" \n*_)\"'").endswith(("?", "\uff1f"))


def is_recommendation(sentence: str) -> bool:
    return bool(_RECOMMENDATION.search(sentence))


def options_in(answer: str) -> list[str]:
    """The last run of choices numbered from 1 or A, each without any recommendation."""
    run: list[re.Match[str]] = []
    longest: list[re.Match[str]] = []

    for mark in _OPTION.finditer(answer):
        label = mark[mark.lastgroup or 0].lower()
        number = int(label) if label.isdigit() else ord(label) - ord("a") + 1
        # "Option 1" heads a choice, and a plain list under it is only its steps.
        is_step = bool(run and run[0]["named"] and mark["listed"])
        if number == len(run) + 1 and not is_step:
            run.append(mark)
        elif number == 1 and not is_step:
            run = [mark]
        longest = run if len(run) > 1 else longest

    ends = [mark.start() for mark in longest[1:]] + [len(answer)]
    return [_option(answer[mark.start() : end]) for mark, end in zip(longest, ends, strict=False)]


def _option(text: str) -> str:
    first, *rest = sentences(text)
    kept = [first]

    for sentence in rest:
        is_apart = kept[-1].endswith("\n\n") and len(kept) > 1
        if is_apart or is_recommendation(sentence) or is_question(sentence):
            break
        kept.append(sentence)

    return "".join(kept).strip()
