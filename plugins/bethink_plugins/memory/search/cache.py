"""Remembers recent answers for as long as the store stays as it was."""

import threading
from collections import OrderedDict
from datetime import datetime, timedelta
from typing import NamedTuple

import msgspec

from bethink import Clock, Hit

# What an entry costs beyond its bytes: the tuple, the time and the dictionary's slot.
_OVERHEAD = 300


class _Entry(NamedTuple):
    # Encoded, so that its size is known and no caller can alter another's hits.
    hits: bytes
    stored_at: datetime


class AnswerCache:
    """Least recently used. The revision is in the database, so every process's writes count."""

    def __init__(self, clock: Clock, capacity: int, seconds: float) -> None:
        self._clock = clock
        self._capacity = capacity
        self._lifetime = timedelta(seconds=seconds)
        self._lock = threading.Lock()
        self._entries: OrderedDict[bytes, _Entry] = OrderedDict()
        self._revision = 0
        self._size = self._hits = self._misses = 0

    def status(self) -> dict[str, int]:
        return {
            "entries": len(self._entries),
            "bytes": self._size,
            "hits": self._hits,
            "misses": self._misses,
        }

    def get(self, key: bytes, revision: int) -> list[Hit] | None:
        with self._lock:
            if revision != self._revision:
                self._entries.clear()
                self._revision, self._size = revision, 0

            entry = self._entries.get(key)
            if entry is None or not self._is_fresh(entry):
                self._misses += 1
                return None

            self._hits += 1
            self._entries.move_to_end(key)

        return msgspec.json.decode(entry.hits, type=list[Hit])

    def put(self, key: bytes, revision: int, hits: list[Hit]) -> None:
        """`revision` is the one that was read before the search began."""
        entry = _Entry(msgspec.json.encode(hits), self._clock.now())

        with self._lock:
            if revision != self._revision or _cost(key, entry) > self._capacity:
                return

            if expired := self._entries.pop(key, None):
                self._size -= _cost(key, expired)

            self._entries[key] = entry
            self._size += _cost(key, entry)

            while self._size > self._capacity:
                self._size -= _cost(*self._entries.popitem(last=False))

    def _is_fresh(self, entry: _Entry) -> bool:
        return entry.stored_at <= self._clock.now() < entry.stored_at + self._lifetime


def _cost(key: bytes, entry: _Entry) -> int:
    return len(key) + len(entry.hits) + _OVERHEAD
