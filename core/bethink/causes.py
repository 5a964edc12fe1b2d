"""Which user hooks have led to the work at hand, so that none can trigger itself."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

_current: ContextVar[tuple[str, ...] | None] = ContextVar("causes", default=None)


def current_causes() -> tuple[str, ...] | None:
    """None in background work that nobody asked for."""
    return _current.get()


@contextmanager
def because_of(names: Sequence[str]) -> Iterator[None]:
    token = _current.set(tuple(names))
    try:
        yield
    finally:
        _current.reset(token)
