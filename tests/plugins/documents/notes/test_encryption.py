from pathlib import Path

import pytest

from bethink import UnavailableError
from tests.helpers.repositories import write

SECRET = "The zebra's password is postgres://shop:hunter2@db/shop"


@pytest.fixture
def secret(notes):
    return notes.create(content=SECRET, title="Zebra keys", tags=["zebra"], encrypted=True)


def test_it_is_ciphertext_everywhere(notes, store, secret):
    home = store.host.home.path
    notes.update(secret["id"], content=f"{SECRET}, says the zebra")
    store.settle()
    store.call("store.export", {"path": str(home / "export.jsonl")})
    key = notes.exportKey()["key"]

    assert [v["content"] for v in notes.versions(secret["id"])["items"]][1] == SECRET
    assert (notes.found("zebra"), store.recall("zebra"), notes.titles()) == ([], [], ["Zebra keys"])
    assert "Keep a copy of the key" in secret["warnings"][0]
    assert "2026" not in Path(secret["path"]).name

    for file in (path for path in home.rglob("*") if path.is_file()):
        stored = file.name.encode() + file.read_bytes()
        assert (file.name, b"ebra" in stored, key.encode() in stored) == (
            file.name,
            False,
            file.name == "notes.key",
        )
    assert (home / "notes.key").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("other_key", [None, "", "junk", "A" * 43 + "="])
def test_without_its_key_it_is_locked_and_nothing_is_lost(notes, store, secret, other_key):
    key = notes.exportKey()["key"]
    write(store.host.home.path, {"notes.key": other_key})

    assert notes.titles() == ["Encrypted note"]
    for attempt in (
        lambda: notes.get(secret["id"]),
        lambda: notes.create(content="x", encrypted=True),
    ):
        with pytest.raises(UnavailableError, match=r"notes\.key"):
            attempt()

    write(store.host.home.path, {"notes.key": f"{key}\r\n"})
    assert notes.get(secret["id"])["content"] == SECRET


def test_an_emptied_key_file_is_not_exported(notes, store, secret):
    write(store.host.home.path, {"notes.key": ""})

    with pytest.raises(UnavailableError, match="does not hold a key"):
        notes.exportKey()


def test_its_file_can_be_renamed_but_not_edited(notes, secret):
    path = Path(secret["path"]).rename(Path(secret["path"]).with_name("x.md"))
    assert notes.get(secret["id"]).items() >= {"path": str(path), "title": "Zebra keys"}.items()

    path.write_text("Plain words")
    note = notes.get(secret["id"])
    assert (note["content"], "does not open" in note["warnings"][0]) == (SECRET, True)


@pytest.mark.sqlite
def test_the_file_and_the_key_outlive_the_database(start, notes_of, store, secret):
    store.close()
    (store.host.home.path / "bethink.db").unlink()

    assert notes_of(start()).get(secret["id"], project="project")["content"] == SECRET
