import json

import pytest

from bethink import ForbiddenError, InvalidInputError, StorageError
from tests.helpers.repositories import write
from tests.helpers.stores import imported


def test_an_export_holds_every_record_of_every_project(store):
    first = store.remember("Old text", key="k", private=True).id
    store.remember("New\u2028text", key="k", private=True, value={"n": 1})
    second = store.remember("Everywhere", scope="global").id
    store.remember("Elsewhere", project="other")
    store.call("memory.link", {"from": first, "to": second})
    gone = store.remember("Forgotten").id
    store.forget(gone)
    store.get(first)

    written = store.call("store.export", {"path": "out.jsonl"})
    file = store.project / "out.jsonl"
    header, *records, end = map(json.loads, file.read_bytes().splitlines())

    assert (header["format"], header["version"]) == ("bethink", 1)
    assert written["counts"] == {"project": 2, "memory": 3, "link": 1, "tombstone": 1}
    assert end == {"type": "end", "counts": written["counts"]}
    assert {"type": "memory", "data": store.call("memory.get", {"id": first})} in records
    assert [r["data"]["id"] for r in records if r["type"] == "tombstone"] == [gone]
    assert b"Forgotten" not in file.read_bytes()
    assert file.stat().st_mode & 0o77 == 0


def test_an_export_is_refused_where_it_would_do_harm(store):
    with pytest.raises(InvalidInputError, match="would overwrite"):
        store.call("store.export", {"path": str(store.host.home.path / "bethink.db")})
    store.remember("x")
    with pytest.raises(InvalidInputError, match="would overwrite"):
        store.call("store.export", {"path": store.call("backup.create")["path"]})
    with pytest.raises(InvalidInputError, match="regular file"):
        store.call("store.export", {"path": "."})
    with pytest.raises(StorageError, match=r"Cannot write .*No such file"):
        store.call("store.export", {"path": "absent/out.jsonl"})
    with pytest.raises(ForbiddenError):
        store.as_caller(cwd=None).call("store.export", {"path": "out.jsonl"})


def test_a_markdown_folder_can_be_read_and_imported(store):
    first = store.remember("Prices: # cents", tags=["money"], event_type="decision").id
    store.call("memory.link", {"from": first, "to": store.remember("Mine", private=True).id})
    store.remember("Odd", project="odd")
    store.call("project.rename", {"project": "odd", "name": "../up"})
    store.call("note.create", {"content": "A note", "scope": "global"})
    store.call("note.create", {"content": "A secret", "encrypted": True})

    written = store.call("store.export", {"path": "out", "format": "markdown", "private": True})
    files = sorted((store.project / "out").rglob("*.md"))

    assert written["warnings"] == ["Encrypted notes are left out: 1"]
    assert [str(file.parent.relative_to(store.project / "out")) for file in files] == [
        "global/notes",
        "project/memories",
        "project/memories",
        "up/memories",
    ]
    assert f"---\n\nPrices: # cents\n\n- related [[{files[1].stem}]]" in files[2].read_text()

    assert imported(store, "out", project="copy") == (5, 0, [])
    [copy] = store.list(project="copy", filters={"tags": ["money"]}).items
    assert (copy.event_type, copy.timestamp) == ("decision", store.get(first).timestamp)

    with pytest.raises(InvalidInputError, match="new or empty folder"):
        store.call("store.export", {"path": "out", "format": "markdown"})


def test_a_markdown_folder_holds_nothing_private_and_no_chat(start):
    store = start("[plugins.chat]\nwindow = 2\nlong_term = true")
    shared = store.remember("Prices are cents").id
    store.call("memory.link", {"from": shared, "to": store.remember("Wombat", private=True).id})
    store.as_caller(user="kim").remember("Kim likes wombats", scope="global")
    write(store.host.home.path, {"notes/diary.md": "---\nprivate: true\n---\nA wombat\n"})
    store.call("note.sync")
    for _ in range(2):
        store.call("chat.exchange", {"chatId": 1, "user": "Wombats?", "assistant": "Wombats!"})

    written = store.call("store.export", {"path": "out", "format": "markdown"})

    [file] = (store.project / "out").rglob("*.md")
    assert file.read_text().endswith("---\n\nPrices are cents\n")
    assert written["warnings"] == ["Private memories and notes are left out: 2"]


def test_an_export_replaces_only_an_earlier_one_of_the_same_home(cli):
    of_another_home = '{"type":"header","format":"bethink","version":1,"home":"0123"}\n'
    files = {"data.jsonl": '{"mine": 1}\n', "old.jsonl": of_another_home, "logo.png": b"\xff"}
    write(cli.project, files | {"empty": ""})

    for name in files:
        before = (cli.project / name).read_bytes()
        assert "--overwrite" in cli.run("export", name, code=1).stderr
        assert (cli.project / name).read_bytes() == before

    cli.run("export", "empty")
    cli.run("export", "data.jsonl", "--overwrite")
    assert "Replaced the export of 20" in cli.run("export", "data.jsonl").stderr
