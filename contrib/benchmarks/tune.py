"""Fits the contextual ranker's weights, and prints them for its weights.py.

Only the tuning part of each set is used; recall.py reports the other part beside it.
"""

import argparse
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np

import recall_sets
from bethink import Corpus, Ranked, Ranker, Service, hookimpl
from bethink_plugins.rankers.contextual.pool import gather
from recall_sets import PROJECT, Case
from stores import MODES, SharedModel

_RIDGE = 0.2

# A query, and the ids of its evidence.
Asked = tuple[str, list[int]]


class Recorder:
    """A ranker that only notes the signals."""

    signals = None

    @hookimpl
    def bethink_services(self) -> Iterator[Service]:
        yield Service(Ranker, lambda: self)

    def rank(self, corpus: Corpus, limit: int) -> list[Ranked]:
        self.signals = gather(corpus, limit)
        return []


def fit_choice(groups: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """Newton's method on a softmax over each group's rows, against its target shares."""
    weights = np.zeros(groups[0][0].shape[1])

    for _ in range(25):
        slope, curve = _RIDGE * weights, _RIDGE * np.eye(len(weights))

        for rows, target in groups:
            odds = np.exp(rows @ weights - (rows @ weights).max())
            chances = odds / odds.sum()
            centred = rows - chances @ rows
            slope -= target @ centred
            curve += target.sum() * (centred.T * chances) @ centred

        step = np.linalg.solve(curve, slope)
        weights -= step / max(1, np.abs(step).max() / 2)

    return weights


def fit(samples: list[tuple[dict, np.ndarray]]) -> dict[str, float]:
    """Each sample has the signals, and each candidate's share of the evidence."""
    # No set says what is important, so that weight is chosen by hand.
    names = [name for name in samples[0][0] if name != "importance"]
    groups = [(np.array([signals[n] for n in names], float).T, share) for signals, share in samples]
    weights = fit_choice(groups)

    return {n: round(float(w), 1) for n, w in zip(names, weights, strict=True) if round(w, 1)}


def record(model: SharedModel, case: Case, queries: list[Asked], text_alone: bool) -> Iterator:
    """Yields (mode, sample) for each query and each kind of embedder."""
    recorder = Recorder()

    with tempfile.TemporaryDirectory() as folder:
        with model.open(Path(folder)) as store:
            case.capture(store, text_alone=text_alone)
            store.settle()

        for mode in MODES:
            with model.open(Path(folder), mode, contextual=recorder) as store:
                for query, evidence in queries:
                    store.recall(query, project=PROJECT)

                    if found := recorder.signals:
                        target = np.isin(found.evidence.ids, evidence) / len(evidence)
                        yield mode, (found.all(), target)


def queries_for(case: Case) -> list[Asked]:
    # In a new store, a ranker's ids count up in the order of capture.
    ids = {memory["id"]: number for number, memory in enumerate(case.memories, 1)}
    return [(q.query, [ids.get(e, 0) for e in q.evidence]) for q in case.questions if q.for_tuning]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, nargs="+")
    cases = [case for path in parser.parse_args().sets for case in recall_sets.load(path)]

    model = SharedModel()
    samples = defaultdict(list)

    for case, text_alone in product(cases, (False, True)):
        if queries := queries_for(case):
            for mode, sample in record(model, case, queries, text_alone):
                samples[mode].append(sample)

    for mode in MODES:
        print(mode, fit(samples[mode]))


if __name__ == "__main__":
    main()
