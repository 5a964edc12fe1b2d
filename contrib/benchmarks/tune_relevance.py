"""Fits the test of relevance, and prints the numbers for relevance_weights.py.

It learns from the tuning part of each recall set, and from real prompts about another project.
Every fifth prompt is left out, for replay_decisions.py to measure with.
"""

import argparse
import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import fill
import recall_sets
from bethink import Ranked, Ranker, Service, hookimpl
from bethink_plugins.memory.search.corpus import SearchCorpus
from bethink_plugins.memory.search.relevance_weights import SIZES
from bethink_plugins.rankers.contextual.ranker import ContextualRanker
from bethink_support.topics import topic_asked_for
from recall_sets import PROJECT, Case, Question
from replay_decisions import EVERY_NTH_PROMPT
from stores import MODES, SharedModel, stored

_MEASURES = {
    "words": ["meaning", "words", "shared", "identifier", "chatter"],
    "sentences": ["meaning", "shared", "identifier", "chatter", "unknown"],
    "keywords": ["shared", "rarity", "identifier", "chatter", "unknown"],
}
# The share of prompts that may reach the bar, for each size.
_ANSWERED = (0.03, 0.025, 0.025, 0.0075)
_NO_CACHE = "plugins.memory.cache_bytes = 0"
_COMPARED = 200
_WORTH = {"prompt": 2000, "related": 1000, "unrelated": 600}
_RIDGE = 0.3


@dataclass
class Sample:
    # The place of the store's size in SIZES.
    size: int
    store: str
    # "related", "unrelated" or "prompt".
    kind: str
    # A row for each hit that is evidence or, if the query has none, for each hit.
    measures: np.ndarray


class Recorder:
    """The default ranker, which also notes the measures of its hits."""

    def __init__(self) -> None:
        self.rows: list[dict[str, float]] = []

    @hookimpl
    def bethink_services(self) -> Iterator[Service]:
        yield Service(Ranker, lambda: self)

    def rank(self, corpus: SearchCorpus, limit: int) -> list[Ranked]:
        ranking = ContextualRanker({}).rank(corpus, limit)
        evidence = corpus.evidence([ranked.id for ranked in ranking])
        measures, ids = corpus.measures(evidence), evidence.ids.tolist()

        self.rows = [{n: v[ids.index(each.id)] for n, v in measures.items()} for each in ranking]
        return ranking


def history_of(decisions: dict) -> Case:
    """Commits and chats, without the decisions that the reports are about."""
    texts = [commit["message"] for commit in decisions["commits"] if commit["message"].strip()]
    for chat in decisions["decoys"]:
        pairs = zip(chat[::2], chat[1::2], strict=False)
        texts += [f"Asked: {asked['text']}\nConcluded: {said['text']}" for asked, said in pairs]

    memories = [{"id": str(number), "content": text} for number, text in enumerate(texts)]
    return Case(memories, [Question(topic["prompt"], [], True) for topic in decisions["topics"]])


