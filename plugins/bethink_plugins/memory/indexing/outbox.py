"""Carries passages to the vector index, which may live outside the database's transactions."""

import secrets
import threading
from collections.abc import Callable, Sequence

from bethink import Storage, UnavailableError, VectorIndex
from bethink_plugins.memory.schema import bump_revision, read_state, write_state

_BATCH = 500


class VectorOutbox:
    """The passages table has every vector, so the index can be refilled without the model."""

    def __init__(self, storage: Storage, index: Callable[[], VectorIndex], backend: str) -> None:
        self._storage = storage
        self.index = index  # opening it may import numpy
        self.backend = backend
        self._lock = threading.Lock()

    def queue(self, passages: Sequence[int], *, removal: bool) -> None:
        self._storage.execute_many(
            "INSERT INTO index_outbox VALUES (?, ?) ON CONFLICT DO NOTHING",
            [(int(removal), passage) for passage in passages],
        )

    def waiting(self, limit: int) -> int:
        sql = "SELECT 1 FROM index_outbox WHERE removal = 0 LIMIT ?"
        return len(self._storage.query(sql, [limit]))

    def has_removals(self) -> bool:
        return bool(self._storage.query("SELECT 1 FROM index_outbox WHERE removal = 1 LIMIT 1"))

    def reset(self) -> None:
        """Inside a transaction: queue every passage for an index that is about to be emptied."""
        write_state(self._storage, vectors=self.backend, generation=secrets.token_hex(8))
        self._storage.execute("DELETE FROM index_outbox")
        self._storage.execute("INSERT INTO index_outbox SELECT 0, id FROM index_passages")
        bump_revision(self._storage)

    def prepare_index(self) -> str | None:
        """Empty an index of another generation. Returns its own, once a model has been used."""
        state = read_state(self._storage)
        if "dimensions" not in state:
            return None

        # Taking the store back would have two processes rebuild it in turn, without end.
        if state["vectors"] != self.backend:
            raise UnavailableError(
                f"Another process has switched this store's vectors to {state['vectors']};"
                " restart this one"
            )

        index = self.index()
        if index.generation() != state["generation"]:
            # The write lock keeps two processes from emptying it in turn.
            with self._storage.transaction():
                state = read_state(self._storage)
                if index.generation() != state["generation"]:
                    self.reset()
                    state = read_state(self._storage)
                    index.reset(state["generation"], int(state["dimensions"]))

        return state["generation"]

    def flush(self) -> bool:
        """Deliver one batch, removals first. False when there was nothing."""
        if not self._storage.query("SELECT 1 FROM index_outbox LIMIT 1"):
            return False

        with self._lock:
            generation = self.prepare_index()
            rows = self._storage.query(
                "SELECT removal, passage FROM index_outbox ORDER BY removal DESC LIMIT ?", [_BATCH]
            )
            removed = [passage for removal, passage in rows if removal]
            added = [passage for removal, passage in rows if not removal]

            if removed:
                self.index().remove(removed)
            delivered = self._add(added) if added else []

            with self._storage.transaction():
                # A rebuild has begun meanwhile, and wants these again for the emptied index.
                if generation and generation != read_state(self._storage)["generation"]:
                    return True

                for removal, passages in ((1, removed), (0, added)):
                    sql = "DELETE FROM index_outbox WHERE removal = ? AND passage IN ?"
                    self._storage.execute(sql, [removal, passages])

                # Another process may have removed one of these just before it arrived.
                select = "SELECT id FROM index_passages WHERE id IN ?"
                kept = self._storage.query(select, [delivered])
                self.queue(list(set(delivered) - {id for (id,) in kept}), removal=True)
                bump_revision(self._storage)

        return True

    def _add(self, passages: list[int]) -> list[int]:
        from bethink_plugins.memory.indexing.encoding import unpack_vectors

        sql = "SELECT id, space, vector FROM index_passages WHERE id IN ?"
        if not (rows := self._storage.query(sql, [passages])):
            return []

        ids, spaces, blobs = zip(*rows, strict=True)
        self.index().add(ids, spaces, unpack_vectors(blobs))
        return list(ids)
