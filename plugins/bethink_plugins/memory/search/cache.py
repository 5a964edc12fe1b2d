"""Caches recent search results until the store changes."""

import threading

import msgspec
from cachetools import TTLCache

from bethink import Clock, Hit

# What an entry costs beyond its bytes: the tuple, the expiry and the dictionaries' slots.
_OVERHEAD = 300


class SearchCache:
    """Least recently used. The revision is in the database, so every process's writes count."""

    def __init__(self, clock: Clock, capacity: int, seconds: float) -> None:
        self.capacity = capacity
        self._lock = threading.Lock()
        # Each entry is its size and its hits: encoded, so that no caller can alter another's.
        self._entries: TTLCache[bytes, tuple[int, bytes]] = TTLCache(
            capacity, seconds, lambda: clock.now().timestamp(), getsizeof=lambda entry: entry[0]
        )
        self._revision = self._hits = self._misses = 0
        self._last_lookup = 0.0

    def status(self) -> dict[str, float]:
        with self._lock:
            held = {"entries": len(self._entries), "bytes": self._entries.currsize}
            return held | {"hits": self._hits, "misses": self._misses}

    def get(self, key: bytes, revision: int) -> list[Hit] | None:
        with self._lock, self._entries.timer as now:
            # A clock that was set back would keep the entries alive for that much longer.
            if revision != self._revision or now < self._last_lookup:
                self._entries.clear()
            self._revision, self._last_lookup = revision, now

            if (entry := self._entries.get(key)) is None:
                self._misses += 1
                return None

            self._hits += 1

        return msgspec.json.decode(entry[1], type=list[Hit])

    def put(self, key: bytes, revision: int, hits: list[Hit]) -> None:
        """`revision` is the one that was read before the search began."""
        encoded = msgspec.json.encode(hits)
        size = len(key) + len(encoded) + _OVERHEAD

        with self._lock:
            if revision == self._revision and size <= self.capacity:
                self._entries[key] = size, encoded
