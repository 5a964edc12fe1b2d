"""Finds the earlier turn that a turn goes on from."""

import re
from collections.abc import Sequence
from functools import lru_cache

from bethink.contracts.distilling import Exchange
from bethink_plugins.agents.grammar.replies import is_reply, rejects, without_assent
from bethink_support.agents.conversation import (
    is_chore,
    is_question,
    likeness,
    says_nothing,
    subject_of,
)
from bethink_support.sentences import sentences

_NEW_TOPIC = re.compile(
    r"(?:unrelated|separately|off[ -]topic|by the way|btw|(?:quick|side|random) (?:question|note)"
    r"|(?:a )?(?:different|another|new|next|separate) (?:topic|task|thing|question|bug|issue)"
    r"|moving on|switching gears|on (?:a different|another) note|something else|hey|hi|hello)\b",
    re.IGNORECASE,
)
_POINTS_BACK = re.compile(r"\b(?:it|that|this|them|those|these|there|too|instead|again)\b", re.I)

# Two turns are on one topic if their subjects are this alike. Less will do for neighbours.
_ALIKE = 0.2
_NEIGHBOURS_ALIKE = 0.09
_FEW_TERMS = 3
_ASIDES = 3
_TERMS_OF_A_REPLY = 20


def followed(turn: Exchange, earlier: Sequence[Exchange]) -> int | None:
    if not earlier:
        return None

    last, own = len(earlier) - 1, _subject(turn)
    announced = _NEW_TOPIC.match(without_assent(turn.prompt))
    alike = [likeness(own, _subject(each)) for each in earlier]

    if not announced and (meant := _meant_before_an_aside(turn.prompt, earlier)) is not None:
        return meant
    if not announced and (alike[last] >= _NEIGHBOURS_ALIKE or _answers(turn, earlier[last])):
        return last

    best = max(reversed(range(len(earlier))), key=alike.__getitem__)
    return best if alike[best] >= _ALIKE else None


def _meant_before_an_aside(prompt: str, earlier: Sequence[Exchange]) -> int | None:
    """An objection is to the latest work that it names, though a chore or a question came since."""
    about = subject_of(prompt)

    for place in range(len(earlier))[: -_ASIDES - 2 : -1]:
        before, is_last = earlier[place], place == len(earlier) - 1
        is_named = bool(about & _subject(before))
        if is_named or before.actions:
            is_meant = is_named or all(is_chore(each.prompt) for each in earlier[place + 1 :])
            return place if is_meant and not is_last and rejects(prompt, before) else None

    return None


def _answers(turn: Exchange, before: Exchange) -> bool:
    """Whether the prompt makes sense only after that turn."""
    prompt, about = turn.prompt, subject_of(turn.prompt)
    if says_nothing(prompt) or is_reply(prompt):
        return True
    if len(about) <= _FEW_TERMS and (_POINTS_BACK.search(prompt) or not about):
        return True

    closing, touches = sentences(before.answer)[-2:], bool(about & _subject(before))
    is_short = len(about) <= _FEW_TERMS and not is_question(prompt)

    if rejects(prompt, before):
        return is_short or touches
    if not any(map(is_question, closing)):
        return False

    # An agent ends most answers with an offer, which a long new request ignores.
    takes_it_up = len(about & subject_of("".join(closing))) >= 2
    return is_short or takes_it_up or (touches and len(about) <= _TERMS_OF_A_REPLY)


@lru_cache(maxsize=64)
def _subject(turn: Exchange) -> frozenset[str]:
    return frozenset[str]().union(*map(subject_of, turn))
