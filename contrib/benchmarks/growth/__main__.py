"""Prints how CPU time grows with the size of a text, and exits 1 if it grows faster than that."""

import argparse
import sys
import tempfile
import warnings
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
from contrib.benchmarks.growth.whole_paths import PATH_SHAPES, PATHS  # noqa: E402
from tests.helpers.awkward import PARSERS, SHAPES  # noqa: E402

_PATTERN_SIZE, _PARSER_SIZE, _PATH_SIZE = 6_000, 16_000, 96_000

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
_MOST_SECONDS_AT_A_BOUND = 0.2
# tree-sitter's recovery from these syntax errors is not linear, and ast-grep cannot stop it.
_BEYOND_US = {("code in a.c", "unclosed fences"), ("code in a.py", "headings")}


class Result(NamedTuple):
    growth: float
    seconds: float
    subject: str
    text: str
    is_bounded: bool = False

    def __str__(self) -> str:
        return f"{self.growth:.1f} times, {self.seconds:.3f} s: {self.subject} on {self.text}"

    @property
    def fails(self) -> bool:
        if self.is_bounded:
            return self.seconds > _MOST_SECONDS_AT_A_BOUND
        return self.growth > MOST_GROWTH


def _parsers(only: str) -> Iterator[Result]:
    def trial(parse, make, size: int) -> Callable[[], object]:
        return partial(parse, make(size))

    for name, parse in PARSERS.items():
        for shape, make in SHAPES.items():
            if only in name and (name, shape) not in _BEYOND_US:
                yield Result(*growth(partial(trial, parse, make), _PARSER_SIZE, 0.01), name, shape)


def _paths(only: str) -> Iterator[Result]:
    def trial(follow, make, stack: ExitStack, size: int) -> Callable[[], object]:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory())).resolve()
        store = stack.enter_context(Instance(folder, 'embedder = "none"', clock=FakeClock()))
        return partial(follow, store, make(size))

    for name, follow in PATHS.items():
        for shape in PATH_SHAPES if only in name else ():
            with ExitStack() as stack:
                measured = growth(partial(trial, follow, SHAPES[shape], stack), _PATH_SIZE, 0.01)
            yield Result(*measured, name, shape)


def _patterns(only: str) -> Iterator[Result]:
    patterns.read_source()

    for pattern, place in list(patterns.places.items()):
        if only in place:
            bound = next((n for name, n in _BOUNDS.items() if f"{name}:" in f"{place}:"), None)
            size = bound or _PATTERN_SIZE
            ratio, seconds, pump = worst_growth(pattern, patterns.methods[pattern], size)
            yield Result(ratio, seconds, place, repr(pump), is_bounded=bool(bound))


def main() -> int:
    # Patterns come last, as the other parts compile some that are put together while running.
    parts = {"parsers": _parsers, "paths": _paths, "patterns": _patterns}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts)
    parser.add_argument("--only", default="", help="a part of the name of what to measure")
    parser.add_argument("--verbose", action="store_true", help="print every measurement")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", "Possible", FutureWarning)  # pathspec passes `[[` on to `re`
    failures = 0

    for part in [arguments.part] if arguments.part else parts:
        results = []
        for result in parts[part](arguments.only):
            results.append(result)
            failures += result.fails
            if result.fails or arguments.verbose:
                print("Too steep:" if result.fails else " ", result, flush=True)

        unbounded = [result for result in results if not result.is_bounded]
        print(f"{part}: {len(results)} measured, {len(results) - len(unbounded)} with a bound")
        print("  steepest:", max(unbounded, default=None))
        print("  slowest:", max(results, key=lambda result: result.seconds, default=None))

    return int(failures > 0)


sys.exit(main())
