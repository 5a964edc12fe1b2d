"""Empties the spool, oldest event first, in one process at a time."""

import logging
import os
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec
from filelock import Timeout

from bethink import BethinkError, DeadlineError, StorageError, UnavailableError, causes
from bethink.home import Home
from bethink_plugins.agents.capture.events import HookEvent, SpooledInjection
from bethink_plugins.agents.capture.ingestion import Ingestion
from bethink_support.agents.spool import INJECTION_SUFFIX, Spool
from bethink_support.files.locks import file_lock

log = logging.getLogger(__name__)

_MOST_REJECTED = 100
_ABANDONED_SECONDS = 3600
_NOTED_SECONDS = 30 * 86_400


@dataclass(eq=False)
class SpoolDrain:
    home: Home
    # The config file as this process read it.
    config_text: str
    spool: Spool
    ingestion: Ingestion

    def run(self, seconds: float) -> int:
        """Returns how many events it stored."""
        if not self.spool.waiting():
            return 0

        # An edit may have excluded a project. The process that has read it will do the work.
        if self.home.read_config() != self.config_text:
            return 0

        deadline, done = time.monotonic() + seconds, 0

        # On a timeout, another process is draining. A negative one would wait for ever.
        with suppress(Timeout), file_lock(self.home.path / "spool.lock", max(seconds, 0)):
            for path in self.spool.waiting():
                self._ingest(Path(path))
                done += 1
                if time.monotonic() > deadline:
                    break

        return done

    def tidy(self) -> None:
        """Remove the partial files that killed hooks have left, and the notes of old sessions."""
        lifetimes = dict.fromkeys(self.spool.waiting(".part"), _ABANDONED_SECONDS)
        for folder in (self.spool.starts_folder, self.spool.postponed_folder):
            lifetimes |= dict.fromkeys(map(str, Path(folder).glob("*")), _NOTED_SECONDS)

        for path, seconds in lifetimes.items():
            with suppress(FileNotFoundError):
                if os.path.getmtime(path) < time.time() - seconds:
                    os.remove(path)

    def _ingest(self, path: Path) -> None:
        try:
            self._store(path)
        except (DeadlineError, StorageError, UnavailableError):
            raise  # the store's fault, so the event waits
        except Exception as error:
            self._reject(path, error)
        else:
            path.unlink()

    def _store(self, path: Path) -> None:
        if path.name.endswith(INJECTION_SUFFIX):
            spooled = msgspec.json.decode(path.read_bytes(), type=SpooledInjection)
            self.ingestion.record_injection(spooled.user, spooled.injection)
            return

        event = msgspec.json.decode(path.read_bytes(), type=HookEvent)
        with causes.because_of(event.causes):
            self.ingestion.ingest(event)

    def _reject(self, path: Path, error: Exception) -> None:
        """Set the event aside, so that it holds up no other."""
        expected = isinstance(error, BethinkError | msgspec.DecodeError)
        log.error("Rejected the event %s: %s", path, error, exc_info=None if expected else error)
        self.spool.note_failure(f"an event was rejected ({error})")

        path.rename(path.with_suffix(".rejected"))
        for old in self.spool.waiting(".rejected")[:-_MOST_REJECTED]:
            os.remove(old)
