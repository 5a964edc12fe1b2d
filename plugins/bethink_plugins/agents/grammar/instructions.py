"""Finds the standing instructions in a prompt.

A rule is an order that outlasts the task. Some wordings show both, such as "never" before a verb. A plain order needs
further evidence: a phrase such as "from now on", a whole kind of thing as its object, or the agent's promise to comply.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from bethink_plugins.agents.grammar import cues
from bethink_plugins.agents.grammar.pasted import Sentence, blank_quotations, typed_sentences
from bethink_plugins.agents.grammar.terms import terms
from bethink_plugins.agents.grammar.vocabulary import KIND_OF_WORK, SOFTWARE, pattern
from bethink_support.sentences import sentences

_LONGEST_RULE = 500
_KIND_OF_WORK = pattern(KIND_OF_WORK)


@dataclass(frozen=True)
class _Conversation:
    corrects: bool
    sets_task: bool
    promised: frozenset[str]
    done: frozenset[str]


def rules_in(prompt: str, before: str = "", after: str = "") -> list[str]:
    """The rules in the user's own words. `before` is the agent's previous answer, and `after` its reply."""
    typed = [
        sentence for sentence in typed_sentences(prompt) if len(sentence.text) <= _LONGEST_RULE
    ]
    conversation = _Conversation(
        corrects=bool(typed and cues.CORRECTION.match(typed[0].plain)),
        sets_task=any(
            cues.TASK.match(sentence.plain, _after_lead_in(sentence.plain)) for sentence in typed
        ),
        promised=terms(
            " ".join(sentence for sentence in sentences(after) if cues.PROMISE.search(sentence))
        ),
        done=terms(before),
    )
    return list(dict.fromkeys(_rules(typed, conversation)))


def holds_everywhere(rule: str) -> bool:
    """Whether the rule says that it is for all of the user's projects."""
    return cues.EVERYWHERE.search(blank_quotations(rule)) is not None


def _rules(typed: list[Sentence], conversation: _Conversation) -> Iterator[str]:
    heading: Sentence | None = None

    for previous, sentence in zip([None, *typed], typed, strict=False):
        if sentence.plain.endswith(":"):
            heading = sentence
            continue
        if heading and not sentence.listed and sentence.paragraph != heading.paragraph:
            heading = None

        if heading and (
            cues.TASK_HEADING.match(heading.plain) or cues.ONE_OFF.search(heading.plain)
        ):
            continue
        if heading and previous and previous.ends_line and cues.RULES_HEADING.match(heading.plain):
            if not cues.QUESTION.search(sentence.plain) and not cues.ONE_OFF.search(sentence.plain):
                yield sentence.text
            continue

        start = _rule_start(sentence.plain, conversation)
        if start is None:
            continue
        dangling = cues.DANGLING.search(sentence.plain, start)
        if not dangling or terms(sentence.text[start : dangling.start()]):
            yield sentence.text[start:]
        elif terms(sentence.text[:start]):
            yield sentence.text[_after_lead_in(sentence.plain) :]
        elif previous and previous.paragraph == sentence.paragraph and terms(previous.text):
            yield f"{previous.text[_after_lead_in(previous.plain) :]} {sentence.text}"


def _rule_start(plain: str, conversation: _Conversation) -> int | None:
    """Where in the sentence a rule starts, if it holds one."""
    first = _after_lead_in(plain)
    body = plain[first:]
    if cues.QUESTION.search(body) and not (
        cues.POLITE_ORDER.match(body) or cues.REPEATED.match(body)
    ):
        return None

    scope: int | None = None
    for start in dict.fromkeys(
        [
            first,
            *(_after_lead_in(plain, gap.end()) for gap in cues.CLAUSE_BREAK.finditer(plain, first)),
        ]
    ):
        if cues.REPORTED.search(plain, 0, start) or cues.HEDGE.search(plain, 0, start):
            return None
        if scope is None and cues.SCOPE.match(plain, start):
            scope = start
        whole = plain[start if scope is None else scope :]
        if any(
            _is_rule(plain[order:], whole, conversation) for order in _order_starts(plain, start)
        ):
            return None if cues.ONE_OFF.search(plain) else len(plain) - len(whole)

    return None


def _order_starts(plain: str, start: int) -> Iterator[int]:
    """An order may follow its scope with no comma, as in "in this repo we use tabs"."""
    yield start
    if unmarked := cues.UNMARKED_SCOPE.match(plain, start):
        yield unmarked.end()


def _is_rule(clause: str, whole: str, conversation: _Conversation) -> bool:
    """`clause` runs from a possible order to the end of the sentence, and `whole` adds the scope before it."""
    ordered = cues.ORDER.match(clause)
    if (
        cues.FUTURE.search(whole)
        and not cues.HEDGE.search(whole)
        and not cues.PURPOSE.search(whole)
    ):
        stated = cues.FROM_NOW_ON.search(whole) and cues.OBLIGATION.match(clause)
        if (
            ordered
            or stated
            or cues.REQUEST.match(clause)
            or cues.CUSTOM.match(clause)
            or cues.WISH.match(clause)
        ):
            return True
    if cues.ABSOLUTE.match(clause):
        return not (conversation.sets_task and cues.ABOUT_PROGRAM.match(clause))
    if any(cue.match(clause) for cue in (cues.REPEATED, cues.STOP, cues.WITHDRAWAL)):
        return True
    if cues.PARTICULAR.search(whole) or cues.HEDGE.search(whole):
        return False

    custom = cues.CUSTOM.match(clause)
    if (ordered or custom) and (
        cues.HABIT.search(whole) or cues.EVERYWHERE.search(whole) or cues.EXCLUSION.search(clause)
    ):
        return True
    if cues.PROJECT.search(whole) and (custom or cues.PROHIBITION.match(clause)):
        return True
    if (
        cues.PREFERENCE.match(clause)
        or cues.CONVENTION.match(clause)
        or cues.REMINDER.match(clause)
    ):
        return not conversation.sets_task
    if conversation.corrects and (custom or cues.EXCLUSION.match(clause)):
        return True
    if not SOFTWARE.search(whole):
        return False
    if (ordered or custom or cues.WISH.match(clause)) and cues.GENERIC.search(whole):
        return not conversation.sets_task
    return bool(
        ordered or custom or cues.REQUEST.match(clause) or cues.WISH.match(clause)
    ) and bool(terms(whole) & conversation.promised)


def _after_lead_in(plain: str, start: int = 0) -> int:
    lead_in = cues.LEAD_IN.match(plain, start)
    return lead_in.end() if lead_in else start


# ruff: noqa: E501
