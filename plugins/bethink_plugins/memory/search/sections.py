"""Joins the sections of a project's documents, which are ranked apart, to the other hits."""

from bethink import Hit
from bethink_support.phrases import asks_for_guidance

# Above this score, a hit bears on the query.
_FITS = 0.5
# A commit is short, and so matches closely. It needs this many times a section's odds to lead it.
_LEAD_OF_A_COMMIT = 10
_JUST_BELOW = 0.999


def with_sections(hits: list[Hit], sections: list[Hit], query: str, limit: int) -> list[Hit]:
    """A large manual has many sections on a subject. They leave half the places to what fits."""
    if sections and sections[0].score >= _FITS:
        _put_commits_behind(sections[0], hits, always=asks_for_guidance(query))

    share = (limit + 1) // 2
    claims = [(hit.score, hit) for hit in hits + sections[:share]]
    claims += [(min(section.score, _FITS), section) for section in sections[share:]]
    kept = sorted(claims, key=lambda claim: -claim[0])[:limit]

    return sorted((hit for _, hit in kept), key=lambda hit: -hit.score)


def _put_commits_behind(section: Hit, hits: list[Hit], *, always: bool) -> None:
    """A document says how things are, and a commit only what was once done."""
    ahead = [hit for hit in hits if hit.event_type == "commit" and hit.score >= section.score]
    if not ahead:
        return

    best = max(hit.score for hit in ahead)
    if always or best * (1 - section.score) <= _LEAD_OF_A_COMMIT * section.score * (1 - best):
        for hit in ahead:
            was, hit.score = hit.score, round(_JUST_BELOW * section.score * hit.score / best, 4)
            if hit.signals:
                hit.signals["documented"] = round(hit.score - was, 4)
