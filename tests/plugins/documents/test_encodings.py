"""Notes and Markdown memory in files that are not Unicode."""

import pytest

from bethink import Storage
from bethink_support.files import text_files
from tests.helpers.forms import each_legacy_encoding
from tests.helpers.hits import contents
from tests.helpers.repositories import write

ADVICE = "old.md: it is not Unicode text; save it as UTF-8"
each_kind = pytest.mark.parametrize(
    ("folder", "sync"), [("notes", "note.sync"), ("memory", "markdown.sync")]
)


def read_as_the_release_did(store, monkeypatch, sync, guess):
    # As version 0.1 left it: read as Windows-1252, with a stamp that has no reader's version.
    with monkeypatch.context() as release:
        release.setattr(text_files, "decode", lambda _: (guess, text_files.TextFormat()))
        store.call(sync)
    for table in ("note_files", "markdown_files"):
        with (storage := store.host.use(Storage)).transaction():
            storage.execute(f"UPDATE {table} SET stamp = substr(stamp, 1, length(stamp) - 2)")


@each_kind
@each_legacy_encoding
def test_a_new_file_is_named_and_stops_no_other(store, folder, sync, text, encoding):
    write(store.host.home.path / folder, {"old.md": text.encode(encoding), "z.md": "Fine"})

    [warning] = store.call(sync)["warnings"]

    assert (warning.endswith(ADVICE), contents(store.list().items)) == (True, ["Fine"])


@each_kind
@each_legacy_encoding
def test_what_was_read_by_guessing_stays_until_the_file_is_converted(
    start, monkeypatch, folder, sync, text, encoding
):
    store, data = start(), text.encode(encoding)
    guess, path = data.decode("cp1252"), store.host.home.path / folder / "old.md"
    write(path.parent, {path.name: data})

    read_as_the_release_did(store, monkeypatch, sync, guess)

    for _ in range(2):
        store.close()
        store = start()
        [warning] = store.call(sync)["warnings"]
        assert (warning.endswith(ADVICE), contents(store.list().items)) == (True, [guess])
        assert path.read_bytes() == data

    path.write_bytes(text.encode())
    assert (store.call(sync)["warnings"], contents(store.list().items)) == ([], [text])


@each_legacy_encoding
def test_no_change_to_its_note_touches_the_file(store, text, encoding):
    path = store.host.home.path / "notes/old.md"
    write(path.parent, {path.name: text})
    [note] = store.call("note.list")["items"]
    path.write_bytes(text.encode(encoding))

    updated = store.call("note.update", {"id": note["id"], "content": "New"})
    assert (updated["content"], updated["warnings"][0].endswith(ADVICE)) == ("New", True)

    [warning] = store.call("note.delete", {"id": note["id"]})["warnings"]
    assert warning.endswith(ADVICE)
    assert path.read_bytes() == text.encode(encoding)


@each_legacy_encoding
def test_deleting_a_note_that_was_read_by_guessing_deletes_its_file(
    store, monkeypatch, text, encoding
):
    path = store.host.home.path / "notes/old.md"
    write(path.parent, {path.name: text.encode(encoding)})
    read_as_the_release_did(store, monkeypatch, "note.sync", text.encode(encoding).decode("cp1252"))
    [note] = store.call("note.list")["items"]

    assert store.call("note.delete", {"id": note["id"]})["warnings"] == []
    assert not path.exists()
