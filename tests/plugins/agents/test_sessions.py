import uuid

import pytest

from bethink import ConflictError, InvalidInputError, NotFoundError
from tests.helpers.agents import fix_the_cart


@pytest.fixture
def session(store):
    return lambda verb, **request: store.call(f"session.{verb}", {"id": "session-1", **request})


def test_a_session_has_an_id_a_user_a_project_and_its_first_context(store):
    created = store.call("session.create", {"context": {"task": "billing"}})

    assert uuid.UUID(created["id"]).version == 4
    assert created["user"] == store.host.caller().user
    assert created["project"] == store.call("project.get")["id"]
    assert (created["status"], created["context"]) == ("active", {"task": "billing"})

    with pytest.raises(ConflictError, match="already"):
        store.call("session.create", {"id": created["id"]})
    with pytest.raises(NotFoundError):
        store.as_caller(user="other").call("session.get", {"id": created["id"]})


def test_data_is_merged_and_redacted(session):
    session("create")
    session("update", data={"plan": {"step": 1, "goal": "ship"}, "draft": True})
    updated = session("update", data={"plan": {"step": 2}, "draft": None, "password": "hunter22"})

    assert updated["data"] == {
        "plan": {"step": 2, "goal": "ship"},
        "password": "[REDACTED password]",
    }


def test_an_ended_session_keeps_its_reason_and_can_be_resumed(session):
    session("create")
    ended = session("end", reason="handed over")
    assert (ended["status"], ended["endReason"]) == ("ended", "handed over")

    with pytest.raises(ConflictError, match="has ended; resume it first"):
        session("update", data={"a": 1})

    resumed = session("resume")
    assert (resumed["status"], resumed["endedAt"]) == ("active", None)
    assert [event["kind"] for event in session("timeline")["items"]] == ["start", "end", "start"]


def test_a_session_expires_a_day_after_its_last_activity(store, session, fake_clock):
    def after(hours):
        fake_clock.advance(hours=hours)
        store.run_task("sessions.sweep")
        return session("get")

    session("create")
    after(20)
    session("update", data={"busy": True})

    assert after(23)["status"] == "active"
    assert (after(2)["status"], after(0)["endReason"]) == ("expired", "expired")
    assert store.call("session.list", {"status": "active"})["items"] == []
    assert session("resume")["status"] == "active"


def test_the_counters_count(store, agent, session):
    store.remember("Answer tersely", event_type="user_preferences")
    agent.start()
    fix_the_cart(agent)

    agent.prompt("Try the deploy")
    for seconds in (3, 4, 5):
        agent.run("./deploy", f"error: the upload timed out after {seconds} s", code=1)
    agent.answer("It keeps timing out.")
    agent.end("clear")

    reads_by_shell = agent.name == "codex"
    assert session("get")["endReason"] == "clear"
    assert session("get")["counters"] == {
        "interactions": 2,
        "fileReads": 1 - reads_by_shell,
        "fileWrites": 1,
        "executions": 5 + reads_by_shell,
        "memoryReads": 1,
        "memoryWrites": 2,
        "repeatedFailures": 2,
        "meanResponseMs": 4500,
        "tokens": 9 * 110,
    }


def test_lists_and_timelines_come_in_pages(store, claude, session):
    fix_the_cart(claude())
    for id in ("b", "c"):
        store.call("session.create", {"id": id})
    store.call("session.create", {"id": "elsewhere", "project": "another"})

    def every(operation, field, **request):
        page = store.call(operation, {**request, "limit": 2})
        later = (
            every(operation, field, **{**request, "cursor": page["next"]}) if page["next"] else []
        )
        return [item[field] for item in page["items"]] + later

    assert every("session.list", "id") == ["c", "b", "session-1"]
    assert every("session.timeline", "kind", id="session-1") == (
        "prompt file_read command_run file_write command_run answer".split()
    )
    with pytest.raises(InvalidInputError, match="cursor"):
        session("timeline", cursor="soon")


def test_sessions_follow_a_merge(store, session):
    session("create", project="old")
    store.remember("Something")

    store.call("project.merge", {"project": "old", "into": store.call("project.get")["id"]})

    assert [found["id"] for found in store.call("session.list")["items"]] == ["session-1"]


def test_the_feed_has_the_latest_events_of_ones_own_sessions(store, fake_clock):
    for operation, id in [("create", "a"), ("create", "b"), ("end", "a")]:
        fake_clock.advance(seconds=1)
        store.call(f"session.{operation}", {"id": id})
    store.as_caller(user="another").call("session.create", {"id": "theirs"})

    def feed(**request):
        items = store.call("session.feed", request)["items"]
        return [(item["session"], item["event"]["kind"]) for item in items]

    assert feed(limit=2) == [("a", "end"), ("b", "start")]
    assert feed(kind="start") == [("b", "start"), ("a", "start")]
