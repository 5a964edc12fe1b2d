import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from bethink import Storage, StorageError, UnavailableError, VectorIndex
from tests.helpers.hits import capture_all, contents
from tests.helpers.postgres import PASSWORD, Cluster
from tests.helpers.waiting import eventually

pytestmark = pytest.mark.servers

FACT = "Prices are integer cents"

TICKER = """
import os
from bethink import Migration, Storage, Task, hookimpl

@hookimpl
def bethink_migrations():
    yield Migration("create", "CREATE TABLE ticks (task TEXT, pid INTEGER)")

@hookimpl
def bethink_tasks(host):
    def note(task):
        host.use(Storage).execute("INSERT INTO ticks VALUES (?, ?)", [task, os.getpid()])

    yield Task(name="nightly", run=lambda: note("nightly"), every_seconds=86400, exclusive=True)
    yield Task(name="each", run=lambda: note("each"), every_seconds=0.2)
"""


@pytest.fixture
def machines(new_program, postgres_config, tmp_path):
    """Two homes, each with a server of its own, on one database."""
    for name in ("one", "two"):
        (tmp_path / name).mkdir()

    return [
        new_program(tmp_path / name / "home", tmp_path / name / "project", postgres_config)
        for name in ("one", "two")
    ]


def test_two_servers_see_each_others_writes(machines):
    one, two = machines

    def found(program):
        return [hit["content"] for hit in program.call("memory.search", **ask)["items"]]

    ask = {"query": "money", "project": "shop"}
    with ThreadPoolExecutor() as threads:
        assert list(threads.map(found, machines)) == [[], []]

    id = one.call("memory.capture", eventType="note", content=FACT, project="shop")["id"]
    assert found(two) == found(one) == [FACT]

    two.call("memory.forget", id=id, project="shop")
    assert found(one) == []
    assert one.server_pid() != two.server_pid()


def test_a_scheduled_job_runs_on_one_of_two_servers(machines, store):
    for program in machines:
        program.install_plugin("ticker", TICKER)
        program.configure('enable = ["ticker"]')

    with ThreadPoolExecutor() as threads:
        list(threads.map(lambda program: program.call("memory.stats"), machines))

    def ticks(task):
        sql = "SELECT count(*) FROM ticks WHERE task = ? GROUP BY pid"
        return [count for (count,) in store.host.use(Storage).query(sql, [task])]

    eventually(lambda: len(ticks("each")) == 2 and min(ticks("each")) > 3 and ticks("nightly"))
    assert ticks("nightly") == [1]


def test_work_goes_on_after_a_restart_of_the_database(open_bethink):
    with Cluster() as own:
        store = open_bethink(f'storage = "postgres"\nplugins.postgres.url = "{own.url}"')
        store.remember(FACT)
        store.settle()

        for first_use in (store.stats, lambda: store.remember("Cats purr")):
            own.stop()
            own.start()
            first_use()

        own.stop("immediate")
        for _ in range(2):
            with pytest.raises(UnavailableError, match=r"Cannot connect .* check that it runs"):
                store.remember("Refused")

        own.start()
        assert contents(store.recall("money")) == [FACT, "Cats purr"]
        store.close()


def test_a_transaction_whose_connection_breaks_leaves_nothing(start):
    store, other = start(), start().host.use(Storage)
    storage = store.host.use(Storage)

    def interrupted():
        with storage.transaction():
            store.remember("Half done")
            [(pid,)] = storage.query("SELECT pg_backend_pid()")
            other.query("SELECT pg_terminate_backend(?::int, 10000)", [pid])
            store.remember("The other half")

    with pytest.raises(UnavailableError, match="broke"):
        interrupted()

    store.remember(FACT)
    assert contents(store.list().items) == [FACT]


def test_a_claim_passes_over_locked_jobs(start):
    store, other = start(), start().host.use(Storage)
    capture_all(store, ["one", "two", "three"])
    claim = "SELECT seq FROM index_jobs ORDER BY seq FOR UPDATE SKIP LOCKED"

    with other.transaction():
        other.execute("UPDATE index_jobs SET stage = 1 WHERE seq = 2")
        claimed = store.host.use(Storage).claim(
            f"UPDATE index_jobs SET claimed_until = 1 WHERE seq IN ({claim}) RETURNING seq"
        )

    assert sorted(claimed) == [(1,), (3,)]


def test_the_pool_is_reused_and_bounded(start):
    storage = start("plugins.postgres.pool_size = 3").host.use(Storage)

    with ThreadPoolExecutor(12) as threads:
        sql = "SELECT pg_backend_pid() FROM pg_sleep(0.02)"
        backends = {rows[0] for rows in threads.map(storage.query, [sql] * 120)}

    assert 2 <= len(backends) <= 3


def test_hnsw_gives_k_rows_when_another_space_crowds_it(store):
    index, storage = store.host.use(VectorIndex), store.host.use(Storage)
    vectors = np.random.default_rng(0).normal(size=(11_000, 8)).astype(np.float32)
    vectors[:, 0] += np.repeat([4, -4], 5500)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)

    index.reset("first", 8)
    index.add(range(11_000), [1] * 5500 + [2] * 5500, vectors)

    def graph_scans():
        sql = "SELECT pg_stat_get_xact_numscans('index_vec_by_nearness'::regclass)"
        return storage.query(sql)[0][0]

    for query, scans in ((vectors[-1], 1), (vectors[0], 2)):
        with storage.snapshot():
            before = graph_scans()
            found = [id for id, _ in index.nearest(query, [2], 50)]
            assert graph_scans() - before == scans

        assert (len(found), min(found) >= 5500) == (50, True)
        assert np.isin(5500 + np.argsort(-(vectors[5500:] @ query))[:10], found).all()


@pytest.mark.parametrize(
    ("label", "message"),
    [("'Bethink format 99'", "newer version"), ("NULL", "is another program's")],
)
def test_a_schema_that_is_not_ours_to_read_is_refused(start, label, message):
    start().host.use(Storage).execute(f"COMMENT ON TABLE migrations IS {label}")

    with pytest.raises(StorageError, match=message):
        start()


def test_no_password_is_shown(program):
    assert PASSWORD not in json.dumps([program.json("config"), program.json("status")])

    file = program.home / "config.toml"
    file.write_text(file.read_text().replace(PASSWORD, "wrong-guess"))
    refused = program.run("recall", "anything", code=1).stderr

    assert "password authentication failed" in refused
    assert "wrong-guess" not in refused + program.log
    assert refused.count("\n") == 1
