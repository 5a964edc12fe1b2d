"""An import accounts for everything in its source."""

import json
import re
from itertools import count

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from bethink import InvalidInputError, NotFoundError
from bethink.testing import Instance
from tests.helpers.repositories import write
from tests.helpers.sources import WRITERS, Record, Source
from tests.helpers.stores import imported, make_database

# Each "§" becomes a word that no other text has. What is around it looks like syntax.
texts = st.sampled_from(
    [
        *["§", "§ §", "§\n\n§", " § ", "§: §", "§, §", "#§", "[§] §", "[9:15 PM] §", "[[§]]"],
        *['{"§": "§"}', '["§"]', '"§', "`§`", "§ \\", "§ 修复 é 🙂", "---\n§", "# §", "::§"],
    ]
)
# Few, so that two records often share one.
names = st.sampled_from(["a", "A", "a:b", "b", "§"])
is_damaged = st.sampled_from([False, False, False, True])
records = st.lists(
    st.tuples(names, names, texts, texts, is_damaged), min_size=1, max_size=5
).filter(lambda drawn: not all(each[-1] for each in drawn))


@pytest.fixture
def store(start):
    return start('embedder = "none"\n[plugins.chat]\nlong_term = true')


@pytest.fixture
def other_store(tmp_path, fake_clock):
    with Instance(tmp_path / "other", 'embedder = "none"', clock=fake_clock) as other:
        yield other


def test_every_importer_has_a_writer_here(store):
    assert {importer.name for importer in store.host.collect("bethink_importers")} == set(WRITERS)


@pytest.mark.parametrize("format", WRITERS)
def test_every_text_is_found_afterwards_or_is_reported(store, other_store, tmp_path, format):
    words = (f"zq{number}x" for number in count())

    def filled(text):
        return re.sub("§", lambda _: next(words), text)

    def is_found(word, name):
        if format == "chats":
            return store.call("chat.recall", {"chatId": name, "query": word})["items"]
        return store.recall(word, project=name)

    # Shrinking a failure would take minutes.
    @given(records)
    @settings(max_examples=12, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    def check(drawn):
        (folder := tmp_path / next(words)).mkdir()
        source = Source(folder, [Record(*map(filled, each[:4]), each[4]) for each in drawn])
        WRITERS[format](source, other_store)
        request = {"path": str(source.path), "project": folder.name}

        first, second = (store.call("store.import", request) for _ in range(2))

        for report in (first, second):
            counted = report["stored"] + report["known"] + len(report["skipped"])
            assert counted == len(drawn) + source.extra
        damaged = sum(record.is_damaged for record in source.records)
        assert len(first["skipped"]) <= damaged + source.extra
        assert second["stored"] == 0

        written = re.findall(r"zq\d+x", " ".join(source.texts))
        assert [word for word in written if not is_found(word, folder.name)] == []

    check()


@pytest.mark.parametrize(
    ("content", "found"),
    [
        ("", "it is empty"),
        (" \n", "it is empty"),
        ('{"name": "shop", "scripts": {}}', "a JSON object with the keys 'name', 'scripts'"),
        ('[{"text": "Hello"}]', "a JSON array of objects with the keys 'text'"),
        ("[1, 2]", "a JSON array that holds no objects"),
        ("{}", "JSON that is empty"),
        ('{"name": shop}', "no valid JSON.*line 1"),
        ("eggs", "it is text"),
        (b"PK\3\4\0\0", "unpack it"),
    ],
)
def test_a_file_that_no_importer_takes_is_described(store, tmp_path, content, found):
    write(tmp_path, {"data.json": content})

    with pytest.raises(InvalidInputError, match=f"data.json: .*{found}"):
        imported(store, tmp_path / "data.json")


def test_a_database_that_no_importer_takes_is_described(store, tmp_path):
    path = make_database(tmp_path / "shop.db", "CREATE TABLE orders (a); CREATE TABLE users (a)")

    with pytest.raises(InvalidInputError, match="with the tables orders, users"):
        imported(store, path)


def test_the_files_of_a_folder_that_are_not_read_are_named(store, tmp_path):
    folder = tmp_path / "vault"
    write(folder, {"a.txt": "A", "b/c.TXT": "C", "d.png": "D", ".obsidian/app.json": "{}"})
    with pytest.raises(NotFoundError, match=r"it holds 2 \.txt \(a\.txt, b/c\.TXT\), 1 \.png"):
        imported(store, folder)

    write(folder, {"Note.md": "Read", "MEM0.JSON": json.dumps([{"memory": "Read too"}])})
    report = store.call("store.import", {"path": str(folder)})

    assert (report["stored"], report["failed"]) == (2, False)
    assert report["warnings"] == [
        "These files were not read: 2 .txt (a.txt, b/c.TXT), 1 .png (d.png)"
    ]


def test_an_import_that_understands_nothing_fails(cli):
    write(cli.project, {"in/a.md": "Καλημέρα".encode("cp1253"), "in/b.json": '{"a": 1}'})

    failed = cli.run("import", "in", code=1)

    assert all(text in failed.stderr for text in ("a.md", "UTF-8", "keys 'a'", "Nothing in"))


def test_records_that_are_not_wanted_are_summed_up_and_fail_nothing(cli):
    write(cli.project, {f"in/{number}.md": f"Note {number}" for number in range(11)})
    cli.run("import", "in")
    for memory in cli.json("list", "--limit", "11")["items"]:
        cli.run("forget", memory["id"])
    write(cli.project, {f"in/{number}.md": f"Changed {number}" for number in range(11)})

    result = cli.run("import", "in")

    assert "Skipped 11 records, which --json lists: It has been forgotten" in result.stderr
