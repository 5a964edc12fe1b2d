"""Joins the sections of a project's documents, which are ranked apart, to the other hits."""

import math

from bethink import Hit
from bethink_support.phrases import asks_for_guidance
from bethink_support.terms import telling_terms

# Above the first score a hit bears on the query, and below the second it hardly does.
_FITS, _HARDLY_FITS = 0.5, 0.2
_TERMS_OF_A_SUBJECT = 3
# A manual touches on most things that happen in a project. For a query on one, its odds are less.
_FOR_A_DETAIL = 1 / 4
# A commit is short, and so matches closely. It needs this many times a section's odds to lead it.
_LEAD_OF_A_COMMIT = 10
_JUST_BELOW = 0.999


def with_sections(hits: list[Hit], sections: list[Hit], query: str, limit: int) -> list[Hit]:
    """A large manual has many sections on a subject, so they get only a share of the places."""
    is_a_question = asks_for_guidance(query)

    if is_a_question or len(telling_terms(query)) <= _TERMS_OF_A_SUBJECT:
        share = math.ceil(limit / 2)
        if sections and sections[0].score >= _FITS:
            _put_commits_behind(sections[0], hits, always=is_a_question)
    else:
        share = round(limit / 3) or 1
        for section in sections:
            weighed = _FOR_A_DETAIL * section.score
            _rescore(section, weighed / (weighed + 1 - section.score))

    claims = [(hit.score, hit) for hit in hits + sections[:share]]
    claims += [(min(section.score, _HARDLY_FITS), section) for section in sections[share:]]
    kept = sorted(claims, key=lambda claim: -claim[0])[:limit]

    return sorted((hit for _, hit in kept), key=lambda hit: -hit.score)


def _put_commits_behind(section: Hit, hits: list[Hit], *, always: bool) -> None:
    """A document says how things are, and a commit only what was once done."""
    ahead = [hit for hit in hits if hit.event_type == "commit" and hit.score >= section.score]
    best = max((hit.score for hit in ahead), default=0)

    if always or best * (1 - section.score) <= _LEAD_OF_A_COMMIT * section.score * (1 - best):
        for hit in ahead:
            _rescore(hit, _JUST_BELOW * section.score * hit.score / best)


def _rescore(hit: Hit, score: float) -> None:
    was, hit.score = hit.score, round(score, 4)
    if hit.signals:
        hit.signals["documents"] = round(hit.score - was, 4)
