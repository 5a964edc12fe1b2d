import os
from pathlib import Path

import pytest

from tests.helpers.code import edit
from tests.helpers.forms import each_form
from tests.helpers.notes import front_matter, only
from tests.helpers.repositories import write


@each_form
def test_a_new_file_is_a_note_and_stays_as_it_is(notes, folder, save):
    data = save(
        "---\ntitle: Caf\u00e9\ntags: a, b\ncreated: 2020-05-06\n---\n\nIt\u2019s open.\nLate.\n"
    )
    write(folder, {"project/sub/mine.md": data})

    note = only(notes)

    assert (note["title"], note["tags"], note["content"]) == (
        "Caf\u00e9",
        ["a", "b"],
        "It\u2019s open.\nLate.",
    )
    assert (note["createdAt"][:7], Path(note["path"]).read_bytes()) == ("2020-05", data)


@each_form
def test_a_rewrite_keeps_the_files_form_comments_and_other_keys(notes, folder, save):
    own = "# Mine\naliases: [caf\u00e9]\nurl: 'http://a/#b: c'  # why\ntitle: Caf\u00e9\n"
    write(folder, {"project/mine.md": save(f"---\n{own}---\nOpen.\n")})
    note = only(notes)

    notes.update(note["id"], content="Closed.", tags=["x"])

    data = Path(note["path"]).read_bytes()
    assert data.startswith(save(f"---\n{own}id: {note['id']}\n"))
    assert only(notes).items() >= {"content": "Closed.", "version": 2, "tags": ["x"]}.items()


@pytest.mark.parametrize(
    "broken", ["title: [unclosed\n", "title: a: b\n", "a: 1\na: 2\n", "created: 2026-13-45\n"]
)
def test_broken_front_matter_is_named_and_kept(notes, folder, broken):
    write(folder, {"project/bad.md": f"---\n{broken}---\nStill a note.\n"})

    page = notes.list()
    [note], [warning] = page["items"], page["warnings"]
    assert (note["content"], "bad.md: its front matter is not valid YAML" in warning) == (
        "Still a note.",
        True,
    )

    notes.update(note["id"], content="Changed.", title="Named")
    assert Path(note["path"]).read_text() == f"---\n{broken}---\n\nChanged.\n"


def test_one_bad_file_stops_no_other(notes, store, folder):
    files = {
        "a.md": b"\0\1\2",
        "b.md": b"\x81\xff",
        "big.md": b"x" * (9 * 2**20),
        "empty.md": b"",
        "huge.md": f"---\ntitle: 0x{'f' * 4000}\n---\n",
        "z.md": "Fine",
    }
    write(
        folder / "project", files | {os.fsdecode(b"\xe9.md"): "x", ".trash/x.md": "x", "x.png": "x"}
    )

    assert sorted(notes.titles()) == ["Fine", "empty"]
    problems = "\n".join(store.call("system.status")["notes"]["problems"])
    for cause in (
        "a.md: it is binary",
        "b.md: it is not Unicode text; save it as UTF-8",
        "big.md: content is too large",
        "not UTF-8",
    ):
        assert cause in problems

    write(folder / "project", {"a.md": "Mended", "empty.md": "Filled"})
    assert sorted(notes.titles()) == ["Filled", "Fine", "Mended"]


def test_a_file_that_turns_bad_is_neither_archived_nor_overwritten(notes, note, path):
    path.write_bytes(b"\0")

    assert "it is binary" in notes.update(note["id"], content="New")["warnings"][0]
    assert (only(notes)["content"], path.read_bytes()) == ("New", b"\0")


def test_a_secret_in_a_file_stays_there_and_nowhere_else(notes, note, path):
    edit(path.parent, path.name, "half up", "at postgres://shop:hunter2@db/shop")

    assert "hunter2" not in str(notes.pin(note["id"]))
    assert ("hunter2" in path.read_text(), front_matter(path)["pinned"]) == (True, True)


def test_an_update_does_not_write_the_redaction_back(notes, note, path):
    edit(path.parent, path.name, "half up.", "half up.\nAt postgres://shop:hunter2@db/shop")
    content = notes.get(note["id"])["content"]

    notes.update(note["id"], content=f"First\n{content}\nLast")
    assert path.read_text().endswith("half up.\nAt postgres://shop:hunter2@db/shop\nLast\n")

    [warning] = notes.update(note["id"], content=content.replace("At", "See"))["warnings"]
    assert ("overwrite a secret" in warning, "hunter2" in path.read_text()) == (True, True)


def test_mended_front_matter_catches_up(notes, note, path):
    edit(path.parent, path.name, "title: ", "title: [")
    path = Path(notes.update(note["id"], title="The basket")["path"])

    edit(path.parent, path.name, "title: [", "title: ")

    assert front_matter(only(notes)["path"])["title"] == "The basket"


def test_blank_lines_around_the_front_matter(notes, note, path):
    path.write_text("\n" + path.read_text().replace("---\n", "---\n\n", 1))

    assert only(notes).items() >= {"title": "The cart", "tags": ["money"], "version": 1}.items()
