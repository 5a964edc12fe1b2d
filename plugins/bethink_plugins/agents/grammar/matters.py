"""Tells whether a later rule is on the same matter as an earlier one.

A rule that is replaced by mistake is lost, so each test asks for the same subject and a plain conflict.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

from bethink_plugins.agents.grammar.terms import terms
from bethink_plugins.agents.grammar.vocabulary import NAMED_THING, any_of, pattern

_REASON = pattern(
    r",?\s(?:because|since|so that|as it|which|to (?:ensure|keep|help|maintain|make|avoid|improve|enhance))\b|, (?:it|they|so|this)\b"
)
_CLAUSE = pattern(
    r"[,;.](?:\s|$)|\s(?:and|but)\s(?=always|never|don'?t|do not|not\b|use\b)|\s(?=instead of|rather than|over\s)"
)
_NEGATION = pattern(
    any_of(
        r"never not no \w+n't dont stop quit avoid forget(?!\sto) drop\sthe scrap instead\sof rather\sthan ^over"
    )
)
_DOUBLE_NEGATION = pattern(r"\b(?:don'?t|do not|never) forget\b")
_WITHDRAWN = pattern(
    r"\b(?:forget|drop|scrap|ignore|disregard|cancel)\b.{0,40}\b(?:rule|what i said)\b"
)
_WITHDRAWING = terms("drop scrap ignore disregard cancel")
_NUMBER = re.compile(r"\d+(?:\.\d+)*")
_LIMIT = terms(
    "max maximum most under below limit than up long longer exceed length char chars characters columns"
)

# Choices of which a project makes one, each with the words that only name the choice.
_CHOICES = [
    (terms(options), terms(neutral))
    for options, neutral in [
        ("tabs spaces", "indent indentation code 2 4 8 two four"),
        ("single double", "quotes strings"),
        (
            "pip uv poetry pipenv pdm conda",
            "python install packages dependencies deps manage manager management",
        ),
        (
            "npm yarn pnpm bun",
            "node js install packages dependencies deps manage manager management",
        ),
        ("pytest unittest", "run write tests"),
        ("jest vitest mocha", "run write tests"),
        ("snake_case camelcase pascalcase kebab-case uppercase lowercase", "names write"),
        ("british american", "english spelling write"),
        (
            "english german french spanish portuguese italian russian chinese japanese",
            "answer reply respond write speak",
        ),
    ]
]

_LITERAL = r"""(?:["'`\u2018\u201c](?P<quoted>[^\s"'`]{1,40})["'`\u2019\u201d]|(?P<bare>(?<!\S)(?:_\w{1,30}|\w{1,30}[_/])(?![\w/])))"""
_VALUE = re.compile(_LITERAL)
_SIDE = pattern(
    r"\b(?:(?P<prefix>prefix|prepend|(?:start|begin)(?!\w* (?:to|\w+ing)\b))|suffix|append|end|finish)(?:s|e[ds]|n?ing)?\b"
)
_NAMED = pattern(NAMED_THING)
_NAMING = terms("""
    name naming convention prefix prepend start begin beginning suffix append end finish add change update new code coding
    letter string followed consistently consistent follow adopt write create define give regarding comes specifically
""")


@dataclass(frozen=True)
class _Stance:
    """What a rule asks for and what it forbids, as the terms of each clause."""

    wanted: frozenset[frozenset[str]]
    forbidden: frozenset[frozenset[str]]

    @property
    def terms(self) -> frozenset[str]:
        return frozenset[str]().union(*self.wanted, *self.forbidden)


def replaces(new: str, old: str) -> bool:
    """Whether `old` no longer holds once `new` is given."""
    if (affix := _affix(new)) and (old_affix := _affix(old)):
        return affix[:2] == old_affix[:2] and affix[2] != old_affix[2]

    later, earlier = _stance(new), _stance(old)
    if _WITHDRAWN.search(new):
        named = later.terms - _WITHDRAWING
        return bool(named) and named <= earlier.terms
    return (
        _reverses(later, earlier)
        or _chooses_otherwise(later, earlier)
        or _changes_number(later, earlier)
    )


def restates(new: str, old: str) -> bool:
    """Whether `new` says nothing that `old` does not."""
    if (affix := _affix(new)) and affix == _affix(old):
        return True
    later, earlier = _stance(new), _stance(old)
    return (
        bool(later.terms)
        and later.wanted <= earlier.wanted
        and later.forbidden <= earlier.forbidden
    )


def _reverses(later: _Stance, earlier: _Stance) -> bool:
    reversed_ = (later.wanted & earlier.forbidden) | (later.forbidden & earlier.wanted)
    return bool(reversed_) and earlier.terms <= later.terms


def _chooses_otherwise(later: _Stance, earlier: _Stance) -> bool:
    for options, neutral in _CHOICES:
        chosen, was = (
            options & frozenset[str]().union(*stance.wanted) for stance in (later, earlier)
        )
        if (
            chosen
            and was
            and not chosen & was
            and later.terms - options - neutral == earlier.terms - options - neutral
        ):
            return True
    return False


def _changes_number(later: _Stance, earlier: _Stance) -> bool:
    now, was = (
        {term for term in stance.terms if _NUMBER.fullmatch(term)} for stance in (later, earlier)
    )
    return (
        bool(now and was)
        and now != was
        and later.terms - now - _LIMIT == earlier.terms - was - _LIMIT
    )


@lru_cache(maxsize=1024)
def _stance(rule: str) -> _Stance:
    clauses = _CLAUSE.split(_DOUBLE_NEGATION.sub("", _without_reason(rule)))
    stated = [(terms(clause), _NEGATION.search(clause)) for clause in clauses]
    return _Stance(
        wanted=frozenset(about for about, negated in stated if about and not negated),
        forbidden=frozenset(about for about, negated in stated if about and negated),
    )


@lru_cache(maxsize=1024)
def _affix(rule: str) -> tuple[bool, frozenset[str], str] | None:
    """For a rule on how names start or end: whether it is a prefix, what is named, and the affix."""
    rule = _without_reason(rule)
    value, sides = _VALUE.search(rule), {bool(side["prefix"]) for side in _SIDE.finditer(rule)}
    if not value or len(sides) != 1 or not _NAMED.search(rule):
        return None
    subject = terms(_VALUE.sub("", rule)) - _NAMING
    if subject & terms("arguments"):
        subject -= terms("function")
    return sides.pop(), subject, value["quoted"] or value["bare"]


def _without_reason(rule: str) -> str:
    return _REASON.split(rule.replace("\u2019", "'"), maxsplit=1)[0]


# ruff: noqa: E501
