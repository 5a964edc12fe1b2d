"""Decides which of a search's hits are worth giving unasked, and says why."""

from collections.abc import Sequence
from typing import NamedTuple

from bethink import Hit
from bethink_plugins.agents.context.substance import has_substance

BEHIND = "a better match was found"

_CHOSEN = ("deliberate", "mirror", "user")
_WORDS_NAMED = 6
# As factors of the odds: what a hit may lack if it is ranked above one that is relevant, and how
# far one that nobody chose to store may be behind the best.
_RANKED_ABOVE = 1 / 3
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
    relevant = [hit for hit in others if _relevance(hit) >= threshold and has_substance(hit)]
    above = hits[: hits.index(relevant[0])] if relevant else []
    best = max(map(_relevance, relevant), default=0)

    def objection(hit: Hit) -> str:
        if hit.muted:
            return "it is muted"
        if _relevance(hit) < scaled(threshold, _RANKED_ABOVE if hit in above else 1):
            return f"its relevance is below {threshold:.2g}"

        may_be_behind = hit in above or hit.origin in _CHOSEN
        return "" if may_be_behind or _relevance(hit) >= scaled(best, _BEHIND_THE_BEST) else BEHIND

    return {hit.id: Judgement(_relevance(hit), _evidence(hit), objection(hit)) for hit in hits}


def _evidence(hit: Hit) -> tuple[str, ...]:
    words = hit.shared_words[:_WORDS_NAMED]
    shared = f"shares the word{'s' * (len(words) > 1)} {', '.join(words)}"
    similar = [] if hit.similarity is None else [f"similarity in meaning {hit.similarity:.2f}"]
    return (shared if words else "shares no telling word", *similar)


def scaled(chance: float, factor: float) -> float:
    """With its odds multiplied by the factor."""
    return factor * chance / (factor * chance + 1 - chance)


def _relevance(hit: Hit) -> float:
    return hit.relevance or 0
