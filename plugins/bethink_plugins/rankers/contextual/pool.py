"""Gathers the candidates, and spends the costly comparisons on the likely ones."""

import numpy as np

from bethink import Corpus, Evidence
from bethink_plugins.rankers.contextual.signals import REACH, Signals
from bethink_support.dates import dates_in
from bethink_support.widening import widening

_NEAREST = 20
_MATCHING = 50
# A date narrows a query down more than its words do, so the first stage must cast wider.
_WIDER_FOR_A_DATE = 3
_RERANKED = 20
_SEEDS = 30


def gather(corpus: Corpus, limit: int) -> Signals | None:
    dates = dates_in(corpus.query, corpus.now)
    growth = widening(corpus.size) ** 2  # candidates cost less than the tokens of a query
    width = growth * (_WIDER_FOR_A_DATE if dates.periods else 1)

    # Keywords first, as they are read while the model embeds the query.
    matching = corpus.matching(max(round(_MATCHING * width), 2 * limit))
    nearest = corpus.nearest(max(round(_NEAREST * width), 2 * limit))
    evidence = corpus.evidence(list({*nearest, *matching}))
    if not len(evidence.ids):
        return None

    first = Signals(corpus, evidence, dates)
    best = np.argsort(-first.first_pass_score, kind="stable")

    if first.dialogue:
        around = corpus.neighbours(evidence.ids[best[:_SEEDS]].tolist(), REACH)
        evidence = corpus.evidence(list({*evidence.ids.tolist(), *around}))
    else:
        evidence = _rows(evidence, np.sort(best[: max(round(_RERANKED * growth), 2 * limit)]))

    signals = Signals(corpus, evidence, dates)
    signals.dialogue = first.dialogue

    if corpus.word_weights is not None:
        signals.word_matches = corpus.word_matches(evidence.ids.tolist())

    return signals


def _rows(evidence: Evidence, rows: np.ndarray) -> Evidence:
    return Evidence(**{name: values[rows] for name, values in vars(evidence).items()})
