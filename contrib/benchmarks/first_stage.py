"""How much of the exact top ten a large home's vector index keeps, and how listings are planned."""

import argparse
from pathlib import Path

import msgspec
import numpy as np

import recall_sets
from bethink import Embedder, Host, Projects, Storage, VectorIndex
from bethink.contracts.memory import Listing
from bethink.home import Home
from bethink.loading import Plugins
from bethink.runtime import Runtime
from bethink_plugins.memory.indexing.encoding import unpack_vectors
from bethink_plugins.memory.records.filters import FilterCompiler
from bethink_plugins.memory.records.reader import listing_query
from sessions import Timings

# As many as the default ranker asks for.
_NEAREST = 50

_LISTINGS = [
    {"filters": {"eventType": "decision"}},
    {"filters": {"sessionId": "session-900"}},
    {"filters": {"since": "2023-01-01T00:00:00Z", "until": "2023-02-01T00:00:00Z"}},
    {"filters": {"minImportance": 60}, "sort": "importance"},
    {"filters": {"tiers": ["hot"]}},
    {"filters": {"metadata": {"ticket": 77}}},
    {"filters": {"metadata": {"ticket": {"$gte": 100}}}},
]


def share_kept(host: Host, space: int, queries: list[str]) -> float:
    storage, model = host.use(Storage), host.use(Embedder).model()
    asked = np.array([model.embed_query(query).vector for query in queries])
    ids, cosines = [], []

    with storage.snapshot():
        for page in storage.scan(f"SELECT id, vector FROM index_passages WHERE space = {space}"):
            ids += [id for id, _ in page]
            cosines.append(unpack_vectors([vector for _, vector in page]) @ asked.T)

    kept = []
    for vector, column in zip(asked, np.concatenate(cosines).T, strict=True):
        exact = {ids[row] for row in np.argpartition(-column, 10)[:10]}
        found = {id for id, _ in host.use(VectorIndex).nearest(vector, [space], _NEAREST)}
        kept.append(len(exact & found) / 10)

    return float(np.mean(kept))


def show_plans(host: Host, space: int) -> None:
    storage, caller = host.use(Storage), host.caller()
    explain = "EXPLAIN QUERY PLAN" if host.config.storage == "sqlite" else "EXPLAIN (COSTS OFF)"

    for request in _LISTINGS:
        listing = msgspec.convert(request, Listing)
        condition = FilterCompiler(storage, host.use(Projects)).compile(listing.filters, caller)
        sql, params = listing_query(listing, condition, space, caller.user)

        timings = Timings()
        for _ in range(20):
            timings.take(host.call, "memory.list", {**request, "project": "scale"}, caller)

        print(f"{request}: {timings}")
        for row in storage.query(f"{explain} {sql}", params):
            print(f"    {row[-1][:120]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recall_set", type=Path, help="its questions are the queries")
    parser.add_argument("home", type=Path, help="made by fill.py")
    arguments = parser.parse_args()

    queries = [question.query for question in recall_sets.load(arguments.recall_set)[0].questions]
    host = Runtime(Plugins(Home.find(path=arguments.home))).start(background=False)

    try:
        [(space,)] = host.use(Storage).query("SELECT min(id) FROM memory_spaces")
        print(f"kept of the exact top ten: {share_kept(host, space, queries):.3f}")
        show_plans(host, space)
    finally:
        host.close()


if __name__ == "__main__":
    main()
