"""The `VectorIndex` contract on sqlite-vec."""

import threading
from collections.abc import Sequence
from operator import itemgetter

import numpy as np

from bethink.contracts.embedding import Floats
from bethink.contracts.storage import Storage
from bethink.errors import StorageError, UnavailableError
from bethink_plugins.vectors.sqlite_vec.sketch import Sketch

# `arrival` only ever grows, so a process can fetch just the rows that are new to its sketches.
_SCHEMA = """
    CREATE TABLE IF NOT EXISTS index_vec (
        arrival INTEGER PRIMARY KEY AUTOINCREMENT,
        id INTEGER NOT NULL UNIQUE,
        space INTEGER NOT NULL,
        vector BLOB NOT NULL
    );
    CREATE INDEX IF NOT EXISTS index_vec_by_space ON index_vec (space, arrival);
    CREATE TABLE IF NOT EXISTS index_vec_generation (name TEXT NOT NULL);
    DELETE FROM index_vec_generation WHERE NOT EXISTS (SELECT 1 FROM index_vec);
"""
_STATE = "SELECT (SELECT name FROM index_vec_generation), (SELECT max(arrival) FROM index_vec)"
_SHORTEST_LIST = 40
_PAGE = 2048


class SqliteVecIndex:
    """A sketch shortlists, and sqlite-vec measures the exact distances.

    The vectors are in a plain table: a vec0 table caps k, and is slow to read by id.
    """

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._lock = threading.Lock()
        self._sketched_generation: str | None = None
        self._sketches: dict[int, Sketch] = {}
        self._last_arrival: dict[int, int] = {}

        tables = ["index_vec", "index_vec_generation"]
        if len(storage.query("SELECT 1 FROM sqlite_schema WHERE name IN ?", [tables])) < 2:
            storage.execute(_SCHEMA)

    def reset(self, generation: str, dimensions: int) -> None:
        with self._storage.transaction():
            self._storage.execute("DELETE FROM index_vec; DELETE FROM index_vec_generation")
            self._storage.execute("INSERT INTO index_vec_generation VALUES (?)", [generation])

    def generation(self) -> str | None:
        rows = self._storage.query("SELECT name FROM index_vec_generation")
        return rows[0][0] if rows else None

    def add(self, ids: Sequence[int], spaces: Sequence[int], vectors: Floats) -> None:
        self._storage.execute_many(
            "INSERT OR IGNORE INTO index_vec (id, space, vector) VALUES (?, ?, vec_f32(?))",
            zip(ids, spaces, (row.tobytes() for row in vectors.astype("<f4")), strict=True),
        )

    def remove(self, ids: Sequence[int]) -> None:
        self._storage.execute("DELETE FROM index_vec WHERE id IN ?", [list(ids)])

    def ids(self, low: int, high: int) -> Sequence[int]:
        sql = "SELECT id FROM index_vec WHERE id BETWEEN ? AND ?"
        return [id for (id,) in self._storage.query(sql, [low, high])]

    def nearest(self, vector: Floats, spaces: Sequence[int], k: int) -> list[tuple[int, float]]:
        try:
            return self._nearest(vector, spaces, k)
        except (StorageError, ValueError, TypeError) as error:
            misshapen = "typeof(vector) != 'blob' OR length(vector) != ?"
            select = f"SELECT 1 FROM index_vec WHERE {misshapen} LIMIT 1"
            if not self._storage.query(select, [4 * len(vector)]):
                raise

            # Of no generation, it is emptied and filled again.
            self._storage.execute("DELETE FROM index_vec_generation")
            raise UnavailableError("The vector index was damaged, and is being rebuilt") from error

    def _nearest(self, vector: Floats, spaces: Sequence[int], k: int) -> list[tuple[int, float]]:
        sketches = self._current_sketches(spaces)
        found = [hit for sketch in sketches for hit in self._nearest_in(sketch, vector, k)]
        return sorted(found, key=itemgetter(1), reverse=True)[:k]

    def _nearest_in(self, sketch: Sketch, vector: Floats, k: int) -> list[tuple[int, float]]:
        while True:
            with self._lock:
                shortlist = sketch.shortlist(vector, max(2 * k, _SHORTEST_LIST))

            rows = self._storage.query(
                "SELECT id, 1 - vec_distance_cosine(vector, ?), arrival"
                " FROM index_vec WHERE arrival IN ?",
                [vector.astype("<f4").tobytes(), shortlist],
            )

            if len(rows) < len(shortlist):
                with self._lock:
                    sketch.discard(list(set(shortlist) - {arrival for _, _, arrival in rows}))
            if len(rows) >= min(0.9 * len(shortlist), sketch.size):
                return [(id, cosine) for id, cosine, _ in rows]

    def _current_sketches(self, spaces: Sequence[int]) -> list[Sketch]:
        # The lock comes first, so that no sketch is ahead of the snapshot that is read.
        with self._lock:
            [state] = self._storage.query(_STATE)
            if any(self._is_behind(space, *state) for space in spaces):
                with self._storage.snapshot():
                    self._update(spaces)

            return [self._sketches[space] for space in spaces if space in self._sketches]

    def _is_behind(self, space: int, generation: str | None, latest: int | None) -> bool:
        return (
            generation != self._sketched_generation
            or self._last_arrival.get(space, -1) < (latest or 0)
            or (space in self._sketches and _is_outgrown(self._sketches[space]))
        )

    def _update(self, spaces: Sequence[int]) -> None:
        [(generation, latest)] = self._storage.query(_STATE)
        if generation != self._sketched_generation:
            self._sketched_generation = generation
            self._sketches.clear()
            self._last_arrival.clear()

        for space in spaces:
            self._catch_up(space)
            self._last_arrival[space] = max(latest or 0, self._last_arrival[space])

    def _catch_up(self, space: int) -> None:
        sketch = self._sketches.get(space)

        # A centre that was taken from a handful of vectors is taken again as the space grows.
        if sketch is None or _is_outgrown(sketch):
            self._last_arrival[space] = 0
            if (sample := self._sample(space)) is None:
                self._sketches.pop(space, None)
                return
            sketch = self._sketches[space] = Sketch(sample)

        while rows := self._storage.query(
            "SELECT arrival, vector FROM index_vec WHERE space = ? AND arrival > ?"
            " ORDER BY arrival LIMIT ?",
            [space, self._last_arrival[space], _PAGE],
        ):
            arrivals, blobs = zip(*rows, strict=True)
            sketch.add(np.array(arrivals), _stack(blobs))
            self._last_arrival[space] = arrivals[-1]

    def _sample(self, space: int) -> Floats | None:
        """Vectors from all over the space."""
        rows = self._storage.query(
            "SELECT vector FROM index_vec WHERE arrival IN"
            " (SELECT arrival FROM index_vec WHERE space = ?"
            " ORDER BY arrival * 7919 % 10007 LIMIT ?)",
            [space, _PAGE],
        )
        return _stack([blob for (blob,) in rows]) if rows else None


def _is_outgrown(sketch: Sketch) -> bool:
    return sketch.sample_size < _PAGE and sketch.size > 2 * sketch.sample_size


def _stack(blobs: Sequence[bytes]) -> Floats:
    return np.frombuffer(b"".join(blobs), "<f4").reshape(len(blobs), -1)
