"""Puts the day that a query names first, whatever the ranker and the memories' words."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from bethink import Ranked, Ranker, Storage
from bethink_plugins.memory.records.filters import Condition
from bethink_plugins.memory.records.repository import MemoryRepository
from bethink_plugins.memory.schema import SEARCHABLE
from bethink_plugins.memory.search.corpus import SearchCorpus
from bethink_plugins.memory.search.query import LONGEST_QUERY, Query
from bethink_support.dates import Span, asks_what_happened, dates_in, is_a_day, topic_beside_dates

# A date in a longer text, such as a pasted log, is not what is asked for.
_LONGEST_REQUEST = 500
_MOST_PERIODS = 4
_MENTIONS_READ = 20
_YEAR = timedelta(days=365)
# The least score and relevance of a memory that is just what was asked for.
_ASKED_FOR = 0.75
# The least score of one that has only the date in its favour.
_OF_THE_DAY = 0.1


@dataclass(eq=False)
class NamedDays:
    """For one search. A longer period counts too, if the query names nothing else."""

    storage: Storage
    records: MemoryRepository
    ranker: Ranker
    query: Query
    condition: Condition
    now: datetime
    # The same search under another condition, and the memories that hold a text's words.
    corpus_for: Callable[[Condition], SearchCorpus]
    matching: Callable[[str, int], list[int]]
    # The least relevance of some memories, which their words alone would not show.
    least_relevance: dict[int, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        text = self.query.text if len(self.query.text) <= _LONGEST_REQUEST else ""
        dates = dates_in(text, self.now)
        self._topic = topic_beside_dates(dates.rest) if dates.named else frozenset()
        self._spans = [s for s in dates.named if is_a_day(s) or not self._topic][:_MOST_PERIODS]

    def reorder(self, ranking: list[Ranked], corpus: SearchCorpus, limit: int) -> list[Ranked]:
        if not self._spans:
            return ranking

        of_the_days = self._dated(limit)
        dated, ranked = [each.id for each in of_the_days], [each.id for each in ranking]
        # They keep a share of the places, however full the day was.
        mentions = [id for id in self._mentions() if id not in dated]
        kept = mentions[: (limit + 1) // 3]

        if self._topic:
            first, answers = self._by_topic(dated, kept, ranked, corpus, limit)
        else:
            first = answers = dated[: limit - len(kept)] + mentions

        # "It worked yesterday" asks for nothing.
        if self._topic or asks_what_happened(self.query.text):
            self.least_relevance = dict.fromkeys(answers, _ASKED_FOR)

        least = dict.fromkeys(first, _OF_THE_DAY) | dict.fromkeys(answers, _ASKED_FOR)
        return _scored(list(dict.fromkeys(first + ranked))[:limit], of_the_days + ranking, least)

    def _by_topic(
        self,
        dated: list[int],
        mentions: list[int],
        ranked: list[int],
        corpus: SearchCorpus,
        limit: int,
    ) -> tuple[list[int], list[int]]:
        """The first hits, and those of the day that have the whole topic.

        What bears on the topic comes before the rest of the day, as people misremember days.
        """
        evidence = corpus.evidence(dated + mentions + ranked)
        columns = [term.text in self._topic for term in self.query.terms]
        shares = (evidence.term_matches[:, columns] > 0).sum(axis=1) / len(self._topic)
        share = dict(zip(evidence.ids.tolist(), shares.tolist(), strict=True))
        relevant = set(evidence.ids[(corpus.relevance(evidence) >= 0) | (shares == 1)].tolist())

        def on_topic(ids: list[int]) -> list[int]:
            return [id for id in ids if id in relevant or share.get(id, 0) >= 0.5]

        own = on_topic(dated)[: limit - len(on_topic(mentions))] + on_topic(mentions)
        others = [id for id in ranked if id in relevant]
        first = own + others + dated[: (limit + 1) // 2] + mentions
        return first, [id for id in own if share[id] == 1]

    def _dated(self, limit: int) -> list[Ranked]:
        """In the ranker's order, and then those that it does not find, the most important first."""
        within = self.condition.copy()
        ranges = " OR ".join(["m.timestamp >= ? AND m.timestamp < ?"] * len(self._spans))
        within.add(f"({ranges})", *(int(end) * 10**6 for span in self._spans for end in span))

        rows = []
        for where, params in map(within.in_space, self.query.totals):
            rows += self.storage.query(
                f"SELECT importance, timestamp, seq FROM memories AS m WHERE {where}"
                f" AND {SEARCHABLE} ORDER BY importance + 0 DESC, timestamp DESC LIMIT ?",
                [*params, limit],
            )

        if not rows:
            return []

        found = self.ranker.rank(self.corpus_for(within), limit)
        ids = {each.id for each in found}
        others = [Ranked(seq, 0) for *_, seq in sorted(rows, reverse=True) if seq not in ids]
        return (found + others)[:limit]

    def _mentions(self) -> list[int]:
        """The memories whose text names one of the days, in any spelling."""
        days = set(filter(is_a_day, self._spans))
        found = [
            seq
            for day in sorted(days)
            for spelling in _spellings(day)
            for seq in self.matching(spelling, _MENTIONS_READ)
        ]
        stored = self.records.by_seq(found)

        def names_a_day(seq: int) -> bool:
            text, written = stored[seq].memory.content[:LONGEST_QUERY], stored[seq].memory.timestamp
            # A date without a year may also have lain ahead.
            readings = (dates_in(text, at) for at in (written, min(written, self.now) + _YEAR))
            return any(not days.isdisjoint(dates.named) for dates in readings)

        return [seq for seq in dict.fromkeys(found) if seq in stored and names_a_day(seq)]


def _spellings(day: Span) -> Iterable[str]:
    date = datetime.fromtimestamp(day[0]).astimezone().date()
    return date.isoformat(), f"{date.day} {date:%B %b}"


def _scored(order: list[int], ranking: list[Ranked], least: dict[int, float]) -> list[Ranked]:
    """Scores still fall down the list. `date` takes what a memory has gained by its place."""
    own = {each.id: each for each in ranking}
    scored, score = [], 0.0

    for id in reversed(order):
        was = own.get(id, Ranked(id, 0))
        score = max(score, was.score, least.get(id, 0))
        gain = was.signals.get("date", 0) + score - was.score
        scored.append(Ranked(id, score, was.signals | {"date": gain}))

    return scored[::-1]
