import base64
import json
import shutil

import apsw
import pytest

from bethink import InvalidInputError
from tests.support.hits import contents
from tests.support.repositories import write
from tests.support.stores import exported, imported, make_database

SECRET = "postgres://shop:hunter2@db/shop"
AT = 1_700_000_000_000


@pytest.fixture
def store(start):
    return start('embedder = "none"')


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "theirs").mkdir()
    return folder


@pytest.fixture
def take_in(store, folder):
    """Gives the reasons for skipping, having checked what must hold for every format."""

    def files():
        return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}

    def take_in(path, stored, **request):
        before, total = files(), store.call("system.status")["storedMemories"]

        assert imported(store, path, dryRun=True, **request)[0] == stored
        assert store.call("system.status")["storedMemories"] == total

        first, _, reasons = imported(store, path, **request)
        assert (first, imported(store, path, **request)[0], files()) == (stored, 0, before)
        assert "hunter2" not in str([reasons, store.list(limit=1000, **request)])
        return reasons

    return take_in


def links(store, **target):
    reached = store.call("memory.traverse", {**target, "direction": "out"})["items"]
    return [(r["link"]["type"], r["link"]["weight"], r["preview"][:12]) for r in reached]


def keyv(path, values, pragma=""):
    rows = [("keyv", key, v if isinstance(v, str) else json.dumps(v)) for key, v in values.items()]
    return make_database(path, f"{pragma}CREATE TABLE keyv (key VARCHAR(255), value TEXT)", rows)


def test_keyv(store, folder, take_in):
    memory = {
        "summary": "Money",
        "text": "Prices are cents",
        "keywords": ["cart"],
        "links": ["a:b", {"key": "config", "type": "uses", "weight": 0.4}, "absent"],
        "meta": {"created_at": AT, "access_count": 7, "status": "active"},
        "domain": "shop",
        "type": "fact",
    }
    values = {
        "keyv:prices": {"value": memory, "expires": None},
        "keyv:a:b": {"value": f"Staging is {SECRET}"},
        "keyv:config": {"value": {"retries": 3}, "expires": 10**14},
        "cache:prices": {"value": "Another namespace"},
        "keyv:old": {"value": "x", "expires": AT},
        "keyv:null": {"value": None},
        "keyv:bad": "{",
    }

    reasons = take_in(keyv(folder / "keyv.sqlite", values), 6)

    prices = store.get(key="prices")
    assert (prices.content, prices.summary, prices.tags) == ("Prices are cents", "Money", ["cart"])
    assert (prices.importance, prices.timestamp.year, prices.origin) == (50, 2023, "import")
    assert prices.metadata == {"domain": "shop", "type": "fact", **memory["meta"]}
    assert links(store, key="prices") == [
        ("related", 1, "Staging is p"),
        ("uses", 0.4, 'config: {"re'),
    ]
    assert store.get(key="config").value == {"retries": 3}
    assert store.recall("namespace")[0].metadata == {"namespace": "cache", "importedKey": "prices"}
    assert [reason[:13] for reason in reasons] == [
        "It expired at",
        "Its value is ",
        "Its value is ",
        "The link's ta",
    ]


def test_what_the_serialiser_of_keyv_has_encoded(store, folder, take_in):
    def buffer(data):
        return f":base64:{base64.b64encode(data).decode()}"

    values = {
        "smile": "::) Done",
        "alike": "::base64:aGk=",
        "text": buffer(f"Café at {SECRET}".encode()),
        "picture": buffer(b"\x89\xff"),
        "nested": {"words": buffer(b"hi"), "bytes": buffer(b"\xff")},
        "cut": "Whole 🙂, half \ud83d",
    }
    rows = {f"keyv:{key}": {"value": value, "expires": 10**13} for key, value in values.items()}

    assert take_in(keyv(folder / "keyv.db", rows), 5) == ["Its value is binary"]

    texts = [store.get(key=key).content for key in ("smile", "alike", "cut")]
    assert texts == [":) Done", ":base64:aGk=", "Whole 🙂, half \ufffd"]
    assert store.get(key="text").content.startswith("Café at postgres")
    assert store.get(key="nested").value == {"words": "hi", "bytes": ":base64:/w=="}
    assert store.get(key="smile").metadata["expires"].startswith("2286-")


def test_keyv_tables_of_other_names(store, folder, take_in):
    tables = {"notes": '{"value":"One"}', "facts": '{"value":"Two"}', "settings": "dark"}
    script = ";".join(f"CREATE TABLE {table} (key, value)" for table in tables)
    rows = [(table, "keyv:same", value) for table, value in tables.items()]

    assert take_in(make_database(folder / "app.db", script, rows), 2) == []
    assert sorted(contents(store.list().items)) == ["One", "Two"]


def test_a_changed_source_updates_and_neither_revives_nor_overwrites(store, folder):
    store.remember("My own", key="mine")
    imported(
        store, keyv(folder / "1.db", {key: {"value": key} for key in ("mine", "kept", "gone")})
    )
    store.forget(key="gone")

    later = keyv(folder / "2.db", {key: {"value": f"{key}!"} for key in ("kept", "gone")})

    assert imported(store, later) == (1, 0, ["It has been forgotten here"])
    assert sorted(contents(store.list().items)) == ["My own", "kept!", "mine"]


