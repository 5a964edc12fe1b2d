"""Nothing that a search excludes may crowd out what it should find."""

import pytest

from tests.helpers.hits import capture_all, contents

FAR = [f"Shed note {n}: oil the {tool}" for n, tool in enumerate(["saw", "axe", "hoe"] * 4)]


@pytest.mark.slow
def test_4100_nearer_vectors_in_another_project_take_no_place(store):
    capture_all(store, ["Kittens purr"] * 4100, project="other")
    capture_all(store, FAR)
    store.settle()

    found = contents(store.recall("a happy cat", limit=12))

    assert sorted(found) == sorted(FAR)


@pytest.mark.parametrize("wanted", [12, 1600], ids=["narrow", "wide"])
@pytest.mark.slow
def test_filters_apply_before_the_cut(store, wanted):
    capture_all(store, ["Kittens purr"] * 4100)
    capture_all(store, ["Oil the saw"] * wanted + ["The lion roars"], tags=["shed"])
    store.settle()

    for query in ("a happy cat", "kittens lion"):
        found = contents(store.recall(query, filters={"tags": ["shed"]}))
        assert found == ["The lion roars"] + ["Oil the saw"] * 9


@pytest.mark.parametrize(
    ("test", "expected"),
    [
        (3, [3]),
        ({"$in": [1, 4, 9]}, [1, 4]),
        ({"$gt": 1, "$lte": 3}, [2, 3]),
        ("3", []),
    ],
    ids=str,
)
@pytest.mark.sql
def test_metadata_filters_take_equality_choices_and_ranges(store, test, expected):
    for number in range(5):
        store.remember(f"Release note {number}", metadata={"sprint": number})

    hits = store.recall("release", filters={"metadata": {"sprint": test}})

    assert sorted(hit.metadata["sprint"] for hit in hits) == expected


def test_a_filter_that_is_too_wide_to_list_is_checked_for_each_candidate(store, monkeypatch):
    monkeypatch.setattr("bethink_plugins.memory.search.candidates._NARROW_FILTER", 2)
    capture_all(store, ["Kittens purr"] * 5)
    capture_all(store, FAR, tags=["shed"])

    found = contents(store.recall("a happy cat", filters={"tags": ["shed"]}, limit=20))

    assert sorted(found) == sorted(FAR)


def test_a_neighbour_that_the_filter_excludes_is_no_hit(store):
    for day in range(8):
        store.remember(f"Where did you hike on day {day}?", author="asker", session_id="chat")
        store.remember(f"Up to ridge number {day}", author="walker", session_id="chat")

    hits = store.recall("where did they hike?", filters={"author": "asker"}, limit=50)

    assert [hit.author for hit in hits] == ["asker"] * 8
