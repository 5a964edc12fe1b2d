"""How long `bethink index` takes on a repository, from an empty home, and what works meanwhile."""

import argparse
import json
import subprocess
import tempfile
import time
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from contenders import Bethink
from hooks import Agent
from sessions import Timings

_MEMORY = "The quokka exporter must flush its ledger before midnight, or the totals are lost."
_PROMPT = "When must the quokka exporter flush its ledger?"
_PROMPT_SECONDS = 1


def git(repository: Path, *arguments: str) -> bytes:
    command = ["git", "-C", str(repository), *arguments]
    return subprocess.run(command, capture_output=True, check=True).stdout


def seconds_of(work: Callable[[], object]) -> float:
    began = time.monotonic()
    work()
    return time.monotonic() - began


def open_store(folder: Path, repository: Path) -> Bethink:
    store = Bethink(folder)
    store.folder = repository
    return store


def time_alone(store: Bethink) -> None:
    """With the server's start."""
    log = ("log", "--no-merges", "-n5000", "-p")
    of_git = sorted(seconds_of(lambda: git(store.folder, *log)) for _ in range(3))[1]
    of_index = seconds_of(lambda: print(store.run("index"), end=""))
    print(f"git {of_git:.1f} s, index {of_index:.1f} s: {of_index / of_git:.1f} times")


def newest_commit(store: Bethink) -> tuple[str, str]:
    """Its id and subject. Not a bot's, nor one with a short message, which may be passed over."""
    for line in git(
        store.folder, "log", "--no-merges", "-n100", "--format=%H %aN\t%s"
    ).splitlines():
        who, _, subject = line.decode(errors="replace").partition("\t")
        if "bot" not in who.lower() and len(subject) > 20 and "! " not in subject:
            return who.split()[0], subject

    raise SystemExit("None of the latest 100 commits has a message to search for")


def is_found(store: Bethink, id: str, subject: str) -> bool:
    return id in json.dumps(store.call("memory.search", query=subject)["items"])


def prompt_until(store: Bethink, is_over: Callable[[], bool], phase: str) -> None:
    agent, timings, answered = Agent(store), Timings(), 0

    while not is_over():
        agent.session = str(uuid.uuid4())
        answered += b"midnight" in timings.take(agent.hook, "UserPromptSubmit", {"prompt": _PROMPT})
        time.sleep(_PROMPT_SECONDS)

    if timings:
        print(f"prompts {phase}: {answered} of {len(timings)} got their memory; {timings}")


def time_in_use(store: Bethink, *, embedding: bool) -> None:
    newest = newest_commit(store)
    store.run("remember", _MEMORY)
    store.run("stop")
    began = time.monotonic()

    with ThreadPoolExecutor() as pool:
        indexing = pool.submit(seconds_of, lambda: store.run("index"))
        prompting = pool.submit(prompt_until, store, indexing.done, "while it indexes")

        while not (found := is_found(store, *newest)) and not indexing.done():
            time.sleep(0.2)
        outcome = "found after" if found or is_found(store, *newest) else "NOT FOUND in"
        print(f"the newest commit: {outcome} {time.monotonic() - began:.1f} s")
        print(f"index, beside searches and prompts: {indexing.result():.1f} s")
        prompting.result()

    if embedding:
        prompt_until(
            store, lambda: not store.call("system.status")["pendingEmbeddings"], "while it embeds"
        )
        print(f"everything is embedded after {time.monotonic() - began:.0f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--embedding", action="store_true", help="wait until all is embedded")
    options = parser.parse_args()

    for measure in (time_alone, lambda store: time_in_use(store, embedding=options.embedding)):
        with tempfile.TemporaryDirectory() as folder:
            store = open_store(Path(folder), options.repository.resolve())
            try:
                measure(store)
            finally:
                store.run("stop")


if __name__ == "__main__":
    main()
