from datetime import timedelta

import pytest

from bethink import Projects, Storage
from bethink.contracts.memory import Listing
from bethink.validation import convert
from bethink_plugins.memory.records.filters import FilterCompiler
from bethink_plugins.memory.records.reader import listing_query
from tests.helpers.hits import capture_all, contents


@pytest.fixture
def filled(store):
    store.remember(
        "a",
        event_type="fix",
        tags=["x", "y"],
        files=["src/cart.py::total"],
        session_id="s1",
        author="agent",
        importance=90,
        timestamp="2025-01-01T00:00:00Z",
        metadata={"n": 1, "env": "prod", "ok": True, "due": "2025-05-01", "big": 2**60 + 1},
    )
    store.remember(
        "b",
        tags=["x"],
        files=["src/cart.pyi"],
        importance=10,
        timestamp="2025-02-01T00:00:00+02:00",
        metadata={"n": 2.5, "env": ["dev", "test"], "ok": "true", "by": {"team": "ops"}},
    )
    store.remember("c", timestamp="2025-03-01T00:00:00Z", metadata={"n": "1", "big": 2**60})
    return store


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"eventType": "fix"}, "a"),
        ({"eventType": ["fix", "note"]}, "abc"),
        ({"tags": ["x"]}, "ab"),
        ({"tags": ["x", "y"]}, "a"),
        ({"files": ["src/cart.py"]}, "a"),
        ({"files": ["src/cart.py::other"]}, ""),
        ({"files": ["src/"]}, "ab"),
        ({"sessionId": "s1"}, "a"),
        ({"author": "agent"}, "a"),
        ({"since": "2025-01-31T22:00:00Z"}, "bc"),
        ({"until": "2025-01-31T21:59:59Z"}, "a"),
        ({"minImportance": 50}, "ac"),
        ({"maxImportance": 0}, ""),
        ({"tiers": ["cold", "hot"]}, ""),
        ({"metadata": {"n": 1}}, "a"),
        ({"metadata": {"n": "1"}}, "c"),
        ({"metadata": {"ok": True}}, "a"),
        ({"metadata": {"big": 2**60}}, "c"),
        ({"metadata": {"env": "test"}}, "b"),
        ({"metadata": {"by.team": "ops"}}, "b"),
        ({"metadata": {"by": {"team": "ops"}}}, "b"),
        ({"metadata": {"n": {"$in": [2.5, "1"]}}}, "bc"),
        ({"metadata": {"n": {"$in": []}}}, ""),
        ({"metadata": {"n": {"$gt": 1, "$lte": 2.5}}}, "b"),
        ({"metadata": {"due": {"$lt": "2025-06"}}}, "a"),
        ({"metadata": {"n": {"$gte": 1}, "env": "prod"}}, "a"),
        ({"metadata": {"'; DROP TABLE memories; --": "%"}}, ""),
    ],
    ids=str,
)
@pytest.mark.sql
def test_a_filter_means_the_same_to_list_and_search(filled, filters, expected):
    listed = filled.list(filters=filters).items
    found = filled.recall("letter", filters=filters)

    assert "".join(sorted(contents(listed))) == "".join(sorted(contents(found))) == expected


@pytest.mark.parametrize("order", ["asc", "desc"])
@pytest.mark.parametrize("sort", ["time", "importance"])
@pytest.mark.sql
def test_pages_cover_everything_once_in_order(store, fake_clock, sort, order):
    for number in range(11):
        fake_clock.advance(seconds=number % 2)
        scope = "global" if number % 3 == 0 else "project"
        store.remember(f"{number:02}", importance=number // 2 / 3, scope=scope)

    page = store.list(sort=sort, order=order, limit=4)
    seen = contents(page.items)
    while page.next:
        page = store.list(sort=sort, order=order, limit=4, cursor=page.next)
        seen += contents(page.items)

    assert seen == sorted((f"{number:02}" for number in range(11)), reverse=order == "desc")


@pytest.mark.slow
def test_a_tag_that_most_memories_have_filters_too(store):
    capture_all(store, ["Tagged"] * 2100, tags=["common"])
    store.remember("Untagged")

    assert contents(store.list(limit=2, filters={"tags": ["common"]}).items) == ["Tagged"] * 2


@pytest.mark.parametrize(
    ("request_", "index"),
    [
        ({}, "memories_by_time"),
        ({"cursor": "time:desc:5:5"}, "memories_by_time"),
        ({"sort": "importance", "filters": {"minImportance": 80}}, "memories_by_importance"),
        ({"filters": {"since": "2025-01-01T00:00:00Z"}}, "memories_by_time"),
        ({"filters": {"eventType": "fix"}}, "memories_by_type"),
        ({"filters": {"tiers": ["hot"]}}, "memories_by_tier"),
        ({"filters": {"sessionId": "s"}}, "memories_by_session"),
        ({"filters": {"gitBranch": "b"}}, "memories_by_branch"),
        ({"filters": {"author": "a"}}, "memories_by_author"),
        ({"filters": {"tags": ["rare"]}}, "INTEGER PRIMARY KEY"),
    ],
    ids=str,
)
def test_sqlite_lists_from_an_index(bethink_instance, request_, index):
    host = bethink_instance.host
    request = convert(request_, Listing)
    condition = compiled(host, request.filters)
    sql, params = listing_query(request, condition, 1, "me")

    plan = [row[3] for row in host.use(Storage).query(f"EXPLAIN QUERY PLAN {sql}", params)]

    assert plan[0].startswith("SEARCH m USING")
    assert index in plan[0]


def compiled(host, filters):
    return FilterCompiler(host.use(Storage), host.use(Projects)).compile(filters, host.caller())


@pytest.mark.slow
def test_sqlite_checks_a_common_value_by_memory_and_not_by_range(open_bethink):
    store = open_bethink('embedder = "none"')
    capture_all(store, ["A note"] * 2000, metadata={"ticket": 5})
    request = convert({"filters": {"metadata": {"ticket": {"$gte": 1}}}}, Listing)
    condition = compiled(store.host, request.filters)
    sql, params = listing_query(request, condition, 1, "me")

    plan = store.host.use(Storage).query(f"EXPLAIN QUERY PLAN {sql}", params)

    assert "memory_facets_by_memory (seq=?)" in plan[-1][3]


def test_activity_counts_each_period_by_origin(store, fake_clock):
    for hours_ago, origin in [
        (0, "hook"),
        (23, "hook"),
        (24, "hook"),
        (71, "import"),
        (72, "hook"),
    ]:
        store.remember("x", origin=origin, timestamp=fake_clock.now() - timedelta(hours=hours_ago))
    store.as_caller(user="another").remember("Theirs", private=True)

    counts = store.call("memory.activity", {"periods": 3})["byOrigin"]

    assert (counts["hook"], counts["import"]) == ([0, 1, 2], [1, 0, 0])
    assert counts["deliberate"] == [0, 0, 0]


def test_the_trail_can_be_left_out(store):
    finding = store.remember("A finding").id
    store.remember("Read cart.py", event_type="file_read", origin="hook")

    assert len(store.list().items) == 2
    assert [memory.id for memory in store.list(include_trail=False).items] == [finding]
