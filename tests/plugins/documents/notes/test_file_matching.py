import os
import shutil
from pathlib import Path

import pytest

from tests.helpers.notes import front_matter, only
from tests.helpers.repositories import write


def test_a_save_by_renaming_is_an_edit(notes, note, path):
    write(path.parent, {"draft.tmp": path.read_text() + "More.\n"})
    os.replace(path.parent / "draft.tmp", path)

    assert only(notes).items() >= {"id": note["id"], "version": 2, "archived": False}.items()


@pytest.mark.parametrize("has_id", [True, False])
@pytest.mark.parametrize("more", ["", "And one more.\n"])
def test_a_rename_keeps_the_note(notes, path, has_id, more):
    if not has_id:
        path.write_text("Totals round half up, in every cart.\n")
    before = only(notes)

    write(path.parent, {"archive/other.md": path.read_text() + more, path.name: None})

    after = only(notes)
    assert (after["id"], after["path"]) == (before["id"], str(path.parent / "archive/other.md"))
    assert after["version"] == before["version"] + bool(more)


def test_a_copy_is_a_note_of_its_own(notes, note, path):
    shutil.copy(path, path.with_name("a copy.md"))

    listed = {Path(n["path"]).name: n["id"] for n in notes.list()["items"]}

    assert listed[path.name] == note["id"] != listed["a copy.md"]
    assert front_matter(notes.pin(listed["a copy.md"])["path"])["id"] == listed["a copy.md"]


def test_a_move_to_another_projects_folder(notes, store, note, path):
    target = Path(notes.create(content="There", project="other")["path"]).with_name("moved.md")
    path.rename(target)

    assert (notes.titles(), notes.found("totals", project="other")) == ([], [note["id"]])


def test_a_new_title_renames_only_a_file_that_was_named_after_it(notes, note, path):
    renamed = Path(notes.update(note["id"], title="The basket")["path"])
    assert os.listdir(path.parent) == ["2026-01-15-the-basket.md"]

    renamed.rename(path.with_name("mine.md"))
    assert notes.update(note["id"], title="The trolley")["path"] == str(path.with_name("mine.md"))


def test_a_copy_stays_itself_after_its_original_is_gone(notes, note, path):
    copy = Path(shutil.copy(path, path.with_name("copy.md")))
    notes.list()
    path.unlink()
    before = only(notes)["id"]

    copy.touch()

    assert only(notes)["id"] == before != note["id"]


def test_a_deleted_notes_file_that_comes_and_goes_is_one_note(notes, note, path):
    text = path.read_text()
    notes.delete(note["id"])

    for content in (text, None, text, None):
        write(path.parent, {path.name: content})
        notes.list()

    assert notes.titles(archived=True) == ["The cart"]


def test_files_without_an_id(notes, folder):
    write(
        folder / "project",
        {"mon.md": "Mood and plans for today: calm, shopping", "Untitled.md": ""},
    )
    notes.list()

    write(folder / "project", {"mon.md": None, "tue.md": "Mood and plans for today: busy, work"})
    (folder / "project/Untitled.md").rename(folder / "project/Ideas.md")

    assert sorted((n["title"][:5], n["version"]) for n in notes.list()["items"]) == [
        ("Ideas", 1),
        ("Mood ", 1),
    ]
    assert len(notes.titles(archived=True)) == 1
