"""Weighs the signals, puts corrections first, and turns the result into comparable scores."""

from collections.abc import Iterable, Mapping
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from bethink import Corpus, Ranked
from bethink_plugins.rankers.contextual.pool import gather
from bethink_plugins.rankers.contextual.signals import Signal, Signals
from bethink_plugins.rankers.contextual.weights import WEIGHTS, mode_of
from bethink_support.topics import topic_asked_for, topic_of

Rows = NDArray[np.intp]

# How steeply scores fall below the best hit's.
_FALL = 0.5

# The least log odds of a hit that has every term of the query.
_HOLDS_THE_WORD, _HOLDS_THE_WORDS = 0.4, 2.4

_MOST_FROM_CONTEXT = 0.75
_BYSTANDER = 0
_REORDERED = 10

_EXACT_MATCHES_LIFTED = 3

_SAME_TERMS = 0.65
_SAME_MEANING = 0.55
_RESTATEMENTS_AMONG = 20


class ContextualRanker:
    def __init__(self, emphasis: Mapping[str, float]) -> None:
        self._emphasis = emphasis

    def rank(self, corpus: Corpus, limit: int) -> list[Ranked]:
        if (signals := gather(corpus, limit)) is None:
            return []

        weights, measured = WEIGHTS[mode_of(corpus)], signals.all()
        factors = [[weights.get(name, 0) * self._emphasis.get(name, 1)] for name in measured]
        table = np.array([*measured.values(), np.zeros(len(signals.embedded))]) * [*factors, [0]]

        parts = dict(zip([*measured, "exact"], table, strict=True))
        _lift_exact_matches(signals, parts)
        total = table.sum(axis=0)

        # Newest first in a tie.
        order = np.lexsort((signals.evidence.ids, signals.evidence.timestamps, total))[::-1]
        order = order[signals.evidence.eligible[order]]
        if not len(order):
            return []

        # What its neighbours say also bears on a memory, as a question does on its answer.
        relevance, totals = _relevance(corpus, signals), total[order]
        in_context = relevance + parts["context"].clip(max=_MOST_FROM_CONTEXT) + parts["reply"]
        order = _bystanders_last(order, relevance, in_context)
        scores = _scores(totals, relevance[order], in_context[order])

        rows = _corrections_first(corpus, signals, order.tolist())[:limit]
        ids, given = signals.evidence.ids[rows].tolist(), scores[:limit].tolist()
        if not corpus.explains:
            return list(map(Ranked, ids, given))

        own_scores = dict(zip(order.tolist(), scores.tolist(), strict=True))
        return [
            Ranked(id, score, _shares(zip(parts, own, strict=True), own_scores[row], score))
            for id, score, row, own in zip(ids, given, rows, table.T[rows].tolist(), strict=True)
        ]


def _relevance(corpus: Corpus, signals: Signals) -> Signal:
    """Whoever searches for a name or a flag wants the memories that hold it, however many do."""
    log_odds = corpus.relevance(signals.evidence)
    if not topic_asked_for(corpus.query):
        return log_odds

    is_specific = len(corpus.term_weights) > 1 and topic_of(corpus.query)
    holding_all = _HOLDS_THE_WORDS if is_specific else _HOLDS_THE_WORD
    return np.asarray(np.maximum(log_odds, holding_all - 16 * (1 - signals.coverage)))


def _bystanders_last(order: Rows, relevance: Signal, in_context: Signal) -> Rows:
    """One that was only stored beside a match must not come before it, and take its score."""
    matches = np.flatnonzero(relevance[order[:_REORDERED]] >= _HOLDS_THE_WORD)
    end = matches[-1] if len(matches) else 0
    is_bystander = in_context[order[: end + 1]] < _BYSTANDER
    return np.concatenate([order[np.argsort(is_bystander, kind="stable")], order[end + 1 :]])


def _scores(totals: Signal, relevance: Signal, in_context: Signal) -> Signal:
    """The order is relative to the other candidates; how good a hit is, is not.

    Scores fall from the best hit's. One in poor company still gets no more than it deserves alone,
    unless a better one follows it, and no less unless a worse one comes before it.
    """
    fallen = relevance[:3].max() + _FALL * (totals - totals[0])
    most, least = np.maximum.accumulate(in_context[::-1])[::-1], np.minimum.accumulate(relevance)
    log_odds = np.maximum(np.minimum(fallen, most), least)
    return np.asarray(1 / (1 + np.exp(-log_odds.clip(-60))))


def _lift_exact_matches(signals: Signals, parts: dict[str, Signal]) -> None:
    """Gives the best exact matches what looser ones have gained on them by date and importance."""
    gains = parts["date"] + parts["importance"]

    if gains.any() and len(exact := np.flatnonzero(signals.exact & signals.evidence.eligible)):
        totals = np.sum(list(parts.values()), axis=0)
        best = exact[totals[exact].argsort()[-_EXACT_MATCHES_LIFTED:]]
        parts["exact"][best] = gains.max() - gains[exact].max()


def _corrections_first(corpus: Corpus, signals: Signals, order: list[int]) -> list[int]:
    """Moves a statement ahead of an earlier one that it nearly repeats."""
    evidence = signals.evidence
    top = np.array(order[:_RESTATEMENTS_AMONG])
    vectors, embedded = evidence.vectors[top], signals.embedded[top]

    alike = (vectors @ vectors.T >= _SAME_MEANING) | ~(embedded[:, None] & embedded)

    # Not if the query asks for the very thing in which the earlier one differs.
    holds = np.sign(evidence.term_matches[top])
    alike &= holds @ (1 - holds).T == 0
    alike &= signals.date[top][:, None] <= signals.date[top] + 0.1

    age = np.argsort(np.lexsort((evidence.ids[top], evidence.timestamps[top])))
    replaced_by = alike & (age[:, None] < age)

    # Comparing terms is the costly test, and so the last.
    if len(rows := (replaced_by | replaced_by.T).any(axis=1).nonzero()[0]):
        shares = corpus.resemblance(evidence.ids[top[rows]].tolist())
        replaced_by[rows[:, None], rows] &= shares >= _SAME_TERMS
    if not replaced_by.any():
        return order

    placed: dict[int, None] = {}
    newest_first = np.argsort(-age)
    replacements, indexes = replaced_by[:, newest_first].tolist(), newest_first.tolist()

    def place(index: int) -> None:
        for later in compress(indexes, replacements[index]):
            if later not in placed:
                place(later)
        placed.setdefault(index)

    for index in range(len(top)):
        place(index)

    return [order[index] for index in placed] + order[len(top) :]


def _shares(parts: Iterable[tuple[str, float]], own: float, score: float) -> dict[str, float]:
    """They add up to the score. `later` is what it won or lost by trading places."""
    values = {name: value for name, value in parts if value}
    gains = sum(value for value in values.values() if value > 0)
    if not gains:
        return {"meaning": own, "later": score - own}

    weight = sum(map(abs, values.values()))
    shares = {name: own * value / weight for name, value in values.items() if value < 0}
    scale = (own - sum(shares.values())) / gains
    shares.update({name: scale * value for name, value in values.items() if value > 0})

    return {**shares, "later": score - own}
