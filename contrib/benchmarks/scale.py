"""Search in the large homes that fill.py and inflate.py make, against the recall set alone."""

import argparse
import json
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path
from statistics import mean

import recall_sets
from contenders import Bethink
from fill import PROJECT
from recall_sets import Case
from sessions import Timings

_WARM_UP = 20
_BACKLOG = 1000
_FILTERS = {
    "a tenth, by type": {"eventType": "decision"},
    "20 rows, by metadata": {"metadata": {"ticket": 77}},
}


def resident_megabytes(pid: int) -> float:
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(pid)])) * 1024 / 1e6


def search_all(stores: dict[str, Bethink], case: Case) -> None:
    contents = {memory["id"]: memory["content"] for memory in case.memories}
    timings = {name: Timings() for name in stores}
    recalls: dict[str, list[float]] = {name: [] for name in stores}

    # In turns, so that a slow minute of the machine falls on all of them.
    for first in range(0, len(case.questions), 25):
        for name, store in stores.items():
            for question in case.questions[first : first + 25]:
                hits, *warnings = timings[name].take(store.search, question.query)
                if warnings:
                    raise SystemExit(f"{name} is not ready: {warnings[0]}")

                found = [hit["content"] for hit in json.loads(hits)]
                recalls[name].append(
                    mean(any(text in contents[id] for text in found) for id in question.evidence)
                )

    small, large = list(timings.values())[:2]
    for name, store in stores.items():
        status = json.loads(store.run("status", "--json"))
        print(f"{name}: {status['storedMemories']:,} memories, {status['backends']['vectors']}")
        print(f"  search {timings[name]}; recall@10 {mean(recalls[name]):.3f}")
        print(f"  p95 / p50 of the set alone: {timings[name].p95 / small.p50:.2f}")
        print(f"  p95 / p95 of the first home: {timings[name].p95 / large.p95:.2f}")
        print(
            f"  resident: server {resident_megabytes(status['server']['pid']):.0f} MB,"
            f" client {resident_megabytes(store.session.process.pid):.0f} MB"
        )


def search_filtered(store: Bethink, case: Case) -> None:
    for name, filters in _FILTERS.items():
        timings = Timings()
        for question in case.questions[:100]:
            timings.take(lambda q=question, f=filters: store.search(q.query, filters=f))

        print(f"  search, filtered to {name}: {timings}")


def work_under_backlog(store: Bethink, case: Case) -> None:
    """Leaves the home's memories as they were."""
    texts = [memory["content"] for memory in case.memories[: _BACKLOG + 100]]
    captures, searches = Timings(), Timings()

    ids = [captures.take(store.capture, text) for text in texts[_BACKLOG:]]
    items = [{"eventType": "note", "content": text} for text in texts[:_BACKLOG]]
    ids += [
        r["id"] for r in store.call("memory.captureBatch", project=PROJECT, items=items)["items"]
    ]

    for question in case.questions:
        if len(searches.take(store.search, question.query)) == 1:  # no warning of a backlog
            break

    print(f"  capture: {captures}")
    print(f"  search, {len(searches)} times while {_BACKLOG:,} are embedded: {searches}")

    for id in ids:
        store.session.tool("forget-memory", id=id, project=PROJECT)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recall_set", type=Path, help="the one that the homes were filled with")
    parser.add_argument("homes", type=Path, nargs="+", help="each with its own config.toml, if any")
    arguments = parser.parse_args()
    case = recall_sets.load(arguments.recall_set)[0]

    with tempfile.TemporaryDirectory() as folder, ExitStack() as running:
        stores = {"the set alone": Bethink(Path(folder) / "small", project=PROJECT)}

        for number, home in enumerate(arguments.homes):
            file = home / "config.toml"
            config = file.read_text() if file.exists() else ""
            stores[home.name] = Bethink(Path(folder) / str(number), config, home.resolve(), PROJECT)

        for store in stores.values():
            store.connect()
            running.callback(store.close)

        for memory in case.memories:
            stores["the set alone"].capture(memory["content"])

        for store in stores.values():
            store.settle()
            store.call("index.repair")  # outlasts the one that the server began with
            for memory in case.memories[:_WARM_UP]:
                store.search(memory["content"][:200])

        search_all(stores, case)

        for name, store in list(stores.items())[1:]:
            print(name)
            search_filtered(store, case)
            work_under_backlog(store, case)


if __name__ == "__main__":
    main()
