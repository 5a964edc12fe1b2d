import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from bethink.contracts.host import Host
from bethink.contracts.storage import Migration, Storage
from bethink.errors import DeadlineError, StorageError
from bethink.testing.suites.base import Opener, Suite

_CREATE = Migration(
    "create",
    """
    -- What's a ? doing in a comment?
    CREATE TABLE items (id INTEGER PRIMARY KEY, text TEXT, number REAL, data BLOB);
    CREATE INDEX items_by_text ON items (text) WHERE text IS NOT NULL;
    """,
)
_ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n"


class _AbortError(Exception):
    pass


def _add(storage: Storage, *ids: int) -> None:
    storage.execute_many("INSERT INTO items (id) VALUES (?)", [[id] for id in ids])


def _ids(storage: Storage) -> list[int]:
    return [id for (id,) in storage.query("SELECT id FROM items ORDER BY id")]


class StorageSuite(Suite):
    @pytest.fixture
    def storage(self, host: Host) -> Storage:
        storage = host.use(Storage)
        storage.migrate({"suite": [_CREATE]})
        return storage

    @pytest.fixture
    def other(self, storage: Storage, open_again: Opener) -> Storage:
        return open_again().host.use(Storage)

    def test_values_come_back_as_they_went_in(self, storage: Storage) -> None:
        rows = [
            (-(2**63), "", 0.1 + 0.2, b""),
            (0, None, None, None),
            (2**63 - 1, "'; -- ? %s $1 \\ é 記憶 🙂", 1e-300, bytes(range(256)) * 5000),
        ]
        storage.execute_many("INSERT INTO items VALUES (?, ?, ?, ?)", rows)

        assert storage.query("SELECT * FROM items ORDER BY id") == rows

    def test_literals_are_not_mistaken_for_parameters(self, storage: Storage) -> None:
        sql = "SELECT 'a ? IN ? 100% TEXT', CAST(? AS TEXT), CAST(? AS INTEGER) % 4"

        assert storage.query(sql, ["b", 2**40 + 1]) == [("a ? IN ? 100% TEXT", "b", 1)]

    def test_lists_are_parameters(self, storage: Storage) -> None:
        awkward = 'a,"b"\\{}'
        rows = [(1, awkward, 0.5), (2, "NULL", 1e20), (2**40, "c", 3)]
        storage.execute_many("INSERT INTO items (id, text, number) VALUES (?, ?, ?)", rows)

        def matching(test: str, values: object) -> list[int]:
            found = storage.query(f"SELECT id FROM items WHERE {test} ORDER BY id", [values])
            return [id for (id,) in found]

        assert matching("id IN ?", [2**40, *range(2, 70_000)]) == [2, 2**40]
        assert matching("text IN ?", [awkward, "NULL"]) == [1, 2]
        assert matching("number IN ?", [1e20, 3]) == [2, 2**40]
        assert matching("text IN ?", []) == []
        assert matching("id not in ?", (True,)) == [2, 2**40]

    def test_text_sorts_by_code_point(self, storage: Storage) -> None:
        texts = ["b", "B", "a b", "ab", "é", "_", "z"]
        storage.execute_many("INSERT INTO items (id, text) VALUES (?, ?)", enumerate(texts))

        assert [t for (t,) in storage.query("SELECT text FROM items ORDER BY 1")] == sorted(texts)

    def test_sums_are_plain_numbers(self, storage: Storage) -> None:
        _add(storage, 1, 2)
        [(total, mean)] = storage.query("SELECT sum(id), avg(id) FROM items")

        assert [(total, type(total)), (mean, type(mean))] == [(3, int), (1.5, float)]

    def test_an_upsert_returns_its_row(self, storage: Storage) -> None:
        sql = (
            "INSERT INTO items (id, number) VALUES (1, ?) ON CONFLICT (id)"
            " DO UPDATE SET number = items.number + excluded.number RETURNING number"
        )

        assert [storage.execute(sql, [2]), storage.execute(sql, [3])] == [[(2,)], [(5,)]]

    def test_a_failed_batch_leaves_nothing(self, storage: Storage) -> None:
        with pytest.raises(StorageError):
            _add(storage, 1, 2, 1)

        _add(storage, 3)
        assert _ids(storage) == [3]

    def test_a_nested_transaction_fails_alone(self, storage: Storage) -> None:
        with storage.transaction():
            _add(storage, 1)
            with pytest.raises(StorageError), storage.transaction():
                _add(storage, 2, 1)
            _add(storage, 3)

        assert _ids(storage) == [1, 3]

    def test_an_outer_failure_undoes_the_inner_transaction(self, storage: Storage) -> None:
        with suppress(_AbortError), storage.transaction():
            with storage.transaction():
                _add(storage, 1)
            raise _AbortError

        assert _ids(storage) == []

    def test_a_caught_error_never_loses_a_write_in_silence(self, storage: Storage) -> None:
        committed = []

        with suppress(StorageError):
            with storage.transaction():
                _add(storage, 1)
                with suppress(StorageError):
                    storage.execute("INSERT INTO items (id) VALUES (1)")
            committed = [1]

        assert _ids(storage) == committed

    def test_actions_wait_for_the_commit(self, storage: Storage, other: Storage) -> None:
        seen: list[object] = []

        with storage.transaction():
            _add(storage, 1)
            storage.after_commit(lambda: seen.append(_ids(other)))

            with suppress(_AbortError), storage.transaction():
                storage.after_commit(lambda: seen.append("rolled back"))
                raise _AbortError

            assert (seen, _ids(other)) == ([], [])

        assert seen == [[1]]

    def test_a_transaction_belongs_to_its_thread(self, storage: Storage) -> None:
        with ThreadPoolExecutor() as threads, storage.transaction():
            _add(storage, 1)
            assert (_ids(storage), threads.submit(_ids, storage).result()) == ([1], [])

    def test_a_snapshot_sees_one_moment(self, storage: Storage, other: Storage) -> None:
        with storage.snapshot():
            assert _ids(storage) == []
            _add(other, 1)
            assert _ids(storage) == []

        assert _ids(storage) == [1]

    def test_writers_take_turns(self, storage: Storage, other: Storage) -> None:
        def append(writer: Storage) -> None:
            with writer.transaction():
                _add(writer, len(_ids(writer)))

        with ThreadPoolExecutor(12) as threads:
            list(threads.map(append, [storage, other] * 40))

        assert _ids(storage) == list(range(80))

    def test_no_row_is_claimed_twice(self, storage: Storage, other: Storage) -> None:
        _add(storage, *range(200))
        sql = """
            UPDATE items SET text = 'taken' WHERE id IN (
                SELECT id FROM items WHERE text IS NULL ORDER BY id LIMIT ? FOR UPDATE SKIP LOCKED
            ) RETURNING id
        """

        with ThreadPoolExecutor(4) as threads:
            claims = list(threads.map(lambda worker: worker.claim(sql, [5]), [storage, other] * 25))

        assert sorted(id for rows in claims for (id,) in rows) == list(range(200))
        assert max(map(len, claims)) == 5

    def test_a_deadline_stops_a_query_and_nothing_after_it(self, storage: Storage) -> None:
        with pytest.raises(DeadlineError), storage.deadline(time.monotonic() + 0.1):
            storage.query(_ENDLESS)

        with storage.transaction():
            _add(storage, 1)
            with pytest.raises(DeadlineError), storage.transaction(), storage.deadline(1):
                storage.query(_ENDLESS)
            _add(storage, 2)

        assert _ids(storage) == [1, 2]

    def test_a_migration_runs_once_among_processes(self, storage: Storage, other: Storage) -> None:
        seed = Migration("seed", "INSERT INTO items (id) SELECT count(*) FROM items")

        with ThreadPoolExecutor(4) as threads:
            list(threads.map(lambda s: s.migrate({"suite": [_CREATE, seed]}), [storage, other] * 2))

        assert _ids(storage) == [0]

    def test_a_failed_migration_is_named_and_undone(self, storage: Storage) -> None:
        broken = Migration("broken", "CREATE TABLE half (id INTEGER); SELECT * FROM absent")

        with pytest.raises(StorageError, match="migration broken of the plugin suite"):
            storage.migrate({"suite": [_CREATE, broken]})

        assert "half" not in storage.tables()

    def test_a_store_with_an_unknown_migration_is_refused(self, storage: Storage) -> None:
        with pytest.raises(StorageError, match="newer version"):
            storage.migrate({"suite": []})

    def test_tables_can_be_listed_and_scanned(self, storage: Storage) -> None:
        _add(storage, *range(1200))

        with storage.snapshot():
            for _ in range(2):
                pages = storage.scan("SELECT id FROM items ORDER BY id")
                assert [id for page in pages for (id,) in page] == list(range(1200))

        assert list(storage.tables().items())[-1] == ("items", ["id", "text", "number", "data"])

    def test_writes_outlive_a_close(self, storage: Storage, open_again: Opener) -> None:
        _add(storage, 1)
        storage.close()

        with pytest.raises(StorageError):
            _ids(storage)

        assert _ids(open_again().host.use(Storage)) == [1]
