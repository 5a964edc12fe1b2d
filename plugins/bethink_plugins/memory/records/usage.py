"""How use changes importance. Reads are gathered in memory and written in batches."""

import threading
from contextlib import ExitStack
from datetime import datetime
from typing import NamedTuple

from bethink import Clock, Memory, Storage
from bethink.clock import to_micros
from bethink_plugins.memory.schema import bump_revision

DEFAULT_IMPORTANCE = 50.0

_KEPT_BY_A_READ = 0.95
_APPLY_READS = """
    UPDATE memories SET
        importance = 100 - (100 - coalesce(earned_importance, importance)) * ?,
        earned_importance = NULL,
        tier = CASE tier WHEN 'cold' THEN 'warm' ELSE tier END,
        access_count = access_count + ?, accessed_at = ?
    WHERE seq = ?
"""


class _Reads(NamedTuple):
    number: int
    last: datetime


def earned(memory: Memory) -> float:
    """A use starts from here, so that its effect does not depend on when fading last ran."""
    return memory.importance if memory.earned_importance is None else memory.earned_importance


def after_update(memory: Memory) -> float:
    return 0.9 * earned(memory) + 10


class ReadCounter:
    def __init__(self, storage: Storage, clock: Clock) -> None:
        self._storage = storage
        self._clock = clock
        self._pending: dict[int, _Reads] = {}
        # Held from reading a row until counting it, so that no flush falls in between.
        self.lock = threading.RLock()

    def count(self, seq: int, memory: Memory) -> None:
        """Count one read, and show in `memory` the earlier ones that are not written yet."""
        if earlier := self._add(seq):
            # i -> 0.95 i + 5 closes a twentieth of the gap to 100 each time.
            memory.importance = 100 - (100 - earned(memory)) * _KEPT_BY_A_READ**earlier.number
            memory.earned_importance = None
            memory.tier = "warm" if memory.tier == "cold" else memory.tier
            memory.access_count += earlier.number
            memory.accessed_at = earlier.last

    def flush(self) -> None:
        if not self._pending:
            return

        # The transaction first, as a caller that is inside one may come here too.
        with ExitStack() as held:
            with self._storage.transaction():
                held.enter_context(self.lock)
                rows = [
                    (_KEPT_BY_A_READ**number, number, to_micros(last), seq)
                    for seq, (number, last) in self._pending.items()
                ]
                self._storage.execute_many(_APPLY_READS, rows)
                bump_revision(self._storage)

            self._pending.clear()

    close = flush

    def _add(self, seq: int) -> _Reads | None:
        """Returns the reads before this one."""
        with self.lock:
            earlier = self._pending.get(seq)
            self._pending[seq] = _Reads(earlier.number + 1 if earlier else 1, self._clock.now())

        return earlier
