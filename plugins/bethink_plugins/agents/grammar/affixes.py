"""Reads rules on how names start or end, such as "prefix private methods with `_`"."""

import re
from dataclasses import dataclass, field

from bethink_plugins.agents.grammar.terms import terms
from bethink_plugins.agents.grammar.vocabulary import NAMED_THING, VERB, cue, either
from bethink_support.sentences import sentences

_LITERAL = either(r"""
    (?<!\w)["'`\u2018\u201c][^\s"'`]{1,40}["'`\u2019\u201d]
    (?<!\S)(?:_\w+|\w+_|(?<=with )\w+/)(?![\w/])
""")
_VALUE = cue(_LITERAL)
# A value that is given up, with the words that say so.
_FORMER = cue(rf"""
    \b(?:instead of|rather than|not|no longer|never|don'?t(?! forget)|stop|avoid|previously|used to
    ...|from(?! now| this| here| today))\b([^.,]{{0,60}}?){_LITERAL}
""")
_OWNER = cue(r" (?:in|of|within) (?:an?|your) (?:class|function)(?:e?s)?\b")
_SIDE = cue(r"""
    \b(?P<prefix>prefix|prepend|(?:start|begin)(?!\w* (?:to|by|\w+ing)\b))(?:s|e[ds]|n?ing)?\b
    \b(?:suffix|append|end|finish)(?:s|e[ds]|ing)?\b
""")
_NAMED = cue(NAMED_THING)
# The word before the thing, or the phrase after it, narrows which of those things are meant.
_SUBJECT = cue(rf"""
    (?:\b[\w-]+ )?{NAMED_THING}(?: names?)?
    ...(?: (?:in|under|inside|that) [\w/.]+(?: (?!with|should|must)[\w/.]+)?)?
""")
_NAMING = terms("""
    name naming prefix prepend start begin suffix append end finish new code coding update change
    write create define declare give regarding concerning
""")
_AND = cue(rf",? and (?:also,? )?(?=(?:\w+ ){{0,3}}(?:{VERB}|{NAMED_THING}))")
_ORDER = cue(rf"(?:always |never |don'?t |for \w+ )?{VERB}(?! names)")
_COMPLYING = terms("follow apply stick consistent consistently convention")


@dataclass(frozen=True)
class Affix:
    prefix: bool
    subject: frozenset[str]
    value: str
    says_more: bool = field(compare=False)


def affix_in(rule: str) -> Affix | None:
    rule = _FORMER.sub(r"\1", rule)
    # The last sentence has the value that counts, where an earlier one recalls the old value.
    value = _VALUE.search(rule, len("".join(sentences(rule)[:-1]))) or _VALUE.search(rule)
    sides = list(_SIDE.finditer(rule))
    if not value or not sides:
        return None

    side = min(sides, key=lambda side: abs(side.start() - value.start()))
    joined = _AND.split(rule)[1:]
    return Affix(
        prefix=bool(side["prefix"]),
        subject=named_in(rule),
        value=value[0].strip("\"'`\u2018\u2019\u201c\u201d").rstrip(",."),
        says_more=any(_ORDER.match(part) and terms(part) - _COMPLYING for part in joined),
    )


def named_in(rule: str) -> frozenset[str]:
    """The terms of the things whose names the rule is about."""
    named = terms(" ".join(_SUBJECT.findall(_OWNER.sub("", _VALUE.sub("", rule))))) - _NAMING
    return named - terms("function") if named & terms("arguments") else named


def separated(rule: str) -> list[str]:
    """Parts an affix from what "and" joins to it, so that either can later be replaced alone."""
    for joint in _AND.finditer(rule):
        first, second = rule[: joint.start()], rule[joint.end() :]
        if not (_NAMED.search(first) and _NAMED.search(second)):
            continue
        if (_ORDER.match(second) or affix_in(second)) and (affix_in(first) or affix_in(second)):
            return [first, *separated(second)]
        # In "start classes with 'C' and enums with 'E'", the second part borrows the verb.
        if affix_in(first) and _VALUE.search(second) and (verb := _last_side(first)):
            return [first, *separated(f"{first[: verb.end()]} \u2026 {second}")]

    return [rule]


def _last_side(rule: str) -> re.Match[str] | None:
    """The verb, if it comes before what is named."""
    sides = [side for side in _SIDE.finditer(rule) if _NAMED.search(rule, side.end())]
    return sides[-1] if sides else None
