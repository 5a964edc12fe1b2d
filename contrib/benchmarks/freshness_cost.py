"""What checking ten anchored hits adds to a search.

Every function of one release of pytest has a memory. Two processes' worth of plugins, with and
without `git`, open that store and answer the same questions by turns, with their caches off.
"""

import argparse
import random
import tempfile
from pathlib import Path

import releases
from bethink.testing import Instance
from sessions import Timings

_PACKAGE = "pypi:pytest"
_CONFIG = "plugins.onnx.cache_entries = 0\nplugins.memory.cache_bytes = 0\n"


def in_words(anchor: str) -> str:
    return " ".join(anchor.partition("::")[2].replace(".", "_").split("_")).strip().lower()


def measure(title: str, checking: Instance, plain: Instance, queries: list[str]) -> None:
    cold, warm, without = Timings(), Timings(), Timings()
    hits = [hit for query in queries for hit in cold.take(checking.recall, query)]

    for query in queries * 3:
        warm.take(checking.recall, query)
        without.take(plain.recall, query)

    stale = sum(hit.freshness.stale for hit in hits) / len(hits)
    print(f"{title}: {len(hits) / len(queries):.1f} hits a search, {stale:.2f} of them stale")
    print(f"  unchecked {without}; warm {warm}; first time {cold}")
    print(f"  checking adds {warm.p50 / without.p50 - 1:.2f} of p50", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache", type=Path, help="a folder for the downloads")
    cache = parser.parse_args().cache.resolve()

    old, new = (releases.fetch(_PACKAGE, version, cache) for version in ("7.4.4", "8.4.0"))
    anchors = list(releases.functions_of(_PACKAGE, old, cache))
    queries = [f"how does {in_words(a)} work?" for a in random.Random(0).sample(anchors, 150)]

    with (
        tempfile.TemporaryDirectory() as top,
        Instance(Path(top), _CONFIG) as checking,
        Instance(Path(top), f'{_CONFIG}disable = ["git"]') as plain,
    ):
        releases.commit_release(checking.project, old, "The earlier release")
        for anchor in anchors:
            checking.remember(f"A note on {in_words(anchor)}", files=[anchor])

        checking.settle()
        plain.settle()
        measure("As captured", checking, plain, queries)

        releases.run(checking.project, "git", "switch", "--create", "later")
        releases.commit_release(checking.project, new, "The later release")
        measure("On another branch, five releases later", checking, plain, queries)


if __name__ == "__main__":
    main()
