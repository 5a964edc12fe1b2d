"""What the clock has shown, and how much of that time has really passed.

Time that the machine's uptime confirms counts in full. Any other move of the clock is a *step*: a
night with the machine off, or a jump. The two look alike, so a step counts only once the clock
has run on without going back. All times are in microseconds.
"""

from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

MINUTE = 60 * 10**6
DAY = 1440 * MINUTE

# Less than this is drift, or a quick restart.
_SMALLEST_STEP = 10 * MINUTE
# A step's first day counts a day later, and the rest once this much more has been counted.
STEP_IN_DOUBT = 7 * DAY
_LONGEST_STEP_THAT_COUNTS = 90 * DAY
# A reading is recorded at least this often while the store is in use.
RECORDED_EVERY = 30 * MINUTE
_MOST_SPANS = 1000


class Reading(NamedTuple):
    clock: int
    machine: str
    uptime: int

    def passed_since(self, earlier: "Reading") -> int:
        """The time on which the clock and the uptime agree. A restart only makes it less."""
        if self.machine != earlier.machine:
            return 0

        return max(min(self.uptime - earlier.uptime, self.clock - earlier.clock), 0)

    def step_since(self, earlier: "Reading") -> int:
        step = self.clock - earlier.clock - self.passed_since(earlier)
        return step if abs(step) >= _SMALLEST_STEP else 0


class Span(Struct, frozen=True, array_like=True):
    """A stretch of the clock's readings without a step in it."""

    start: int
    end: int
    # By how much the clock overstates the age of a time in this span.
    error: int = 0
    # The step with which it began. One backwards is set to 0 when it has been made up for.
    step: int = 0
    # What is yet to be counted of that step: of its first day, and of the rest.
    first_day: int = 0
    rest: int = 0


class History(Struct, frozen=True):
    last: Reading
    # In the order in which they happened. The last one holds the present.
    spans: list[Span]
    # False if the store had records before the first reading, which may itself have been wrong.
    from_the_start: bool

    @classmethod
    def begin(cls, now: Reading, *, from_the_start: bool) -> "History":
        return cls(now, [Span(now.clock, now.clock)], from_the_start)

    def until(self, now: Reading) -> "History":
        *earlier, latest = self.spans

        if step := now.step_since(self.last):
            # The step came at some point between the two readings, so both spans reach over it.
            passed = now.passed_since(self.last)
            earlier.append(replace(latest, end=latest.end + passed + RECORDED_EVERY))
            earlier = [replace(span, error=span.error + step) for span in earlier]

            if step < 0:
                _undo_steps_forwards(earlier, -step)
            is_plausible = (
                step > 0 and not _made_up_for(earlier, step) and step <= _LONGEST_STEP_THAT_COUNTS
            )
            pending = (min(step, DAY), max(step - DAY, 0)) if is_plausible else (0, 0)
            latest = Span(now.clock - passed, now.clock, 0, step, *pending)

        latest = replace(latest, start=min(latest.start, now.clock), end=max(latest.end, now.clock))
        spans = _count([*earlier, latest], now.clock)
        return replace(self, last=now, spans=spans[-_MOST_SPANS:])

    def provisional(self) -> "History":
        """As if every step that is still in doubt had held."""
        return replace(self, spans=_count(self.spans, now=2**62), from_the_start=True)


def _made_up_for(spans: list[Span], forwards: int) -> bool:
    """Whether this step sets the clock right after one backwards, which is then struck out."""
    backwards = [(span.step, at) for at, span in enumerate(spans) if -2 * forwards <= span.step < 0]
    if backwards:
        _, index = min(backwards)
        spans[index] = replace(spans[index], step=0)

    return bool(backwards)


def _undo_steps_forwards(spans: list[Span], backwards: int) -> None:
    """A step backwards shows that the latest steps forwards were jumps."""
    for index, span in reversed(list(enumerate(spans))):
        if backwards < _SMALLEST_STEP:
            break

        spans[index] = replace(span, first_day=0, rest=0)
        backwards -= max(span.step, 0)


def _count(spans: list[Span], now: int) -> list[Span]:
    """Count the steps that have held, and join the spans that no step parts any more."""
    newest_first: list[Span] = []
    counted = 0

    for span in reversed(spans):
        span = replace(span, error=span.error - counted)

        if span.first_day and now - span.start >= DAY:
            counted, span = counted + span.first_day, replace(span, first_day=0)
        if span.rest and now - span.start - span.error >= STEP_IN_DOUBT:
            counted, span = counted + span.rest, replace(span, rest=0)

        later = newest_first[-1] if newest_first else None
        if later and later.error == span.error:
            newest_first[-1] = replace(span, end=later.end)
        else:
            newest_first.append(span)

    return newest_first[::-1]
