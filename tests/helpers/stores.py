"""Stores with a bit of everything, and ways to damage them."""

import json
from contextlib import closing

import apsw

from bethink import Storage
from tests.helpers.agents import ClaudeCode, in_process
from tests.helpers.code import CART
from tests.helpers.jobs import ENABLED
from tests.helpers.repositories import commit_files, make_repository

FOR_EVERYTHING = f'embedder = "none"\n{ENABLED}'


def fill_with_everything(store):
    """It needs the executions plugin."""
    commit_files(make_repository(store.project, commits=0), {"src/cart.py": CART})

    first = store.remember("Old text", key="k", tags=["t"], files=["src/cart.py::Cart.total"]).id
    store.remember(
        "New\u2028text \0 é 🙂", key="k", value={"n": [1.5, None]}, metadata={"a": 2**60}
    )
    store.remember("Replaces another", supersedes=store.remember("Is replaced").id)
    store.remember("Mine alone", private=True, key="k")
    store.remember("Everywhere " * 200, scope="global")
    store.remember("Elsewhere", project="other")
    store.forget(store.remember("Forgotten").id)
    store.get(first)
    store.call("memory.mute", {"id": first, "reason": "No help"})

    note = store.call("note.create", {"content": "A note", "tags": ["n"]})["id"]
    store.call("note.update", {"id": note, "content": "A note, changed", "pinned": True})
    store.call("note.create", {"content": "A secret note", "encrypted": True})
    store.call("note.delete", {"id": store.call("note.create", {"content": "Deleted"})["id"]})
    store.call("memory.link", {"from": first, "to": note, "type": "see", "weight": 0.5})

    store.call("chat.clear", {"chatId": 41})
    for _ in range(2):
        store.call("chat.exchange", {"chatId": 42, "user": "Again", "assistant": "Yes"})

    job = store.call("execution.queue", {"code": "echo done", "language": "bash"})
    store.call("execution.wait", {"id": job["id"]})

    agent = ClaudeCode(in_process(store), store.project)
    agent.prompt("Why do invoices come late?")
    agent.run("make mail", "No rule to make target", 2)
    agent.answer("The mail queue is only flushed at midnight.")
    store.call("capture.drain")
    store.call("git.state")

    (store.project.parent / "mem0.json").write_text('[{"id": "1", "memory": "Likes tea"}]')
    store.call("store.import", {"path": "../mem0.json"})


def exported(store, name="export.jsonl"):
    """Its records, without the header."""
    path = store.call("store.export", {"path": str(store.project.parent / name)})["path"]
    with open(path, "rb") as lines:
        return [json.loads(line) for line in lines][1:]


def imported(store, path, **request):
    """How many were stored and known, and the reasons for skipping."""
    result = store.call("store.import", {"path": str(path), **request})
    return result["stored"], result["known"], [each["reason"] for each in result["skipped"]]


def garble(store, id, body):
    store.host.use(Storage).execute("UPDATE memories SET body = ? WHERE id = ?", [body, id])


def findings(store, **request):
    checks = store.call("doctor.check", request)["items"]
    return [finding["problem"] for check in checks for finding in check["findings"]]


def make_database(path, script, rows=()):
    """`rows` has each table's name with a row."""
    with closing(apsw.Connection(str(path))) as database, database:
        database.execute(script).fetchall()
        for table, *row in rows:
            database.execute(f"INSERT INTO {table} VALUES (?{', ?' * (len(row) - 1)})", row)

    return path


def everything_stored(store):
    storage = store.host.use(Storage)
    return repr([storage.query(f"SELECT * FROM {table}") for table in storage.tables()])
