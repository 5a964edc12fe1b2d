"""The plain ranker: a weighted sum of cosine similarity and BM25."""

from collections.abc import Iterator
from typing import Annotated

from msgspec import Meta

from bethink import Corpus, Host, Ranked, Ranker, Service, Settings, hookimpl

_CANDIDATES = 100


class WeightedSettings(Settings, frozen=True):
    vector_weight: Annotated[float, Meta(ge=0)] = 0.7
    keyword_weight: Annotated[float, Meta(ge=0)] = 0.3

    def __post_init__(self) -> None:
        if not 0 < self.vector_weight + self.keyword_weight < float("inf"):
            raise ValueError("vector_weight and keyword_weight must add up to a number above 0")


@hookimpl
def bethink_settings() -> type[Settings]:
    return WeightedSettings


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    yield Service(Ranker, lambda: WeightedRanker(host.settings(WeightedSettings)))


class WeightedRanker:
    def __init__(self, settings: WeightedSettings) -> None:
        total = settings.vector_weight + settings.keyword_weight
        self._vector_share = settings.vector_weight / total

    def rank(self, corpus: Corpus, limit: int) -> list[Ranked]:
        k = max(_CANDIDATES, 2 * limit)
        evidence = corpus.evidence(list({*corpus.matching(k), *corpus.nearest(k)}))

        bm25 = evidence.term_matches @ corpus.term_weights
        keywords = bm25 / max(bm25.max(initial=0), 1e-9)

        # A memory that has no vector yet is judged by its words alone.
        share = self._vector_share * evidence.vectors.any(axis=1)
        by_meaning = share * evidence.cosines.clip(0, 1)
        by_keywords = (1 - share) * keywords

        ranking = [
            Ranked(id, min(meaning + words, 1), {"meaning": meaning, "keywords": words})
            for id, meaning, words in zip(
                evidence.ids.tolist(), by_meaning.tolist(), by_keywords.tolist(), strict=True
            )
        ]
        return sorted(ranking, key=lambda ranked: (ranked.score, ranked.id), reverse=True)[:limit]
