"""A muted memory is given by no path, is still found, and stays muted until it is unmuted."""

import pytest

from bethink import InvalidInputError, NotFoundError
from tests.helpers.hits import capture_all
from tests.helpers.repositories import commit_files, make_repository
from tests.helpers.stores import everything_stored, exported, findings, garble, imported

PRICES = "Prices are integer cents, never floats"
RACE = "AssertionError: worker queue is not drained"


def mute(store, id, **more):
    return store.call("memory.mute", {"id": id, **more})


def unmute(store, id):
    return store.call("memory.unmute", {"id": id})


def muted(store):
    return {memory.id for memory in store.list(filters={"muted": True}).items}


def injected(store, **request):
    return store.call("context.inject", request)["text"]


def fix_the_race(agent):
    agent.prompt("The worker test is flaky, please fix it")
    agent.run("pytest worker", RACE, code=1)
    agent.write("src/worker.py")
    agent.run("pytest worker")
    agent.answer("I added a sleep of half a second before the assertion.")

    agent.prompt("no, a sleep only hides the race in the worker test")
    agent.write("src/worker.py")
    agent.answer("The worker test now waits on an Event that the worker sets.")


@pytest.mark.parametrize(
    ("operation", "request_"),
    [
        ("context.inject", {}),
        ("context.inject", {"query": "are prices stored as integer cents or floats?"}),
        ("context.inject", {"files": ["cart.py"]}),
        ("context.build", {"query": "prices in cents"}),
        ("context.build", {"query": "prices in cents", "filters": {"muted": True}}),
    ],
)
def test_a_muted_memory_is_not_given_until_it_is_unmuted(store, operation, request_):
    (store.project / "cart.py").write_text("total = 1\n")
    id = store.remember(PRICES, files=["cart.py"], system=True).id
    store.settle()

    assert mute(store, id)["changed"] == [id]
    assert store.call(operation, request_)["ids"] == []

    assert unmute(store, id)["changed"] == [id]
    assert store.call(
        operation, {**request_, "filters": None} if "filters" in request_ else request_
    )["ids"] == [id]


@pytest.mark.parametrize("which", [0, 1])
@pytest.mark.parametrize(
    "request_",
    [
        {},
        {"query": "where were we?"},
        {"query": "The worker test is flaky again"},
        {"files": ["src/worker.py"]},
        {"error": RACE},
    ],
    ids=["handoff", "asked", "prompt", "file", "error"],
)
def test_any_turn_mutes_its_whole_thread(store, claude, request_, which):
    fix_the_race(claude())
    store.settle()
    before = injected(store, **request_)
    turns = [m.id for m in store.list(filters={"event_type": "turn"}).items]
    assert "waits on an Event" in before

    assert set(mute(store, turns[which])["changed"]) == set(turns) == muted(store)
    assert injected(store, **request_) == ""

    unmute(store, turns[1 - which])
    assert injected(store, **request_) == before


def test_a_turn_that_joins_a_muted_thread_comes_without_it(store, claude):
    fix_the_race(agent := claude())
    store.settle()
    mute(store, store.list(filters={"event_type": "turn"}).items[0].id)

    agent.prompt("no, the worker test should join the thread instead of the Event")
    agent.write("src/worker.py")
    agent.answer("The worker test now calls queue.join().")
    store.settle()

    for context in (injected(store), injected(store, files=["src/worker.py"])):
        assert "queue.join()" in context
        assert [text for text in ("sleep", "waits on an Event") if text in context] == []


def test_a_decision_whose_reversal_is_muted_is_not_passed_off_as_current(store, claude):
    claude("first").turn("Let's keep the sessions in Redis", "The sessions are now kept in Redis.")
    claude("second").turn(
        "Don't keep the sessions in Redis any more, switch to signed cookies",
        "The sessions are now kept in signed cookies.",
    )
    store.settle()
    mute(store, store.list(filters={"event_type": "turn"}).items[0].id)

    context = injected(store, query="are the sessions kept in Redis?")

    assert "may no longer hold" in context
    assert "cookies" not in context


def test_a_hook_is_not_given_it_and_the_record_says_why(store, claude):
    id = store.remember(PRICES).id
    mute(store, id)
    store.settle()

    assert claude().prompt("are prices stored as integer cents or floats?") == ""
    assert "it is muted" in str(store.call("session.injections")["items"])


def test_muted_memories_crowd_nothing_out(store):
    capture_all(store, [f"Prices are stored as cents in table {n}" for n in range(35)])
    for memory in store.list().items:
        store.update(memory.id, system=True)
        mute(store, memory.id)
    kept = store.remember(
        "Prices are stored in euros", system=True, timestamp="2020-01-01T00:00:00Z"
    ).id
    store.settle()

    assert store.call("context.inject")["ids"] == [kept]
    assert store.call("context.build", {"query": "Prices are stored as cents"})["ids"] == [kept]


def test_a_muted_rule_is_given_neither_as_a_rule_nor_in_its_turn(store, claude):
    agent = claude()
    agent.prompt("Never use pip here. Add the requests dependency to the project")
    agent.write("pyproject.toml")
    agent.answer("I added the requests dependency.")
    store.settle()
    [rule] = store.call("rule.list")["items"]

    mute(store, rule["id"], reason="We allow it now")

    assert "requests dependency" in injected(store)
    assert "pip" not in injected(store) + injected(store, query="never use pip for a dependency")
    assert store.call("rule.list")["items"][0]["muted"]["reason"] == "We allow it now"

    assert store.call("rule.add", {"content": rule["content"]})["id"] == rule["id"]
    assert "Never use pip" in injected(store)


