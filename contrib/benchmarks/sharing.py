"""What thousands of shared memories cost a check and a prompt.

Each memory is the docstring of a function in Python's own library, and is anchored to it.
"""

import argparse
import ast
import shutil
import subprocess
import sysconfig
import tempfile
import time
import uuid
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from contenders import Bethink
from hooks import Agent
from sessions import Timings

_CHECKS = 7
_PROMPTS = 150
_BATCH = 250


def git(folder: Path, *arguments: object) -> None:
    identity = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com"]
    subprocess.run(["git", *identity, *map(str, arguments)], cwd=folder, check=True)


def documented(source: Path) -> Iterator[tuple[str, str]]:
    """Each function's name and the start of its docstring."""
    module = ast.parse(source.read_bytes())
    classes = [node for node in module.body if isinstance(node, ast.ClassDef)]

    for prefix, owner in [("", module), *((f"{each.name}.", each) for each in classes)]:
        for node in owner.body:
            if isinstance(node, ast.FunctionDef) and (text := ast.get_docstring(node)):
                yield prefix + node.name, " ".join(text.split())[:300]


def make_repository(folder: Path, count: int) -> list[dict]:
    memories: list[dict] = []
    folder.mkdir()

    for source in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")):
        if len(memories) < count:
            shutil.copy(source, folder)
            memories += (
                {"eventType": "decision", "content": text, "files": [f"{source.name}::{name}"]}
                for name, text in documented(source)
            )

    git(folder, "init", "-q")
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "Add the code")
    return memories[:count]


def clone(origin: Path, name: str, running: ExitStack) -> Bethink:
    git(origin.parent, "clone", "-q", "--depth=1", origin.as_uri(), name)
    store = Bethink(origin.with_name(name), home=origin.with_name(f"{name}-home"))
    running.callback(store.run, "stop")
    return store


def remember(store: Bethink, memories: list[dict]) -> list[str]:
    store.run("recall", "start the server")
    batches = (memories[n : n + _BATCH] for n in range(0, len(memories), _BATCH))
    pages = [store.call("memory.captureBatch", items=batch) for batch in batches]
    return [item["id"] for page in pages for item in page["items"]]


def time_checks(store: Bethink) -> None:
    def check(name: str) -> None:
        taken = Timings()
        for _ in range(_CHECKS):
            taken.take(store.run, "check", "--exit-code")
            shutil.rmtree(store.home)
        print(f"check, {name}: p50 {taken.p50:.0f} ms")

    check("with nothing changed")
    for file in (files := sorted(store.folder.glob("*.py"))):
        file.write_bytes(file.read_bytes() + b"\n# A comment\n")
    check(f"with a comment added to each of the {len(files)} files")


def time_prompts(stores: dict[str, Bethink], memories: list[dict]) -> None:
    timings, answered = defaultdict(Timings), defaultdict(int)

    for memory in memories[:: len(memories) // _PROMPTS]:
        for name, store in stores.items():
            agent, prompt = Agent(store), {"prompt": " ".join(memory["content"].split()[:12])}
            agent.session = str(uuid.uuid4())
            answered[name] += bool(timings[name].take(agent.hook, "UserPromptSubmit", prompt))
            time.sleep(0.1)

    for name, taken in timings.items():
        ratio = taken.p50 / timings["stored"].p50
        print(f"prompt, {name:18} {taken}; {ratio:.2f} of stored; {answered[name]} answered")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memories", type=int, default=2000)
    count = parser.parse_args().memories

    with tempfile.TemporaryDirectory() as folder, ExitStack() as running:
        memories = make_repository(origin := Path(folder, "origin"), count)
        stored, author = clone(origin, "stored", running), clone(origin, "author", running)
        ids = remember(stored, memories)
        stored.settle()
        stored.run("stop")
        shutil.copytree(stored.home, author.home)  # the clones are one project

        began = time.perf_counter()
        author.call("sharing.share", ids=ids)
        print(f"sharing {len(ids)} memories: {time.perf_counter() - began:.1f} s")
        git(author.folder, "add", ".bethink")
        git(author.folder, "commit", "-qm", "Share the memories")

        teammate, began = clone(author.folder, "teammate", running), time.perf_counter()
        teammate.run("recall", "the first search")
        print(f"the first search in a clone: {time.perf_counter() - began:.1f} s")

        stores = {"stored": stored, "shared, a teammate": teammate, "shared, the author": author}
        for store in stores.values():
            store.run("recall", "start the server")
            store.settle()

        time_checks(clone(author.folder, "ci", running))
        time_prompts(stores, memories)


if __name__ == "__main__":
    main()
