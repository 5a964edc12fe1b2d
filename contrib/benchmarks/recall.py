"""recall@10 on any recall set, through the public operations, with the default config."""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import mean

import recall_sets
from bethink import Client
from bethink_plugins.rankers.contextual.weights import WEIGHTS
from recall_sets import PROJECT, Case, Question
from stores import SharedModel, name_a_new_store

THRESHOLD = 0.5

# Each is a kind of embedder, and config.
VARIANTS = {
    **{
        f"without {signal}": ("words", f"[plugins.contextual.emphasis]\n{signal} = 0")
        for signal in WEIGHTS["words"]
        if signal != "importance"
    },
    "long queries embedded whole": ("whole queries", ""),
    "no word vectors": ("sentences", ""),
    "no embedder": ("keywords", ""),
    "weighted ranker": ("words", 'ranker = "weighted"'),
}


def ask(client: Client, question: Question, ids: dict[str, str]) -> dict[str, float]:
    hits = client.recall(question.query, project=PROJECT)
    found = {ids[hit.id] for hit in hits}
    sure = {ids[hit.id] for hit in hits if hit.score >= THRESHOLD}
    recall = mean(evidence in found for evidence in question.evidence)

    return {
        "recall@10": recall,
        "tuning part" if question.for_tuning else "held-out part": recall,
        f"evidence scoring {THRESHOLD}+": not sure.isdisjoint(question.evidence),
    }


def measure(
    model: SharedModel, cases: list[Case], variants: dict, *, text_alone: bool, unrelated: list[str]
) -> dict[str, dict[str, float]]:
    results = defaultdict(lambda: defaultdict(list))

    for case in cases:
        with tempfile.TemporaryDirectory() as folder:
            name_a_new_store()
            with model.open(Path(folder), config=variants["default"][1]) as store:
                ids = case.capture(store, text_alone=text_alone)
                store.settle()

            for name, (mode, config) in variants.items():
                with model.open(Path(folder), mode, config) as store:
                    for question in case.questions:
                        for figure, value in ask(store, question, ids).items():
                            results[name][figure].append(value)

                    for query in unrelated if name == "default" else ():
                        hits = store.recall(query, project=PROJECT, limit=1)
                        scored = any(hit.score >= THRESHOLD for hit in hits)
                        results[name][f"unrelated scoring {THRESHOLD}+"].append(scored)

    return {name: {f: mean(v) for f, v in sorted(r.items())} for name, r in results.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "sets", type=Path, nargs="+", help="each gives the others unrelated queries"
    )
    parser.add_argument("--cases", type=int, nargs="+", help="only these, counted from 0")
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--signals", action="store_true", help="also leave out each signal in turn")
    either.add_argument("--config", type=Path, help="another backend")
    arguments = parser.parse_args()

    model = SharedModel()
    sets = {path.stem: recall_sets.load(path) for path in arguments.sets}
    variants = {"default": ("words", arguments.config.read_text() if arguments.config else "")}
    variants |= VARIANTS if arguments.signals else {}

    for name, cases in sets.items():
        others = [case for other in sets.values() if other is not cases for case in other]
        unrelated = [q.query for case in others for q in case.questions if not q.for_tuning]
        chosen = [cases[number] for number in arguments.cases or range(len(cases))]

        for text_alone in (False, True):
            print(f"{name}, {'text alone' if text_alone else 'with author, session and time'}")
            results = measure(model, chosen, variants, text_alone=text_alone, unrelated=unrelated)

            for variant, figures in results.items():
                line = ", ".join(f"{figure} {value:.3f}" for figure, value in figures.items())
                print(f"  {variant:28} {line}", flush=True)


if __name__ == "__main__":
    main()
