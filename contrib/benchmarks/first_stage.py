"""What a large home loses in choosing candidates, and how its listings are planned."""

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
from bethink_plugins.memory.search import candidates
from bethink_plugins.memory.search.cache import SearchCache
from bethink_plugins.rankers.contextual import pool
from bethink_support.widening import widening
from fill import PROJECT
from recall_sets import Case
from sessions import Timings

# As many as the default ranker asks for among 100,000 memories.
_NEAREST = 40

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


def recall_of(host: Host, case: Case) -> float:
    contents = {memory["id"]: memory["content"] for memory in case.memories}
    shares = []

    for question in case.questions:
        request = {"query": question.query, "project": PROJECT}
        found = [hit.content for hit in host.call("memory.search", request, host.caller()).items]
        shares.append(np.mean([any(t in contents[id] for t in found) for id in question.evidence]))

    return float(np.mean(shares))


def show_recalls(host: Host, case: Case) -> None:
    """The limits are lifted one after the other. What is still missed then is the ranker's."""
    print(f"recall@10: {recall_of(host, case):.3f}")

    pool.widening = lambda memories: 7**0.5 * widening(memories)
    candidates._SMALLEST_BUDGET = candidates._LARGEST_BUDGET = 10**9
    print(f"  with seven times the candidates: {recall_of(host, case):.3f}")

    host.use(Embedder).model().query_tokens = 0
    print(f"  and with whole queries embedded: {recall_of(host, case):.3f}")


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

    case = recall_sets.load(arguments.recall_set)[0]
    queries = [question.query for question in case.questions]
    host = Runtime(Plugins(Home.find(path=arguments.home))).start(background=False)
    SearchCache.put = lambda *answer: None  # or each round would get the first one's hits

    try:
        [(space,)] = host.use(Storage).query("SELECT min(id) FROM memory_spaces")
        print(f"kept of the exact top ten: {share_kept(host, space, queries):.3f}")
        show_plans(host, space)
        show_recalls(host, case)
    finally:
        host.close()


if __name__ == "__main__":
    main()
