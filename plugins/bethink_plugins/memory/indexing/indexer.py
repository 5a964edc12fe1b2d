"""Keeps both sides of the index in step with the records."""

import threading
import time
from collections import Counter

from bethink import Host, Storage
from bethink_plugins.memory.indexing.keywords import KeywordIndex
from bethink_plugins.memory.indexing.vectors import VectorIndexer
from bethink_plugins.memory.records.repository import Stored
from bethink_plugins.memory.schema import note_change
from bethink_plugins.memory.text.fields import meaning_text, other_keywords


class Indexer:
    """`add`, `update` and `remove` run inside the record's transaction."""

    def __init__(self, host: Host) -> None:
        self._storage = host.use(Storage)
        self.keywords = KeywordIndex(host)
        self.vectors = VectorIndexer(host)
        self.work_arrived = threading.Event()

    def add(self, stored: Stored, content_terms: Counter[str] | None = None) -> None:
        if stored.searchable:
            self.keywords.put(stored, content_terms)
            self._embed_later(stored.seq)

    def update(self, old: Stored, new: Stored, content_terms: Counter[str] | None = None) -> None:
        note_change(self._storage)

        if not new.searchable:
            self.remove(old.seq)
        elif not old.searchable:
            self.add(new, content_terms)
        else:
            if _keyword_inputs(old) != _keyword_inputs(new):
                self.keywords.put(new, content_terms)

            if meaning_text(old.memory) != meaning_text(new.memory):
                self.vectors.remove([new.seq])
                self._embed_later(new.seq)

    def remove(self, seq: int) -> None:
        self.keywords.remove([seq])
        self.vectors.remove([seq])
        note_change(self._storage)

        # Should this fail, the vector is already out of reach, and the worker tries again.
        self._storage.after_commit(self.vectors.outbox.flush)

    def rebuild(self, *, embed: bool) -> None:
        """Queue every memory for both indexes. Vectors are reused, unless `embed` says not to."""
        with self._storage.transaction():
            self.keywords.start_over()

            if embed:
                self.vectors.start_over()
            else:
                self.vectors.outbox.start_over()

            self._storage.after_commit(self.work_arrived.set)

    def step(self) -> bool:
        return self.keywords.rebuild_step() or self.vectors.step()

    def _embed_later(self, seq: int) -> None:
        self.vectors.jobs.add([seq])
        self._storage.after_commit(self._note_arrival)

    def _note_arrival(self) -> None:
        self.vectors.last_write = time.monotonic()
        self.work_arrived.set()


def _keyword_inputs(stored: Stored) -> tuple[str, str, str | None]:
    return stored.memory.content, other_keywords(stored.memory), stored.memory.session_id
