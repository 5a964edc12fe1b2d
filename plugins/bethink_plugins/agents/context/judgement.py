"""Decides which of a search's hits are worth giving unasked, and says why."""

from collections.abc import Sequence
from typing import NamedTuple

from bethink import Hit
from bethink_plugins.agents.context.substance import has_substance
from bethink_support.attribution import is_a_section

BEHIND = "a better match was found"

_WORDS_NAMED = 6
_LEADING = 3
_WORDS_TO_COME_ALONG = 2
# As factors of the odds.
_SHORT_OF_THE_THRESHOLD = 1 / 5
_BEHIND_THE_BEST = 1 / 5
# A difference in relevance. With less, the model sometimes finds a better answer than keywords do.
_CLEAR_LEAD = 0.3


class Judgement(NamedTuple):
    # None for a memory that was not found by a search, such as one about a file.
    score: float | None
    # Phrases for the user, such as "shares the words retry, timeout".
    evidence: tuple[str, ...]
    # Why it is held back, which never quotes the prompt. Empty if nothing speaks against it.
    objection: str = ""


class Lead(NamedTuple):
    # Of the best hit that is worth giving. 0 if there is none.
    relevance: float
    # Whether it is so far ahead that a closer look would not change the winner.
    is_clear: bool


def judge(hits: Sequence[Hit], threshold: float, session: str | None) -> dict[str, Judgement]:
    """By id. A session's own memories match whatever it asks, so they set no standard."""
    others = _others(hits, session)
    best = _relevance(found) if (found := _best(others, threshold)) else 0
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


def lead_of(hits: Sequence[Hit], threshold: float, session: str | None) -> Lead:
    others = _others(hits, session)
    if not (best := _best(others, threshold)):
        return Lead(0, is_clear=False)

    second = max((_relevance(hit) for hit in others if hit is not best), default=0)
    # A section of a document has a higher bar to pass.
    is_clear = _relevance(best) >= second + _CLEAR_LEAD and not is_a_section(best)
    return Lead(_relevance(best), is_clear)


def evidence_of(hit: Hit) -> tuple[str, ...]:
    words = hit.shared_words[:_WORDS_NAMED]
    shared = f"shares the word{'s' * (len(words) > 1)} {', '.join(words)}"
    similar = [] if hit.similarity is None else [f"similarity in meaning {hit.similarity:.2f}"]
    return (shared if words else "shares no telling word", *similar)


def scaled(chance: float, factor: float) -> float:
    """With its odds multiplied by the factor."""
    return factor * chance / (factor * chance + 1 - chance)


def _others(hits: Sequence[Hit], session: str | None) -> list[Hit]:
    return [h for h in hits if not (h.muted or (session and h.session_id == session))]


def _best(hits: list[Hit], threshold: float) -> Hit | None:
    passed = [hit for hit in hits if _relevance(hit) >= threshold]
    return next(filter(has_substance, sorted(passed, key=_relevance, reverse=True)), None)


def _relevance(hit: Hit) -> float:
    return hit.relevance or 0
