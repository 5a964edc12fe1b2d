"""Input of ten times each limit, and of ten times the usual size, in a child with capped memory."""

import json
import os
import resource
import sys
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bethink import InvalidInputError
from bethink.testing import Instance

from .common import IN_PROJECT, NO_MODEL, fill, in_a_child, tell

CAP_BYTES = 2**30

_CONFIG = f'{NO_MODEL}enable = ["executions"]'
_MIB = 2**20


def _words(size: int) -> str:
    sentence = "The token of the cart is kept, and password rules apply to every order. "
    return (sentence * (size // len(sentence) + 1))[:size]


def _nested(depth: int) -> Any:
    value: Any = []
    for _ in range(depth):
        value = [value]
    return value


def _capture(**fields: Any) -> tuple[str, dict[str, Any]]:
    return "memory.capture", {"eventType": "note", "content": "x", **fields}


def _file(name: str, text: str, size: int = 0) -> tuple[str, dict[str, Any]]:
    with Path(name).open("w") as file:
        file.write(text)
        file.truncate(size or None)

    return "store.import", {"path": str(Path(name).absolute())}


_ENTITY = '{"type": "entity", "entityType": "a", "name": "a"}\n'

OVER_THE_LIMIT: dict[str, Callable[[], tuple[str, dict[str, Any]]]] = {
    "A memory, 10 MiB": lambda: _capture(content=_words(100 * _MIB)),
    "Its value, 10 MiB": lambda: _capture(value=[_words(1000)] * 100_000),
    "Metadata, 256 KiB": lambda: _capture(metadata={"a": _words(2560 * 1024)}),
    "Nesting, 64 levels": lambda: _capture(value=_nested(640)),
    "A name, 512 characters": lambda: _capture(key=_words(5120)),
    "A batch, 1,000": lambda: ("memory.captureBatch", {"items": [_capture()[1]] * 10_000}),
    "A page, 1,000": lambda: ("memory.list", {"limit": 10_000}),
    "A note, 8 MiB": lambda: ("note.create", {"content": _words(80 * _MIB)}),
    "A chat message, 1,000,000": lambda: (
        "chat.add",
        {"chatId": 1, "role": "user", "content": _words(10**7)},
    ),
    "A job's code, 1,000,000": lambda: ("execution.queue", {"code": _words(10**7)}),
    "A session's data, 1 MiB": lambda: ("session.create", {"context": {"a": _words(10 * _MIB)}}),
    "A Markdown file, 10 MiB": lambda: _file("large.md", _words(100 * _MIB)),
    "A JSON file, 256 MiB": lambda: _file("large.json", _ENTITY * 10, 2560 * _MIB),
}


def refusals(folder: Path) -> dict[str, tuple[float, str]]:
    """For each limit, the seconds until it was refused, and the words."""
    return _from_a_child("_refuse", folder)


def growth(folder: Path) -> dict[str, tuple[float, float]]:
    """For each kind of work, by what factor its time and its peak of memory grow."""
    return _from_a_child("_grow", folder)


def _refuse(folder: Path) -> dict[str, tuple[float, str]]:
    results = {}

    with Instance(folder, _CONFIG) as store:
        for limit, make in OVER_THE_LIMIT.items():
            operation, request = make()
            started = time.perf_counter()

            try:
                words = store.call(operation, request)["skipped"][0]["reason"]
            except InvalidInputError as error:
                words = str(error)

            results[limit] = time.perf_counter() - started, words

    return results


def _work(store: Instance, scale: int) -> dict[str, Callable[[], object]]:
    """Each at its usual size times the scale."""
    text = " ".join(f"word{number % 5000} is here." for number in range(6000 * scale))
    Path("mem0.json").write_text(
        json.dumps([{"id": n, "memory": f"Tea {n}"} for n in range(1000 * scale)])
    )
    export = str(store.project / "export.jsonl")

    return {
        "Capture one text of 100 kB": lambda: store.remember(text),
        "Write one note of 100 kB": lambda: store.call("note.create", {"content": text}),
        "Capture 1,000 memories": lambda: fill(store, 1000 * scale),
        "Import 1,000 from mem0": lambda: store.call(
            "store.import", {"path": str(Path("mem0.json").absolute()), **IN_PROJECT}
        ),
        "Export those 2,000": lambda: store.call("store.export", {"path": export}),
        "Import that export again": lambda: store.call("store.import", {"path": export}),
        "Check them with the doctor": lambda: store.call("doctor.check"),
        "Back them up": lambda: store.call("backup.create"),
        "Rebalance their tiers": lambda: store.call("maintenance.run", {"name": "tiers"}),
    }


def _grow(folder: Path) -> dict[str, tuple[float, float]]:
    def seconds(work: Callable[[], object]) -> float:
        started = time.process_time()
        work()
        return time.process_time() - started

    def peak(work: Callable[[], object]) -> float:
        tracemalloc.start()
        work()
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    def measured(measure: Callable[[Any], float], scale: int, place: str) -> dict[str, float]:
        with Instance(folder / place, _CONFIG) as store:
            return {name: measure(work) for name, work in _work(store, scale).items()}

    measured(seconds, 1, "warm-up")
    (small_time, large_time), (small_peak, large_peak) = (
        [measured(measure, scale, f"{measure.__name__}{scale}") for scale in (1, 10)]
        for measure in (seconds, peak)
    )
    return {n: (large_time[n] / small_time[n], large_peak[n] / small_peak[n]) for n in small_time}


def _from_a_child(function: str, folder: Path) -> Any:
    with in_a_child(__name__, function, folder) as child:
        return json.load(child.stdout)


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES))
    os.chdir(sys.argv[2])
    tell(json.dumps(globals()[sys.argv[1]](Path.cwd())))
