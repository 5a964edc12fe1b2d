"""Prints how CPU time grows with the size of a text, and exits 1 if it grows faster than that."""

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import NamedTuple

from contrib.benchmarks.growth import patterns
from contrib.benchmarks.growth.pumping import worst_growth
from contrib.benchmarks.growth.timing import MOST_GROWTH, growth

patterns.record()  # before anything of ours is imported

from bethink.testing import FakeClock, Instance  # noqa: E402
from contrib.benchmarks.growth.whole_paths import PATHS  # noqa: E402
from tests.helpers.awkward import PARSERS, SHAPES  # noqa: E402

_PARSER_SIZE, _PATH_SIZE, _PATTERN_SIZE = 16_000, 32_000, 6_000

# Patterns that are only given short texts, by the end of their module's name or of their own.
# Such a pattern may grow faster, but must be quick at its bound.
_BOUNDS = {
    "grammar.affixes": 1_000,  # a rule
    "grammar.duration": 1_000,  # one or two sentences of 500
    "grammar.matters": 1_000,
    "grammar.orders": 1_000,
    "grammar.remarks": 1_000,
    "agents.errors": 1_000,  # a line of output, which is cut
    "agents.error_causes": 240,  # a line that `error_lines` has kept
    "postgres.dialect": 5_000,  # our own SQL
    "secrets.values": 256,
    "syntax.outline": 512,  # a symbol's name
    "text.traits:_QUESTION": 300,
}
_MOST_SECONDS_AT_A_BOUND = 0.1


class Result(NamedTuple):
    growth: float
    seconds: float
    subject: str
    text: str
    is_bounded: bool = False

    @property
    def fails(self) -> bool:
        if self.is_bounded:
            return self.seconds > _MOST_SECONDS_AT_A_BOUND
        return self.growth > MOST_GROWTH


def _parsers(only: str) -> Iterator[Result]:
    def trial(parse, make, size: int) -> Callable[[], object]:
        return partial(parse, make(size))

    for name, parse in PARSERS.items():
        for shape, make in SHAPES.items() if only in name else ():
            yield Result(*growth(partial(trial, parse, make), _PARSER_SIZE, 0.01), name, shape)


def _paths(only: str) -> Iterator[Result]:
    def trial(follow, make, stack: ExitStack, size: int) -> Callable[[], object]:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory())).resolve()
        store = stack.enter_context(Instance(folder, 'embedder = "none"', clock=FakeClock()))
        return partial(follow, store, make(size))

    for name, follow in PATHS.items():
        for shape, make in SHAPES.items() if only in name else ():
            with ExitStack() as stack:
                measured = growth(partial(trial, follow, make, stack), _PATH_SIZE, 0.01)
            yield Result(*measured, name, shape)


def _patterns(only: str) -> Iterator[Result]:
    patterns.read_source()

    for pattern, place in list(patterns.places.items()):
        if only in place:
            bound = next((n for name, n in _BOUNDS.items() if f"{name}:" in f"{place}:"), None)
            *measured, pump = worst_growth(
                pattern, patterns.methods[pattern], bound or _PATTERN_SIZE
            )
            yield Result(*measured, place, repr(pump), is_bounded=bool(bound))


def main() -> int:
    # Patterns come last, as the other parts compile some that are put together while running.
    parts = {"parsers": _parsers, "paths": _paths, "patterns": _patterns}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts)
    parser.add_argument("--only", default="", help="a part of the name of what to measure")
    arguments = parser.parse_args()
    failures = 0

    for part in [arguments.part] if arguments.part else parts:
        results = []
        for result in parts[part](arguments.only):
            results.append(result)
            if result.fails:
                failures += 1
                print(f"Too steep: {_described(result)}", flush=True)

        if results:
            subjects = len({result.subject for result in results})
            print(f"{subjects} {part}. The steepest: {_described(max(results))}")
            print(f"  The slowest: {_described(max(results, key=lambda each: each.seconds))}")

    return int(failures > 0)


def _described(result: Result) -> str:
    return f"{result.growth:.1f} times, {result.seconds:.3f} s: {result.subject} on {result.text}"


sys.exit(main())
