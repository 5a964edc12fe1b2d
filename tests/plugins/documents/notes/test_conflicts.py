import os
import shutil
from pathlib import Path

import pytest

from tests.helpers.code import edit
from tests.helpers.notes import front_matter, only


@pytest.mark.parametrize("while_paused", [False, True])
def test_when_both_sides_changed_both_are_kept(
    notes, store, note, path, folder, tmp_path, while_paused
):
    edit(path.parent, path.name, "half up", "down")
    if while_paused:
        folder.rename(tmp_path / "away")
    notes.update(note["id"], content="Totals round to even.")
    if while_paused:
        (tmp_path / "away").rename(folder)

    ours = notes.get(note["id"])
    [theirs] = map(notes.get, ours["conflicts"])

    assert (theirs["conflictOf"], theirs["title"]) == (note["id"], "Conflict: The cart")
    assert ("to even" in path.read_text(), "round down" in Path(theirs["path"]).read_text()) == (
        True,
        True,
    )
    assert store.call("system.status")["notes"]["conflicts"] == 1

    notes.delete(theirs["id"])
    assert notes.get(note["id"])["conflicts"] == []


def test_changes_to_different_things_do_not_conflict(notes, note, path):
    edit(path.parent, path.name, "- money", "- maths")

    updated = notes.update(note["id"], content="Other text")

    assert (updated["tags"], updated["conflicts"]) == (["maths"], [])
    assert path.read_text().endswith("Other text\n")


def test_a_save_during_our_own_write_is_kept(notes, note, path, monkeypatch):
    sync, saves = os.fsync, iter(["One", "Two"])

    def save_meanwhile(descriptor):
        with path.open("a") as file:
            file.write(next(saves, ""))
        sync(descriptor)

    monkeypatch.setattr(os, "fsync", save_meanwhile)
    notes.pin(note["id"])

    assert notes.get(note["id"])["content"].endswith("OneTwo")
    assert front_matter(path)["pinned"]


def test_fields_are_merged_one_by_one(notes, note, path, folder, tmp_path):
    edit(path.parent, path.name, "- money", "- maths")
    folder.rename(tmp_path / "away")
    notes.update(note["id"], title="The basket", tags=["money", "ours"])
    (tmp_path / "away").rename(folder)

    assert (only(notes)["title"], only(notes)["tags"]) == ("The basket", ["maths", "money", "ours"])


def test_an_older_copy_of_the_folder_undoes_nothing(
    start, notes_of, notes, store, note, folder, tmp_path
):
    shutil.copytree(folder, tmp_path / "copy")
    notes.update(note["id"], content="Newer")
    store.close()

    after = only(notes_of(start(f'[plugins.notes]\nfolder = "{tmp_path}/copy"')))

    assert (after["version"], Path(after["path"]).read_text()[-6:]) == (2, "Newer\n")
