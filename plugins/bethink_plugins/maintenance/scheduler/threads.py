"""The `Scheduler` contract, with a thread for each task."""

import logging
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from bethink import BethinkError, Clock, Storage, Task
from bethink.clock import to_micros

log = logging.getLogger(__name__)

_STOP_SECONDS = 10
# How often a process looks whether an exclusive task is due.
_LONGEST_POLL_SECONDS = 30
# However many hooks follow each other, a task gets a step this often.
_LONGEST_HOLD_SECONDS = 2


class ThreadScheduler:
    def __init__(self, storage: Storage, clock: Clock) -> None:
        self._storage = storage
        self._clock = clock
        self._stopping = threading.Event()
        self._threads: list[tuple[Task, threading.Thread]] = []
        self._in_backlog: set[str] = set()
        self._holds = 0
        self._released = threading.Condition()
        self.failures: dict[str, str] = {}

    def start(self, tasks: Sequence[Task]) -> None:
        for task in (task for task in tasks if task.every_seconds is not None):
            thread = threading.Thread(target=self._repeat, args=[task], name=task.name, daemon=True)
            self._threads.append((task, thread))
            thread.start()

    def stop(self) -> None:
        self._stopping.set()
        for task, _ in self._threads:
            task.wake.set()

        deadline = time.monotonic() + _STOP_SECONDS
        for task, thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))
            if thread.is_alive():
                log.warning("The task %s did not stop in time", task.name)

    def run_briefly(self, tasks: Sequence[Task], seconds: float) -> None:
        deadline = time.monotonic() + seconds

        for task in tasks:
            while self._step(task) and time.monotonic() < deadline:
                pass

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._released:
            self._holds += 1
        try:
            yield
        finally:
            with self._released:
                self._holds -= 1
                if not self._holds:
                    self._released.notify_all()

    def busy(self) -> bool:
        try:
            return bool(self._in_backlog) or any(task.is_busy() for task, _ in self._threads)
        except BethinkError:  # the task's next run reports it
            return True

    def _repeat(self, task: Task) -> None:
        pause = task.every_seconds or 0
        if task.exclusive:
            pause = min(pause, _LONGEST_POLL_SECONDS)

        while self._may_go_on():
            if not task.exclusive or self._take_turn(task):
                while self._step(task):
                    self._in_backlog.add(task.name)
                    if not self._may_go_on():
                        break
                self._in_backlog.discard(task.name)

            task.wake.wait(pause)
            task.wake.clear()

    def _may_go_on(self) -> bool:
        with self._released:
            self._released.wait_for(lambda: not self._holds, _LONGEST_HOLD_SECONDS)

        return not self._stopping.is_set()

    def _take_turn(self, task: Task) -> bool:
        """Of all the processes that find the task due, one moves its time on and runs it."""
        now = to_micros(self._clock.now())
        period = int((task.every_seconds or 0) * 1e6)

        try:
            # A last run in the far future means that the clock was wrong then.
            return bool(
                self._storage.execute(
                    """
                    INSERT INTO task_runs VALUES (?, ?)
                    ON CONFLICT (name) DO UPDATE SET started_at = excluded.started_at
                    WHERE task_runs.started_at <= ? OR task_runs.started_at > ?
                    RETURNING name
                    """,
                    [task.name, now, now - period, now + period],
                )
            )
        except BethinkError as error:
            self._record_failure(task, error)
            return False

    def _step(self, task: Task) -> bool:
        try:
            more = task.run()
        except Exception as error:
            self._record_failure(task, error)
            return False

        self.failures.pop(task.name, None)
        return bool(more)

    def _record_failure(self, task: Task, error: Exception) -> None:
        # Status keeps showing it; the log needs it once.
        if self.failures.get(task.name) != str(error):
            trace = None if isinstance(error, BethinkError) else error
            log.error("The task %s failed: %s", task.name, error, exc_info=trace)

        self.failures[task.name] = str(error)
