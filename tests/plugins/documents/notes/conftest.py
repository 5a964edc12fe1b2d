from pathlib import Path

import pytest

from bethink import Projects


class Notes:
    """`notes.create(content=...)` runs `note.create`."""

    def __init__(self, client):
        self._client = client

    def __getattr__(self, verb):
        def call(id=None, **request):
            return self._client.call(f"note.{verb}", request | ({"id": id} if id else {}))

        return call

    def titles(self, **request):
        return [note["title"] for note in self.list(**request)["items"]]

    def found(self, query, **request):
        return [note["id"] for note in self.search(query=query, **request)["items"]]


@pytest.fixture
def notes_of():
    return Notes


@pytest.fixture
def notes(store):
    return Notes(store)


@pytest.fixture
def folder(store):
    # So that the name `project` means the store's own.
    store.host.use(Projects).ensure(store.host.caller(store.project))
    return store.host.home.path / "notes"


@pytest.fixture
def note(notes):
    return notes.create(content="Totals round half up.", title="The cart", tags=["money"])


@pytest.fixture
def path(note):
    return Path(note["path"])
