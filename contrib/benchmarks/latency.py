"""Recall, and capture, search and start-up times, over MCP with caches off, beside the rivals."""

import argparse
import re
import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from statistics import mean

import recall_sets
from contenders import Bethink, Contender, Mem0, MemoryService
from recall_sets import Case, Question
from sessions import Timings
from stores import name_a_new_store

_STARTS = 7


@dataclass
class Figures:
    capture: Timings = field(default_factory=Timings)
    search: Timings = field(default_factory=Timings)
    start: Timings = field(default_factory=Timings)
    recalls: list[float] = field(default_factory=list)
    load_seconds: float = 0


def load(contender: Contender, case: Case, figures: Figures) -> None:
    started = time.perf_counter()

    # Each text once, as mcp-memory-service refuses a repeat.
    for text in {m["content"].strip().lower(): m["content"] for m in case.memories}.values():
        figures.capture.take(contender.capture, text)

    contender.settle()
    figures.load_seconds = time.perf_counter() - started


def recall(case: Case, question: Question, reply: list[str]) -> float:
    """By the text of the evidence, as each tool has its own ids and its own layout."""

    def letters(text: str) -> str:
        return re.sub(r"\\+[nrt]?|[\W_]", "", text)

    shown = letters(" ".join(reply))
    evidence = {m["content"] for m in case.memories if m["id"] in question.evidence}
    return sum(letters(text) in shown for text in evidence) / len(question.evidence)


def restart(contender: Contender, query: str) -> None:
    """A rival's start ends with its handshake; Bethink's, whose server runs on, with a search."""
    contender.connect()
    if isinstance(contender, Bethink):
        contender.search(query)


def measure(contenders: dict[str, Contender], case: Case) -> dict[str, Figures]:
    results = {name: Figures() for name in contenders}

    with ExitStack() as running:
        for name, contender in contenders.items():
            contender.connect()
            running.callback(contender.close)
            load(contender, case, results[name])

        # In turns, so that a slow minute of the machine falls on all of them.
        for first in range(0, len(case.questions), 25):
            for name, contender in contenders.items():
                for question in case.questions[first : first + 25]:
                    reply = results[name].search.take(contender.search, question.query)
                    results[name].recalls.append(recall(case, question, reply))

        for question in case.questions[:_STARTS]:
            for name, contender in contenders.items():
                contender.session.close()
                results[name].start.take(restart, contender, question.query)

    return results


def report(results: dict[str, Figures]) -> None:
    for name, figures in results.items():
        print(name)
        print(f"  recall@10   {mean(figures.recalls):.3f}")
        print(f"  capture     {figures.capture}")
        print(f"  search      {figures.search}")
        print(f"  searchable  after {figures.load_seconds:.1f} s")
        print(f"  start       {figures.start.p50:.0f} ms")

    ours = results["bethink"]
    if rival := results.get("mcp-memory-service"):
        print(f"search p50 / mcp-memory-service's: {ours.search.p50 / rival.search.p50:.2f}")
        print(f"start / mcp-memory-service's: {ours.start.p50 / rival.start.p50:.2f}")
    if rival := results.get("mem0"):
        print(f"capture p50 / mem0's: {ours.capture.p50 / rival.capture.p50:.2f}")
        print(f"time until searchable / mem0's: {ours.load_seconds / rival.load_seconds:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recall_set", type=Path, help="its first case is used")
    parser.add_argument("--config", type=Path, nargs="+", default=[], help="other backends")
    parser.add_argument("--mms", type=Path, nargs=2, metavar=("PROGRAM", "MODEL_FOLDER"))
    parser.add_argument("--mem0", type=Path, metavar="PYTHON")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        contenders: dict[str, Contender] = {"bethink": Bethink(folder / "bethink")}

        for number, file in enumerate(arguments.config):
            name_a_new_store()
            contenders[f"bethink, {file.stem}"] = Bethink(folder / str(number), file.read_text())
        if arguments.mms:
            contenders["mcp-memory-service"] = MemoryService(folder / "mms", *arguments.mms)
        if arguments.mem0:
            contenders["mem0"] = Mem0(folder / "mem0", arguments.mem0)

        report(measure(contenders, recall_sets.load(arguments.recall_set)[0]))


if __name__ == "__main__":
    main()
