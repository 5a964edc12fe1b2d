"""`memory.search`: gathers what is available, lets the ranker order it, and builds the hits."""

import math
import time
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import msgspec

from bethink import Caller, Clock, Hit, Page, Ranked, Ranker, Storage
from bethink.contracts.memory import Search
from bethink.errors import InvalidInputError, UnavailableError
from bethink_plugins.memory.indexing.keywords import KeywordIndex
from bethink_plugins.memory.indexing.vectors import VectorIndexer
from bethink_plugins.memory.records.filters import Condition, FilterCompiler
from bethink_plugins.memory.records.replaced import leave_out_replaced
from bethink_plugins.memory.records.repository import MemoryRepository
from bethink_plugins.memory.records.spaces import Spaces, Visibility
from bethink_plugins.memory.schema import revision
from bethink_plugins.memory.search.cache import SearchCache
from bethink_plugins.memory.search.candidates import Candidates
from bethink_plugins.memory.search.corpus import SearchCorpus
from bethink_plugins.memory.search.excerpts import to_hit
from bethink_plugins.memory.search.meaning import BACKLOG_SHARE, QueryEmbedder, Started, VectorQuery
from bethink_plugins.memory.search.named_days import NamedDays
from bethink_plugins.memory.search.patience import end_of_share
from bethink_plugins.memory.search.query import Query
from bethink_plugins.memory.search.sections import with_sections

_REBUILD_SECONDS = 0.5
_SMALL_REBUILD = 2000  # memories
# Puts the trail below every finding that bears on the query, and above those that do not.
_TRAIL_SHARE = 0.3
_COLD_ODDS = 0.6


class _Asked(NamedTuple):
    request: Search
    caller: Caller
    condition: Condition
    visible: Visibility
    started: Started | None


