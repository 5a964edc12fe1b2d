"""How rightly memories are flagged as stale, over successive releases of real packages.

Each function of a release gets a memory, and the next release is committed. A function has really
changed unless one of the same name and syntax tree is still in its file, or has come to another.
"""

import argparse
import tempfile
from collections import Counter
from itertools import pairwise
from pathlib import Path

import releases
from bethink import Client
from bethink.testing import Instance

PACKAGES = {
    "pypi:pytest": "7.4.4 8.0.0 8.1.1 8.2.0 8.3.2 8.4.0",
    "pypi:click": "7.1.2 8.0.0 8.1.0 8.1.7 8.2.0",
    "pypi:pip:pip/_internal": "23.0 23.3 24.0 24.3 25.1",
    "npm:axios:lib": "0.21.1 0.27.2 1.0.0 1.6.0 1.7.9",
    "npm:express": "4.16.0 4.17.0 4.18.0 4.21.0 5.0.0",
    "npm:rxjs:src": "6.6.7 7.0.0 7.4.0 7.8.1",
}


def remember_all(store: Client, anchors: list[str]) -> dict[str, str]:
    """Each memory's id, and its anchor."""
    items = [
        {"eventType": "note", "content": f"Fact {n}", "files": [a]} for n, a in enumerate(anchors)
    ]
    batches = [items[first : first + 1000] for first in range(0, len(items), 1000)]
    replies = [store.call("memory.captureBatch", {"items": batch})["items"] for batch in batches]
    return dict(zip((item["id"] for reply in replies for item in reply), anchors, strict=True))


def stale_ids(store: Client) -> set[str]:
    pages = [store.call("memory.check")]
    while pages[-1]["next"]:
        pages.append(store.call("memory.check", {"cursor": pages[-1]["next"]}))

    return {memory["id"] for page in pages for memory in page["items"]}


def really_changed(before: releases.Functions, after: releases.Functions) -> set[str]:
    arrived = {(a.partition("::")[2], dump) for a, dump in after.items() if before.get(a) != dump}

    return {
        anchor
        for anchor, dump in before.items()
        if after.get(anchor) != dump
        if anchor in after or (anchor.partition("::")[2], dump) not in arrived
    }


def compare(package: str, old: Path, new: Path, cache: Path, verbose: bool) -> Counter[str]:
    before, after = (releases.functions_of(package, release, cache) for release in (old, new))

    with tempfile.TemporaryDirectory() as top, Instance(Path(top), 'embedder = "none"') as store:
        releases.commit_release(store.project, old, "The earlier release")
        anchors = remember_all(store, list(before))
        releases.commit_release(store.project, new, "The later release")
        flagged = {anchors[id] for id in stale_ids(store)}

        options = ["--name-only", "--no-renames", "-z"]
        files = set(releases.run(store.project, "git", "diff", *options, "HEAD^").split("\0"))

    changed = really_changed(before, after)
    by_file = {anchor for anchor in before if anchor.partition("::")[0] in files}

    for anchor in sorted(flagged ^ changed) if verbose else ():
        print("  missed" if anchor in changed else "  false flag", old, anchor)

    sets = {"functions": before, "changed": changed, "flagged": flagged, "by file": by_file}
    sets |= {"right": flagged & changed, "right by file": by_file & changed}
    return Counter({name: len(members) for name, members in sets.items()})


def report(name: str, counts: Counter[str]) -> None:
    print(
        f"{name:24} {counts['functions']:6} functions, {counts['changed']:5} changed:"
        f" precision {counts['right'] / counts['flagged']:.3f},"
        f" recall {counts['right'] / counts['changed']:.3f};"
        f" precision by file {counts['right by file'] / counts['by file']:.3f}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache", type=Path, help="a folder for the downloads")
    parser.add_argument("packages", nargs="*", default=list(PACKAGES), help="some of those listed")
    parser.add_argument("--mistakes", action="store_true", help="list each")
    arguments = parser.parse_args()
    cache, total = arguments.cache.resolve(), Counter[str]()

    for package in arguments.packages:
        folders = [releases.fetch(package, version, cache) for version in PACKAGES[package].split()]
        pairs = (compare(package, *pair, cache, arguments.mistakes) for pair in pairwise(folders))
        report(package, counts := sum(pairs, Counter()))
        total += counts

    report("all", total)


if __name__ == "__main__":
    main()
