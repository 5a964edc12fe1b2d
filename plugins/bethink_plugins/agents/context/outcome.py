"""The outcome of a thread: what was chosen, why, and what was turned down."""

import re
from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from itertools import filterfalse, zip_longest

from bethink_plugins.agents.context.coverage import by_coverage, term_weights
from bethink_plugins.agents.context.passages import Passage, Sentence, unwrapped, weighed
from bethink_plugins.agents.context.thread_text import Turn
from bethink_support.agents.conversation import is_pleasantry, is_question, subject_of, terms_of
from bethink_support.agents.options import is_recommendation, options_in, untagged
from bethink_support.sentences import is_code, sentences

# These sentences are the thread's frame, and are kept first, in this order.
_CHOICE = 15
_OBJECTION = 14
_KEY_SENTENCE = 13
_TOPIC = 12
_CONTEXT = 11
_FRAME = 10
# The rest go by how much they add, which is multiplied by one of these.
_POINT = 1.5
_USERS_WORDS = 1.0
_LAST_ANSWER = 1.2
_EARLIER_ANSWER = 0.6
_OPENING = 0.5
_DETAIL = 0.3
_OUTDATED = 0.6

# The rest of a longer prompt is most often pasted.
_TYPED_SENTENCES = 8
_FEW_TERMS = 3
# Of a longer answer, only the sentences that are worth more than this are shown.
_LONG_ANSWER = 1800
_BEARING = 1.35
_FEW_TURNS = 5
_LATEST_TURNS = 14
_ASIDE = re.compile(r"(?i)\b(?:unrelated|by the way|btw|separately|side note|fyi)\b")
_IN_PART = re.compile(r"(?i)(?!\W*no).{0,170}\b(?:but|however|except)\b")


def outcome(turns: Sequence[Turn], query: str, found: str, matched: str = "") -> list[Passage]:
    """`found` is the id of the turn that matched the query, and `matched` the part that did."""
    terms = terms_of(query)
    keys = _key_turns(turns, found)
    turns = [_without_pleasantries(turn) for turn in _abridged(turns, keys)]
    if len(turns) == 1:
        return _of_one(turns[0], terms, matched)

    standing = [turn for turn in turns if subject_of(turn.answer) and not turn.is_turned_down]
    passages: list[Passage] = []

    for place, turn in enumerate(turns):
        later = turns[place + 1 :]
        reply = next((each for each in later if each.prompt), None)
        is_found, is_revised = turn.memory.id == found, any(each.opens for each in later)
        is_key = turn.memory.id in keys
        failures, changes = _actions(turn, _CONTEXT if is_found else _DETAIL, _EARLIER_ANSWER)

        if turn.option_taken:
            answer = list(_options(turn))
        elif turn.is_turned_down:
            answer = [_turned_down(turn, reply, _CONTEXT if is_key else _EARLIER_ANSWER)]
        else:
            is_last = bool(standing) and turn is standing[-1]
            label = "Earlier" if is_revised else "Concluded" if is_last else "Agent"
            said = _each(turn.answer, _LAST_ANSWER if is_last else _EARLIER_ANSWER)
            if _is_overtaken(turn, later):
                said = [each for each in said if not is_recommendation(each.text)]
            if is_last or (is_found and not (is_revised or turn.opens)):
                said = _with_best(said, terms, _KEY_SENTENCE)
            answer = [Passage(label, _with_closing_question(said, reply))]

        chosen = Passage("Chosen", _leading(_each(turn.chosen, _USERS_WORDS), _CHOICE, 2))
        prompt = _prompt(turn, is_first=not place, is_key=is_key)
        own = [prompt, chosen, *failures, *answer, *changes]
        passages += map(_outdated, own) if is_revised else own

    # An answer leads up to the next prompt, so the two are one round of the talk.
    answers, prompts = ["", *(turn.answer for turn in turns)], [turn.prompt for turn in turns]
    messages = list(map(" ".join, zip_longest(answers, prompts, fillvalue="")))
    return _ranked(passages, term_weights(messages, terms))


def _key_turns(turns: Sequence[Turn], found: str) -> set[str]:
    """In a long thread, only the objections that bear on the found turn have a place for sure."""
    if len(turns) <= _FEW_TURNS:
        return {turn.memory.id for turn in turns}

    own = [turn for turn in turns if turn.memory.id == found]
    brought_in = {term for t in own for term in subject_of(t.answer) - subject_of(t.prompt)}
    against = [t.memory.id for t in turns if t.decides and brought_in & subject_of(t.prompt)]
    replies = [turn.memory.id for turn in turns if turn.follows == found]

    return {found, *replies, *against[-1:]}


def _abridged(turns: Sequence[Turn], keys: Set[str]) -> list[Turn]:
    """The key turns, the openings and the latest, each with the objections that it led to."""
    kept = {turn.memory.id for turn in turns[-_LATEST_TURNS:]} | keys

    for turn in turns:
        if turn.opens or (turn.decides and turn.follows in kept):
            kept.add(turn.memory.id)

    return [turn for turn in turns if turn.memory.id in kept]


def _without_pleasantries(turn: Turn) -> Turn:
    return replace(turn, answer="".join(filterfalse(is_pleasantry, sentences(turn.answer))))


