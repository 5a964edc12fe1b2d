import pytest

from bethink import ConflictError, NotFoundError, Policy, Storage, hookimpl
from tests.helpers.agents import ClaudeCode, in_process
from tests.helpers.hits import capture_all, contents, ids

NO_MODEL = 'embedder = "none"\n'


def run(store, name, **request):
    return store.call("maintenance.run", {"name": name, **request})["counts"]


def peek(store, id):
    return store.get(id, peek=True)


def read(store, id, times=1):
    for _ in range(times):
        store.get(id)


def test_importance_fades_with_age_and_less_with_use(store, fake_clock):
    idle, used, system = (
        store.remember("x", importance=80, system=is_system).id
        for is_system in (False, False, True)
    )
    read(store, used, 3)
    store.update(used, importance=80)
    fake_clock.advance(days=90)

    assert run(store, "rescore", dryRun=True) == {"rescored": 2}
    assert peek(store, idle).importance == 80
    assert [run(store, "rescore") for _ in range(2)] == [{"rescored": 2}, {}]
    assert [peek(store, id).importance for id in (idle, used, system)] == [60, 72, 80]


def test_how_often_it_was_rescored_makes_no_difference(store, fake_clock):
    def a_life(rescore_daily):
        id = store.remember("x", importance=77.7).id

        for day in range(120):
            fake_clock.advance(days=1)
            if rescore_daily:
                run(store, "rescore")
            if day == 40:
                read(store, id)
            if day == 70:
                store.update(id, tags=["t"])

        run(store, "rescore")
        return peek(store, id).importance

    assert a_life(rescore_daily=True) == a_life(rescore_daily=False) < 77.7


def test_the_rules_of_the_tiers(store, fake_clock):
    def make(tier=None, reads=0, importance=50, **fields):
        id = store.remember("x", **fields).id
        read(store, id, reads)
        return store.update(id, importance=importance, **({"tier": tier} if tier else {})).id

    lives = {
        make(): "warm warm cold",
        make(event_type="user_preferences"): "hot hot hot",
        make(event_type="system_critical"): "hot hot hot",
        make(system=True): "hot hot hot",
        make("hot", importance=69): "hot warm cold",
        make("hot", importance=70): "hot hot hot",
        make(importance=80): "warm warm cold",
        make(importance=81): "hot hot hot",
        make(reads=4): "warm warm cold",
        make(reads=5): "warm warm warm",
    }
    seen = {id: [] for id in lives}

    with pytest.raises(ConflictError, match="always hot"):
        store.update(store.remember("x", system=True).id, tier="cold")

    for hours in (23, 1, 29 * 24):
        fake_clock.advance(hours=hours)
        would = run(store, "tiers", dryRun=True)
        assert (run(store, "tiers"), run(store, "tiers")) == (would, {})

        for id, tiers in seen.items():
            tiers.append(peek(store, id).tier)

    assert {id: " ".join(tiers) for id, tiers in seen.items()} == lives


def test_the_best_get_the_places_among_the_hot_in_each_project(start):
    store = start(NO_MODEL)
    items = [
        {"eventType": "note", "content": f"n{n}", "importance": 81 + n * 7 % 900 / 50}
        for n in range(900)
    ]
    store.call("memory.captureBatch", {"items": items})
    store.remember("Always", system=True)
    elsewhere = store.remember("x", importance=81, project="other").id

    assert run(store, "tiers") == {"madeHot": 250}

    hot = store.list(filters={"tiers": ["hot"], "system": False}, limit=1000).items
    assert {m.importance for m in hot} == set(sorted(item["importance"] for item in items)[-249:])
    assert store.get(elsewhere, project="other").tier == "hot"


def test_a_cold_memory_ranks_lower_stays_out_of_the_brief_and_is_warmed_by_a_read(store):
    (store.project / "cart.py").touch()
    older = store.remember("The gateway logs twice").id
    newer = store.remember("The gateway logs twice", files=["cart.py"], event_type="turn").id
    store.settle()
    first, second = ids(store.recall("gateway twice"))
    assert newer in store.call("context.inject")["ids"]

    for id in (older, newer):
        store.update(id, importance=50, tier="cold" if id == first else "warm")
    assert ids(store.recall("gateway twice")) == [second, first]

    store.forget(older)
    store.update(newer, tier="cold")
    assert store.call("context.inject")["ids"] == []
    assert store.recall("gateway logs", explain=True)[0].signals["cold"] < 0

    for occasion in ({"files": ["cart.py"]}, {"query": "does the gateway log twice?"}):
        assert newer in store.call("context.inject", occasion)["ids"]
        assert store.list(filters={"event_type": "turn"}).items[0].tier == "cold"

    store.get(newer)
    assert store.list(filters={"event_type": "turn"}).items[0].tier == "warm"


