"""Whether related prompts are given their memory, and unrelated ones nothing, by store size."""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

import fill
import recall_sets
from bethink import Client
from recall_sets import PROJECT, Case
from replay_decisions import EVERY_NTH_PROMPT
from stores import MODES, SharedModel, stored

_SHORT = 6  # words
_COMPARED = 200


def outcomes(
    store: Client, project: str, case: Case, prompts: list[str]
) -> Iterator[tuple[str, float]]:
    texts = {memory["id"]: memory["content"][:_COMPARED] for memory in case.memories}

    def given(prompt: str) -> set[str]:
        ids = store.call("context.inject", {"query": prompt, "project": project})["ids"]
        return {store.get(id, project=project).content[:_COMPARED] for id in ids}

    for question in case.questions:
        got, wanted = given(question.query), {texts.get(id) for id in question.evidence}
        if not wanted:
            yield "unrelated, on the same project", bool(got)
            continue

        yield "related", bool(got & wanted)
        yield "other memories with each", len(got - wanted)
        if not question.for_tuning:
            yield "related, held out", bool(got & wanted)
        if len(question.query.split()) <= _SHORT:
            yield "related and short", bool(got & wanted)

    for number, prompt in enumerate(prompts):
        yield "real prompts", (answered := bool(given(prompt)))
        if not number % EVERY_NTH_PROMPT:
            yield "real prompts, held out", answered


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recall_set", type=Path, help="of one case")
    parser.add_argument("prompts", type=Path, help="a JSON array of unrelated prompts")
    parser.add_argument("--home", type=Path, help="from fill.py, with that set")
    parser.add_argument("--modes", nargs="+", choices=MODES, default=list(MODES))
    arguments = parser.parse_args()

    prompts, cases = (
        json.loads(arguments.prompts.read_bytes()),
        recall_sets.load(arguments.recall_set),
    )
    stores = {
        "languages": (recall_sets.load(recall_sets.LANGUAGES), [], None),
        "notes": (recall_sets.load(recall_sets.NOTES), prompts, None),
        "the set": (cases, prompts, None),
        **({"the home": (cases, prompts, arguments.home)} if arguments.home else {}),
    }
    model = SharedModel()

    for name, (cases, unrelated, home) in stores.items():
        results = defaultdict(list)

        for case in cases:
            with stored(model, case, home) as folder:
                for mode in arguments.modes:
                    with model.open(folder, mode) as store:
                        project = fill.PROJECT if home else PROJECT
                        for figure, value in outcomes(store, project, case, unrelated):
                            results[mode, figure].append(value)

        for (mode, figure), values in sorted(results.items()):
            print(f"{name}, {mode}: {figure} {mean(values):.3f} of {len(values)}", flush=True)


if __name__ == "__main__":
    main()