def _of_one(turn: Turn, terms: Set[str], matched: str) -> list[Passage]:
    asked = _leading(weighed(turn.prompt, terms, 1, matched), _TOPIC, 1)
    said = weighed(turn.answer, terms, 1, matched)
    if terms and len(turn.answer) > _LONG_ANSWER:
        said = [each if each.worth > _BEARING else each._replace(worth=0) for each in said]

    said = _with_best(_with_closing_question(said, None), terms, _KEY_SENTENCE)
    failures, changes = _actions(turn, _CONTEXT, 2)
    label = "Concluded" if "Concluded: " in turn.memory.content else ""

    return [Passage("Asked", asked), *failures, Passage(label, said), *changes]


def _ranked(passages: list[Passage], weights: dict[str, float]) -> list[Passage]:
    """Gives each sentence outside the frame a worth by its rank."""
    said = [sentence for passage in passages for sentence in passage.sentences]
    frame = (sentence.text for sentence in said if sentence.worth > _FRAME)
    rest = [sentence for sentence in said if 0 < sentence.worth < _FRAME]
    order = by_coverage([s.text for s in rest], [s.worth for s in rest], weights, frame)
    worths = {id(rest[index]): 1 / (rank + 1) for rank, index in enumerate(order)}

    return [
        Passage(label, [each._replace(worth=worths.get(id(each), each.worth)) for each in its])
        for label, its in passages
    ]


def _prompt(turn: Turn, *, is_first: bool, is_key: bool) -> Passage:
    texts = unwrapped(turn.prompt)

    def worth(place: int, text: str) -> float:
        is_pasted = is_code(text) or _TYPED_SENTENCES <= place < len(texts) - 1
        if is_pasted or is_question(text) or _ASIDE.search(text):
            return _DETAIL

        # A reply most often begins with its point.
        return _OPENING if is_first else _POINT if place < 2 else _USERS_WORDS

    said = [Sentence(text, worth(place, text)) for place, text in enumerate(texts)]
    if turn.opens or (turn.decides and is_key):
        said = _leading(said, _OBJECTION if turn.decides else _TOPIC, 1)

    later = f"Later, on {turn.memory.timestamp.astimezone():%Y-%m-%d}, the user"
    return Passage("Asked" if is_first else later if turn.opens else "User", said)


def _options(turn: Turn) -> Iterator[Passage]:
    """Without the agent's recommendation, which the user's choice has made moot."""
    options = options_in(turn.answer)
    findings = _each(turn.answer.partition(options[0])[0], _EARLIER_ANSWER)
    if findings and re.search(r"^#|:[^\w:]*+$", findings[-1].text):  # it only announces the options
        findings.pop()

    yield Passage("Agent", [each for each in findings if not is_recommendation(each.text)])
    for number, option in enumerate(options, 1):
        if number != turn.option_taken:
            yield Passage("Not chosen", _leading(_each(untagged(option), _DETAIL), _CONTEXT, 1))


def _is_overtaken(turn: Turn, later: Sequence[Turn]) -> bool:
    """Options were open at this turn, and the user has since chosen, or come back to them."""
    if later and later[0].opens:
        return bool(options_in(turn.answer))

    ahead = {each.memory.id for each in later}
    return any(each.chosen and each.follows not in ahead for each in later)


def _turned_down(turn: Turn, reply: Turn | None, worth: float) -> Passage:
    """Enough to recognise it, and no code for doing it again."""
    said, objection = _each(turn.answer, _DETAIL), reply.prompt if reply else ""
    prose = [each for each in said if not is_code(each.text)] or said
    label = "Corrected" if _IN_PART.match(objection) else "Turned down"

    return Passage(
        label, _with_closing_question(_with_best(prose, terms_of(objection), worth), reply)
    )


def _actions(turn: Turn, failed: float, changed: float) -> tuple[list[Passage], list[Passage]]:
    """The failures with their fixes, and the changed files, each of the given worth."""
    failures, changes = [], []

    for action in turn.steps:
        if action.startswith("Failed:"):
            shown = action.partition("\nThen worked")[0] if turn.is_turned_down else action
            failures.append(Passage("", [Sentence(shown, failed)]))
        elif not turn.is_turned_down:
            changes.append(Passage("", [Sentence(action, changed)]))

    return failures, changes


def _with_closing_question(said: list[Sentence], reply: Turn | None) -> list[Sentence]:
    """A short reply means nothing without its question, and an offer that got none is noise."""
    if not (said and is_question(said[-1].text)):
        return said

    if reply is None:
        return said[:-1] or said

    is_short = len(terms_of(reply.prompt)) <= _FEW_TERMS
    return [*said[:-1], said[-1]._replace(worth=_CONTEXT if is_short else _DETAIL)]


def _each(text: str, worth: float) -> list[Sentence]:
    return [Sentence(each, worth / 2 if is_code(each) else worth) for each in unwrapped(text)]


def _leading(said: list[Sentence], worth: float, count: int) -> list[Sentence]:
    """Raises the first sentences, up to this many that say something."""
    raised = []

    for sentence in said:
        raised.append(sentence._replace(worth=worth) if count else sentence)
        count -= bool(count and terms_of(sentence.text))

    return raised


def _with_best(said: list[Sentence], terms: Set[str], worth: float) -> list[Sentence]:
    """Raises the statement that bears most on the terms."""
    fits = weighed("".join(each.text for each in said), terms, 0)
    statements = (each for each in fits if not is_question(each.text))
    best = max(statements, key=lambda each: each.worth, default=None)

    return [
        each._replace(worth=worth) if best and each.text == best.text else each for each in said
    ]


def _outdated(passage: Passage) -> Passage:
    said = (s if s.worth > _FRAME else s._replace(worth=_OUTDATED * s.worth) for s in passage[1])
    return Passage("User, earlier" if passage.label == "User" else passage.label, list(said))
