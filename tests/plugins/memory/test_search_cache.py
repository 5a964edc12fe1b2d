import pytest

from tests.helpers.hits import contents


def cache(store):
    return store.call("system.status")["searchCache"]


def is_cached(store, query, **fields):
    before = cache(store)["hits"]
    store.recall(query, **fields)
    return cache(store)["hits"] > before


def stocked(store):
    store.remember("Prices are integer cents", key="money")
    store.settle()
    return store


def test_a_repeated_query_gets_the_same_answer_from_the_cache(store):
    first = stocked(store).recall("money", explain=True)

    assert store.recall("money", explain=True) == first
    assert cache(store)["hits"] == 1


@pytest.mark.parametrize(
    "difference",
    [{"limit": 3}, {"explain": True}, {"project": "other"}, {"filters": {"tags": ["a"]}}],
    ids=str,
)
def test_another_request_is_not_given_the_cached_answer(store, difference):
    stocked(store).recall("money")

    assert not is_cached(store, "money", **difference)


def test_one_users_global_memories_do_not_reach_another_through_the_cache(store):
    store.remember("I keep money in a sock", scope="global")
    assert len(stocked(store).recall("money")) == 2

    assert contents(store.as_caller(user="other").recall("money")) == ["Prices are integer cents"]


@pytest.mark.parametrize(
    ("operation", "fields", "expected"),
    [
        ("forget", {"key": "money"}, []),
        ("update", {"key": "money", "private": True}, []),
        ("update", {"key": "money", "content": "Money is decimal"}, ["Money is decimal"]),
        ("capture", {"eventType": "a", "content": "Euros", "supersedes": "money"}, ["Euros"]),
    ],
    ids=["forget", "hide", "edit", "supersede"],
)
def test_a_write_by_another_process_ends_the_cached_answer(
    store, program, operation, fields, expected
):
    stocked(store).recall("money")
    assert is_cached(store, "money")

    program.call(f"memory.{operation}", **fields)

    assert contents(store.recall("money")) == expected


def test_an_answer_expires(start, fake_clock):
    store = stocked(start("[plugins.memory]\ncache_seconds = 30"))
    store.recall("money")

    fake_clock.advance(seconds=29)
    assert is_cached(store, "money")

    fake_clock.advance(seconds=2)
    assert not is_cached(store, "money")


def test_setting_the_clock_back_does_not_prolong_an_answer(store, fake_clock):
    stocked(store).recall("money")

    fake_clock.advance(hours=-1)

    assert not is_cached(store, "money")
    assert is_cached(store, "money")


def test_the_least_recently_used_answers_make_room(start):
    store = stocked(start("[plugins.memory]\ncache_bytes = 3000"))

    for number in range(20):
        store.recall("money")
        store.recall(f"money {number}")
        assert 0 < cache(store)["bytes"] <= 3000

    assert is_cached(store, "money")
    assert is_cached(store, "money 19")
    assert not is_cached(store, "money 0")


@pytest.mark.parametrize(
    "config", ["[plugins.memory]\ncache_bytes = 0", "[plugins.onnx]\nmodel = './absent'"]
)
def test_nothing_is_kept_when_it_is_off_or_the_answer_has_a_warning(start, config):
    store = start(config)
    store.remember("Prices are integer cents")
    store.recall("cents")
    store.recall("cents")

    assert (cache(store)["entries"], cache(store)["hits"]) == (0, 0)
