"""The outcome of a thread: what was chosen, why, and what was turned down.

The user's words are worth most, then the last answer, then whatever bears on the prompt.
"""

import re
from collections.abc import Iterator, Sequence, Set

from bethink_plugins.agents.context.passages import Passage, Sentence, weighed
from bethink_plugins.agents.context.thread_text import Turn
from bethink_support.agents.conversation import (
    is_question,
    is_recommendation,
    options_in,
    subject_of,
    terms_of,
)
from bethink_support.sentences import is_code, sentences

# What a sentence is worth before its relevance, which adds up to 3.
_CHOICE = 10
_OBJECTION = 9
_KEY_SENTENCE = 8.5
_USERS_WORDS = 5.5
_CONTEXT = 6
_LAST_ANSWER = 3.5
_OPENING = 2.5
_EARLIER_ANSWER = 2
_DETAIL = 1

# The rest of a longer prompt is most often pasted.
_TYPED_SENTENCES = 8
_SHORT_REPLY = 100
_ACTION = re.compile(r"^(?=Failed:$|Changed: )", re.MULTILINE)


def outcome(turns: Sequence[Turn], query: str, found: str) -> list[Passage]:
    """`found` is the id of the turn that matched."""
    standing = [turn for turn in turns if subject_of(turn.answer) and not turn.is_turned_down]
    terms, passages = terms_of(query), list[Passage]()
    # Of an earlier answer, what the user went on to talk about matters as well.
    discussed = terms.union(*(subject_of(turn.prompt) for turn in turns[1:]))

    for place, turn in enumerate(turns):
        reply = next((each for each in turns[place + 1 :] if each.prompt), None)
        is_last = bool(standing) and turn is standing[-1]
        is_revised = any(each.opens for each in turns[place + 1 :])
        failures, changes = _actions(turn, is_found=turn.memory.id == found)

        recency = (place + 1) / len(turns)
        passages += [_prompt(turn, terms, recency, is_first=not place), *failures]
        passages.append(Passage("Chosen", weighed(turn.chosen, terms, _CHOICE - 3)))

        if turn.option_taken:
            passages += _options(turn, terms)
        elif turn.is_turned_down:
            passages.append(_turned_down(turn, reply))
        else:
            label = "Since changed" if is_revised else "Concluded" if is_last else "Agent"
            said = weighed(turn.answer, terms if is_last else discussed, _EARLIER_ANSWER)
            said = _raised(said, _LAST_ANSWER - _EARLIER_ANSWER if is_last else recency / 2)
            if is_last or (turn.memory.id == found and not is_revised):
                said = _with_best(said, _KEY_SENTENCE if is_last else _CONTEXT)
            passages.append(Passage(label, _with_closing_question(said, reply)))

        passages += changes

    return passages


def _prompt(turn: Turn, terms: Set[str], recency: float, *, is_first: bool) -> Passage:
    said = weighed(turn.prompt, terms, 0)

    def worth(place: int, sentence: Sentence) -> float:
        if not place and (turn.opens or turn.decides):
            return _OBJECTION if turn.decides else _KEY_SENTENCE - 1
        if is_code(sentence.text) or _TYPED_SENTENCES <= place < len(said) - 1:
            return _DETAIL + sentence.worth
        if is_first or is_question(sentence.text):
            return _OPENING + sentence.worth

        return _USERS_WORDS + recency + sentence.worth / 3

    later = f"Later, on {turn.memory.timestamp.astimezone():%Y-%m-%d}, the user"
    label = "Asked" if is_first else later if turn.opens else "User"
    return Passage(label, [Sentence(each.text, worth(n, each)) for n, each in enumerate(said)])


def _options(turn: Turn, terms: Set[str]) -> Iterator[Passage]:
    """Without the agent's recommendation, which the user's choice has made moot."""
    options = options_in(turn.answer)
    findings = weighed(turn.answer.partition(options[0])[0], terms, _EARLIER_ANSWER)

    yield Passage("Agent", [each for each in findings if not is_recommendation(each.text)])
    for number, option in enumerate(options, 1):
        if number != turn.option_taken:
            yield Passage("Not chosen", _with_best(weighed(option, set(), _DETAIL), _CONTEXT))


def _turned_down(turn: Turn, reply: Turn | None) -> Passage:
    """Enough to recognise it, and no instructions for doing it again."""
    said = weighed(turn.answer, terms_of(reply.prompt if reply else ""), _DETAIL)
    prose = [each for each in said if not is_code(each.text)] or said
    return Passage("Turned down", _with_closing_question(_with_best(prose, _CONTEXT), reply))


def _actions(turn: Turn, *, is_found: bool) -> tuple[list[Passage], list[Passage]]:
    """The failures with their fixes, and the changed files."""
    failures, changes = [], []

    for action in filter(None, _ACTION.split(turn.actions)):
        if action.startswith("Failed:"):
            shown = action.partition("\nThen worked")[0] if turn.is_turned_down else action
            failures.append(Passage("", [Sentence(shown, _CONTEXT if is_found else _OPENING)]))
        elif not turn.is_turned_down:
            changes.append(Passage("", [Sentence(action, _LAST_ANSWER)]))

    return failures, changes


def _with_closing_question(said: list[Sentence], reply: Turn | None) -> list[Sentence]:
    """A short reply means nothing without its question, and an offer that got none is noise."""
    if len(said) < 2 or not is_question(said[-1].text):
        needs_it = said and reply and len(reply.prompt) < _SHORT_REPLY and is_question(said[0].text)
        return _with_best(said, _CONTEXT + 1) if needs_it else said

    is_short = reply and len(sentences(reply.prompt)[0]) < _SHORT_REPLY
    worth = _CONTEXT + 1 if is_short else said[-1].worth if reply else 0
    return [*said[:-1], said[-1]._replace(worth=worth)]


def _raised(said: list[Sentence], by: float) -> list[Sentence]:
    return [each._replace(worth=each.worth + by) for each in said]


def _with_best(said: list[Sentence], worth: float) -> list[Sentence]:
    best = max(said, key=lambda each: (not is_question(each.text), each.worth), default=None)
    return [each._replace(worth=worth) if each is best else each for each in said]
