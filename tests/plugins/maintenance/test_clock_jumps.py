"""A jump of the clock makes nothing expire, and time that really passes still does."""

import random
from datetime import timedelta

import apsw
import pytest

from bethink import Sessions, Storage
from bethink_plugins.maintenance.timekeeper.ages import CountedAges
from bethink_plugins.maintenance.timekeeper.history import DAY, MINUTE, History, Reading
from tests.helpers.agents import ClaudeCode, in_process
from tests.helpers.hits import contents

CONFIG = 'embedder = "none"\n[plugins.expiry.types]\nscratch = 10\n'
HOUR = 60 * MINUTE


def work(store, name):
    """Leaves one of everything that ages."""
    agent = ClaudeCode(in_process(store), store.project, name)
    agent.prompt(f"Why is the mail of {name} late?")
    agent.run(f"make {name}")
    store.call("capture.drain")
    store.call("chat.add", {"chatId": "c", "role": "user", "content": name})
    store.call("session.create", {"id": f"api-{name}"})
    store.remember(f"Important {name}", importance=79)
    store.remember(f"Scratch {name}", event_type="scratch")


def maintain(store):
    for policy in ("rescore", "tiers", "expiry"):
        store.call("maintenance.run", {"name": policy})
    for task in ("chat.sweep", "sessions.sweep", "context.sweep"):
        store.run_task(task)


def chat(store):
    return [message["content"] for message in store.call("chat.history", {"chatId": "c"})["items"]]


def state(store):
    return (
        chat(store),
        store.host.use(Storage).query("SELECT count(*) FROM session_events"),
        sorted((memory.content, memory.tier, memory.importance) for memory in store.list().items),
        sorted((each["id"], each["status"]) for each in store.call("session.list", {})["items"]),
    )


@pytest.mark.parametrize("days", [365, -20, -365])
@pytest.mark.parametrize("restarts", [False, True])
def test_a_jump_and_its_return_change_nothing(start, fake_clock, days, restarts):
    store = start(CONFIG)
    work(store, "before")

    for name, jump in [("during", days), ("after", -days)]:
        before = state(store)
        fake_clock.jump(days=jump)

        for _ in range(3):
            store = start(CONFIG) if restarts else store
            maintain(store)
            assert state(store) == before
            fake_clock.advance(hours=2)

        work(store, name)


def test_a_jump_that_could_be_a_holiday_hides_a_chat_until_it_is_undone(start, fake_clock):
    store = start(CONFIG)
    work(store, "before")
    before = state(store)

    fake_clock.jump(days=70)
    for _ in range(3):
        maintain(store)
        assert chat(store) == []
        fake_clock.advance(hours=2)

    fake_clock.jump(days=-70)
    maintain(store)
    assert state(store) == before


@pytest.mark.parametrize("days", [365, -20, -365])
def test_what_was_written_under_a_wrong_clock_expires_in_its_time(start, fake_clock, days):
    store = start(CONFIG)
    fake_clock.jump(days=days)
    work(store, "wrong")
    fake_clock.jump(days=-days)

    for passing, messages, has_scratch in [
        (0, ["wrong"], True),
        (6, ["wrong"], True),
        (5, [], False),
    ]:
        fake_clock.advance(days=passing)
        maintain(store)
        assert chat(store) == messages
        assert ("Scratch wrong" in contents(store.list().items)) == has_scratch


def test_a_read_counts_though_the_memory_was_written_in_the_future(start, fake_clock):
    store = start(CONFIG)
    fake_clock.jump(days=365)
    id = store.remember("Scratch", event_type="scratch").id
    fake_clock.jump(days=-365)

    for _ in range(4):
        store.get(id)
        fake_clock.advance(days=8)
        maintain(store)

    assert store.get(id).tier == "warm"


def test_a_session_that_was_active_in_the_future_can_end(store, fake_clock):
    fake_clock.jump(days=365)
    store.call("session.create", {"id": "s"})
    fake_clock.jump(days=-365)

    store.call("session.end", {"id": "s"})

    session = store.host.use(Sessions).find(store.host.caller(), "s")
    assert (session.status, session.ended_at) == ("ended", fake_clock.now())


@pytest.mark.parametrize(("hours_off", "uses"), [(23, 11), (167, 9)])
def test_things_expire_on_a_machine_that_is_mostly_off(start, fake_clock, hours_off, uses):
    store = start(CONFIG)
    work(store, "first")
    is_kept = []

    for _ in range(uses + 1):
        maintain(store)
        is_kept.append("Scratch first" in contents(store.list().items))
        fake_clock.advance(hours=1.1)
        fake_clock.jump(hours=hours_off)

    assert is_kept == [True] * uses + [False]


def test_a_store_from_before_the_first_reading_survives_a_wrong_one(start, fake_clock):
    store = start(CONFIG)
    work(store, "old")
    before = state(store)
    store.host.use(Storage).execute("DELETE FROM clock_history")

    for days in (365, -365):
        fake_clock.jump(days=days)
        maintain(store := start(CONFIG))
    assert state(store) == before

    fake_clock.advance(days=8)
    maintain(store)
    assert store.host.use(Storage).query("SELECT * FROM chat_messages") == []


def test_jumps_push_out_no_backup_and_the_schedule_goes_on(start, fake_clock):
    store = start(CONFIG)
    store.remember("x")

    def backups_after(**passing):
        fake_clock.advance(**passing)
        store.run_task("maintenance")
        return len(store.call("backup.list", {})["items"])

    store.call("maintenance.list", {})
    assert backups_after(minutes=2) == 1

    for taken, days in enumerate([365, -365, -365, 365], 1):
        fake_clock.jump(days=days)
        assert [backups_after(hours=0), backups_after(hours=23)] == [taken, taken]
        assert backups_after(hours=1) == taken + 1


@pytest.mark.parametrize("seed", range(20))
def test_no_age_is_overstated_and_sql_agrees(seed):
    dice, database = random.Random(seed), apsw.Connection(":memory:")
    true, error, uptime, written = 0, 0, 0, []
    history = History.begin(Reading(0, "", 0), from_the_start=True)

    for _ in range(60):
        passing = dice.choice([MINUTE, HOUR, 8 * HOUR, 3 * DAY])
        true, uptime = true + passing, dice.choice([0, uptime + passing])
        if dice.random() < 0.2:
            jump = dice.choice([dice.randrange(100, 400), -dice.randrange(20, 400)])
            error = 0 if error else jump * DAY

        history = history.until(Reading(true + error, "", uptime))
        written.append((true + error, true))
        ages = CountedAges(history)
        old, times = ages.at_least(timedelta(days=7), "at")

        for stored, when in written:
            assert ages.of(stored) <= timedelta(microseconds=true - when + HOUR)
            is_old = database.execute(f"SELECT {old} FROM (SELECT ? AS at)", [*times, stored]).get
            assert is_old == (ages.of(stored) >= timedelta(days=7))

    assert ages.of(written[0][0]) > timedelta(microseconds=true) / 4
