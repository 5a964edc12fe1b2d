"""The `Timekeeper` contract. The clock's history is in the store, for all processes."""

import logging
import platform
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import msgspec

from bethink import Clock, Migration, Storage, StorageError
from bethink.clock import to_micros
from bethink_plugins.maintenance.timekeeper.ages import CountedAges
from bethink_plugins.maintenance.timekeeper.history import RECORDED_EVERY, History, Reading

log = logging.getLogger(__name__)

MIGRATION = Migration(
    "create_history", "CREATE TABLE clock_history (id INTEGER PRIMARY KEY, history BLOB NOT NULL)"
)


@dataclass(eq=False)
class StoredTimekeeper:
    storage: Storage
    clock: Clock
    has_records: Callable[[], bool]
    # The latest reading that this process knows to be in the store.
    _recorded: Reading | None = field(default=None, init=False)

    def observe(self) -> None:
        if self._is_recorded():
            return

        try:
            stored = self._stored()
            self._recorded = stored.last if stored else None
            if not self._is_recorded():
                self.record()
        except StorageError as error:  # a full or read-only disk must not stop a search
            log.warning("Cannot record the time: %s", error)

    def record(self) -> None:
        with self.storage.transaction():
            history = self._history()
            self.storage.execute(
                "INSERT INTO clock_history VALUES (1, ?)"
                " ON CONFLICT (id) DO UPDATE SET history = excluded.history",
                [msgspec.json.encode(history)],
            )
            self.storage.after_commit(lambda: setattr(self, "_recorded", history.last))

    def ages(self, *, provisional: bool = False) -> CountedAges:
        history = self._history()
        return CountedAges(history.provisional() if provisional else history)

    def _is_recorded(self) -> bool:
        now, last = self._read(), self._recorded
        return bool(last and not now.step_since(last) and now.clock - last.clock < RECORDED_EVERY)

    def _history(self) -> History:
        if stored := self._stored():
            return stored.until(self._read())

        return History.begin(self._read(), from_the_start=not self.has_records())

    def _stored(self) -> History | None:
        for (data,) in self.storage.query("SELECT history FROM clock_history"):
            try:
                return msgspec.json.decode(data, type=History)
            except (msgspec.DecodeError, TypeError, UnicodeDecodeError) as error:
                log.warning("The clock's history is damaged, and starts anew: %s", error)

        return None

    def _read(self) -> Reading:
        # A fake clock brings its own uptime.
        uptime = getattr(self.clock, "uptime", _uptime)()
        return Reading(to_micros(self.clock.now()), platform.node(), round(uptime * 1e6))


def _uptime() -> float:
    """In seconds, sleep included. Setting the clock does not change it."""
    try:
        with open("/proc/uptime", "rb", buffering=0) as file:
            return float(file.read(64).split()[0])
    except OSError:  # macOS, whose monotonic clock runs on during sleep
        return time.clock_gettime(time.CLOCK_MONOTONIC)
