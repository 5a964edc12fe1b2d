"""A file that is past its limit is refused by its size, so none of it is ever in memory."""

import os
import tracemalloc
from contextlib import contextmanager
from pathlib import Path

import pytest

from bethink import InvalidInputError
from tests.helpers.repositories import commit_files, make_repository, write

SIZE = 17 * 2**20


def large(path, start="text\n"):
    write(path.parent, {path.name: start})
    os.truncate(path, SIZE)
    return path


@contextmanager
def unread():
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < SIZE / 2
    finally:
        tracemalloc.stop()


@pytest.fixture
def store(start):
    return start('embedder = "none"')


def test_an_anchored_file(store):
    large(store.project / "a.js")
    with unread():
        id = store.remember("It is generated", files=["a.js"]).id

        assert "over 16 MiB" in str(store.get(id).freshness)


def test_a_committed_file(store):
    make_repository(store.project, commits=0)
    commit_files(store.project, {"a.js": "a" * SIZE, "b.js": "b()\n"}, "Add the bundle")
    with unread():
        assert store.call("git.indexCommits")["stored"] == 1

    assert store.recall("bundle")[0].files == ["a.js", "b.js"]


def test_a_note_and_a_markdown_file(store):
    large(Path(store.call("note.sync")["folder"], "a.md"))
    large(Path(store.call("markdown.append", {"content": "The start"})["path"]))
    with unread():
        for operation in ("note.sync", "markdown.sync"):
            assert "over 10 MiB" in str(store.call(operation)["warnings"])


def test_a_manifest(store):
    large(store.project / "package.json", '{"dependencies": {"react": "1"}}')
    with unread():
        store.call("project.scan")

    assert store.call("project.summary")["dependencies"] == []


def test_a_transcript_that_is_one_document(store):
    path = large(store.project / "chat.json", '{"sessionId": "a", "projectHash": "b"')
    with unread(), pytest.raises(InvalidInputError, match="over 10 MiB"):
        store.call("capture.import", {"path": str(path)})
