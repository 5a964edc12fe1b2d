"""Empties the spool, oldest event first, in one process at a time."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from bethink import BethinkError, DeadlineError, Host, StorageError, UnavailableError, causes
from bethink.paths import open_private
from bethink_plugins.agents.capture.events import HookEvent
from bethink_plugins.agents.capture.ingestion import Ingestion
from bethink_support.agents.spool import Spool
from bethink_support.server.link import try_lock

log = logging.getLogger(__name__)

_MOST_REJECTED = 100
_ABANDONED_SECONDS = 3600


class SpoolDrain:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._spool = Spool(host.home.path)
        self._ingestion = host.use(Ingestion)

    def drain(self, seconds: float) -> int:
        """Returns how many events it took in."""
        if not self._spool.waiting():
            return 0

        # An edit may have excluded a project. The process that has read it will do the work.
        if self._host.home.read_config() != self._host.config_text:
            return 0

        deadline, done = time.monotonic() + seconds, 0

        with self._turn_to_drain(deadline) as ours:
            for path in self._spool.waiting() if ours else ():
                self._take_in(Path(path))
                done += 1
                if time.monotonic() > deadline:
                    break

        return done

    def tidy(self) -> None:
        """A hook that was killed leaves a part of a file."""
        for path in self._spool.waiting(".part"):
            with suppress(FileNotFoundError):
                if os.path.getmtime(path) < time.time() - _ABANDONED_SECONDS:
                    os.remove(path)

    def _take_in(self, path: Path) -> None:
        try:
            event = msgspec.json.decode(path.read_bytes(), type=HookEvent)
            with causes.because_of(event.causes):
                self._ingestion.ingest(event)
        except (DeadlineError, StorageError, UnavailableError):
            raise  # the store's fault, so the event waits
        except Exception as error:
            self._reject(path, error)
        else:
            path.unlink()

    def _reject(self, path: Path, error: Exception) -> None:
        """Set aside, so that it holds up no other."""
        expected = isinstance(error, BethinkError | msgspec.DecodeError)
        log.error("Rejected the event %s: %s", path, error, exc_info=None if expected else error)
        self._spool.note_failure(f"an event was rejected ({error})")

        path.rename(path.with_suffix(".rejected"))
        for old in self._spool.waiting(".rejected")[:-_MOST_REJECTED]:
            os.remove(old)

    @contextmanager
    def _turn_to_drain(self, deadline: float) -> Iterator[bool]:
        with open(self._host.home.path / "spool.lock", opener=open_private) as lock:
            while not (ours := try_lock(lock.fileno())) and time.monotonic() < deadline:
                time.sleep(0.002)

            yield ours
