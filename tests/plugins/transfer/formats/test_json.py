import json

import pytest

from bethink import InvalidInputError
from bethink_plugins.transfer.formats import json_records, mcp_memory, mem0
from bethink_plugins.transfer.formats.values import as_time
from tests.helpers.hits import contents
from tests.helpers.importing import SECRET, links
from tests.helpers.repositories import write
from tests.helpers.stores import imported, make_database

ENTITIES = [
    {"name": "Café", "entityType": "shop", "observations": ['It\'s "open" // daily, ]']},
    {"name": "Till", "entityType": "thing", "observations": []},
]
RELATIONS = [{"from": "Café", "to": "Till", "relationType": "has"}]
GRAPH = {"entities": ENTITIES, "relations": RELATIONS}
TYPED = [{"type": "entity"} | each for each in ENTITIES] + [{"type": "relation"} | RELATIONS[0]]
ITEMS = [{"id": "1", "memory": "Likes tea", "metadata": None}, {"id": "2", "memory": "Has a cat"}]


def report(store, folder, data, name="theirs.json"):
    write(folder, {name: data if isinstance(data, str | bytes) else json.dumps(data)})
    return store.call("store.import", {"path": str(folder / name)})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_server_memory(store, folder, take_in, encoding):
    lines = [
        '{"type":"relation","from":"Café","to":"Till","relationType":"has a"}',
        f'{{"type":"entity","name":"Café","entityType":"shop","observations":["Uses {SECRET}"]}}',
        '{"type":"entity","name":"Cut',
        '{"type":"entity","name":"Till","entityType":"thing","observations":[]}',
    ]
    write(folder, {"memory.json": "\r\n".join(lines).encode(encoding)})

    [reason] = take_in(folder / "memory.json", 3)
    assert "Invalid control character at line 3" in reason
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
    assert (stored, reason.startswith("It is cut short in line 1")) == (1, True)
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


def test_every_way_to_save_a_graph_gives_the_same_records(store, folder):
    by_name = {each["name"]: each | {"name": None} for each in ENTITIES}
    texts = {
        "lines.jsonl": "\n".join(map(json.dumps, TYPED)),
        "array.JSON": json.dumps(TYPED),
        "object.txt": json.dumps(GRAPH, indent=2),
        "nested": json.dumps({"version": 2, "graph": GRAPH}),
        "map.json": json.dumps(GRAPH | {"entities": by_name}),
        "untyped.bak": "\n".join(map(json.dumps, ENTITIES + RELATIONS)),
        "pretty.json": "\n".join(json.dumps(each, indent=2) for each in TYPED),
        "joined.json": "".join(map(json.dumps, TYPED)),
        "commas.json": "".join(f"{json.dumps(each)},\n" for each in TYPED),
        "fenced.json": f"```json\n{json.dumps(GRAPH)}\n```\n",
        "comments.json": f"// It's mine\n# Saved\n/* on\nFriday */ {json.dumps(GRAPH)}",
        "late.jsonl": " " * 140_000 + json.dumps(TYPED),
    }
    results = [report(store, folder, text, name) for name, text in texts.items()]

    counts = [(r["formats"], r["stored"] + r["known"], r["skipped"]) for r in results]
    assert counts == [(["server-memory"], 3, [])] * len(texts)
    assert sorted(contents(store.list().items)) == ['Café\n- It\'s "open" // daily, ]', "Till"]
    assert links(store, key="Café") == [("has", 1, "Till")]
    assert "these lines are left out: 1, 2, 3" in results[10]["warnings"][0]


def test_every_way_to_save_mem0_gives_the_same_records(store, folder):
    pages = [
        {"count": 2, "next": "?page=2", "results": ITEMS[:1]},
        {"count": 2, "next": None, "results": ITEMS[1:]},
    ]
    shapes = [
        {"memories": ITEMS},
        {"alice": {"results": ITEMS[:1]}, "bob": ITEMS[1:]},
        pages,
        "\n".join(map(json.dumps, pages)),
        json.dumps([ITEMS[0] | {"user_id": float("nan"), "score": float("inf")}, ITEMS[1]]),
    ]
    results = [report(store, folder, shape) for shape in shapes]

    counts = [(r["stored"], r["known"], r["skipped"], r["warnings"]) for r in results]
    assert counts == [(2, 0, [], [])] + [(0, 2, [], [])] * (len(shapes) - 1)


