"""Decides which of a search's hits are worth giving unasked, and says why."""

from collections.abc import Sequence
from typing import NamedTuple

from bethink import Hit
from bethink_plugins.agents.context.substance import has_substance

BEHIND = "a better match was found"

_WORDS_NAMED = 6
_LEADING = 3
_WORDS_TO_COME_ALONG = 2
# As factors of the odds.
_SHORT_OF_THE_THRESHOLD = 1 / 5
_BEHIND_THE_BEST = 1 / 5


class Judgement(NamedTuple):
    # None for a memory that was not found by a search, such as one about a file.
    score: float | None
    # Phrases for the user, such as "shares the words retry, timeout".
    evidence: tuple[str, ...]
    # Why it is held back, which never quotes the prompt. Empty if nothing speaks against it.
    objection: str = ""


def judge(hits: Sequence[Hit], threshold: float, session: str | None) -> dict[str, Judgement]:
    """By id. A session's own memories match whatever it asks, so they set no standard."""
    others = [h for h in hits if not (h.muted or (session and h.session_id == session))]
    best = max(
        (_relevance(h) for h in others if _relevance(h) >= threshold and has_substance(h)),
        default=0,
    )
    near_the_best = scaled(best, _BEHIND_THE_BEST)

    def objection(hit: Hit) -> str:
        relevance, leads = _relevance(hit), hit in others[:_LEADING]
        if hit.muted:
            return "it is muted"
        if relevance >= threshold:
            return "" if (leads and hit.shared_words) or relevance >= near_the_best else BEHIND

        # Once there is something to say, the ranker is the better judge of what.
        is_near = relevance >= scaled(threshold, _SHORT_OF_THE_THRESHOLD)
        needed = _WORDS_TO_COME_ALONG + (relevance < near_the_best)
        comes_along = best and leads and is_near and len(hit.shared_words) >= needed
        return "" if comes_along else f"it scores under {threshold:.2g}"

    return {hit.id: Judgement(_relevance(hit), evidence_of(hit), objection(hit)) for hit in hits}


def evidence_of(hit: Hit) -> tuple[str, ...]:
    words = hit.shared_words[:_WORDS_NAMED]
    shared = f"shares the word{'s' * (len(words) > 1)} {', '.join(words)}"
    similar = [] if hit.similarity is None else [f"similarity in meaning {hit.similarity:.2f}"]
    return (shared if words else "shares no telling word", *similar)


def scaled(chance: float, factor: float) -> float:
    """With its odds multiplied by the factor."""
    return factor * chance / (factor * chance + 1 - chance)


def _relevance(hit: Hit) -> float:
    return hit.relevance or 0
