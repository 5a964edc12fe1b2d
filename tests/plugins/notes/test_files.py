import os
import shutil
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from tests.support.code import edit
from tests.support.forms import each_form
from tests.support.repositories import write


@pytest.fixture
def note(notes):
    return notes.create(content="Totals round half up.", title="The cart", tags=["money"])


@pytest.fixture
def path(note):
    return Path(note["path"])


def front_matter(path):
    return YAML(typ="safe").load(Path(path).read_text().split("---\n")[1])


def only(notes, **request):
    [note] = notes.list(**request)["items"]
    return note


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


def test_a_save_by_renaming_is_an_edit(notes, note, path):
    write(path.parent, {"draft.tmp": path.read_text() + "More.\n"})
    os.replace(path.parent / "draft.tmp", path)

    assert only(notes).items() >= {"id": note["id"], "version": 2, "archived": False}.items()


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
        "b.md: its encoding is unknown",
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


def test_mended_front_matter_catches_up(notes, note, path):
    edit(path.parent, path.name, "title: ", "title: [")
    path = Path(notes.update(note["id"], title="The basket")["path"])

    edit(path.parent, path.name, "title: [", "title: ")

    assert front_matter(only(notes)["path"])["title"] == "The basket"


def test_a_projects_folder_may_be_a_link(notes, note, path, tmp_path):
    path.parent.rename(tmp_path / "elsewhere")
    path.parent.symlink_to(tmp_path / "elsewhere")
    (path.parent / "loop").symlink_to(path.parent)
    assert notes.titles() == ["The cart"]

    (tmp_path / "elsewhere").rename(tmp_path / "away")
    assert (notes.titles(), "link is broken" in notes.list()["warnings"][0]) == (["The cart"], True)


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


def test_blank_lines_around_the_front_matter(notes, note, path):
    path.write_text("\n" + path.read_text().replace("---\n", "---\n\n", 1))

    assert only(notes).items() >= {"title": "The cart", "tags": ["money"], "version": 1}.items()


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


def test_an_older_copy_of_the_folder_undoes_nothing(
    start, notes_of, notes, store, note, folder, tmp_path
):
    shutil.copytree(folder, tmp_path / "copy")
    notes.update(note["id"], content="Newer")
    store.close()

    after = only(notes_of(start(f'[plugins.notes]\nfolder = "{tmp_path}/copy"')))

    assert (after["version"], Path(after["path"]).read_text()[-6:]) == (2, "Newer\n")
