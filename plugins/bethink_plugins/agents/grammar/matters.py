"""Tells whether a later rule is on the same matter as an earlier one.

A rule that is replaced by mistake is lost, so each test needs the same subject and a conflict.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from bethink_plugins.agents.grammar.affixes import Affix, affix_in, named_in
from bethink_plugins.agents.grammar.choices import CASES, CHOICES
from bethink_plugins.agents.grammar.duration import EVERYWHERE
from bethink_plugins.agents.grammar.remarks import POINTS_BACK, without_reason
from bethink_plugins.agents.grammar.terms import terms
from bethink_plugins.agents.grammar.vocabulary import cue, phrases
from bethink_support.sentences import sentences

_CLAUSE_BREAK = cue(r"""
    [,;.!](?:\s|$) | \s(?:and|but)\s(?=always|never|don'?t|do not|use\b)
    \s(?=instead of|rather than|over\s) | (?<!\bdo)(?<!should)(?<!must)(?<!you)\s(?=not\s)
""")
_NEGATION = phrases(r"""
    never | not | no | \w+n't | dont | stop | quit | avoid | refrain | ^over
    instead of | rather than
""")
_REMINDER = phrases(r"(?:don'?t|do not|never) forget")
_WITHDRAWN = phrases(r"(?:forget|scrap|ignore|disregard)(?=.{0,40}\b(?:rule|what i (?:said|told)))")
_ASKING_FIRST = cue(r"^(?:always )?ask (?:me )?(?:first )?before (?:you )?(.+)")
_INSTEAD = phrases(r"instead(?! of) | switch to")
_SCOPE = phrases("in | for | on | when(?:ever)? | if | unless | under | before | after")
# Joined to the next word, these tell "lint before tests" from "tests before lint".
_SEQUENCE = cue(r"\b(before|after) (?:the |an? |you |each |every |any )?")
_NUMBER = cue(r"\d+(?:\.\d+)*")
_UPPER_LIMIT = terms("""
    max maximum most under below limit exceed up long length wrap chars characters columns
""")
# These say only that there is to be such a thing, as in "add comments to your code".
_SUPPLYING = terms("add include incorporate write put leave start begin end code statements")
_PURPOSE = cue(r" for (?!.*\band\b)[^,;]+$")


@dataclass(frozen=True)
class _Stance:
    """What a rule asks for and what it forbids, as the terms of each clause."""

    wanted: frozenset[frozenset[str]]
    forbidden: frozenset[frozenset[str]]
    affix: Affix | None
    # The things whose names it is about, if it asks for nothing else.
    named: frozenset[str]
    # What "use X for Y" asks for, whatever its purpose.
    means: frozenset[str]
    withdraws: bool
    instead: bool

    @property
    def terms(self) -> frozenset[str]:
        return frozenset[str]().union(*self.wanted, *self.forbidden)


def replaces(new: str, old: str) -> bool:
    """Whether `old` no longer holds once `new` is given."""
    later, earlier = _stance(new), _stance(old)
    if later.withdraws or earlier.withdraws:
        withdrawal, rule = (later, earlier) if later.withdraws else (earlier, later)
        return not rule.withdraws and bool(withdrawal.terms) and withdrawal.terms <= rule.terms
    if later.affix and earlier.affix:
        return _changes_affix(later.affix, earlier.affix)
    tests = (_reverses, _chooses_otherwise, _substitutes, _changes_number)
    return any(test(later, earlier) for test in tests)


def withdraws(rule: str) -> bool:
    """Whether it only takes another rule back, as "forget the rule about tabs" does."""
    return _stance(rule).withdraws


def restates(new: str, old: str) -> bool:
    """Whether `new` says nothing that `old` does not."""
    later, earlier = _stance(new), _stance(old)
    widens = EVERYWHERE.search(new) and not EVERYWHERE.search(old)
    if widens or later.withdraws != earlier.withdraws:
        return False
    if later.affix and earlier.affix and not later.affix.says_more:
        return later.affix == earlier.affix
    same = later.wanted <= earlier.wanted and later.forbidden <= earlier.forbidden
    return same and bool(later.terms)


def _changes_affix(later: Affix, earlier: Affix) -> bool:
    same_place = (later.prefix, later.subject) == (earlier.prefix, earlier.subject)
    changed = later.value != earlier.value
    return same_place and changed and bool(later.subject) and not earlier.says_more


def _reverses(later: _Stance, earlier: _Stance) -> bool:
    if not earlier.forbidden and earlier.means in later.forbidden:
        return True

    turned = (later.wanted & earlier.forbidden) | (later.forbidden & earlier.wanted)
    rest = earlier.terms - later.terms
    # What else "never pip, always uv" says is only the other side of the same choice.
    one_choice = any(earlier.terms <= choice.options for choice in CHOICES)
    return bool(turned) and (not rest or (one_choice and bool(later.wanted)))


def _chooses_otherwise(later: _Stance, earlier: _Stance) -> bool:
    differences, shared = later.terms ^ earlier.terms, later.terms & earlier.terms

    for choice in CHOICES:
        now, was = (choice.options & frozenset[str]().union(*s.wanted) for s in (later, earlier))
        same_names = choice.options == CASES and later.named and later.named == earlier.named
        same_matter = same_names or differences <= choice.options | choice.matter
        if now and was and not now & was and same_matter and choice.needs <= shared:
            return True
    return False


def _substitutes(later: _Stance, earlier: _Stance) -> bool:
    """As "use B for logging instead" does, which differs from the earlier rule in one word."""
    one_word = len(later.terms - earlier.terms) == len(earlier.terms - later.terms) == 1
    same_matter = later.terms & earlier.terms and not (later.forbidden or earlier.forbidden)
    return later.instead and one_word and bool(same_matter)


def _changes_number(later: _Stance, earlier: _Stance) -> bool:
    now, was = (set(filter(_NUMBER.fullmatch, stance.terms)) for stance in (later, earlier))
    same_matter = later.terms ^ earlier.terms <= now | was | _UPPER_LIMIT
    # "Never use port 80" and "never use port 443" can both hold, where two limits cannot.
    settings = all(stance.wanted or stance.terms & _UPPER_LIMIT for stance in (later, earlier))
    return bool(now and was) and now != was and same_matter and settings


@lru_cache(maxsize=1024)
def _stance(rule: str) -> _Stance:
    rule = _REMINDER.sub("", rule.replace("\u2019", "'"))
    rule = ". ".join(without_reason(sentence.rstrip(". \n")) for sentence in sentences(rule))
    rule = _ASKING_FIRST.sub(r"never \1 without asking", rule)
    rule, withdrawals = _WITHDRAWN.subn("", rule)
    clauses = list(_clauses(_SEQUENCE.sub(r"\1-", rule)))
    return _Stance(
        wanted=frozenset(about for about, negated in clauses if not negated),
        forbidden=frozenset(about for about, negated in clauses if negated),
        affix=affix_in(rule),
        named=frozenset() if " and " in rule else named_in(rule) - CASES,
        means=terms(_PURPOSE.sub("", rule)) - _SUPPLYING,
        withdraws=withdrawals > 0,
        instead=bool(_INSTEAD.search(rule)),
    )


def _clauses(rule: str) -> Iterator[tuple[frozenset[str], bool]]:
    """The terms of each clause, with those of the scope before it, and whether it forbids."""
    *leading, last = _CLAUSE_BREAK.split(rule)
    # In "You used pip. Never do that", the last clause forbids what the others describe.
    turned = bool(POINTS_BACK.search(last) and _NEGATION.search(last) and not terms(last))
    scope = frozenset[str]()

    for clause in [*leading, last]:
        about = terms(clause) - _SUPPLYING
        if clause is not last and _SCOPE.match(clause):
            scope |= about
        elif about:
            yield about | scope, turned or bool(_NEGATION.search(clause))