def test_only_raw_tool_events_and_the_configured_types_expire(start, fake_clock):
    store = start("[plugins.expiry.types]\nscratch = 100")
    agent = ClaudeCode(in_process(store), store.project)
    agent.prompt("Why do invoices come late?")
    agent.run("make mail")
    agent.answer("The mail queue is only flushed at midnight.")
    store.call("capture.drain")
    store.remember("Chosen", event_type="command_run")
    store.update(
        store.remember("ls", event_type="command_run", origin="hook").id, content="Rewritten"
    )
    store.remember("Imported", event_type="command_run", origin="import")
    store.remember("Scratch", event_type="scratch")
    before = set(contents(store.list().items))

    fake_clock.advance(days=59)
    assert run(store, "expiry") == {}
    fake_clock.advance(days=2)
    assert run(store, "expiry", dryRun=True) == {"memories": 1, "sessionEvents": 1}
    assert run(store, "expiry") == {"memories": 1, "sessionEvents": 1}
    assert before - set(contents(store.list().items)) == {"make mail"}

    fake_clock.advance(days=3650)
    assert run(store, "expiry") == {"memories": 1}
    assert before - set(contents(store.list().items)) == {"make mail", "Scratch"}

    agent.run("make mail")
    store.call("capture.drain")
    assert "make mail" in contents(store.list().items)


def test_cold_memories_are_compressed_and_read_as_before(store):
    cold, _ = capture_all(store, ["It is so very cold here. " * 20] * 2)
    before = store.update(cold, tier="cold")

    would = run(store, "compress", dryRun=True)
    assert (would["compressed"], would["bytesSaved"] > 400) == (1, True)
    assert (run(store, "compress"), run(store, "compress")) == (would, {})
    assert peek(store, cold) == before


def test_the_database_is_tidied_and_answers_as_before(start):
    store = start(NO_MODEL)
    for id in capture_all(store, [f"{n} " + str(n**300) for n in range(200)])[1:]:
        store.forget(id)
    store.remember("The wombat sleeps")
    size = store.call("system.status")["storeBytes"]

    assert run(store, "optimize", dryRun=True) == run(store, "optimize") != {}
    assert run(store, "reclaim") != {}
    assert contents(store.recall("wombat")) == ["The wombat sleeps"]

    if store.host.config.storage == "sqlite":
        assert store.call("system.status")["storeBytes"] < size
        assert store.host.use(Storage).query("PRAGMA freelist_count") == [(0,)]


class Counting:
    def __init__(self):
        self.batches, self.failure = 0, None

    @hookimpl
    def bethink_policies(self):
        yield Policy(name="count", summary="Count.", every_seconds=86_400, run=self.run)

    def run(self, dry_run):
        for _ in range(3):
            if self.failure:
                raise self.failure
            self.batches += 1
            yield {"counted": 1}


@pytest.fixture
def counting():
    return Counting()


@pytest.fixture
def restart(start, counting):
    builtin = ["backup", "rescore", "tiers", "expiry", "compress", "optimize", "reclaim"]
    config = f'{NO_MODEL}enable = ["counting"]\ndisable = {builtin}'
    return lambda: start(config, plugins={"counting": counting})


def test_daily_work_happens_once_a_day_across_restarts_and_wrong_clocks(
    restart, counting, fake_clock
):
    def after(**duration):
        with restart() as store:
            store.call("maintenance.list")
            fake_clock.advance(**duration)
            store.run_task("maintenance")
        return counting.batches // 3

    assert [after(minutes=2), after(hours=23), after(hours=1), after(days=400)] == [1, 1, 2, 3]
    assert [after(days=-400), after(hours=23), after(hours=1)] == [3, 3, 4]

    [listed] = restart().call("maintenance.list")["items"]
    assert listed["lastRun"]["counts"] == {"counted": 3}


def test_one_process_runs_it_and_another_takes_over_from_a_dead_one(restart, counting, fake_clock):
    dying, other = restart(), restart()
    dying.call("maintenance.list")
    fake_clock.advance(minutes=2)

    [task] = [task for task in dying.host.collect("bethink_tasks") if task.name == "maintenance"]
    task.run()
    other.run_task("maintenance")
    assert counting.batches == 1

    fake_clock.advance(minutes=3)
    other.run_task("maintenance")
    assert counting.batches == 4


def test_a_failure_is_shown_and_tried_again_within_the_hour(restart, counting, fake_clock):
    store = restart()
    store.call("maintenance.list")
    counting.failure = OSError("the disk is on fire")

    for minutes, failing in ((2, ["count"]), (61, [])):
        fake_clock.advance(minutes=minutes)
        store.run_task("maintenance")
        assert list(store.call("system.status")["failingPolicies"]) == failing
        counting.failure = None

    with pytest.raises(NotFoundError, match="did you mean count"):
        run(store, "cuont")
