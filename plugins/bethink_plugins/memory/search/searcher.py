"""`memory.search`: gathers what is available, lets the ranker order it, and builds the hits."""

import time

import msgspec

from bethink import (
    Caller,
    Hit,
    Host,
    InvalidInputError,
    Page,
    Ranked,
    Ranker,
    Storage,
    UnavailableError,
)
from bethink.contracts.memory import Search
from bethink_plugins.memory.indexing.indexer import Indexer
from bethink_plugins.memory.records.filters import Condition, FilterCompiler
from bethink_plugins.memory.records.repository import Records
from bethink_plugins.memory.records.spaces import Reach, Spaces
from bethink_plugins.memory.schema import revision
from bethink_plugins.memory.search.cache import AnswerCache
from bethink_plugins.memory.search.corpus import Meaning, SearchCorpus
from bethink_plugins.memory.search.excerpts import to_hit
from bethink_plugins.memory.search.query import Query
from bethink_plugins.memory.settings import MemorySettings

_REBUILD_SECONDS = 0.5
_SMALL_REBUILD = 2000  # memories
# Puts the trail below every finding that bears on the query, and above those that do not.
_TRAIL_SHARE = 0.3
_COLD_ODDS = 0.6


class Searcher:
    def __init__(self, host: Host) -> None:
        self._clock = host.clock
        self._settings = host.settings(MemorySettings)
        self._storage = host.use(Storage)
        self._spaces = host.use(Spaces)
        self._records = host.use(Records)
        self._filters = host.use(FilterCompiler)
        self._ranker = host.use(Ranker)
        self._cache = host.use(AnswerCache)
        self._keywords = host.use(Indexer).keywords
        self._vectors = host.use(Indexer).vectors

    def search(self, request: Search, caller: Caller) -> Page[Hit]:
        if request.query.isspace():
            raise InvalidInputError("query must not be blank")

        before = revision(self._storage)
        reach = self._spaces.reach(caller, request.project)
        condition = self._filters.compile(request.filters, caller)
        if not self._settings.cache_bytes:
            return self._search(request, condition, reach)

        # The compiled filter, because a relative path means another file in another folder.
        asked = (msgspec.structs.replace(request, filters=None), condition.sql, condition.params)
        key = msgspec.json.encode((asked, reach.spaces))

        if (hits := self._cache.get(key, before)) is not None:
            return Page(items=hits)

        page = self._search(request, condition, reach)
        if not page.warnings:  # an answer with a warning may be better the next time
            self._cache.put(key, before, page.items)

        return page

    def _search(self, request: Search, condition: Condition, reach: Reach) -> Page[Hit]:
        warnings = self._finish_keyword_index()

        hits = self._findings(request, condition, reach, warnings)

        if request.include_trail and reach.trail_spaces and self._keywords.text:
            query = Query(request.query, self._keywords, reach.trail_spaces)
            trail = self._rank(request, query, condition, None) if query.documents else []
            hits = _with_trail(hits, trail)[: request.limit]

        return Page(items=hits, warnings=warnings)

    def _findings(
        self, request: Search, condition: Condition, reach: Reach, warnings: list[str]
    ) -> list[Hit]:
        query = Query(request.query, self._keywords, reach.finding_spaces)
        if not query.documents:
            return []

        try:
            meaning = self._meaning(query, warnings)
            return self._rank(request, query, condition, meaning)
        except UnavailableError as error:
            left = "Searched by keyword only" if self._keywords.text else "Nothing can be searched"
            warnings.append(f"{left}. {error}")
            return self._rank(request, query, condition, None)

    def _finish_keyword_index(self) -> list[str]:
        """A small index is rebuilt before the first answer; a large one in the background."""
        deadline = time.monotonic() + _REBUILD_SECONDS

        while queued := self._keywords.jobs.stages(_SMALL_REBUILD + 1):
            if len(queued) > _SMALL_REBUILD or time.monotonic() >= deadline:
                return ["The keyword index is being rebuilt, so some memories may be missed"]

            self._keywords.rebuild_step()

        return []

    def _meaning(self, query: Query, warnings: list[str]) -> Meaning | None:
        if not self._vectors.enabled:
            if self._keywords.text is None:
                warnings.append("Both the embedder and the keyword index are switched off")
            return None

        model = self._vectors.guard.model()
        embedding = model.embed_query(query.gist(model.count_tokens, model.query_tokens))

        # After a switch, the index may still hold another model's vectors.
        self._vectors.outbox.prepare_index()

        if self._vectors.catch_up(model):
            warnings.append("Some memories are not embedded yet, and are found by keyword only")

        return Meaning(embedding, self._vectors.outbox.index)

    def _rank(
        self, request: Search, query: Query, condition: Condition, meaning: Meaning | None
    ) -> list[Hit]:
        corpus = SearchCorpus(
            self._storage, query, condition, self._keywords.text, meaning, self._clock.now()
        )
        ranking = self._ranker.rank(corpus, request.limit)[: request.limit]
        found = self._records.by_seq([ranked.id for ranked in ranking])
        hits = []

        if cold := {seq for seq, stored in found.items() if stored.memory.tier == "cold"}:
            ranking = [_chilled(ranked) if ranked.id in cold else ranked for ranked in ranking]
            ranking.sort(key=lambda ranked: -ranked.score)

        for ranked in ranking:
            # The records have the last word, whatever an index or a ranker says.
            stored = found.get(ranked.id)
            if stored and stored.searchable and stored.space in query.totals:
                passage = corpus.best_passages.get(ranked.id)
                hit = to_hit(stored.memory, ranked, query, passage and passage[1:])
                hit.signals = _rounded(ranked) if request.explain else {}
                hits.append(hit)

        return hits


def _chilled(ranked: Ranked) -> Ranked:
    """In odds, so that a strong match loses next to nothing."""
    was = min(ranked.score, 0.9999)
    score = _COLD_ODDS * was / (_COLD_ODDS * was + 1 - was)
    return Ranked(ranked.id, score, ranked.signals | {"cold": score - ranked.score})


def _with_trail(findings: list[Hit], trail: list[Hit]) -> list[Hit]:
    for hit in trail:
        hit.score = round(_TRAIL_SHARE * hit.score, 4)
        hit.signals = {name: round(_TRAIL_SHARE * share, 4) for name, share in hit.signals.items()}

    return sorted(findings + trail, key=lambda hit: -hit.score)


def _rounded(ranked: Ranked) -> dict[str, float]:
    return {name: round(share, 4) for name, share in ranked.signals.items() if round(share, 4)}