@dataclass
class Searcher:
    storage: Storage
    spaces: Spaces
    records: MemoryRepository
    filters: FilterCompiler
    keywords: KeywordIndex
    vectors: VectorIndexer
    ranker: Ranker
    cache: SearchCache
    clock: Clock

    def __post_init__(self) -> None:
        self._embedder = QueryEmbedder(self.storage, self.vectors)

    def search(self, request: Search, caller: Caller) -> Page[Hit]:
        if request.query.isspace():
            raise InvalidInputError("query must not be blank")

        started = self._embedder.head_start(request, caller)
        visible = self.spaces.for_reading(caller, request.project, wants_tree=request.include_tree)
        visible = visible.for_filters(request.filters)
        before = revision(self.storage)
        condition = self.filters.compile(request.filters, caller)
        leave_out_replaced(self.storage, visible.trees, condition)
        asked = _Asked(request, caller, condition, visible, started)
        if not self.cache.capacity:
            return self._search(asked)

        # The compiled filter, because a relative path means another file in another folder.
        wanted = (msgspec.structs.replace(request, filters=None), condition.sql, condition.params)
        # And the date, because "yesterday" means another day after midnight.
        key = msgspec.json.encode((wanted, visible.spaces, self.clock.now().astimezone().date()))

        if (hits := self.cache.get(key, before)) is not None:
            return Page(items=hits)

        page = self._search(asked)
        if not page.warnings:  # an answer with a warning may be better the next time
            self.cache.put(key, before, page.items)

        return page

    def _search(self, asked: _Asked) -> Page[Hit]:
        request, caller, condition, visible, _ = asked
        warnings = self._finish_keyword_index(caller.deadline)

        hits = self._findings(asked, warnings)

        if request.include_trail and visible.trail_spaces and self.keywords.text:
            query = Query(request.query, self.keywords, visible.trail_spaces)
            trail = self._rank(request, query, condition, None) if query.documents else []
            hits = _with_trail(hits, trail)[: request.limit + (request.sections or 0)]

        if inherited := visible.inherited_spaces:
            ids = [hit.id for hit in hits]
            rows = self.records.raw("WHERE id IN ? AND space IN ?", [ids, inherited])
            projects = {row.columns["id"]: row.project for row in rows}
            for hit in hits:
                hit.project = projects.get(hit.id)

        return Page(items=hits, warnings=warnings)

    def _findings(self, asked: _Asked, warnings: list[str]) -> list[Hit]:
        """Documents are ranked apart, so that they change no memory's rank or relevance."""
        request, caller, condition, visible, started = asked
        documents = [space for space in visible.spaces if space in visible.document_spaces]
        spaces = [space for space in visible.finding_spaces if space not in documents]
        own = Query(request.query, self.keywords, spaces)
        wanted = request.limit if request.sections is None else request.sections
        manual = None
        if documents and wanted:  # a file's date is only that of its checkout
            manual = Query(request.query, self.keywords, documents, by_date=False)

        if not (query := own if own.documents or manual is None else manual).documents:
            return []

        def ranked(meaning: VectorQuery | None) -> list[Hit]:
            hits = self._hits(request, own, condition, meaning)
            if manual is None:
                return hits

            of_sections = msgspec.structs.replace(request, limit=wanted)
            sections = self._hits(of_sections, manual, condition, meaning)
            if request.sections is None:
                return with_sections(hits, sections, request.query, request.limit)
            return hits + sections

        if not (self.vectors.enabled or self.keywords.text):
            warnings.append("Both the embedder and the keyword index are switched off")
        if not self.vectors.enabled or (request.keywords_only and self.keywords.text):
            return ranked(None)

        try:
            return ranked(self._embedder.embed(request, caller, query, started, warnings))
        except UnavailableError as error:
            left = "Searched by keyword only" if self.keywords.text else "Nothing can be searched"
            warnings.append(f"{left}. {error}")
            return ranked(None)

    def _hits(
        self, request: Search, query: Query, condition: Condition, meaning: VectorQuery | None
    ) -> list[Hit]:
        if not query.documents:
            return []

        # In a language that the model cannot read, it is only a last resort.
        rank = partial(self._rank, request, query, condition)
        if meaning and not meaning.calibration:
            meaning.embedding()  # a failure of the model is reported all the same
            return rank(None) or rank(meaning)

        return rank(meaning)

    def _finish_keyword_index(self, deadline: float | None) -> list[str]:
        """A small index is rebuilt before the first answer; a large one in the background."""
        until = end_of_share(BACKLOG_SHARE, deadline) or time.monotonic() + _REBUILD_SECONDS

        while queued := self.keywords.jobs.stages(_SMALL_REBUILD + 1):
            if len(queued) > _SMALL_REBUILD or time.monotonic() >= until:
                return ["The keyword index is being rebuilt, so some memories may be missed"]

            self.keywords.rebuild_step()

        return []

    def _rank(
        self, request: Search, query: Query, condition: Condition, meaning: VectorQuery | None
    ) -> list[Hit]:
        now, text = self.clock.now(), self.keywords.text

        def corpus_for(condition: Condition) -> SearchCorpus:
            return SearchCorpus(
                self.storage, query, condition, text, meaning, now, explains=request.explain
            )

        def matching(words: str, k: int) -> list[int]:
            other = Query(words, self.keywords, list(query.totals))
            return Candidates(self.storage, other, condition).matching(text, k) if text else []

        corpus = corpus_for(condition)
        days = NamedDays(
            self.storage, self.records, self.ranker, query, condition, now, corpus_for, matching
        )
        ranking = self.ranker.rank(corpus, request.limit)[: request.limit]
        found = self.records.by_seq([ranked.id for ranked in ranking])
        hits: dict[int, Hit] = {}

        if cold := {seq for seq, stored in found.items() if stored.memory.tier == "cold"}:
            ranking = [_demote_cold(ranked) if ranked.id in cold else ranked for ranked in ranking]
            ranking.sort(key=lambda ranked: -ranked.score)

        ranking = days.reorder(ranking, corpus, request.limit) if query.by_date else ranking
        if added := [ranked.id for ranked in ranking if ranked.id not in found]:
            found |= self.records.by_seq(added)
            corpus.evidence(added)  # finds their best passages

        for ranked in ranking:
            # The records have the last word, whatever an index or a ranker says.
            stored = found.get(ranked.id)
            if stored and stored.searchable and stored.space in query.totals:
                passage = corpus.passages.best(ranked.id)
                span = passage and (passage.start, passage.stop)
                hit = to_hit(stored.memory, ranked, query, span)
                if request.explain:
                    hit.signals, hit.similarity = _rounded(ranked), corpus.similarity(ranked.id)
                hits[ranked.id] = hit

        if request.explain:
            _add_relevance(hits, corpus, query, days.least_relevance)

        return list(hits.values())


def _add_relevance(
    hits: dict[int, Hit], corpus: SearchCorpus, query: Query, least: dict[int, float]
) -> None:
    evidence = corpus.evidence(list(hits))
    rows = zip(evidence.ids, corpus.relevance(evidence), evidence.term_matches, strict=True)

    for seq, log_odds, matches in rows:
        shared = (term.text for term, match in zip(query.terms, matches, strict=True) if match)
        hits[seq].relevance = round(
            max(1 / (1 + math.exp(min(-log_odds, 60))), least.get(seq, 0)), 4
        )
        hits[seq].shared_words = query.words_for(shared)


def _demote_cold(ranked: Ranked) -> Ranked:
    """The penalty is applied to the odds, so that a strong match loses next to nothing."""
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