def test_muting_a_turn_leaves_its_rule_and_says_so(store, claude):
    claude().turn("Never use pip here", "OK.")
    store.settle()
    [rule], [turn] = store.call("rule.list")["items"], store.list(filters={"origin": "hook"}).items

    assert rule["id"] in mute(store, turn.id)["warnings"][0]
    assert "Never use pip" in injected(store)


def test_it_is_still_found_and_labelled_also_from_the_cache(store):
    id, other = store.remember(PRICES).id, store.remember("Prices include tax").id
    store.settle()
    before = store.get(id, peek=True)
    assert [hit.muted for hit in store.recall("prices")] == [None, None]
    assert len(store.recall("prices", filters={"muted": False})) == 2

    mute(store, id, reason=" No longer\ntrue ")

    after = store.get(id, peek=True)
    assert (after.muted.reason, after.muted.at) == ("No longer true", store.host.clock.now())
    assert (after.importance, after.updated_at) == (before.importance, before.updated_at)
    assert {hit.id: hit.muted for hit in store.recall("prices")} == {id: after.muted, other: None}
    assert {m.id: m.muted for m in store.list().items} == {id: after.muted, other: None}
    assert [hit.id for hit in store.recall("prices", filters={"muted": False})] == [other]


def test_repeating_either_is_harmless_and_keeps_the_reason(store):
    id = store.remember(PRICES).id
    assert unmute(store, id)["changed"] == []

    mute(store, id, reason="Wrong")

    assert mute(store, id)["changed"] == []
    assert store.get(id).muted.reason == "Wrong"


def test_bad_input_changes_nothing(store):
    id, elsewhere = store.remember(PRICES).id, store.remember("Tea", project="other").id

    with pytest.raises(NotFoundError):
        mute(store, elsewhere)
    for reason in ("x" * 501, "a\0b"):
        with pytest.raises(InvalidInputError, match="reason"):
            mute(store, id, reason=reason)

    assert muted(store) == set()


def test_nothing_that_rewrites_a_memory_unmutes_it(store):
    commit_files(make_repository(store.project, commits=0), {"a.py": ""}, "Keep totals in cents")
    store.call("git.indexCommits")
    keyed = store.remember("Old text", key="k").id
    note = store.call("note.create", {"content": "A note on prices"})["id"]
    ids = {memory.id for memory in store.list().items}
    for id in ids:
        mute(store, id)

    store.remember("New text", key="k")
    assert store.update(keyed, tags=["t"]).muted
    for change in ({"content": "Changed"}, {"archived": True}, {"archived": False}):
        store.call("note.update", {"id": note, **change})
    store.call("git.indexCommits")
    store.call("index.rebuild", {"embed": True})
    store.host.clock.advance(days=400)
    for policy in store.call("maintenance.list")["items"]:
        store.call("maintenance.run", {"name": policy["name"]})

    assert len(ids) == 3
    assert muted(store) == ids == {memory.id for memory in store.list().items}


def test_it_comes_back_from_quarantine_muted(store):
    id = store.remember(PRICES).id
    store.call("backup.create")
    mute(store, id)
    garble(store, id, b"x")

    findings(store, fix=True)
    for held in store.call("quarantine.list")["items"]:
        store.call("quarantine.restore", {"id": held["id"]})

    assert muted(store) == {id}


def test_an_export_carries_it_and_an_older_one_does_not_undo_an_unmute(store):
    id = store.remember(PRICES).id
    mute(store, id, reason="Wrong")
    [record] = [each["data"] for each in exported(store) if each["type"] == "mute"]
    assert (record["id"], record["reason"]) == (id, "Wrong")

    unmute(store, id)

    assert imported(store, store.project.parent / "export.jsonl")[2] == ["It has been unmuted here"]
    assert muted(store) == set()


def test_an_import_into_another_home_keeps_it(cli, tmp_path):
    id = cli.run("remember", PRICES, "--global").stdout.strip()
    cli.run("mute", id, "--reason", "Wrong")
    cli.run("export", tmp_path / "all.jsonl")

    cli.home = tmp_path / "other-home"
    cli.run("import", tmp_path / "all.jsonl")

    assert cli.json("show", id)["muted"]["reason"] == "Wrong"


def test_its_reason_is_redacted_purged_and_forgotten(store):
    id = store.remember(PRICES).id
    mute(store, id, reason="password=hunter2hunter2, says Zebediah; see Quillon")
    store.call("store.purge", {"text": "Zebediah"})
    assert store.get(id).muted.reason.startswith("password=[REDACTED password], says [REDACTED")

    store.forget(id)

    assert "Quillon" not in everything_stored(store)


def test_in_a_team_it_is_each_users_own(api):
    api.configure().start()
    sam, kim = (api.token(name, "--user", name) for name in ("sam", "kim"))
    reader = api.token("reader", "--user", "kim", "--scope", "read")

    def call(token, operation, **request):
        return api.call(token, operation, project="shop", **request)

    rule = call(sam, "rule.add", content="Never use pip here")["id"]
    private = call(sam, "memory.capture", eventType="note", content="Mine", private=True)["id"]

    assert api.post(kim, "memory.mute", id=private, project="shop").status_code == 404
    assert api.post(reader, "memory.mute", id=rule, project="shop").status_code == 403
    call(kim, "memory.mute", id=rule, reason="Sam is wrong")
    assert call(sam, "memory.unmute", id=rule)["changed"] == []

    assert [call(token, "context.inject")["ids"] for token in (kim, sam)] == [[], [rule]]
    assert call(kim, "memory.search", query="pip")["items"][0]["muted"]["reason"] == "Sam is wrong"
    assert "muted" not in call(sam, "memory.search", query="pip")["items"][0]
    assert call(sam, "memory.list", filters={"muted": True})["items"] == []
