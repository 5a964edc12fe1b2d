"""The `TextIndex` contract on a GIN index of tsvectors."""

from collections.abc import Sequence

import msgspec

from bethink.contracts.indexes import terms_in_space
from bethink.contracts.storage import Storage

# GIN cannot count or list its terms, so the vocabulary does. Its list of pending entries is off,
# as every search would have to read through it.
_SCHEMA = """
    CREATE TABLE IF NOT EXISTS index_fts (id INTEGER NOT NULL, terms tsvector NOT NULL);
    CREATE INDEX IF NOT EXISTS index_fts_by_id ON index_fts (id);
    CREATE INDEX IF NOT EXISTS index_fts_by_term ON index_fts USING gin (terms)
        WITH (fastupdate = off);
    CREATE TABLE IF NOT EXISTS index_fts_vocabulary (
        term TEXT PRIMARY KEY,
        documents INTEGER NOT NULL
    );
"""
# A tsvector holds 1 MB at most, so a very long document takes several rows.
_TERMS_PER_ROW = 2000
_LAST_CHARACTER = "\U0010ffff"


class TsvectorIndex:
    """Terms arrive tokenised and become lexemes as they are; no dictionary is involved."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage

        if storage.query("SELECT to_regclass('index_fts_vocabulary')") == [(None,)]:
            storage.execute(_SCHEMA)

    def put(self, id: int, space: int, terms: Sequence[str]) -> None:
        keys = terms_in_space(space, list(dict.fromkeys(terms)))
        self.remove([id])

        for start in range(0, len(keys) or 1, _TERMS_PER_ROW):
            self._storage.execute(
                """
                WITH added AS (
                    INSERT INTO index_fts VALUES (?, array_to_tsvector(?::text[]))
                    RETURNING terms
                )
                INSERT INTO index_fts_vocabulary AS known
                SELECT unnest(tsvector_to_array(terms)), 1 FROM added
                ON CONFLICT (term) DO UPDATE SET documents = known.documents + 1
                """,
                [id, keys[start : start + _TERMS_PER_ROW]],
            )

    def remove(self, ids: Sequence[int]) -> None:
        gone = self._storage.execute(
            """
            WITH removed AS (DELETE FROM index_fts WHERE id IN ? RETURNING terms)
            SELECT term, count(*) FROM removed, unnest(tsvector_to_array(terms)) AS term
            GROUP BY term
            """,
            [list(ids)],
        )
        if not gone:
            return

        self._storage.execute_many(
            "UPDATE index_fts_vocabulary SET documents = documents - ? WHERE term = ?",
            [(documents, term) for term, documents in gone],
        )
        self._storage.execute(
            "DELETE FROM index_fts_vocabulary WHERE term IN ? AND documents <= 0",
            [[term for term, _ in gone]],
        )

    def clear(self) -> None:
        self._storage.execute("DELETE FROM index_fts; DELETE FROM index_fts_vocabulary")

    def ids(self, low: int, high: int) -> Sequence[int]:
        sql = "SELECT DISTINCT id FROM index_fts WHERE id BETWEEN ? AND ?"
        return [id for (id,) in self._storage.query(sql, [low, high])]

    def count(self, space: int, terms: Sequence[str]) -> list[int]:
        keys = terms_in_space(space, terms)
        sql = "SELECT term, documents FROM index_fts_vocabulary WHERE term IN ?"
        counts = dict[str, int](self._storage.query(sql, [keys]) if keys else [])
        return [counts.get(key, 0) for key in keys]

    def postings(self, space: int, terms: Sequence[str], limit: int) -> list[Sequence[int]]:
        # "+ 0" keeps the planner from walking all ids in order, in the hope of early matches.
        rows = self._storage.query(
            """
            SELECT array_to_json(ARRAY(
                SELECT id FROM index_fts WHERE terms @@ lexeme::tsquery
                ORDER BY id + 0 DESC LIMIT ?
            ))::text
            FROM unnest(?::text[]) WITH ORDINALITY AS wanted (lexeme, place) ORDER BY place
            """,
            [limit, [_as_lexeme(key) for key in terms_in_space(space, terms)]],
        )
        return [msgspec.json.decode(ids) for (ids,) in rows]

    def complete(self, space: int, prefix: str, limit: int) -> list[str]:
        [start] = terms_in_space(space, [prefix])
        rows = self._storage.query(
            "SELECT term FROM index_fts_vocabulary WHERE term >= ? AND term < ?"
            " ORDER BY term LIMIT ?",
            [start, start + _LAST_CHARACTER, limit],
        )
        return [term.partition("|")[2] for (term,) in rows]


def _as_lexeme(term: str) -> str:
    return "'" + term.replace("\\", "\\\\").replace("'", "''") + "'"
