"""Whether prompts get their memory when no server runs, one by one and twenty at once."""

import argparse
import json
import os
import shutil
import tempfile
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import median
from typing import NamedTuple

import bethink
import recall_sets
from contenders import Bethink
from fill import PROJECT
from hooks import Agent
from recall_sets import Case

_FIRST_PROMPTS = 10
_AT_ONCE = 20
_ROUNDS = 3
_RULE = "Never push to the release branch on a Friday"
_QUOTED = 40  # characters


class Prompt(NamedTuple):
    text: str
    # The beginnings of the memories that answer it.
    wanted: list[str]


class Outcome(NamedTuple):
    got_it: bool
    got_any: bool
    milliseconds: float


@dataclass
class Session:
    store: Bethink

    def __post_init__(self) -> None:
        self._agent = Agent(self.store)
        self._agent.session = str(uuid.uuid4())

    def start(self) -> Outcome:
        return self._hook("SessionStart", {"source": "startup"}, [_RULE])

    def ask(self, prompt: Prompt) -> Outcome:
        return self._hook("UserPromptSubmit", {"prompt": prompt.text}, prompt.wanted)

    def _hook(self, event: str, fields: dict, wanted: list[str]) -> Outcome:
        started = time.perf_counter()
        output = self._agent.hook(event, fields)
        taken = (time.perf_counter() - started) * 1000

        reply = json.loads(output or "{}").get("hookSpecificOutput", {})
        context = reply.get("additionalContext", "")
        return Outcome(any(text in context for text in wanted), bool(context), taken)


def answerable(store: Bethink, case: Case) -> Iterator[Prompt]:
    """The set's questions, in order, that a running server gives their evidence."""
    texts = {memory["id"]: memory["content"] for memory in case.memories}

    for question in case.questions:
        wanted = [texts[id].partition("\n")[0][:_QUOTED] for id in question.evidence]
        if wanted and Session(store).ask(prompt := Prompt(question.query, wanted)).got_it:
            yield prompt


def run_sessions(
    store: Bethink, prompts: list[Prompt], *, cold: bool, starts: bool
) -> list[list[Outcome]]:
    """All at once. Each session's outcomes: that of its start, if any, and that of its prompt."""

    def run(prompt: Prompt) -> list[Outcome]:
        session = Session(store)
        return [session.start(), session.ask(prompt)] if starts else [session.ask(prompt)]

    if cold:
        store.run("stop")
    else:
        warm_up(store)

    with ThreadPoolExecutor(len(prompts)) as threads:
        return list(threads.map(run, prompts))


def warm_up(store: Bethink) -> None:
    store.call("memory.search", query="load the model", project=PROJECT)
    store.call("capture.drain")


def report(title: str, sessions: list[list[Outcome]]) -> None:
    columns = zip(("memory", "rules"), reversed(list(zip(*sessions, strict=True))), strict=False)

    for name, outcomes in columns:
        times = [outcome.milliseconds for outcome in outcomes]
        print(
            f"{title:38} {name:6} in {sum(o.got_it for o in outcomes):2} of {len(outcomes)},"
            f" any context in {sum(o.got_any for o in outcomes):2};"
            f" median {median(times):5,.0f} ms, longest {max(times):5,.0f} ms",
            flush=True,
        )


def measure(store: Bethink, case: Case) -> None:
    store.run("rule", "add", _RULE)
    store.call("project.merge", into=PROJECT)
    store.settle()
    warm_up(store)
    prompts = list(islice(answerable(store, case), _AT_ONCE))

    for starts in (False, True):
        after = ", after a start" if starts else ""
        firsts = ([prompt] for prompt in prompts[:_FIRST_PROMPTS])
        alone = [run_sessions(store, first, cold=True, starts=starts)[0] for first in firsts]
        report(f"first prompt{after}", alone)

        for cold in (True, False):
            rounds = [
                run_sessions(store, prompts, cold=cold, starts=starts) for _ in range(_ROUNDS)
            ]
            title = f"{len(prompts)} at once, {'cold' if cold else 'warm'}{after}"
            report(title, [session for each in rounds for session in each])


def fill(home: Path, case: Case) -> None:
    items = [{"eventType": "note", "content": memory["content"]} for memory in case.memories]

    with bethink.open(home=home) as client:
        for first in range(0, len(items), 500):
            client.call("memory.captureBatch", {"project": PROJECT, "items": items[first:][:500]})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recall_set", type=Path, nargs="?", default=recall_sets.NOTES)
    parser.add_argument("--home", type=Path, help="from fill.py, with the set; a copy is used")
    arguments = parser.parse_args()
    case = recall_sets.load(arguments.recall_set)[0]

    with tempfile.TemporaryDirectory() as folder:
        store = Bethink(Path(folder) / "project", home=Path(folder) / "home", project=PROJECT)
        if arguments.home:
            shutil.copytree(arguments.home, store.home)
            os.sync()  # or the first commits would wait for the copy to be written
        else:
            fill(store.home, case)

        try:
            measure(store, case)
        finally:
            store.run("stop")


if __name__ == "__main__":
    main()
