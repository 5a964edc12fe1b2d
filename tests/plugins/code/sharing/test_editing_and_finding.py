"""`sharing.edit` and `sharing.find`."""

import pytest

from bethink import ConflictError, InvalidInputError
from tests.helpers.repositories import make_repository, write

FILE = ".bethink/memories/staging.md"
HEAD = "---\r\ntype: lesson  # from the outage\r\n---\r\n\r\n"


def test_an_edit_keeps_the_front_matter_and_writes_no_local_path(store):
    write(make_repository(store.project), {FILE: f"{HEAD}Old\r\n"})

    store.call("sharing.edit", {"id": FILE, "content": f"See {store.project}/run.sh\n"})

    assert (store.project / FILE).read_bytes() == f"{HEAD}See run.sh\r\n".encode()
    assert store.get(FILE).content == "See run.sh"


@pytest.mark.parametrize("content", [" ", "<<<<<<< HEAD", "a\0"])
def test_an_edit_that_would_spoil_the_file_is_refused(store, content):
    write(make_repository(store.project), {FILE: "Old\n"})

    with pytest.raises((ConflictError, InvalidInputError)):
        store.call("sharing.edit", {"id": FILE, "content": content})

    assert (store.project / FILE).read_text() == "Old\n"


def test_only_what_is_shared_has_a_file_which_may_fall_behind(store):
    make_repository(store.project)
    rule, other = store.call("rule.add", {"content": "Use uv"})["id"], store.remember("Mine").id
    path = store.call("sharing.share", {"ids": [rule]})["items"][0]["path"]

    def found():
        return store.call("sharing.find", {"ids": [rule, other]})["items"]

    assert found() == [{"id": rule, "path": path, "outdated": False}]
    store.call("memory.update", {"id": rule, "content": "Use uvx", "origin": "user"})
    assert found() == [{"id": rule, "path": path, "outdated": True}]

    with pytest.raises(InvalidInputError, match="no shared file"):
        store.call("sharing.edit", {"id": other, "content": "Ours"})
