"""The doctor finds secrets that were let in earlier, and purges them."""

import json

import pytest

from tests.helpers.agents import ClaudeCode, in_process
from tests.helpers.jobs import ENABLED
from tests.helpers.repositories import commit_files, make_repository
from tests.helpers.stores import exported, fill_with_everything, findings, imported
from tests.plugins.maintenance.test_purges import holders

SECRET = "zq7xylophon9k2"
LINE = f"DB_PASSWORD={SECRET}"
BADGE = "acme7351902"
PATTERN = "[plugins.redaction]\npatterns = ['acme[0-9]+']"
CONFIG = f"{ENABLED}\n[plugins.chat]\nlong_term = true\nwindow = 2"
# As if the patterns did not know the secret yet.
EARLIER = f'disable = ["redaction"]\n{CONFIG}'


def leak_everywhere(store):
    """Returns the ids of the memories, each of which has it in another field."""
    source = f"def connect():\n    return run('{LINE}')\n"
    commit_files(make_repository(store.project, commits=0), {"db.py": source})
    ids = [
        store.remember(f"Start it with {LINE} daily").id,
        store.remember("Summary", summary=LINE).id,
        store.remember("Value", value={"db": [{"password": SECRET}]}).id,
        store.remember("Metadata", metadata={"password": SECRET}).id,
        store.remember("Tag", tags=[LINE]).id,
        store.remember("Key", key=LINE).id,
        store.remember("Anchor", files=["db.py::connect"]).id,
        store.update(store.remember(f"Once {LINE}").id, content="Version").id,
    ]

    note = store.call("note.create", {"content": f"{LINE}\n\nMore"})["id"]
    store.call("note.update", {"id": note, "content": f"Login\n\n{LINE}"})
    for _ in range(2):
        store.call("chat.exchange", {"chatId": 7, "user": f"I set {LINE}", "assistant": "Oh"})

    store.call("session.create", {"id": "mine", "context": {"password": SECRET}})
    code = f"echo {LINE} | tee $BETHINK_ARTIFACTS/env"
    job = store.call("execution.queue", {"code": code, "language": "bash"})["id"]
    store.call("execution.wait", {"id": job})
    return ids


def leak_through_an_agent(store):
    """The hook redacts whatever the config says, so this secret is known only to a pattern."""
    agent = ClaudeCode(in_process(store), store.project)
    agent.prompt(f"Deploy as {BADGE} please")
    agent.run(f"deploy {BADGE}", f"Error: {BADGE} is wrong", code=1)
    agent.answer(f"I deployed as {BADGE} and it failed.")
    agent.prompt(f"Try {BADGE} again")
    store.call("capture.drain")


@pytest.mark.sql
def test_they_are_found_everywhere_and_stay_gone(start):
    with start(EARLIER) as store:
        ids = leak_everywhere(store)
        leak_through_an_agent(store)
        store.settle()
        store.call("backup.create")
        outside = store.call("backup.create", {"path": "../outside.db"})["path"]
        exported(store, "old.jsonl")

    store = start(f"{CONFIG}\n{PATTERN}")
    before = holders(store, SECRET)
    [found] = findings(store)
    kinds = {line.partition(":")[0] for line in found.splitlines()[1:]}

    assert kinds == {
        "memory",
        "note",
        "chatMessage",
        "session",
        "event",
        "openTurn",
        "execution",
        "injection",
    }
    assert holders(store, SECRET) == before

    fixed = store.call("doctor.check", {"fix": True})["items"]
    assert all(finding["fixed"] for check in fixed for finding in check["findings"])
    assert SECRET not in found + json.dumps(fixed)

    for operation, path in [
        (None, None),
        ("store.import", "../old.jsonl"),
        ("backup.restore", outside),
    ]:
        if operation:
            store.call(operation, {"path": path})
        store.call("note.sync")
        store.settle()

        assert holders(store, SECRET) | holders(store, BADGE) == set(), operation
        assert findings(store) == []
        assert [store.get(id).content for id in ids] == [
            "Start it with DB_PASSWORD=[REDACTED password] daily",
            *"Summary Value Metadata Tag Key Anchor Version".split(),
        ]
        assert store.get(ids[6]).freshness.status == "fresh"


def test_a_pattern_that_is_added_later_finds_its_secrets(start):
    with start() as store:
        id = store.remember(f"The badge is {BADGE}").id
        exported(store, "old.jsonl")

    store = start(PATTERN)

    assert findings(store) == [f"Stored secrets (secret) are in:\nmemory: {id}"]
    findings(store, fix=True)
    imported(store, "../old.jsonl")
    assert store.get(id).content == "The badge is [REDACTED secret]"


def test_nothing_is_found_in_what_the_present_patterns_let_in(start):
    store = start(CONFIG)
    fill_with_everything(store)
    store.remember(f"Start it with {LINE} <private>and more</private>", key="Xk29dLq0mQ2vLp7aB3")
    store.call("note.create", {"content": LINE, "encrypted": True})
    code = f"printf '\\377 {LINE}' > $BETHINK_ARTIFACTS/image"
    job = store.call("execution.queue", {"code": code, "language": "bash"})["id"]
    store.call("execution.wait", {"id": job})

    # Previews are cut at each place in and around a marker.
    agent = ClaudeCode(in_process(store), store.project, "cut")
    for length in range(160, 200, 3):
        agent.turn(f"{'x' * length} {LINE} and so on", "It is set.")

    assert findings(store) == []
