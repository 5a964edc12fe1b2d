"""Background work."""

import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Protocol


@dataclass(frozen=True, kw_only=True)
class Task:
    name: str
    # Does one small piece of work. Returning True asks to be run again at once.
    run: Callable[[], bool | None]
    # None for one that only runs at start or before exit.
    every_seconds: float | None
    # Run in one of the processes that share the store, and keep the schedule across restarts.
    # Otherwise it runs in each of them, first at start.
    exclusive: bool = False
    # Give it a moment before any process answers its first request.
    at_start: bool = False
    # Give it a few last seconds when an in-process client closes, as no server may follow.
    before_exit: bool = False
    # Whether it has work under way between its runs, which keeps the server up.
    is_busy: Callable[[], bool] = bool
    # Set this to run the task early.
    wake: threading.Event = field(default_factory=threading.Event)


class Scheduler(Protocol):
    def start(self, tasks: Sequence[Task]) -> None: ...

    def stop(self) -> None: ...

    def run_briefly(self, tasks: Sequence[Task], seconds: float) -> None:
        """Run each once in this thread, and again while it has more to do and there is time."""

    def held(self) -> AbstractContextManager[None]:
        """While someone waits for an answer, tasks put off their next step, for a few seconds."""

    def busy(self) -> bool:
        """Whether a task is working through a backlog, so that the server should stay up."""
