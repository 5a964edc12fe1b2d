import json

import pytest

from bethink import InvalidInputError
from tests.helpers.importing import SECRET, links
from tests.helpers.repositories import write
from tests.helpers.stores import imported, make_database


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_server_memory(store, folder, take_in, encoding):
    lines = [
        '{"type":"relation","from":"Café","to":"Till","relationType":"has a"}',
        f'{{"type":"entity","name":"Café","entityType":"shop","observations":["Uses {SECRET}"]}}',
        '{"type":"entity","name":"Cut',
        '{"type":"entity","name":"Till","entityType":"thing","observations":[]}',
    ]
    write(folder, {"memory.json": "\r\n".join(lines).encode(encoding)})

    assert take_in(folder / "memory.json", 3) == ["It is no JSON object"]
    assert store.get(key="Café").content.startswith("Café\n- Uses postgres")
    assert links(store, key="Café") == [("has a", 1, "Till")]


@pytest.mark.parametrize("shape", ["bare", "results", "lines"])
def test_mem0(store, folder, take_in, shape):
    items = [
        {"id": "1", "memory": "Likes tea", "metadata": {"n": 1.5}, "user_id": "u", "run_id": "r"}
        | {"categories": ["food"], "created_at": "2024-07-20T01:30:36.275141-07:00"},
        {"id": "2", "memory": SECRET, "metadata": None},
        {"id": "3"},
    ]
    texts = {
        "bare": json.dumps(items, indent=2),
        "results": json.dumps({"count": 3, "results": items}),
        "lines": "\n".join(map(json.dumps, items)),
    }
    write(folder, {"mem0.json": texts[shape]})

    assert take_in(folder / "mem0.json", 2) == ["It has no memory text"]
    [tea] = store.list(filters={"tags": ["food"]}).items
    assert (tea.session_id, tea.timestamp.hour) == ("r", 8)
    assert tea.metadata == {"n": 1.5, "mem0Id": "1", "user_id": "u"}


@pytest.mark.parametrize("count", [19, 20])
def test_mem0_keeps_other_fields_and_warns_of_its_default_limit(store, folder, count):
    beside = {"role": "assistant", "expiration_date": "2030-01-01"}
    items = [{"memory": f"Fact {number}", "hash": "f00", **beside} for number in range(count)]
    write(folder, {"mem0.json": json.dumps({"results": items})})

    result = store.call("store.import", {"path": str(folder / "mem0.json")})

    assert ("top_k" in str(result["warnings"])) == (count == 20)
    assert store.list().items[0].metadata == beside


@pytest.mark.parametrize("as_array", [False, True])
def test_a_reformatted_export_is_not_taken_for_mem0(store, folder, as_array):
    records = [
        {"type": "header", "format": "bethink", "version": 1},
        {"type": "imported", "data": {"memory": "mem_1"}},
    ]
    indented = "\n".join(json.dumps(record, indent=2) for record in records)
    write(folder, {"export.json": json.dumps(records) if as_array else indented})

    with pytest.raises(InvalidInputError, match="reformatted"):
        imported(store, folder / "export.json")


def test_mem0_cut_short_and_its_log(store, folder):
    write(folder, {"cut.json": '[{"id": "1", "memory": "Whole"}, {"id": "2", "mem'})
    log = make_database(
        folder / "history.db", "CREATE TABLE history (memory_id, old_memory, new_memory)"
    )

    stored, _, [reason] = imported(store, folder / "cut.json")
    assert (stored, reason.startswith("The rest is no valid JSON")) == (1, True)
    with pytest.raises(InvalidInputError, match="log of changes"):
        imported(store, log)


def test_mem0_with_several_users_says_whose_each_memory_is(store, folder):
    items = [
        {"id": "1", "memory": "Is allergic to nuts", "user_id": "alice"},
        {"id": "2", "memory": "Eats nuts daily", "user_id": "bob"},
    ]
    write(folder, {"mem0.json": json.dumps(items)})

    result = store.call("store.import", {"path": str(folder / "mem0.json")})

    [bobs] = store.recall("nuts", filters={"metadata": {"user_id": "bob"}})
    assert bobs.content == "Eats nuts daily"
    assert "2 users" in result["warnings"][0]
    assert "about the user alice" in store.call("context.build", {"query": "allergic"})["text"]
