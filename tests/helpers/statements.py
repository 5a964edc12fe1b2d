"""Finds a few tests that, between them, run all the SQL that the fast tests run.

On SQLite, each fast test leaves a record of its statements in pytest's cache. A statement counts
again for each type that a parameter takes, and for returning rows or none, because that is where
PostgreSQL is stricter.
"""

import hashlib
import zlib
from collections import Counter

import pytest

from bethink_plugins.storage.sqlite.storage import SqliteStorage

# Opening a new store on PostgreSQL takes as long as this many statements.
_COST_OF_A_STORE = 500


@pytest.fixture(autouse=True)
def recorded_statements(request):
    if request.config.getoption("postgres") or not request.node.get_closest_marker("fast"):
        yield
        return

    seen, run, run_many = Counter(), SqliteStorage._run, SqliteStorage.execute_many

    def run_and_record(storage, connection, sql, params=()):
        rows = run(storage, connection, sql, params)
        seen[sql, _types(params), bool(rows)] += 1
        return rows

    def run_many_and_record(storage, sql, rows):
        run_many(storage, sql, rows := list(rows))
        seen.update((sql, _types(params), False) for params in rows)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(SqliteStorage, "_run", run_and_record)
        patch.setattr(SqliteStorage, "execute_many", run_many_and_record)
        yield

    uses = {
        zlib.crc32(repr((sql, detail)).encode())
        for sql, types, has_rows in list(seen)
        for detail in (has_rows, *enumerate(types))
    }
    request.config.cache.set(_key(request.node), [seen.total(), list(uses)])


def covering(chosen, candidates, cache):
    """The candidates that must join the chosen tests. One that has no record always does."""
    records = {item: cache.get(_key(item), None) for item in [*chosen, *candidates]}
    covered = {use for item in chosen if records[item] for use in records[item][1]}
    left = {item: set(records[item][1]) - covered for item in candidates if records[item]}
    needed = [item for item in candidates if not records[item]]

    while left := {item: uses for item, uses in left.items() if uses}:
        best = max(left, key=lambda item: len(left[item]) / (_COST_OF_A_STORE + records[item][0]))
        needed.append(best)
        left = {item: uses - left[best] for item, uses in left.items()}

    return needed


def _types(params):
    return tuple("empty" if value == [] else type(value) for value in params)


def _key(item):
    return f"statements/{hashlib.sha256(item.nodeid.encode()).hexdigest()}"
