"""This process's workers, and the recovery of jobs whose worker has died.

A process holds a lock on its folder under `jobs/`, and so does the supervisor of each job. A free
lock therefore shows that the process is dead and that its jobs' processes have been killed.
"""

import logging
import os
import secrets
import shutil
import threading
from collections.abc import Callable
from pathlib import Path

from filelock import lock_descriptor

from bethink import Clock
from bethink.clock import to_micros
from bethink.home import Home
from bethink_plugins.execution.jobs.attempts import LEASE_SECONDS, Attempt
from bethink_plugins.execution.jobs.job_queue import Claim, JobQueue
from bethink_support.files.home_id import home_id
from bethink_support.files.locks import file_lock
from bethink_support.processes.usage import kill_marked

log = logging.getLogger(__name__)

# Takes the claim, a scratch folder, and the descriptor of this process's lock.
AttemptFactory = Callable[[Claim, Path, int], Attempt]


class Workers:
    def __init__(
        self, home: Home, clock: Clock, jobs: JobQueue, slots: int, new_attempt: AttemptFactory
    ) -> None:
        self._clock = clock
        self._jobs = jobs
        self._slots = slots
        self._new_attempt = new_attempt
        self._home = home_id(home)
        self._root = home.path / "jobs"
        self._folder = self._root / f"{os.getpid()}-{secrets.token_hex(3)}"
        self._name = f"{self._home}/{self._folder.name}"

        self._lock: int | None = None
        self._mutex = threading.Lock()
        self._attempts: dict[Claim, tuple[Attempt, threading.Thread]] = {}
        self._is_closed = False

        self.wake = threading.Event()
        self.ended = threading.Condition()
        self.is_in_background = False

    def poll(self) -> None:
        self.is_in_background = True
        self.dispatch()

    def dispatch(self, only: str | None = None) -> None:
        with self._mutex:
            self._recover()

            while (
                not self._is_closed
                and len(self._attempts) < self._slots
                and self._jobs.has_waiting()
            ):
                lock = self._lock_folder()
                if (claim := self._jobs.claim(self._name, only)) is None:
                    return

                attempt = self._new_attempt(claim, self._folder / claim.attempt, lock)
                thread = threading.Thread(
                    target=self._work, args=[claim, attempt], name=claim.id, daemon=True
                )
                self._attempts[claim] = attempt, thread
                thread.start()

    def is_busy(self) -> bool:
        return bool(self._attempts or self._jobs.running() or self._jobs.has_waiting())

    def stop_job(self, id: str) -> None:
        for claim, (attempt, _) in list(self._attempts.items()):
            if claim.id == id:
                attempt.stop()

    def tidy(self) -> None:
        """Removes what dead processes have left."""
        if not self._root.is_dir():
            return

        with file_lock(self._root.with_suffix(".lock")):
            for folder in filter(_is_abandoned, self._root.iterdir()):
                if all(kill_marked(scratch.name) for scratch in folder.iterdir()):
                    _remove(folder)

    def close(self) -> None:
        with self._mutex:
            self._is_closed = True
            running = list(self._attempts.values())

        for attempt, _ in running:
            attempt.stop()
        for _, thread in running:
            thread.join()

        if self._lock is not None:
            _remove(self._folder)
            os.close(self._lock)

    def _work(self, claim: Claim, attempt: Attempt) -> None:
        try:
            attempt.run()
        except Exception:  # `_recover` then finds the job without a worker
            log.exception("The worker of %s failed", claim.id)
        finally:
            with self.ended:
                self.ended.notify_all()

            _remove(self._folder / claim.attempt)
            with self._mutex:
                del self._attempts[claim]
            self.wake.set()

    def _recover(self) -> None:
        long_ago = to_micros(self._clock.now()) - LEASE_SECONDS * 10**6

        for claim, worker, seen_at in self._jobs.running():
            home, _, folder = worker.partition("/")

            if worker == self._name:
                is_dead = claim not in self._attempts
            elif home == self._home:
                is_dead = _is_abandoned(self._root / folder)
            else:
                is_dead = seen_at < long_ago

            if is_dead and kill_marked(claim.attempt):
                log.warning("The worker of %s has died", claim.id)
                self._jobs.requeue(claim)

    def _lock_folder(self) -> int:
        if self._lock is None:
            with file_lock(self._root.with_suffix(".lock")):
                self._root.mkdir(mode=0o700, exist_ok=True)
                self._folder.mkdir(mode=0o700)
                self._lock = os.open(self._folder, os.O_RDONLY)
                lock_descriptor(self._lock)

        return self._lock


def _is_abandoned(folder: Path) -> bool:
    try:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    except FileNotFoundError:
        return True
    except NotADirectoryError:
        return False

    try:
        return lock_descriptor(descriptor, blocking=False)
    finally:
        os.close(descriptor)


def _remove(folder: Path) -> None:
    try:
        shutil.rmtree(folder)
    except FileNotFoundError:
        pass
    except (OSError, RecursionError) as error:
        log.warning("Cannot remove %s: %s", folder, error)