def test_what_forks_add_to_a_graph_can_be_found(store, folder):
    dated = {"text": "First\nwombat", "source": "gecko"}
    entity = {"name": "A", "type": "person", "observations": [dated], "createdAt": 1_700_000_000}
    many = {"description": f"ocelot {SECRET}", "tags": [f"t{n}" for n in range(1000)] + ["tapir"]}
    graph = {
        "title": "Mine",
        "entities": [entity | many, {"name": "B", "entityType": "x " * 300 + "lemur"}, 7],
        "relations": [
            {"from": "A", "to": "B", "type": "knows", "why": "narwhal"},
            {"from": "A", "to": "Nobody", "relationType": "owes"},
            {"from": "A"},
        ],
        "notes": [{"text": "Loose"}],
    }

    result = report(store, folder, graph)

    words = ("wombat", "gecko", "ocelot", "tapir", "narwhal", "Nobody", "lemur")
    assert [store.recall(word)[0].key for word in words] == list("AAAAAAB")
    first = store.get(key="A")
    assert (first.event_type, first.timestamp.year) == ("person", 2023)
    assert ("hunter2" in str(first), links(store, key="A")) == (False, [("knows", 1, "B")])
    assert [each["place"].partition(", ")[2] for each in result["skipped"]] == [
        "entities, item 3",
        "relations, item 3",
        "notes, item 1",
        "relations, item 2, A owes Nobody",
    ]
    assert any(warning.endswith("left out: title") for warning in result["warnings"])


@pytest.mark.parametrize(
    ("damaged", "cause"),
    [
        ('{"id": "9", "memory": "Cut", "categories": [', "Expecting ','"),
        ('{"id": "9", "memory": "C:\\Users"}', "Invalid \\escape"),
        ('{"id": "9" "memory": "Two"}', "line 1, character 12"),
        ("{'memory': 'x', 'created_at': datetime(2024, 1, 1)}", "double quotes"),
        ("Here's the rest of it:", "text outside any object"),
        ("[" * 5000 + "x", "nested too deeply"),
    ],
    ids=range(6),
)
def test_a_damaged_line_costs_no_other(store, folder, damaged, cause):
    lines = [damaged, *map(json.dumps, ITEMS)]

    result = report(store, folder, "\n".join(lines))

    [skipped] = result["skipped"]
    assert (result["stored"], skipped["place"]) == (2, f"{folder}/theirs.json:1")
    assert cause in skipped["reason"]


def test_what_python_prints_is_refused_with_the_cause(store, folder):
    with pytest.raises(InvalidInputError, match="double quotes at line 1, character 2"):
        report(store, folder, repr({"results": ITEMS}))


def test_a_trailing_comma_costs_no_record(store, folder):
    result = report(store, folder, json.dumps(ITEMS).replace("}]", ",},]"))

    assert (result["stored"], result["skipped"]) == (2, [])


def test_an_error_that_hides_the_rest_fails_the_import(store, folder):
    result = report(store, folder, json.dumps(ITEMS).replace("}, {", "} {"))

    assert (result["stored"], result["failed"]) == (1, True)
    assert "The rest is not read" in result["skipped"][0]["reason"]


def test_a_damaged_item_of_a_list_costs_no_other(store, folder):
    damaged = {"memory": "OOPS", "metadata": {"a": "b"}, "categories": ["c"]}
    text = json.dumps({"results": [ITEMS[0], damaged, ITEMS[1]]}, indent=2)

    result = report(store, folder, text.replace('"OOPS"', '"Unquoted "word""'))

    assert (result["stored"], [s["place"][-2:] for s in result["skipped"]]) == (2, [":9"])


def test_a_file_that_is_cut_inside_a_character(store, folder):
    data = json.dumps([*ITEMS, {"memory": "Café"}], ensure_ascii=False).encode()

    result = report(store, folder, data[:-4])

    [skipped] = result["skipped"]
    assert (result["stored"], skipped["place"]) == (2, str(folder / "theirs.json"))
    assert "cut short" in skipped["reason"]


