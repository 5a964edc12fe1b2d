"""What a release offered and stored keeps working. These files are only ever added to."""

import gzip
import json
import re
import shutil
from pathlib import Path

import pytest

from tests.compatibility.snapshots import CONFIG, HERE, SURFACE, surface
from tests.helpers.hits import contents
from tests.helpers.repositories import write
from tests.helpers.stores import exported, findings, imported

STORES = sorted(HERE.glob("store-*"))


def test_nothing_that_was_offered_is_gone_and_nothing_more_is_required(open_bethink):
    promised, now = set(SURFACE.read_text().splitlines()), surface(open_bethink(CONFIG).host)
    places = {line.partition(":")[0].rpartition(".")[0] for line in promised}
    gone = promised - now - {line for line in promised if line.endswith(" required")}

    # A request's field that takes any text still takes each text that it took.
    assert [line for line in gone if re.sub('( takes .*: )".*"$', r"\1Str", line) not in now] == []
    assert [
        line
        for line in now - promised
        if line.endswith(" required") and line.rpartition(".")[0] in places
    ] == []


def is_within(old, new):
    """A later version may add fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        return all(name in new and is_within(value, new[name]) for name, value in old.items())
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(is_within, old, new))

    return old == new


def check_it_is_whole(store, release):
    _, *records, _ = map(json.loads, (release / "export.jsonl").read_bytes().splitlines())
    now = exported(store)
    shutil.copy(release / "notes.key", store.host.home.path)
    store.settle()

    assert [old for old in records if not any(is_within(old, new) for new in now)] == []
    assert contents(store.recall("money", project="shop"))[0] == "Prices are integer cents"
    assert "A secret note" in [
        n["content"] for n in store.call("note.list", {"project": "project"})["items"]
    ]
    assert findings(store) == []


@pytest.mark.sqlite
@pytest.mark.parametrize("release", STORES, ids=lambda folder: folder.name)
def test_a_releases_store_opens_whole(start, tmp_path, release):
    (tmp_path / "home").mkdir()
    (tmp_path / "home/bethink.db").write_bytes(
        gzip.decompress((release / "bethink.db.gz").read_bytes())
    )

    check_it_is_whole(start(CONFIG), release)


@pytest.mark.parametrize("release", STORES, ids=lambda folder: folder.name)
def test_a_releases_export_imports_whole(start, release):
    store = start(CONFIG)

    assert imported(store, release / "export.jsonl")[2] == []
    check_it_is_whole(store, release)


def test_a_shared_file_of_format_1_is_read_and_its_fingerprint_still_matches(store):
    kept = Path(__file__).with_name("shared-1")
    # With a comment, so that the blob id alone cannot settle it.
    code = "# The cart\n" + (kept / "cart.txt").read_text()
    memory = (kept / "memory.md").read_bytes()
    write(store.project, {"src/cart.py": code, ".bethink/memories/cents.md": memory})

    [found] = store.list().items

    assert (found.event_type, found.author, found.tags) == ("decision", "Test Author", ["money"])
    assert found.content.startswith("Prices are integer cents")
    assert found.freshness.status == "fresh"
