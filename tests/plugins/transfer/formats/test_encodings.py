"""Importing files and rows that are not Unicode."""

import json

import apsw
import pytest

from tests.helpers.forms import each_legacy_encoding
from tests.helpers.hits import contents
from tests.helpers.repositories import write
from tests.helpers.stores import imported, make_database

ADVICE = "not Unicode text; save it as UTF-8"
FILES = {
    "a.md": "TEXT",
    "mem0.json": '[{"id": "1", "memory": "TEXT"}]',
    "graph.jsonl": '{"type": "entity", "name": "TEXT", "entityType": "thing"}',
}
EXPORT = '{"type": "header", "format": "bethink", "version": 1, "user": "TEXT"}'
TABLES = {
    "keyv": ("key, value", "'keyv:' || :id, '{\"value\":\"' || :text || '\"}'"),
    "renamed": ("key, value", "'keyv:' || :id, '{\"value\":\"' || :text || '\"}'"),
    "memories": ("key, summary, text, meta", ":id, NULL, :text, NULL"),
    "observations": ("id, project, type, title, created_at_epoch", ":id, 'a', 'b', :text, :now"),
    "conversations": ("id, chat_id, role, content, timestamp", ":id, 1, 'user', :text, :now"),
}


@each_legacy_encoding
@pytest.mark.parametrize("name", FILES)
def test_a_file_is_named_and_stops_no_other(store, folder, name, text, encoding):
    write(folder, {name: FILES[name].replace("TEXT", text).encode(encoding), "z.md": "Fine"})

    [skipped] = store.call("store.import", {"path": str(folder)})["skipped"]

    assert (skipped["place"], skipped["reason"].endswith(ADVICE)) == (str(folder / name), True)
    assert contents(store.list().items) == ["Fine"]


@each_legacy_encoding
def test_an_export_is_named(store, folder, text, encoding):
    write(folder, {"export.jsonl": EXPORT.replace("TEXT", text).encode(encoding)})

    [skipped] = store.call("store.import", {"path": str(path := folder / "export.jsonl")})[
        "skipped"
    ]

    assert (skipped["place"], skipped["reason"].endswith(ADVICE)) == (str(path), True)


def test_a_file_that_turns_bad_half_way_can_be_converted_and_imported_again(store, folder):
    texts = [*(f"Fact {number} " + "word " * 4000 for number in range(9)), "Привет"]
    lines = "\n".join(json.dumps({"memory": text}, ensure_ascii=False) for text in texts)
    write(folder, {"mem0.json": lines.encode("cp1251")})

    stored, _, reasons = imported(store, folder / "mem0.json")
    assert (0 < stored < 10, reasons) == (True, [f"Reading stopped: it is {ADVICE}"])

    write(folder, {"mem0.json": lines})
    assert imported(store, folder / "mem0.json") == (10 - stored, stored, [])


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-32"])
def test_json_in_an_unsupported_unicode_encoding(store, folder, encoding):
    write(folder, {"mem0.json": FILES["mem0.json"].encode(encoding), "z.md": "Fine"})

    stored, _, [reason] = imported(store, folder)

    assert (stored, reason.endswith("save it as UTF-8")) == (1, True)


@each_legacy_encoding
@pytest.mark.parametrize("table", TABLES)
def test_a_row_is_skipped_once_and_stops_no_other(store, folder, fake_clock, table, text, encoding):
    columns, values = TABLES[table]
    path = make_database(folder / "theirs.db", f"CREATE TABLE {table} ({columns})")
    insert = f"INSERT INTO {table} VALUES ({values.replace(':text', 'CAST(:text AS TEXT)')})"
    theirs, now = apsw.Connection(str(path)), fake_clock.now().timestamp()
    for id, data in enumerate([text.encode(encoding), text.encode()], 1):
        theirs.execute(insert, {"id": id, "text": data, "now": now})
    theirs.close()

    result = store.call("store.import", {"path": str(path)})

    [skipped] = result["skipped"]
    assert (result["stored"], skipped["reason"].endswith(ADVICE)) == (1, True)
    assert skipped["place"].startswith(f"{path}, table {table}, row ")


def test_a_binary_column_is_left_out_and_costs_no_row(store, folder):
    script = "CREATE TABLE memories (key, summary, text, meta, embedding BLOB)"
    path = make_database(folder / "kv.db", script, [("memories", "a", None, "Kept", None, b"\xff")])

    [warning] = store.call("store.import", {"path": str(path)})["warnings"]

    assert "memories.embedding is left out" in warning
    assert [(memory.content, memory.metadata) for memory in store.list().items] == [("Kept", {})]