@pytest.mark.parametrize("is_open", [False, True])
def test_a_source_in_wal_mode_is_read_whole_and_left_alone(store, folder, take_in, is_open):
    path = keyv(folder / "keyv.db", {"keyv:a": {"value": "One"}})
    theirs = apsw.Connection(str(path))
    theirs.execute(
        """PRAGMA journal_mode = WAL; INSERT INTO keyv VALUES ('b', '{"value": "Two"}')"""
    ).fetchall()
    if not is_open:
        theirs.close()

    assert take_in(path, 2) == []
    theirs.close()


@pytest.mark.parametrize("extra", ["score", "namespace"])
def test_kv_memory(store, folder, take_in, extra):
    script = f"""
        CREATE TABLE memories (key, summary, text, meta, links, created_at, {extra});
        CREATE TABLE memory_links (from_key, to_key, link_type, weight, created_at)
    """
    last = 72 if extra == "score" else "work"
    rows = [
        ("memories", "a", "First", f"See {SECRET}", '{"status": "active"}', "[]", AT, last),
        ("memories", "b", "Only a summary", None, "not JSON", None, AT // 1000, last),
        ("memory_links", "a", "b", "causes", 7, AT),
    ]

    assert take_in(make_database(folder / "kv.db", script, rows), 3) == []
    assert links(store, key="a") == [("causes", 1, "Only a summa")]
    assert [(m.timestamp.year, m.metadata[extra]) for m in store.list().items] == [(2023, last)] * 2


@pytest.mark.parametrize("long_term", [False, True])
def test_chats(start, folder, fake_clock, long_term):
    store = start(
        f'embedder = "none"\n[plugins.chat]\nwindow = 3\nlong_term = {str(long_term).lower()}'
    )
    store.call("chat.add", {"chatId": -42, "role": "user", "content": "Live"})
    now = fake_clock.now().timestamp()
    said = [
        ("user", "Ancient wombat", 10**9),
        ("user", SECRET, now - 9),
        ("assistant", "Noted", now - 8),
        ("system", "?", now),
    ]
    rows = [("conversations", id, -42, *message) for id, message in enumerate(said)]
    path = make_database(
        folder / "bot.db",
        "CREATE TABLE conversations (id, chat_id, role, content, timestamp)",
        rows,
    )

    stored, _, reasons = imported(store, path)

    history = [
        message["content"] for message in store.call("chat.history", {"chatId": -42})["items"]
    ]
    assert (history[1:], "hunter2" in history[0]) == (["Noted", "Live"], False)
    assert (stored, reasons[-1]) == (2 + long_term, "role must be one of assistant, user")
    assert imported(store, path)[0] == 0

    if long_term:
        assert len(store.call("chat.recall", {"chatId": -42, "query": "wombat"})["items"]) == 1
    else:
        assert "set plugins.chat.long_term" in reasons[0]


def test_claude_mem(store, folder, take_in):
    script = """
        CREATE TABLE observations (id, memory_session_id, project, type, title, narrative, text,
            facts, concepts, files_modified, created_at_epoch);
        CREATE TABLE session_summaries (id, memory_session_id, project, learned, next_steps,
            created_at_epoch);
        CREATE TABLE sdk_sessions (content_session_id, memory_session_id, project,
            started_at_epoch);
        CREATE TABLE user_prompts (id, content_session_id, prompt_number, prompt_text)
    """
    rows = [
        ("sdk_sessions", "c1", "m1", "shop", AT),
        (
            "observations",
            1,
            "m1",
            "shop/wt",
            "bugfix",
            "Totals",
            SECRET,
            None,
            '["In cents"]',
            '["money"]',
            '["/x/a.py"]',
            AT,
        ),
        ("observations", 2, "m1", "shop", "change", None, None, None, "[]", "{", None, AT),
        *(("session_summaries", id, "m1", "shop", "Rounding", f"Step {id}", AT) for id in (1, 2)),
        ("user_prompts", 1, "c1", 1, "Why are the totals off?"),
    ]

    assert take_in(make_database(folder / "claude-mem.db", script, rows), 4) == ["It has no text"]

    memories = {memory.event_type: memory for memory in store.list(project="shop").items}
    fix = memories["bugfix"]
    assert (fix.content[:6], fix.content[-10:], fix.tags) == ("Totals", "- In cents", ["money"])
    assert (fix.metadata, "hunter2" in fix.content) == (
        {"filesModified": ["/x/a.py"], "worktree": "wt"},
        False,
    )
    assert memories["session_summary"].content.startswith("Learned: Rounding\nNext steps: Step")
    assert {(m.session_id, m.timestamp.year) for m in memories.values()} == {("c1", 2023)}


def test_claude_mem_with_merged_projects_and_metadata(store, folder, take_in):
    columns = "id, project, type, title, created_at_epoch, merged_into_project, metadata"
    rows = [("observations", 1, "old-shop", "change", "Totals", AT, "shop", '{"ticket": 7}')]

    take_in(make_database(folder / "mem.db", f"CREATE TABLE observations ({columns})", rows), 1)

    assert [memory.metadata for memory in store.list(project="shop").items] == [{"ticket": 7}]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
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


COFFEE = f"""\
---
permalink: drinks/coffee
---
---
title: Coffee
type: guide
tags: drinks, "hot"
rating: 5
---
Brew it fresh. See [[Tea|the other]] and `[[no link]]` at {SECRET}

- [method] Pour over is clearer #brewing (in our tests)
- [x] Buy beans
- [a link](https://example.com)
- pairs_with [[Cake]]

```
- [code] not a fact
```
"""


def test_basic_memory_and_obsidian(store, folder, take_in, tmp_path):
    write(folder, {"Coffee.md": COFFEE, "sub/Tea.md": "Steep it.\n- unlike [[drinks/coffee]]"})
    write(folder, {"Broken.md": "---\na: [\n---\nKept", "Empty.md": "", ".trash/Old.md": "Old"})

    assert take_in(folder, 7) == ["It is empty", "The link's target Cake does not exist"]

    memories = {(m.event_type, m.summary): m for m in store.list().items}
    coffee, fact = memories["guide", "Coffee"], memories["method", "Coffee"]
    assert coffee.metadata == {"permalink": "drinks/coffee", "rating": 5}
    assert all(text in coffee.content for text in ("[x] Buy beans", "[a link]", "[code] not"))
    assert (fact.content, fact.tags) == (
        "Pour over is clearer #brewing (in our tests)",
        ["brewing"],
    )
    assert (links(store, id=fact.id), links(store, id=coffee.id)) == (
        [("part_of", 1, "Coffee")],
        [("related", 1, "Tea")],
    )
    assert memories["note", "Broken"].content == "---\na: [\n---\nKept"

    moved = shutil.copytree(folder, tmp_path / "moved", copy_function=shutil.copyfile)
    assert imported(store, moved)[0] == 0


def test_a_fact_may_be_wrapped_and_needs_a_word_for_its_category(store, folder, take_in):
    others = "  - a detail\n- [?] Ask\n- [00:01:02] Hello\n- [2025-03-04] Shipped\n- [1] A book"
    write(folder, {"Beans.md": f"- [tip] Grind late,\n  or it goes stale #fresh\n{others}"})

    take_in(folder, 3)

    memories = {memory.event_type: memory for memory in store.list().items}
    assert memories["note"].content == others.strip()
    assert memories["tip"].content == "Grind late, or it goes stale #fresh"
    assert memories["tip"].tags == ["fresh"]


def test_the_ways_to_write_a_relation(store, folder, take_in):
    lines = [
        '- "goes with" [[memory://main/drinks/green]]',
        "- unlike [[drinks/green]]",
        "- read all about it in [[Thé]]",
        "And again [[Thé]]",
    ]
    tea = "---\npermalink: main/drinks/green\n---\nSteep it"
    write(folder, {"Cake.md": "\n".join(lines), "The\u0301.md": tea})

    assert take_in(folder, 5) == []

    kinds = [record["data"]["type"] for record in exported(store) if record["type"] == "link"]
    assert sorted(kinds) == ["goes with", "related", "unlike"]


@pytest.mark.parametrize("private", ["yes", '"true"'])
def test_front_matter_as_people_type_it(store, folder, take_in, private):
    fields = f"title: Pay\nsummary: What we earn\ncreated: 04/03/2024\nprivate: {private}"
    write(folder, {"Pay.md": f"---\n{fields}\n---\nEnough"})

    take_in(folder, 1)

    [pay] = store.list().items
    assert (pay.private, pay.summary) == (True, "Pay")
    assert pay.metadata == {"summary": "What we earn", "created": "04/03/2024"}


def test_agents_own_memory(store, folder, take_in, tmp_path):
    shop = tmp_path / "my_shop"
    slug = "".join(letter if letter.isalnum() else "-" for letter in str(shop))
    files = {
        f"projects/{slug}/memory/MEMORY.md": "# Memory\n## Tools\nUse uv\n## Style\nUse tabs",
        f"projects/{slug}/1.jsonl": json.dumps({"cwd": str(shop)}),
        "other/2025-03-04.md": "Shipped the cart",
    }
    write(folder, files)

    take_in(folder, 3)

    [daily] = store.list().items
    assert (daily.content, str(daily.timestamp.date())) == ("Shipped the cart", "2025-03-04")
    assert sorted(contents(store.list(project="my_shop").items)) == [
        "# Memory\n## Tools\nUse uv",
        "## Style\nUse tabs",
    ]


def test_a_database_with_the_tables_of_two_tools(store, folder, fake_clock):
    path = keyv(folder / "bot.db", {"keyv:a": {"value": "One"}})
    message = ("conversations", 1, 42, "user", "Hello", fake_clock.now().timestamp())
    make_database(
        path, "CREATE TABLE conversations (id, chat_id, role, content, timestamp)", [message]
    )

    result = store.call("store.import", {"path": str(path)})
    assert (result["formats"], result["stored"]) == (["keyv", "chats"], 2)