def part_of(case: Case, size: int) -> Case:
    memories = case.memories[:: len(case.memories) // size]
    ids = {memory["id"] for memory in memories}
    return Case(memories, [q for q in case.questions if ids.issuperset(q.evidence)])


def record(
    model: SharedModel, name: str, case: Case, prompts: list[str], home: Path | None = None
) -> Iterator[tuple[str, Sample]]:
    """For each kind of embedder. `home` is one from fill.py that has the case among its text."""
    recorder, project = Recorder(), fill.PROJECT if home else PROJECT
    size = (
        len(SIZES) - 1 if home else int(np.abs(np.log(SIZES) - np.log(len(case.memories))).argmin())
    )
    texts = {memory["id"]: memory["content"][:_COMPARED] for memory in case.memories}
    asked = [(prompt, "prompt", set()) for prompt in prompts] + [
        (q.query, "related" if q.evidence else "unrelated", {texts.get(id) for id in q.evidence})
        for q in case.questions
        if q.for_tuning
    ]

    with stored(model, case, home) as folder:
        for mode, names in _MEASURES.items():
            with model.open(folder, mode, _NO_CACHE, contextual=recorder) as store:
                for query, kind, evidence in asked:
                    request = {"project": project, "query": query, "wholeQuery": True}
                    hits = (
                        store.call("memory.search", request)["items"]
                        if topic_asked_for(query)
                        else []
                    )
                    rows = [
                        [row.get(name, 0) for name in names]
                        for hit, row in zip(hits, recorder.rows, strict=False)
                        if not evidence or hit["content"][:_COMPARED] in evidence
                    ]
                    yield mode, Sample(size, name, kind, np.array(rows).reshape(-1, len(names)))


def fit(samples: list[Sample]) -> np.ndarray:
    """Logistic regression on each query's best hit, with a constant for each size of store."""
    counts = Counter((sample.store, sample.kind) for sample in samples)
    samples = [sample for sample in samples if len(sample.measures)]
    shares = np.array([_WORTH[s.kind] * min(1 / counts[s.store, s.kind], 0.01) for s in samples])
    related = np.array([sample.kind == "related" for sample in samples])
    sizes = np.eye(len(SIZES))[[sample.size for sample in samples]]
    width = samples[0].measures.shape[1]
    weights = np.zeros(width + len(SIZES))

    for _ in range(25):
        best = [s.measures[np.argmax(s.measures @ weights[:width])] for s in samples]
        rows = np.hstack([best, sizes])
        chances = 1 / (1 + np.exp(-rows @ weights))
        slope = rows.T @ (shares * (chances - related)) + _RIDGE * weights
        curve = (rows.T * shares * chances * (1 - chances)) @ rows + _RIDGE * np.eye(len(weights))
        step = np.linalg.solve(curve, slope)
        weights -= step / max(1, np.abs(step).max() / 4)

    return weights[:width].round(2)


def report(mode: str, samples: list[Sample]) -> None:
    weights, best = fit(samples), defaultdict(list)
    for s in samples:
        best[s.size, s.store, s.kind].append((s.measures @ weights).max(initial=-99))

    bars = [
        max(np.quantile(v, 1 - share) for k, v in best.items() if k[::2] == (size, "prompt"))
        for size, share in enumerate(_ANSWERED)
    ]
    bars = np.maximum.accumulate(bars).round(1).tolist()
    print(mode, dict(zip(_MEASURES[mode], weights.tolist(), strict=True)), tuple(bars), sep="\n  ")

    for (size, store, kind), sums in sorted(best.items()):
        print(f"    {store}, {kind}: {np.mean(np.array(sums) >= bars[size]):.3f} reach the bar")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recall_set", type=Path, help="of one case, with a few thousand memories")
    parser.add_argument("home", type=Path, help="from fill.py, with that set")
    parser.add_argument("decisions", type=Path, help="a set for replay_decisions.py")
    parser.add_argument("prompts", type=Path, help="a JSON array of unrelated prompts")
    arguments = parser.parse_args()

    [case], notes = recall_sets.load(arguments.recall_set), recall_sets.load(recall_sets.NOTES)[:2]
    history = history_of(json.loads(arguments.decisions.read_bytes()))
    prompts = [
        p for n, p in enumerate(json.loads(arguments.prompts.read_bytes())) if n % EVERY_NTH_PROMPT
    ]
    stores = [
        *(("notes", each, prompts[n::2]) for n, each in enumerate(notes)),
        ("some of the set", part_of(case, SIZES[1]), prompts),
        ("some history", part_of(history, SIZES[1]), prompts),
        ("the set", case, prompts),
        ("history", history, prompts),
        ("the home", case, prompts, arguments.home),
    ]
    model, samples = SharedModel(), defaultdict(list)

    for store in stores:
        for mode, sample in record(model, *store):
            samples[mode].append(sample)

    for mode in MODES:
        report(mode, samples[mode])


if __name__ == "__main__":
    main()
