"""Requests as models and shell scripts send them."""

import json
from datetime import date

import pytest

from bethink import InvalidInputError
from tests.helpers.hits import contents


@pytest.fixture
def store(start):
    return start('embedder = "none"')


@pytest.mark.parametrize(
    ("field", "sent", "stored"),
    [
        ("tags", "a, b", ["a", "b"]),
        ("tags", "['a', 'b c']", ["a", "b c"]),
        ("tags", "[a, b]", ["a", "b"]),
        ("tags", '["a", "b,c"]', ["a", "b,c"]),
        ("tags", "two words", ["two words"]),
        ("tags", [2024, "a,b"], ["2024", "a,b"]),
        ("tags", 7, ["7"]),
        ("tags", "", []),
        ("files", "[id].tsx", ["[id].tsx"]),
        ("files", '["a,b.py"]', ["a,b.py"]),
        ("importance", "61", 61),
        ("private", "False", False),
        ("system", "true", True),
        ("metadata", '{"n": "3"}', {"n": "3"}),
        ("metadata", "null", {}),
        ("key", 42, "42"),
        ("scope", None, "project"),
        ("supersedes", "null", []),
        ("content", 61, "61"),
        ("content", "61", "61"),
        ("content", '["a"]', '["a"]'),
        ("summary", "null", "null"),
        ("value", '{"a": 1}', '{"a": 1}'),
    ],
)
def test_a_clear_meaning_is_accepted_and_text_stays_text(store, field, sent, stored):
    id = store.call("memory.capture", {"eventType": "note", "content": "tabs", field: sent})["id"]

    assert store.call("memory.get", {"id": id})[field] == stored


def test_filters_and_batches_are_read_alike(store):
    items = [{"eventType": kind, "content": f"tabs {kind}", "tags": "a,b"} for kind in "xyz"]
    store.call("memory.captureBatch", {"items": json.dumps(items)})
    filters = {"eventType": "x, y", "tags": "b", "minImportance": "1", "since": ""}

    assert len(store.recall("tabs", filters=json.dumps(filters), limit=3.0)) == 2
    assert len(store.recall("tabs", limit="1", explain=None)) == 1


def test_null_clears_only_what_can_be_null(store):
    id = store.remember("tabs", summary="indent", tags=["a"]).id

    memory = store.update(id, summary=None, tags=None, content=None)

    assert (memory.summary, memory.tags, memory.content) == (None, ["a"], "tabs")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"limit": 3.5}, "limit must be a whole number, not a fraction"),
        ({"limit": True}, "limit must be a whole number"),
        ({"limit": "many"}, "limit must be a whole number"),
        ({"query": None}, "query must be a string, not null"),
        ({"limt": 3}, "did you mean limit"),
        ({"filters": '{"tag": "a"}'}, "filters.tag; did you mean tags"),
        ({"filters": "{'tags': 1}"}, "filters looks like JSON, but is not valid"),
        ({"filters": '{"metadata":' * 70 + "1" + "}" * 70}, "nested deeper"),
        ({"filters": {"tags": "['a', b c]"}}, "filters.tags looks like JSON"),
        ({"filters": {"files": "a.py, b.py"}}, "filters.files has a comma"),
        ({"filters": {"minImportance": "NaN"}}, "filters.minImportance holds nan"),
        ({"filters": {"until": "01/02/2024"}}, "filters.until must be an ISO 8601 date"),
        ({"filters": {"since": "2024"}}, "filters.since must be an ISO 8601 date"),
        ({"filters": {"since": 20240102}}, "filters.since must be an ISO 8601"),
        ({"filters": {"since": "2024-02-30"}}, "filters.since .*day"),
    ],
)
def test_an_unclear_value_is_refused_with_its_field_and_the_cause(store, fields, message):
    with pytest.raises(InvalidInputError, match=message):
        store.call("memory.search", {"query": "tabs", **fields})


@pytest.mark.parametrize(("zone", "offset"), [("<+14>-14", "+14:00"), ("<-08>8", "-08:00")])
def test_a_date_is_the_whole_local_day(store, time_zone, zone, offset):
    time_zone(zone)
    for moment in ("03T23:59:59", "04T00:00:00", "04T23:59:59.5", "05T00:00:00"):
        store.remember(moment, timestamp=f"2025-09-{moment}{offset}")

    def listed(**filters):
        return contents(store.list(filters=filters, order="asc").items)

    assert listed(since="2025-09-04", until=date(2025, 9, 4)) == ["04T00:00:00", "04T23:59:59.5"]
    assert listed(until="2025-09-04 00:00") == ["03T23:59:59", "04T00:00:00"]
    assert len(listed(since="0001-01-01", until="9999-12-31")) == 4
