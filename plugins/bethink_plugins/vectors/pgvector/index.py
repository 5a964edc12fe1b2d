"""The `VectorIndex` contract on pgvector."""

from collections.abc import Sequence

import msgspec
from packaging.version import Version

from bethink import StorageError, UnavailableError
from bethink.contracts.embedding import Floats
from bethink.contracts.storage import WritesConcurrently

# The first with half-precision vectors.
_OLDEST_VERSION = Version("0.7")
_WIDEST_INDEXED = 4000

# A space of no more vectors is compared in full, which is exact and about as fast as HNSW.
_SMALL_SPACE = 5000
# HNSW filters only what it has found, so other spaces can crowd this one out of a narrow search.
_SEARCH_WIDTHS = (200, 1000)


class PgvectorIndex:
    """Half-precision vectors, searched by inner product, which for unit vectors is the cosine."""

    def __init__(self, storage: WritesConcurrently) -> None:
        self._storage = storage
        # The extension's schema is not on the search path.
        self._extension = _install_extension(storage)
        self._large_spaces: set[int] = set()

    def reset(self, generation: str, dimensions: int) -> None:
        with self._storage.transaction():
            self._storage.execute(
                f"""
                DROP TABLE IF EXISTS index_vec, index_vec_generation;
                CREATE TABLE index_vec_generation (name TEXT NOT NULL);
                CREATE TABLE index_vec (
                    id INTEGER PRIMARY KEY,
                    space INTEGER NOT NULL,
                    vector {self._extension}.halfvec({dimensions:d}) NOT NULL
                );
                CREATE INDEX index_vec_by_space ON index_vec (space);
                """
            )
            if dimensions <= _WIDEST_INDEXED:
                self._storage.execute(
                    "CREATE INDEX index_vec_by_nearness ON index_vec"
                    f" USING hnsw (vector {self._extension}.halfvec_ip_ops)"
                )

            self._storage.execute("INSERT INTO index_vec_generation VALUES (?)", [generation])

    def generation(self) -> str | None:
        sql = "SELECT 1 FROM pg_tables WHERE schemaname = current_schema AND tablename = ?"
        if not self._storage.query(sql, ["index_vec"]):
            return None

        rows = self._storage.query("SELECT name FROM index_vec_generation")
        return rows[0][0] if rows else None

    def add(self, ids: Sequence[int], spaces: Sequence[int], vectors: Floats) -> None:
        # Linking into the graph takes milliseconds a vector, which no capture should wait for.
        self._storage.execute_concurrently(
            f"""
            INSERT INTO index_vec SELECT id, space, vector::{self._extension}.halfvec
            FROM unnest(?::bigint[], ?::bigint[], string_to_array(?, ';'))
                AS given (id, space, vector)
            ORDER BY id ON CONFLICT DO NOTHING
            """,
            [list(ids), list(spaces), ";".join(map(_as_text, vectors))],
        )

    def remove(self, ids: Sequence[int]) -> None:
        self._storage.execute_concurrently("DELETE FROM index_vec WHERE id IN ?", [list(ids)])

    def ids(self, low: int, high: int) -> Sequence[int]:
        sql = "SELECT id FROM index_vec WHERE id BETWEEN ? AND ?"
        return [id for (id,) in self._storage.query(sql, [low, high])]

    def nearest(self, vector: Floats, spaces: Sequence[int], k: int) -> list[tuple[int, float]]:
        text = _as_text(vector)
        found = [hit for space in spaces for hit in self._nearest_in(space, text, k)]
        return sorted(found, key=lambda hit: -hit[1])[:k]

    def _nearest_in(self, space: int, vector: str, k: int) -> list[tuple[int, float]]:
        distance = f"vector OPERATOR({self._extension}.<#>) ?::{self._extension}.halfvec"

        # A search of the graph returns no more than its width.
        widths = sorted({max(width, k) for width in _SEARCH_WIDTHS if k <= _SEARCH_WIDTHS[-1]})

        for width in widths if self._is_large(space) else ():
            with self._storage.snapshot():
                self._storage.query(
                    "SELECT set_config('hnsw.ef_search', ?, true),"
                    " set_config('enable_sort', 'off', true)",
                    [str(width)],
                )
                rows = self._storage.query(
                    f"SELECT id, {distance} FROM index_vec WHERE space = ? ORDER BY 2 LIMIT ?",
                    [vector, space, k],
                )

            if len(rows) == k:
                return [(id, -product) for id, product in rows]

        # Negated, the distance is of no use to the graph.
        return self._storage.query(
            f"SELECT id, -({distance}) FROM index_vec WHERE space = ? ORDER BY 2 DESC LIMIT ?",
            [vector, space, k],
        )

    def _is_large(self, space: int) -> bool:
        sql = "SELECT 1 FROM index_vec WHERE space = ? OFFSET ? LIMIT 1"
        if space not in self._large_spaces and self._storage.query(sql, [space, _SMALL_SPACE]):
            self._large_spaces.add(space)

        return space in self._large_spaces


def _install_extension(storage: WritesConcurrently) -> str:
    """Returns its schema, quoted for SQL."""
    sql = "SELECT extnamespace::regnamespace::text, extversion FROM pg_extension WHERE extname = ?"

    if not storage.query(sql, ["vector"]):
        try:
            storage.execute("CREATE EXTENSION IF NOT EXISTS vector SCHEMA public")
        except StorageError as error:
            if not storage.query(sql, ["vector"]):  # or else another store's server was quicker
                raise UnavailableError(
                    f"pgvector cannot be switched on ({error}); install it on that server, and"
                    " have a superuser run CREATE EXTENSION vector in this database"
                ) from error

    [(schema, version)] = storage.query(sql, ["vector"])
    if Version(version) < _OLDEST_VERSION:
        raise UnavailableError(
            f"pgvector {version} is too old; install 0.7 or later and run ALTER EXTENSION vector"
            " UPDATE"
        )

    return str(schema)


def _as_text(vector: Floats) -> str:
    return msgspec.json.encode(vector.astype(float).round(6).tolist()).decode()
