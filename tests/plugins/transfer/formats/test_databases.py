import base64
import json

import apsw
import pytest

from tests.helpers.hits import contents
from tests.helpers.importing import SECRET, links
from tests.helpers.stores import imported, make_database

AT = 1_700_000_000_000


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

    rows.insert(0, ("notes", "keyv:first", "damaged"))

    assert take_in(make_database(folder / "app.db", script, rows), 2) == [
        'Its value is no JSON of the form {"value": ...}',
        "Bethink reads no such table, so its rows are left out (1)",
    ]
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


def test_a_database_with_the_tables_of_two_tools(store, folder, fake_clock):
    path = keyv(folder / "bot.db", {"keyv:a": {"value": "One"}})
    message = ("conversations", 1, 42, "user", "Hello", fake_clock.now().timestamp())
    make_database(
        path, "CREATE TABLE conversations (id, chat_id, role, content, timestamp)", [message]
    )

    result = store.call("store.import", {"path": str(path)})
    assert (result["formats"], result["stored"]) == (["keyv", "chats"], 2)


@pytest.mark.parametrize("seconds_apart", [0, 1])
def test_a_long_chat_counts_as_stored_only_what_is_kept(start, folder, fake_clock, seconds_apart):
    began = fake_clock.now().timestamp() - 100
    rows = [
        ("conversations", n, 1, "user", f"Line {n}", began + n * seconds_apart) for n in range(70)
    ]
    table = "CREATE TABLE conversations (id, chat_id, role, content, timestamp)"
    path = make_database(folder / "bot.db", table, rows)

    def history(store):
        return [item["content"] for item in store.call("chat.history", {"chatId": 1})["items"]]

    with start('embedder = "none"') as store:
        store.call("chat.add", {"chatId": 1, "role": "user", "content": "Live"})
        stored, _, reasons = imported(store, path)

        assert (stored, len(reasons)) == (49, 21)
        assert history(store) == [*(f"Line {n}" for n in range(21, 70)), "Live"]

    store = start('embedder = "none"\n[plugins.chat]\nwindow = 100')
    assert imported(store, path) == (21, 49, [])
    assert len(history(store)) == 71


KEYV_6 = "CREATE TABLE cache (key, value, namespace, expires)"


def test_keyv_6_keeps_equal_keys_apart(store, folder, take_in):
    def row(namespace, key, expires=None, **more):
        value = {"value": {"text": f"{namespace}|{key}", **more}}
        return "cache", key, json.dumps(value), namespace, expires

    rows = [
        *(row(namespace, "c") for namespace in ("", "a", "a:b")),
        row("a", "b:c"),
        row("", "b:c"),
        row("a:b", "start", links=["c"]),
        row("a", "old", expires=AT),
    ]

    [reason] = take_in(make_database(folder / "keyv.db", KEYV_6, rows), 7)

    assert (len(store.list().items), reason[:10]) == (6, "It expired")
    assert links(store, key="start") == [("related", 1, "a:b|c")]
    assert store.get(key="start").metadata == {"namespace": "a:b"}


def test_keyv_that_is_upgraded_or_gains_a_namespace_stores_nothing_twice(store, folder):
    path = make_database(folder / "keyv.db", "CREATE TABLE cache (key, value)")
    steps = [
        """INSERT INTO cache VALUES ('work:a', '{"value":"One"}')""",
        f"""DROP TABLE cache; {KEYV_6};
            INSERT INTO cache VALUES ('a', '{{"value":"One"}}', 'work', NULL)""",
        """INSERT INTO cache VALUES ('a', '{"value":"Two"}', 'home', NULL)""",
    ]

    assert [imported(store, make_database(path, step))[0] for step in steps] == [1, 0, 1]
    assert sorted(contents(store.list().items)) == ["One", "Two"]


def test_keyv_with_a_colon_in_its_namespace_and_unknown_fields(store, folder, take_in):
    memory = {"text": "Start", "links": [{"key": "b", "why": "wombat"}], "details": "gecko"}
    values = {
        "app:v1:a": {"value": memory | {"meta": {"created_at": "soon", "note": "ocelot"}}},
        "app:v1:b": {"value": "Old"},
        "app:v2:b": {"value": "New"},
    }

    assert take_in(path := keyv(folder / "keyv.db", values), 4) == []

    assert links(store, key="v1:a") == [("related", 1, "Old")]
    assert {store.recall(word)[0].key for word in ("wombat", "gecko", "ocelot")} == {"v1:a"}
    assert "could not be read" in str(store.call("store.import", {"path": str(path)})["warnings"])


def test_chats_name_the_columns_that_they_leave_out(store, folder, fake_clock):
    table = "CREATE TABLE conversations (id, chat_id, role, content, timestamp, caption, unused)"
    row = ("conversations", 1, 42, "Human", "Hello", fake_clock.now().timestamp(), "A cat", None)

    result = store.call("store.import", {"path": str(make_database(folder / "a.db", table, [row]))})

    assert (result["stored"], result["warnings"][0][-17:]) == (1, "left out: caption")


def test_all_of_claude_mem_is_stored_or_named(store, folder):
    script = """
        CREATE TABLE observations (id, project, type, title, lesson, files_read, created_at_epoch);
        CREATE VIRTUAL TABLE observations_fts USING fts5(title);
        CREATE TABLE sdk_sessions (id, content_session_id, project, user_prompt, started_at_epoch);
        CREATE TABLE user_prompts (id, content_session_id, prompt_text);
        CREATE TABLE projects (id, name);
        CREATE TABLE memory_items (id, project_id, type, text, created_at_epoch);
        CREATE TABLE schema_versions (version);
        CREATE TABLE tool_uses (tool_input)
    """
    files = [f"src/{number}.py" for number in range(300)]
    rows = [
        ("observations", 1, "shop", "change", "Totals", "wombat", json.dumps(files), AT),
        ("sdk_sessions", 1, "c1", "shop", "Why is the gecko green?", AT),
        ("sdk_sessions", 2, "c2", "shop", "Why is the ocelot slow?", AT),
        ("user_prompts", 1, "c1", "Why is the gecko green?"),
        ("projects", "p", "shop"),
        ("memory_items", "m", "p", "decision", "Feed the tapir", AT),
        ("schema_versions", 1),
        ("tool_uses", "ls"),
    ]
    path = make_database(folder / "claude-mem.db", script, rows)

    result = store.call("store.import", {"path": str(path)})

    found = [store.recall(word, project="shop") for word in ("wombat", "gecko", "ocelot", "tapir")]
    assert ([len(hits) for hits in found], result["stored"]) == ([1] * 4, 4)
    assert store.get(id=found[0][0].id, project="shop").metadata["filesRead"] == files
    assert [each["place"] for each in result["skipped"]] == [f"{path}, table tool_uses"]
    assert "lists of files" in result["warnings"][0]
