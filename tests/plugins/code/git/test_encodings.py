"""Source files that are not Unicode."""

import pytest

from bethink_plugins.code.git import fingerprints
from bethink_plugins.code.git.syntax.source import Source, blob_id
from tests.helpers.code import status
from tests.helpers.repositories import commit_files, write

CODE = 'def greet():\n    return "{}", 1\n\n\ndef count():\n    return 2\n'
GREET, COUNT = "old.py::greet", "old.py::count"
ADVICE = "old.py: it is not Unicode text; save it as UTF-8"


@pytest.fixture(params=[("Καλημέρα", "cp1253"), ("Привет", "cp1251")], ids=["Greek", "Russian"])
def legacy(request):
    word, encoding = request.param
    return CODE.format(word).encode(encoding), encoding


def anchor_of_version_0_1(data):
    """That version took fingerprints of the text as read in Windows-1252."""
    taken = fingerprints.take(Source("old.py", data.decode("cp1252").encode()), GREET)
    return {
        "target": GREET,
        "fingerprint": taken.fingerprint,
        "lines": list(taken.lines),
        "blob": blob_id(data),
    }


@pytest.mark.parametrize("is_committed", [True, False])
def test_an_old_anchor_is_never_judged_wrongly(store, shop, legacy, is_committed):
    data, _ = legacy
    (commit_files if is_committed else write)(shop, {"old.py": data})
    code = {"anchors": [anchor_of_version_0_1(data)]}
    request = {"eventType": "note", "content": "It greets", "files": [GREET], "code": code}
    id = store.call("memory.capture", request)["id"]
    assert status(store, id) == "fresh"

    for old, new, expected in [(b"2", b"3", "fresh"), (b"1", b"3", "changed")]:
        write(shop, {"old.py": data.replace(old, new)})
        freshness = store.get(id).freshness

        if is_committed:
            assert freshness.status == expected
        else:
            assert (freshness.status, freshness.issues) == (
                "unchecked",
                [f"Cannot compare {ADVICE}"],
            )


def test_only_readable_code_is_quoted(store, shop, legacy):
    write(shop, {"old.py": legacy[0]})

    memory = store.get(store.remember("It greets", files=[GREET, COUNT, "old.py"]).id)

    assert memory.freshness.status == "fresh"
    assert [a.excerpt for a in memory.code.anchors] == [None, "def count():\n    return 2", None]


def test_readable_code_in_such_a_file_is_judged_as_usual(store, shop, legacy):
    write(shop, {"old.py": legacy[0]})
    id = store.remember("It counts", files=[COUNT]).id

    write(shop, {"old.py": legacy[0].replace(b"2", b"3")})

    assert status(store, id) == "changed"


@pytest.mark.parametrize("save", [commit_files, write])
def test_saving_as_utf_8_makes_nothing_stale(store, shop, legacy, save):
    data, encoding = legacy
    save(shop, {"old.py": data})
    id = store.remember("It greets", files=[GREET]).id

    write(shop, {"old.py": data.decode(encoding)})
    assert status(store, id) == "unchecked"

    assert store.call("memory.confirm", {"id": id})["freshness"]["status"] == "fresh"


def test_a_diff_shows_such_bytes_as_escapes(store, shop):
    data = CODE.format("Да").encode("cp1251")
    commit_files(shop, {"old.py": data})
    id = store.remember("It greets", files=[GREET]).id

    write(shop, {"old.py": data.replace(b"1", b"3")})

    assert (
        '+    return "\\xc4\\xe0", 3' in store.call("memory.diff", {"id": id})["items"][0]["diff"]
    )


def test_an_unreadable_name_is_no_symbol(store, shop):
    data = "def привет():\n    pass\n".encode("cp1251")
    write(shop, {"old.py": data})

    captured = store.remember("It greets", files=["old.py::привет"])

    assert Source("old.py", data).symbols == {}
    assert captured.warnings == [f"files: Cannot read {ADVICE}"]
    assert status(store, captured.id) == "unchecked"


def test_utf_32_is_not_taken_for_removed_code():
    text = CODE.format("Hello")
    anchor = fingerprints.take(Source("old.py", text.encode()), GREET)

    assert (
        fingerprints.find(Source("old.py", text.encode("utf-32")), anchor).outcome == "not_unicode"
    )
