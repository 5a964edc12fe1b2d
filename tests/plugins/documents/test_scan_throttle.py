"""How often the folders of notes and of Markdown memory are looked at, and how much at once."""

import itertools
import time
from types import SimpleNamespace

import pytest

from bethink_plugins.documents.markdown.index import MarkdownIndex
from bethink_plugins.documents.notes.files.sync import NoteSync
from bethink_support.files import folders
from tests.helpers.repositories import write


@pytest.fixture(params=[("notes", "note.sync"), ("memory", "markdown.sync")], ids=lambda p: p[0])
def watched(request, store):
    name, task = request.param
    folder = store.host.home.path / name

    def texts_after_saving(text):
        write(folder, {"a.md": text})
        store.run_task(task)
        return [memory.content.strip() for memory in store.list().items]

    return folder, texts_after_saving


@pytest.fixture
def folder_clock(monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: 0, time_ns=time.time_ns, sleep=time.sleep)
    monkeypatch.setattr(folders, "time", clock)
    monkeypatch.setattr(folders, "_STEP_SECONDS", 1)
    return clock


def test_a_slow_look_at_a_small_folder_hides_no_edit(watched, monkeypatch):
    _, texts_after_saving = watched
    list_markdown = folders.list_markdown

    def as_if_collecting_garbage(root):
        until = time.thread_time() + 0.1
        while time.thread_time() < until:
            pass

        return list_markdown(root)

    monkeypatch.setattr(folders, "list_markdown", as_if_collecting_garbage)

    assert [texts_after_saving("One"), texts_after_saving("Two")] == [["One"], ["Two"]]


def test_a_large_folder_is_left_alone_between_looks(watched, folder_clock):
    folder, texts_after_saving = watched
    write(folder, {f"pictures/{number}.png": "" for number in range(2000)})

    assert [texts_after_saving("One"), texts_after_saving("Two")] == [["One"], ["One"]]

    folder_clock.monotonic = lambda: 1.1
    assert texts_after_saving("Three") == ["Three"]


@pytest.mark.parametrize(("files", "is_more_left"), [(10, False), (25, True)])
@pytest.mark.parametrize(("name", "kind"), [("notes", NoteSync), ("memory", MarkdownIndex)])
def test_a_slow_step_still_takes_in_ten_files(store, folder_clock, name, kind, files, is_more_left):
    sync = store.host.use(kind)
    write(store.host.home.path / name, {f"{n}.md": f"Fact {n}" for n in range(files)})
    folder_clock.monotonic = itertools.count(step=2).__next__

    assert (sync.poll(), len(store.list().items)) == (is_more_left, 10)

    while sync.poll():
        pass
    assert len(store.list().items) == files
