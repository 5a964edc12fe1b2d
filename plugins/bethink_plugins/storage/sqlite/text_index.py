"""The `TextIndex` contract on FTS5."""

from collections.abc import Sequence

import msgspec

from bethink.contracts.indexes import terms_in_space
from bethink.contracts.storage import Storage

# Terms arrive tokenised, so the tokeniser only splits on spaces. Positions are never asked for.
_SCHEMA = r"""
    CREATE VIRTUAL TABLE IF NOT EXISTS index_fts USING fts5(
        terms, content = '', contentless_delete = 1, detail = none,
        tokenize = "ascii tokenchars '!#$%&()*+,-./:;<=>?@[\]^_`{|}~'"
    );
    CREATE VIRTUAL TABLE IF NOT EXISTS index_fts_vocabulary USING fts5vocab(index_fts, row);
"""
_LAST_CHARACTER = "\U0010ffff"


class Fts5Index:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage

        if not has_index(storage):
            storage.execute(_SCHEMA)

    def put(self, id: int, space: int, terms: Sequence[str]) -> None:
        self._storage.execute(
            "INSERT OR REPLACE INTO index_fts (rowid, terms) VALUES (?, ?)",
            [id, " ".join(terms_in_space(space, terms))],
        )

    def remove(self, ids: Sequence[int]) -> None:
        self._storage.execute("DELETE FROM index_fts WHERE rowid IN ?", [list(ids)])

    def clear(self) -> None:
        self._storage.execute("INSERT INTO index_fts (index_fts) VALUES ('delete-all')")

    def ids(self, low: int, high: int) -> Sequence[int]:
        sql = "SELECT rowid FROM index_fts WHERE rowid BETWEEN ? AND ?"
        return [id for (id,) in self._storage.query(sql, [low, high])]

    def count(self, space: int, terms: Sequence[str]) -> list[int]:
        keys = terms_in_space(space, terms)
        sql = "SELECT term, doc FROM index_fts_vocabulary WHERE term IN ?"
        counts = dict[str, int](self._storage.query(sql, [keys]))
        return [counts.get(key, 0) for key in keys]

    def postings(self, space: int, terms: Sequence[str], limit: int) -> list[Sequence[int]]:
        # One JSON array a term crosses into Python far faster than a row for each id.
        rows = self._storage.query(
            """
            SELECT (
                SELECT json_group_array(id) FROM (
                    SELECT rowid AS id FROM index_fts WHERE index_fts MATCH wanted.value
                    ORDER BY rowid DESC LIMIT ?
                )
            ) FROM json_each(?) AS wanted
            """,
            [limit, ['"' + key.replace('"', '""') + '"' for key in terms_in_space(space, terms)]],
        )
        return [msgspec.json.decode(ids) for (ids,) in rows]

    def complete(self, space: int, prefix: str, limit: int) -> list[str]:
        [start] = terms_in_space(space, [prefix])
        rows = self._storage.query(
            "SELECT term FROM index_fts_vocabulary WHERE term >= ? AND term < ? LIMIT ?",
            [start, start + _LAST_CHARACTER, limit],
        )
        return [term.partition("|")[2] for (term,) in rows]


def drop_index(storage: Storage) -> None:
    """Switched off, the index would otherwise keep the words of memories that are forgotten."""
    if has_index(storage):
        storage.execute("DROP TABLE IF EXISTS index_fts_vocabulary; DROP TABLE IF EXISTS index_fts")


def has_index(storage: Storage) -> bool:
    return bool(storage.query("SELECT 1 FROM sqlite_schema WHERE name = 'index_fts_vocabulary'"))
