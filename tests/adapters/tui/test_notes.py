import shlex
import sys
from pathlib import Path

import pytest

from tests.helpers.code import edit
from tests.helpers.dashboard import dashboard_of

pytestmark = [pytest.mark.anyio, pytest.mark.slow]


@pytest.fixture
def note(store):
    return store.call("note.create", {"title": "The cart", "content": "Totals round **half up**."})


@pytest.fixture
def editor(monkeypatch, tmp_path):
    """Makes $EDITOR a program that runs this Python on `file`."""
    monkeypatch.delenv("VISUAL", raising=False)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))

    def set_to(code):
        program = f"import sys, pathlib; file = pathlib.Path(sys.argv[1]); {code}"
        monkeypatch.setenv("EDITOR", shlex.join([sys.executable, "-c", program]))

    return set_to


def latest(store, note):
    return store.call("note.get", {"id": note["id"]})


async def test_the_editor_makes_a_version_and_an_earlier_one_comes_back(
    store, note, editor, tmp_path
):
    editor("file.write_text(file.read_text().replace('up', 'even'))")

    async with dashboard_of(store, "Notes") as person:
        await person.sees("Totals round half up.")
        await person.press("e")
        await person.sees("Totals round half even.")
        assert (latest(store, note)["version"], list(tmp_path.glob("bethink-*"))) == (2, [])

        await person.picks("v", "Created")
        await person.sees("+Totals round **half up**.")
        await person.press("r")
        await person.sees("Totals round half up.", "Restored version 1")

    assert latest(store, note)["version"] == 3


async def test_an_edit_that_cannot_be_saved_is_kept(store, note, editor, tmp_path):
    theirs = f"pathlib.Path({note['path']!r})"
    editor(f"file.write_text('Mine'); {theirs}.write_text({theirs}.read_text() + 'Theirs')")

    async with dashboard_of(store, "Notes") as person:
        await person.sees("Totals round half up.")
        await person.press("e")
        await person.sees("kept")

    [draft] = tmp_path.glob("bethink-*.md")
    assert (draft.read_text(), latest(store, note)["content"][-6:]) == ("Mine", "Theirs")


async def test_an_editor_that_fails_changes_nothing(store, note, editor, monkeypatch):
    monkeypatch.setenv("EDITOR", "no-such-editor")

    async with dashboard_of(store, "Notes") as person:
        await person.sees("Totals round half up.")
        await person.press("e")
        await person.sees("The editor no-such-editor failed")

    assert latest(store, note)["version"] == 1


async def test_without_an_editor_there_is_a_form(store, editor, monkeypatch):
    monkeypatch.delenv("EDITOR", raising=False)

    async with dashboard_of(store, "Notes") as person:
        await person.sees("Press a to write one")
        await person.press("a")
        await person.sees("New note")
        await person.press(*"Coupons", "ctrl+s")
        await person.sees("Notes (1)")

        await person.press("asterisk")
        await person.sees("pinned Coupons")
        await person.press("x")
        await person.sees("No notes in this project")
        await person.press("A")
        await person.sees("Archive (1)")


@pytest.mark.parametrize(("key", "kept"), [("n", "Totals round down."), ("f", "half even")])
async def test_a_conflict_is_compared_and_settled(store, note, key, kept):
    path = Path(note["path"])
    edit(path.parent, path.name, "half up", "half even")
    store.call("note.update", {"id": note["id"], "content": "Totals round down."})

    async with dashboard_of(store, "Notes") as person:
        await person.sees("Press c to compare")
        await person.press("c")
        await person.sees("-Totals round down.", "+Totals round **half even**.")
        await person.press(key)
        await person.sees("Notes (1)", no=["Press c"])

    assert kept in latest(store, note)["content"]
    assert len(store.call("note.list", {"archived": True})["items"]) == 1
