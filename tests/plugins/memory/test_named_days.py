"""A day that a query names comes first."""

from datetime import datetime

import pytest

from tests.helpers.hits import contents

BEFORE, NAMED, AFTER = "Renamed the invoice mailer", "Bought a kettle", "Tuned the cart's index"
WITHOUT_A_MODEL = 'embedder = "none"'


def set_clock(clock, text):
    clock.advance(seconds=(datetime.fromisoformat(text).astimezone() - clock.now()).total_seconds())


@pytest.fixture
def week(start, fake_clock):
    """It is Saturday 5 September."""

    def week(config=WITHOUT_A_MODEL, times=("12:00", "12:00", "12:00")):
        set_clock(fake_clock, "2026-09-05 18:00")
        store = start(config)
        for text, day, time in zip((BEFORE, NAMED, AFTER), "345", times, strict=True):
            store.remember(text, timestamp=f"2026-09-0{day} {time}")

        store.settle()
        return store

    return week


def capture(store, texts, timestamp):
    items = [{"eventType": "note", "content": text, "timestamp": timestamp} for text in texts]
    store.call("memory.captureBatch", {"items": items})


@pytest.mark.parametrize("config", ["", 'ranker = "weighted"', WITHOUT_A_MODEL])
def test_the_day_comes_first_among_many_that_share_more_words(week, config):
    store = week(config)
    capture(store, [f"What we did: work on step {n}" for n in range(40)], "2026-09-05 09:00")
    store.settle()

    for day in (
        "on 2026-09-04",
        "yesterday",
        "4 September",
        "September 4th 2026",
        "last Friday",
        "a day ago",
    ):
        for query in (day, f"what did we work on {day}?"):
            hits = store.recall(query)
            assert hits[0].content == NAMED, query
            assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)


@pytest.mark.parametrize("zone", ["<+14>-14", "<-11>11"])
def test_the_day_is_the_local_one(week, time_zone, zone):
    time_zone(zone)
    store = week(times=("23:59", "00:00", "00:00"))

    assert contents(store.recall("yesterday")) == [NAMED]
    assert contents(store.recall("today")) == [AFTER]
    assert contents(store.recall("the day before yesterday")) == [BEFORE]


def test_a_cached_answer_does_not_outlive_the_day(week, fake_clock):
    store = week()
    set_clock(fake_clock, "2026-09-05 23:59:59")
    assert contents(store.recall("yesterday")) == [NAMED]

    fake_clock.advance(seconds=2)

    assert contents(store.recall("yesterday")) == [AFTER]


def test_a_full_day_hides_no_memory_that_mentions_it(week):
    store = week()
    capture(store, [f"Moved box {n}" for n in range(30)], "2026-09-04 15:00")
    mentions = ["The certificate expires on 2026-09-04", "The audit is on 4 September"]
    capture(store, [*mentions, "Version 4 came out in September 2025"], "2026-03-01")

    for query in ("2026-09-04", "what happened on Sept 4th?"):
        found = contents(store.recall(query))
        assert found[0].startswith("Moved box")
        assert set(mentions) <= set(found)


def test_the_topic_still_counts(week):
    store = week()
    capture(store, [f"Moved box {n}" for n in range(30)], "2026-09-04 15:00")
    capture(store, ["Redis evicts sessions too early"], "2026-08-01")
    assert store.recall("redis yesterday")[0].content == "Redis evicts sessions too early"

    capture(store, ["Upgraded the operating system of the host that runs Redis"], "2026-09-04")

    assert [text[:8] for text in contents(store.recall("redis yesterday", limit=2))] == [
        "Upgraded",
        "Redis ev",
    ]


def test_filters_and_privacy_still_hold(week):
    store = week()
    store.remember("My salary", timestamp="2026-09-04", private=True)
    store.remember("Another's", timestamp="2026-09-04", project="other")

    assert contents(store.recall("yesterday")) == [NAMED]
    assert store.recall("yesterday", filters={"tags": ["none"]}) == []


@pytest.mark.parametrize(
    ("prompt", "given"),
    [
        ("what did we do yesterday?", [NAMED]),
        ("What did we tackle on Thursday, 3 September?", [BEFORE]),
        ("summarize today's work", [AFTER]),
        ("what did we ship yesterday afternoon", [NAMED]),
        ("what happened between 2026-09-03 and 2026-09-04?", [BEFORE, NAMED]),
        ("show me everything from yesterday", [NAMED]),
        ("what's been done today?", [AFTER]),
        ("the build was fine yesterday but fails now", []),
        ("it worked yesterday", []),
        ("I need this done by Friday", []),
        ("remind me on Friday", []),
        ("what should we do on Friday?", []),
        ("change it to 2026-09-03", []),
        ("that is all for today", []),
        ("today I want to rewrite the login page", []),
    ],
)
def test_a_prompt_is_given_the_day_that_it_asks_about(week, prompt, given):
    text = week("").call("context.inject", {"query": prompt})["text"]

    assert [each for each in (BEFORE, NAMED, AFTER) if each in text] == given


def test_an_agent_is_given_yesterdays_turn_and_not_the_last_one(claude, fake_clock):
    claude("first").turn("Make the invoice mailer retry", "The mailer now retries three times.")
    fake_clock.advance(days=1)
    claude("second").turn(
        "Add an index to the cart table", "The cart table has an index on its owner."
    )

    given = claude("third").prompt("what did we do yesterday?")

    assert ("mailer" in given, "cart" in given) == (True, False)
