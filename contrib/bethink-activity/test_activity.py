import pytest

import bethink_activity


@pytest.fixture
def store(open_bethink):
    config = 'embedder = "none"\nenable = ["activity"]\n[plugins.activity]\ndays = 2'
    return open_bethink(config, plugins={"activity": bethink_activity})


def counts(store, **request):
    return [tuple(item.values()) for item in store.call("activity.report", request)["items"]]


def test_the_last_days_are_counted(store, fake_clock):
    for _ in range(3):
        fake_clock.advance(days=1)
        id = store.remember("Something").id
    store.forget(id)

    assert counts(store) == [
        ("2026-01-18", "memory.captured", 1),
        ("2026-01-18", "memory.forgotten", 1),
        ("2026-01-17", "memory.captured", 1),
    ]


def test_a_merge_adds_the_counts_up(store):
    for project in ("old", "new"):
        store.remember("Something", project=project)

    store.call("project.merge", {"project": "old", "into": "new"})

    assert counts(store, project="new") == [("2026-01-15", "memory.captured", 2)]
