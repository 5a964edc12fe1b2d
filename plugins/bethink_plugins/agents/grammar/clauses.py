"""Decides whether a sentence holds a rule, and where the rule starts.

A rule is an order that outlasts the task. Some wordings show both, such as "never" before a verb.
A plain order needs more: "from now on", a whole kind of thing as its object, a correction, or the
agent's promise to comply.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from bethink_plugins.agents.grammar import duration, orders, remarks
from bethink_plugins.agents.grammar.affixes import affix_in
from bethink_plugins.agents.grammar.choices import options_named
from bethink_plugins.agents.grammar.remarks import after_lead_in, without_reason
from bethink_plugins.agents.grammar.terms import terms
from bethink_plugins.agents.grammar.vocabulary import KIND_OF_WORK, NAMED_THING, SOFTWARE, cue

_MOST_CLAUSES = 8
_KIND_OF_WORK = cue(KIND_OF_WORK)
_NAMED_KIND = cue(rf"(?<!the ){NAMED_THING}(?<=s)")


@dataclass(frozen=True)
class Setting:
    """What the rest of the exchange shows about a sentence."""

    sets_task: bool
    about_naming: bool
    corrected: frozenset[str] | None  # The terms of the answer that the prompt objects to.
    promised: frozenset[str]  # The terms of what the agent promises to keep doing.


def rule_start(sentence: str, setting: Setting) -> int | None:
    first = after_lead_in(sentence)
    body = sentence[first:]
    if remarks.QUESTION.search(body) and not remarks.ORDER_AS_QUESTION.match(body):
        return None

    scope = None
    for start in _clause_starts(sentence):
        if remarks.REPORTED.search(sentence, 0, start) or remarks.HEDGE.search(sentence, 0, start):
            return None
        if scope is None and remarks.SCOPE.match(sentence, start):
            scope = start
        if scope is None and start > first and orders.FRAGMENT.match(sentence, start):
            continue

        begin = start if scope is None else scope
        end = start + len(without_reason(sentence[start:]))
        if any(
            form.search(sentence, first, end) for form in (duration.ONE_OFF, remarks.PLEASANTRY)
        ):
            return None
        if _is_rule(sentence[start:end], sentence[begin:end], setting):
            return begin
        if remarks.DESCRIPTION.match(sentence, start):
            return None

    return None


def _clause_starts(sentence: str) -> Iterator[int]:
    breaks = islice(remarks.CLAUSE_BREAK.finditer(sentence), _MOST_CLAUSES)
    for start in sorted({after_lead_in(sentence, at) for at in [0, *(b.end() for b in breaks)]}):
        yield start
        if scope := remarks.SCOPE_WITHOUT_COMMA.match(sentence, start):
            yield scope.end()


def _is_rule(clause: str, rule: str, setting: Setting) -> bool:
    """`clause` starts with a possible order, and `rule` adds the scope before it."""
    if _is_for_the_future(clause, rule) or remarks.OTHER_LANGUAGES.match(clause):
        return True
    if orders.BEHAVIOUR.match(rule):
        return False
    if orders.ABSOLUTE.match(clause):
        return not (setting.sets_task and orders.ABOUT_PROGRAM.match(clause))
    if _matches(clause, orders.REPEATED, orders.STOP, orders.WITHDRAWAL):
        return True
    if duration.PARTICULAR.search(rule) or remarks.HEDGE.search(rule):
        return False
    in_task = setting.sets_task and not duration.PROCESS.search(rule)
    return (
        _has_lasting_scope(clause, rule)
        or _is_promised(clause, rule, setting.promised)
        or (not in_task and _is_convention(clause, rule, setting.about_naming))
        or (setting.corrected is not None and _is_correction(clause, setting.corrected))
    )


def _is_for_the_future(clause: str, rule: str) -> bool:
    if remarks.HEDGE.search(rule):
        return False
    if duration.FROM_NOW_ON.search(rule):
        return _matches(clause, orders.ORDER, orders.CUSTOM, orders.WISH, orders.OBLIGATION)

    # "In the future" also dates a plan, or gives the purpose of a single task.
    future = duration.FUTURE.search(rule)
    if not future or (future.start() and duration.PURPOSE.search(rule)):
        return False
    is_plan = orders.PLAN.match(clause) and not orders.INSISTENCE.match(clause)
    return _matches(clause, orders.ORDER) and not is_plan


def _has_lasting_scope(clause: str, rule: str) -> bool:
    if duration.HABIT.search(rule) or duration.EVERYWHERE.match(rule):
        return _matches(clause, orders.ORDER, orders.CUSTOM)
    placed = duration.PROJECT.search(rule) or duration.EVERYWHERE.search(rule)
    forms = orders.CUSTOM, orders.USING, orders.PROHIBITION, orders.INVARIANT
    return bool(placed) and _matches(clause, *forms)


def _is_convention(clause: str, rule: str, about_naming: bool) -> bool:
    if _matches(clause, orders.PREFERENCE, orders.CONVENTION, orders.REMINDER):
        return True
    is_order = _matches(clause, orders.ORDER, orders.CUSTOM, orders.WISH)
    if affix_in(rule) and (about_naming or _NAMED_KIND.search(rule)):
        return is_order or (about_naming and bool(orders.OBLIGATION.match(clause)))
    if not is_order:
        return bool(orders.PRACTICE.match(clause) and duration.GENERIC.search(rule))
    if duration.GENERIC.search(rule) or orders.EXCLUSION.match(clause):
        return True
    insists = _matches(clause, orders.INSISTENCE, orders.CUSTOM, orders.TAKING_UP)
    if insists and duration.EVERY_ONE.search(rule):
        return True
    if orders.RESTRICTION.match(clause) and _is_about_practice(clause):
        return True
    # "We use uv" and "use uv, not pip" are standing choices, where "use uv" may not be.
    if options_named(rule) >= (1 if orders.CUSTOM.match(clause) else 2):
        return True
    return _forbids_in_general(clause) and bool(_KIND_OF_WORK.search(clause))


def _is_about_practice(clause: str) -> bool:
    named = duration.PROCESS.search(clause) or _KIND_OF_WORK.search(clause)
    return bool(named) and not duration.DEFINITE.match(clause)


def _is_correction(clause: str, corrected: frozenset[str]) -> bool:
    if _matches(clause, orders.CUSTOM, orders.EXCLUSION):
        return True
    return _forbids_in_general(clause) and bool(terms(clause) & corrected)


def _forbids_in_general(clause: str) -> bool:
    return bool(orders.PROHIBITION.match(clause)) and not duration.DEFINITE.match(clause)


def _is_promised(clause: str, rule: str, promised: frozenset[str]) -> bool:
    if not _matches(clause, orders.ORDER, orders.CUSTOM, orders.WISH):
        return False
    asked = terms(rule)
    repeated = len(asked & promised)
    enough = 1 if orders.TAKING_UP.match(clause) else 2
    return 2 * repeated > len(asked) or (repeated >= enough and bool(SOFTWARE.search(rule)))


def _matches(clause: str, *forms: re.Pattern[str]) -> bool:
    return any(form.match(clause) for form in forms)
