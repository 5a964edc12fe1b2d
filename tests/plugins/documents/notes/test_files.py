import os
import shutil
from pathlib import Path

import pytest

from bethink import NotFoundError
from tests.helpers.code import edit
from tests.helpers.notes import front_matter, only
from tests.helpers.repositories import write


def test_a_note_is_a_file(note, path, folder):
    assert path == folder / "project/2026-01-15-the-cart.md"
    assert list(front_matter(path)) == ["id", "title", "created", "tags"]
    assert front_matter(path).items() >= {"id": note["id"], "title": "The cart"}.items()
    assert path.read_text().endswith("---\n\nTotals round half up.\n")
    assert (path.stat().st_mode & 0o777, os.listdir(path.parent)) == (0o600, [path.name])


@pytest.mark.parametrize(
    "title",
    [
        "../../etc/passwd",
        "a: #b",
        "CON",
        "?*<>|",
        "\u00e9" * 900,
        "\u8d2d\u7269\u8f66",
        "--- x",
        "true",
        "007",
        "'\"\\",
    ],
)
def test_any_title_makes_a_safe_name_of_its_own(notes, folder, title):
    paths = [
        Path(notes.create(content="---\na: 1\n---\nText", title=title)["path"]) for _ in range(2)
    ]
    for path in paths:
        path.write_bytes(path.read_bytes())  # so that it is read back

    assert [path.parent for path in set(paths)] == [folder / "project"] * 2
    assert all(len(path.name.encode()) < 100 for path in paths)
    assert [(n["title"], n["version"]) for n in notes.list()["items"]] == [(title, 1)] * 2


def test_any_project_gets_a_folder_of_its_own(notes, folder):
    made = [notes.create(content="x", project=name)["path"] for name in ("..", "a/b", "A B", "con")]

    assert {Path(path).parent.parent for path in made} == {folder}
    assert len({Path(path).parent for path in made}) == 4


def test_an_edit_on_disk_is_a_version(notes, store, note, path):
    edit(path.parent, path.name, "half up", "to even")
    edit(path.parent, path.name, "- money", "- money\n  - maths")
    store.run_task("note.sync")

    assert store.recall("even")[0].content == "Totals round to even."
    assert notes.get(note["id"])["tags"] == ["money", "maths"]
    assert [v["author"] for v in notes.versions(note["id"])["items"]][:-1] == ["file"]


def test_an_edit_while_nothing_ran_is_there_at_start(start, store, path):
    store.close()
    edit(path.parent, path.name, "half up", "to even")

    assert start().recall("even")[0].content == "Totals round to even."


def test_a_deleted_file_archives_its_note_until_it_is_back(notes, note, path):
    text = path.read_text()
    path.unlink()
    assert (notes.titles(), only(notes, archived=True)["path"], path.exists()) == ([], None, False)

    path.write_text(text)
    assert only(notes).items() >= {"id": note["id"], "version": 1}.items()

    path.unlink()
    notes.list()
    assert Path(notes.update(note["id"], archived=False)["path"]).read_text() == text


def test_deleting_a_note_deletes_its_file(notes, note, path):
    notes.delete(note["id"])

    assert (path.exists(), notes.titles(), notes.titles(archived=True)) == (False, [], [])


@pytest.mark.parametrize("leaves_a_mount_point", [False, True])
def test_sync_pauses_while_the_folder_is_gone(
    notes, store, note, folder, tmp_path, leaves_a_mount_point
):
    folder.rename(tmp_path / "unmounted")
    if leaves_a_mount_point:
        write(folder, {".DS_Store": ""})

    meanwhile = notes.create(content="Meanwhile")
    assert (meanwhile["path"], "Sync is paused" in meanwhile["warnings"][0]) == (None, True)
    assert store.call("system.status")["notes"]["paused"]
    assert (len(notes.titles()), list(folder.glob("[!.]*"))) == (2, [])

    shutil.rmtree(folder, ignore_errors=True)
    os.replace(tmp_path / "unmounted", folder)
    assert notes.list()["warnings"] == []
    assert len(os.listdir(folder / "project")) == len(notes.titles()) == 2


def test_a_folder_that_is_lost_can_be_written_anew(notes, path, folder):
    text = path.read_text()
    shutil.rmtree(folder)

    assert notes.sync(rebuild=True)["warnings"] == []
    assert path.read_text() == text


def test_a_projects_folder_may_be_a_link(notes, note, path, tmp_path):
    path.parent.rename(tmp_path / "elsewhere")
    path.parent.symlink_to(tmp_path / "elsewhere")
    (path.parent / "loop").symlink_to(path.parent)
    assert notes.titles() == ["The cart"]

    (tmp_path / "elsewhere").rename(tmp_path / "away")
    assert (notes.titles(), "link is broken" in notes.list()["warnings"][0]) == (["The cart"], True)


def test_deleting_the_last_file_pauses_nothing(notes, note, path):
    shutil.rmtree(path.parent)

    assert notes.list() == {"items": [], "next": None, "warnings": []}


def test_a_folder_in_a_vault(start, notes_of, store, note, tmp_path):
    store.close()
    write(
        tmp_path / "vault",
        {".obsidian/app.md": "x", "Outside.md": "Not ours", "Bethink/Top.md": "For all"},
    )
    notes = notes_of(start(f'[plugins.notes]\nfolder = "{tmp_path}/vault/Bethink"'))

    listed = {n["title"]: (n["path"], n["project"] is None) for n in notes.list()["items"]}

    assert listed == {
        "The cart": (f"{tmp_path}/vault/Bethink/project/2026-01-15-the-cart.md", False),
        "For all": (f"{tmp_path}/vault/Bethink/Top.md", True),
    }


@pytest.mark.parametrize("line", ["private: true", 'Private: "yes"  # mine', "private: true\n[: :"])
def test_a_private_note_is_for_its_owner_to_get_and_list(store, notes, notes_of, note, path, line):
    theirs = notes_of(store.as_caller(user="kim"))
    edit(path.parent, path.name, "tags:", f"{line}\ntags:")

    assert only(notes)["private"]
    assert store.recall("totals") == notes.found("totals") == theirs.titles() == []
    with pytest.raises(NotFoundError):
        theirs.get(note["id"])

    notes.update(note["id"], content="Totals round down.")
    assert store.recall("totals") == []

    edit(path.parent, path.name, f"{line}\n", "")
    assert theirs.found("totals") == [note["id"]]


def test_a_private_note_stays_so_when_its_file_is_written_anew(notes, folder):
    write(folder, {"diary.md": "---\nprivate: true\n---\nA wombat\n"})
    notes.sync()
    shutil.rmtree(folder)

    notes.sync(rebuild=True)

    assert front_matter(only(notes)["path"])["private"] is True
