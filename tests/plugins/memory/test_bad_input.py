import pytest

from bethink import InvalidInputError

NOTE = {"eventType": "note", "content": "Text"}
TEN_MIB = 10 * 1024 * 1024


def nested(depth):
    value = 1
    for _ in range(depth):
        value = [value]
    return value


@pytest.mark.parametrize(
    ("request_", "expected"),
    [
        ({"content": "Text"}, "eventType is required"),
        ({"eventType": "note"}, "content is required"),
        ({**NOTE, "domain": "x"}, "Unknown field domain; choose from"),
        ({**NOTE, "type": "x"}, "Unknown field type; did you mean eventType?"),
        ({**NOTE, "content": [5]}, "content must be a string, not a list"),
        ({**NOTE, "content": ""}, "content must not be empty"),
        ({**NOTE, "content": " \n"}, "content must not be blank"),
        ({**NOTE, "tags": {"a": 1}}, "tags must be a list, not an object"),
        ({**NOTE, "tags": ["a", None]}, "tags[1] must be a string, not null"),
        ({**NOTE, "key": "a\0b"}, "key must not be blank or hold control characters"),
        ({**NOTE, "key": "k" * 513}, "key is too long: the limit is 512"),
        ({**NOTE, "key": "password=hunter22"}, "key looks like it holds a secret"),
        ({**NOTE, "importance": 101}, "importance must be at most 100"),
        ({**NOTE, "importance": True}, "importance must be a number, not a boolean"),
        ({**NOTE, "scope": "world"}, "scope must be one of global, project"),
        ({**NOTE, "timestamp": "yesterday"}, "timestamp must be an ISO 8601 date or time"),
        ({**NOTE, "timestamp": "2025-01-01T25:00:00"}, "hour must be in 0..23"),
        ({**NOTE, "timestamp": "0001-01-01T00:00:00+05:00"}, "timestamp must lie between"),
        ({**NOTE, "content": "x" * (TEN_MIB + 1)}, "Memory size exceeds limit"),
        ({**NOTE, "content": "é" * (TEN_MIB // 2 + 1)}, "Memory size exceeds limit"),
        ({**NOTE, "value": "x" * TEN_MIB}, "Memory size exceeds limit"),
        ({**NOTE, "metadata": {"a": "x" * 300_000}}, "metadata may take 256 KiB"),
        ({**NOTE, "value": nested(65)}, "value is nested deeper than 64 levels"),
        ({**NOTE, "value": nested(100_000)}, "value is nested deeper than 64 levels"),
        ({**NOTE, "value": float("nan")}, "value holds nan, which is not a JSON number"),
        ({**NOTE, "value": {1: 2}}, "value has an object key that is not a string"),
        ({**NOTE, "value": b"bytes"}, "value holds a bytes, which is not JSON"),
        ({**NOTE, "content": "half \ud83d"}, "content is not valid Unicode"),
        ({**NOTE, "files": ["/etc/passwd"]}, "files: /etc/passwd is not a path inside the project"),
        ({**NOTE, "files": ["a/../../b"]}, "is not a path inside the project"),
        ([NOTE], "The request must be a JSON object"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_capture_is_explained_and_changes_nothing(store, request_, expected):
    with pytest.raises(InvalidInputError) as raised:
        store.call("memory.capture", request_)

    assert expected in str(raised.value)
    assert store.call("system.status")["storedMemories"] == 0
    assert store.call("project.list")["items"] == []


def test_the_limits_themselves_are_allowed(store):
    content = "word " * (TEN_MIB // 5)

    assert store.get(store.remember(content).id).content == content
    assert store.get(store.remember("Deep", value=nested(64)).id).value == nested(64)


@pytest.mark.parametrize(
    ("operation", "request_", "expected"),
    [
        ("memory.search", {}, "query is required"),
        ("memory.search", {"query": " "}, "query must not be blank"),
        ("memory.search", {"query": "a", "limit": 1001}, "limit must be at most 1000"),
        ("memory.list", {"filters": {"tag": []}}, "Unknown field filters.tag; did you mean tags?"),
        ("memory.list", {"filters": {"since": "May"}}, "filters.since must be an ISO 8601 date"),
        ("memory.list", {"filters": {"tiers": ["x"]}}, "filters.tiers[0] must be one of cold, hot"),
        ("memory.list", {"filters": {"metadata": {"a": {"$like": 1}}}}, "has no operator $like"),
        ("memory.list", {"filters": {"metadata": {"a": {"$in": 1}}}}, "a.$in must be a list"),
        ("memory.list", {"filters": {"metadata": {"a": [1]}}}, "use $in"),
        ("memory.list", {"filters": {"metadata": {"a": {"$gt": None}}}}, "numbers or all strings"),
        ("memory.list", {"cursor": "nonsense"}, "cursor must be the `next` of a page"),
        ("memory.get", {}, "id or key is required"),
        ("memory.forget", {"id": "a", "key": "b"}, "give id or key, not both"),
        ("memory.update", {"id": "a"}, "Nothing to update"),
    ],
)
def test_other_bad_requests_are_explained(store, operation, request_, expected):
    with pytest.raises(InvalidInputError) as raised:
        store.call(operation, request_)

    assert expected in str(raised.value)