def test_a_file_past_the_limit_is_refused(store, folder, monkeypatch):
    monkeypatch.setattr(json_records, "LARGEST_FILE", 10)
    assert "over 256 MiB" in report(store, folder, ITEMS)["skipped"][0]["reason"]


@pytest.mark.parametrize(
    "other",
    [
        {"name": "app", "version": "1.0.0", "scripts": {"memory": "node memory.js"}},
        [{"id": "vm", "memory": "512Mi"}],
        {"type": "user", "sessionId": "s", "toolUseResult": GRAPH | {"results": ITEMS}},
        {"sessionId": "s", "messages": [{"type": "gemini", "args": GRAPH}]},
        {"type": "imported", "data": {"memory": "mem_1", "id": "1"}},
        {"entities": [{"name": "terrain", "type": "Entity"}]},
        {"results": [{"id": 1, "text": "A page about memory"}]},
        {"name": "memory", "results": []},
    ],
    ids=range(8),
)
def test_other_programs_files_are_not_claimed(folder, other):
    write(folder, {"other.json": json.dumps(other)})
    assert not any(each.recognises(folder / "other.json") for each in (mem0, mcp_memory))


@pytest.mark.parametrize(
    ("paging", "said"), [({"count": 250}, "2 of 250"), ({"next": "?page=2"}, '"next"')]
)
def test_one_page_of_the_platform_warns(store, folder, paging, said):
    [warning] = report(store, folder, paging | {"results": ITEMS})["warnings"]
    assert ("only a page" in warning, said in warning) == (True, True)


def test_a_bare_string_among_mem0s_items(store, folder):
    assert report(store, folder, [*ITEMS, "Prefers window seats"])["stored"] == 3


def test_mem0_from_javascript(store, folder):
    item = {"id": "1", "memory": "Likes tea", "userId": "u", "runId": "r", "agentId": "a"}

    report(store, folder, [item | {"createdAt": "2024-07-20T08:30:00.000Z"}])

    [tea] = store.list().items
    assert (tea.timestamp.year, tea.session_id, tea.value) == (2024, "r", None)
    assert tea.metadata == {"mem0Id": "1", "user_id": "u", "agent_id": "a"}
    assert tea.imported_from.endswith("about the user u")


def test_all_text_of_mem0_can_be_found(store, folder):
    results = [
        {"id": "1", "memory": "One", "metadata": {"note": "wombat"}, "created_at": "01/02/24"},
        {"id": "2", "memory": "Two", "messages": [{"content": "gecko " * 50_000}]},
        {"id": "3", "event": "ADD", "data": {"memory": "ocelot"}},
        {"id": "4", "event": "DELETE", "memory": "Gone"},
    ]
    relations = [{"source": "alice", "relationship": "feeds", "destination": "tapir"}]
    app = [{"id": "5", "content": "lemur"}]

    result = report(store, folder, {"results": results, "relations": relations, "memories": app})

    found = [store.recall(word)[0].id for word in ("wombat", "gecko", "ocelot", "tapir", "lemur")]
    texts = [store.get(id=id).content for id in found]
    assert texts == ["One", "Two", "ocelot", "alice feeds tapir", "lemur"]
    assert [each["reason"] for each in result["skipped"]] == ["mem0 has deleted it"]
    [warning] = result["warnings"]
    assert ("could not be read" in warning, warning.endswith("results, item 1")) == (True, True)


def test_an_observation_on_a_line_of_its_own_takes_no_entitys_place(store, folder):
    added = {"type": "observation", "entityName": "Till", "content": "Jams"}

    assert report(store, folder, [added, *TYPED])["stored"] == 4

    assert (store.get(key="Till").content, store.recall("jams")[0].content) == (
        "Till",
        "Till\n- Jams",
    )
    assert links(store, key="Café") == [("has", 1, "Till")]


def test_dates_as_programs_write_them():
    dates = [
        *(1_721_464_200 * 10**digits for digits in (0, 3, 6, 9)),
        "2024-07-20 08:30:00 UTC",
        "Sat, 20 Jul 2024 08:30:00 GMT",
        "Sat Jul 20 2024 08:30:00 GMT+0000 (Coordinated Universal Time)",
    ]
    assert set(map(as_time, dates)) == {"2024-07-20T08:30:00+00:00"}
    assert as_time("01/02/2024") is None
