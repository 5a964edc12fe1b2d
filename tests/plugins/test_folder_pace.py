"""How often the folders of notes and of Markdown memory are looked at."""

import time
from types import SimpleNamespace

import pytest

from bethink import folders
from tests.support.repositories import write


@pytest.fixture(params=[("notes", "note.sync"), ("memory", "markdown.sync")], ids=lambda p: p[0])
def watched(request, store):
    name, task = request.param
    folder = store.host.home.path / name

    def texts_after_saving(text):
        write(folder, {"a.md": text})
        store.run_task(task)
        return [memory.content.strip() for memory in store.list().items]

    return folder, texts_after_saving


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


def test_a_large_folder_is_left_alone_between_looks(watched, monkeypatch):
    folder, texts_after_saving = watched
    clock = SimpleNamespace(monotonic=lambda: 0, time_ns=time.time_ns, sleep=time.sleep)
    monkeypatch.setattr(folders, "time", clock)
    write(folder, {f"pictures/{number}.png": "" for number in range(2000)})

    assert [texts_after_saving("One"), texts_after_saving("Two")] == [["One"], ["One"]]

    clock.monotonic = lambda: 1.1
    assert texts_after_saving("Three") == ["Three"]
