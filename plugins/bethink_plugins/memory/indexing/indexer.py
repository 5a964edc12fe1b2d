"""Changes a record and its keyword and vector indexes together."""

import threading
import time
from collections import Counter
from dataclasses import dataclass, field

from bethink import Memory, Storage
from bethink_plugins.memory.indexing.keywords import KeywordIndex
from bethink_plugins.memory.indexing.vectors import VectorIndexer
from bethink_plugins.memory.records.repository import MemoryRepository, StoredMemory
from bethink_plugins.memory.schema import bump_revision
from bethink_plugins.memory.text.fields import embedding_text, other_keywords


@dataclass
class Indexer:
    """The `*_record` methods run inside the caller's transaction."""

    storage: Storage
    records: MemoryRepository
    keywords: KeywordIndex
    vectors: VectorIndexer
    work_arrived: threading.Event = field(default_factory=threading.Event)

    def insert_record(
        self, space: int, memory: Memory, terms: Counter[str] | None = None
    ) -> StoredMemory:
        """`terms` are the content's, if they were counted before the transaction began."""
        stored = self.records.insert(space, memory)
        if stored.searchable:
            self.keywords.put(stored, terms)
            self._embed_later(stored.seq)

        return stored

    def save_record(
        self, old: StoredMemory, memory: Memory, terms: Counter[str] | None = None
    ) -> None:
        new = old._replace(memory=memory)
        self.records.save(new)
        bump_revision(self.storage)

        if not new.searchable:
            self._unindex(old.seq)
            return

        if not old.searchable or _keyword_inputs(old) != _keyword_inputs(new):
            self.keywords.put(new, terms)
        if not old.searchable or embedding_text(old.memory) != embedding_text(new.memory):
            self.vectors.remove([new.seq])
            self._embed_later(new.seq)

    def reuse_vectors(self, new: StoredMemory, others: list[StoredMemory]) -> None:
        """For a record that was just inserted, from the first of the others with the same text."""
        text = embedding_text(new.memory)
        for other in others:
            if embedding_text(other.memory) == text and self.vectors.copy(
                other.seq, new.seq, new.space
            ):
                return

    def move_record(self, old: StoredMemory, space: int, memory: Memory) -> StoredMemory:
        self._unindex(old.seq)
        self.records.save(moved := StoredMemory(old.seq, space, memory))
        if moved.searchable:
            self.keywords.put(moved)
            self._embed_later(moved.seq)

        return moved

    def delete_record(self, seq: int) -> None:
        self._unindex(seq)
        self.records.delete(seq)

    def rebuild(self, *, embed: bool) -> None:
        """Queue every memory for both indexes. Vectors are reused, unless `embed` says not to."""
        with self.storage.transaction():
            self.keywords.reset()

            if embed:
                self.vectors.reset()
            else:
                self.vectors.outbox.reset()

            self.storage.after_commit(self.work_arrived.set)

    def step(self) -> bool:
        return self.keywords.rebuild_step() or self.vectors.step()

    def _unindex(self, seq: int) -> None:
        self.keywords.remove([seq])
        self.vectors.remove([seq])
        bump_revision(self.storage)

        # Should this fail, the vector is already out of reach, and the worker tries again.
        self.storage.after_commit(self.vectors.outbox.flush)

    def _embed_later(self, seq: int) -> None:
        self.vectors.jobs.add([seq])
        self.storage.after_commit(self._note_arrival)

    def _note_arrival(self) -> None:
        self.vectors.last_write = time.monotonic()
        self.work_arrived.set()


def _keyword_inputs(stored: StoredMemory) -> tuple[str, str, str | None]:
    return stored.memory.content, other_keywords(stored.memory), stored.memory.session_id
