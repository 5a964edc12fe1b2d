"""Finds the standing instructions in a prompt, in the user's own words."""

import re
from collections.abc import Iterator
from itertools import pairwise

from bethink_plugins.agents.grammar import duration, remarks
from bethink_plugins.agents.grammar.affixes import affix_in, separated
from bethink_plugins.agents.grammar.clauses import Setting, rule_start
from bethink_plugins.agents.grammar.pasted import Sentence, blank_quotations, typed_sentences
from bethink_plugins.agents.grammar.remarks import after_lead_in
from bethink_plugins.agents.grammar.terms import terms
from bethink_plugins.agents.grammar.vocabulary import NAMED_THING, cue
from bethink_support.sentences import sentences

_LONGEST_SENTENCE = 500
# Each is compared with every rule in force, those of its own prompt included.
_MOST_RULES = 100
_OPTION = re.compile(r"^\d+\. (.+?)(?: \(Recommended\))?(?:: .*)?$", re.MULTILINE)
_NAMED_THING = cue(NAMED_THING)
# "I have a few new conventions for function names" announces a rule, and is none.
_ANNOUNCING = terms("""
    convention standard practice guideline instruction thing aspect way consistency consistent
    consistently change update
""")
_VAGUE = _ANNOUNCING | terms("""
    adopt align apply code coding comes couple few focus follow how implement introduce key maintain
    name new one previous regarding some specific start style team terms
""")


def rules_in(prompt: str, before: str = "", after: str = "") -> list[str]:
    """`before` is the agent's previous answer, and `after` is its reply to the prompt."""
    typed = list(_statements(_without_chosen_options(prompt, before)))
    if not typed:
        return []

    setting = Setting(
        sets_task=any(_sets_task(sentence.plain) for sentence in typed),
        about_naming=any(duration.NAMING.search(s.plain) for s in typed),
        corrected=terms(before) if remarks.CORRECTION.match(typed[0].plain) else None,
        promised=_promised(after, typed),
    )
    rules = (part.rstrip(",;") for rule in _rules(typed, setting) for part in separated(rule))
    return list(dict.fromkeys(rules))[:_MOST_RULES]


def holds_everywhere(rule: str) -> bool:
    """Whether the rule says that it is for all of the user's projects."""
    return duration.EVERYWHERE.search(blank_quotations(rule)) is not None


def _without_chosen_options(prompt: str, before: str) -> str:
    """An option that the user clicks is in the agent's words. Their notes follow its line."""
    chosen, _, notes = prompt.partition("\n")
    offered = set(_OPTION.findall(before))
    return notes if chosen in offered or offered.issuperset(chosen.split(", ")) else prompt


def _statements(prompt: str) -> Iterator[Sentence]:
    for sentence in typed_sentences(prompt):
        if len(sentence.text) <= _LONGEST_SENTENCE:
            cuts = [cut.start() for cut in duration.NEW_STATEMENT.finditer(sentence.plain)]
            for start, end in pairwise([0, *cuts, len(sentence.text)]):
                yield sentence.part(start, end)


def _sets_task(sentence: str) -> bool:
    """As "add a test" does, where "add a docstring to all your functions" does not."""
    asks = duration.TASK.match(sentence, after_lead_in(sentence))
    return bool(asks) and not duration.GENERIC.search(sentence)


def _promised(after: str, typed: list[Sentence]) -> frozenset[str]:
    promises = " ".join(filter(duration.PROMISE.search, sentences(after.replace("\u2019", "'"))))
    # "I'll do that from now on" can only mean all of a short prompt.
    if promises and len(typed) == 1 and remarks.POINTS_BACK.search(promises):
        return terms(typed[0].plain)
    return terms(promises) - _VAGUE


def _rules(typed: list[Sentence], setting: Setting) -> Iterator[str]:
    heading: Sentence | None = None
    given: Sentence | None = None

    for previous, sentence in zip([None, *typed], typed, strict=False):
        if heading and not sentence.listed and sentence.paragraph != heading.paragraph:
            heading = None
        if sentence.plain.endswith(":"):
            heading = sentence
        elif heading and _is_for_the_task(heading.plain):
            continue
        elif heading and duration.RULES_HEADING.match(heading.plain):
            if not (remarks.QUESTION.search(sentence.plain) or _is_for_the_task(sentence.plain)):
                yield sentence.text
        elif previous and previous is not given and duration.EMPHASIS.match(sentence.plain):
            first = after_lead_in(previous.plain)
            if rule_start(f"from now on, {previous.plain[first:]}", setting) is not None:
                yield f"{previous.text[first:]} {sentence.text}"
        elif (start := rule_start(sentence.plain, setting)) is not None:
            # A sentence that only points back at a rule adds nothing to it.
            fresh = previous is not given or affix_in(sentence.text)
            near = previous and fresh and previous.paragraph == sentence.paragraph
            if rule := _self_contained(sentence, start, previous if near else None):
                given = sentence
                yield rule


def _is_for_the_task(text: str) -> bool:
    return bool(duration.TASK_HEADING.search(text) or duration.ONE_OFF.search(text))


def _self_contained(sentence: Sentence, start: int, previous: Sentence | None) -> str | None:
    """The rule with as much of what precedes it as it needs, or None if it says nothing."""
    rule = sentence.text[start:]
    if terms(rule) & _ANNOUNCING and not terms(_NAMED_THING.sub("", rule)) - _VAGUE:
        return None
    if not _lacks_object(sentence, start):
        return rule

    first = after_lead_in(sentence.plain)
    if terms(sentence.text[first:start]):
        return sentence.text[first:]
    if previous and terms(previous.text[after_lead_in(previous.plain) :]) - _VAGUE:
        return f"{previous.text[after_lead_in(previous.plain) :]} {sentence.text}"
    return None


def _lacks_object(sentence: Sentence, start: int) -> bool:
    if affix := affix_in(sentence.text[start:]):
        return not affix.subject
    pointer = remarks.POINTS_BACK.search(sentence.plain, start)
    return not terms(sentence.text[start : pointer.start() if pointer else None]) - _VAGUE
