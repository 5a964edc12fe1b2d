"""What is purged leaves every file in the home, and no restore or import brings it back."""

import hashlib
import json
import shutil
import zlib
from contextlib import closing, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import apsw
import pytest

from bethink import (
    Eraser,
    InvalidInputError,
    Migration,
    NotFoundError,
    Purges,
    Storage,
    hookimpl,
)
from bethink.testing import Instance
from bethink_support.agents.spool import Spool
from tests.helpers.agents import ClaudeCode, in_process, turns
from tests.helpers.hits import contents
from tests.helpers.jobs import ENABLED
from tests.helpers.stores import exported, findings, imported

# No redactor knows it for a secret, and the keyword index keeps it as it is.
SECRET = "zq7xylophon9"
MARKER = "[REDACTED purged]"
CHATS = "[plugins.chat]\nlong_term = true\nwindow = 2"
CONFIG = f'embedder = "none"\n{CHATS}'


@pytest.fixture
def store(start):
    return start(CONFIG)


def holders(store, text=SECRET):
    """The home's files that have it in their name, their bytes or a compressed value."""
    needle = text.encode()
    files = [file for file in store.host.home.path.rglob("*") if file.is_file()]
    found = {f.name for f in files if text in f.name or needle in f.read_bytes().lower()}

    def has_it(rows):
        values = [v if isinstance(v, bytes) else str(v).encode() for row in rows for v in row]
        for value in list(values):
            with suppress(zlib.error):
                values.append(zlib.decompress(value))
        return any(needle in value for value in values)

    storage = store.host.use(Storage)
    found |= {t for t in storage.tables() if has_it(storage.query(f'SELECT * FROM "{t}"'))}
    for backup in store.host.home.backups.glob("bethink-*.db"):
        with closing(apsw.Connection(str(backup))) as database:
            bodies = "SELECT body FROM memories UNION ALL SELECT body FROM memory_versions"
            found |= {backup.name} if has_it(database.execute(bodies)) else set()

    return found


def timeline(store, session="session-1"):
    events = store.call("session.timeline", {"id": session})["items"]
    return [event["text"] for event in events if event.get("text") and event["kind"] != "injection"]


def trail(store):
    return sorted(m.content for m in store.list(limit=1000).items if m.event_type != "turn")


def turn_with_the_secret(store, session="session-1"):
    agent = ClaudeCode(in_process(store), store.project, session)
    agent.prompt(f"Deploy with {SECRET} please")
    agent.read("deploy.md")
    agent.run(f"deploy --as {SECRET}", f"Error: {SECRET} is unknown", code=1)
    agent.run(f"login {SECRET}")
    agent.answer(f"I deployed as {SECRET}.")
    return agent, store.list(filters={"eventType": "turn"}).items[0].id


def a_memory(store):
    id = store.remember(f"Use {SECRET}", key=f"key-{SECRET}", tags=[SECRET]).id
    store.update(id, content=f"Use {SECRET} " + "daily " * 300, metadata={SECRET: [SECRET]})
    return "memory.purge", {"id": id}


def a_turn(store):
    return "memory.purge", {"id": turn_with_the_secret(store)[1]}


def a_note(store):
    id = store.call("note.create", {"content": f"{SECRET} opens it", "tags": [SECRET]})["id"]
    store.call("note.update", {"id": id, "content": f"See [[{SECRET}]]"})
    return "note.purge", {"id": id}


def a_chat(store):
    for _ in range(2):  # the first exchange leaves the window for long-term memory
        store.call("chat.exchange", {"chatId": 7, "user": f"Mine is {SECRET}", "assistant": "Oh"})
    return "chat.purge", {"chatId": 7}


def a_prompt_without_a_memory(store):
    # All of this answer is cut out, so the turn has taught nothing.
    answer = "<system-reminder>Go on</system-reminder>"
    ClaudeCode(in_process(store), store.project).turn(SECRET, answer)
    assert turns(store) == []
    return "session.purge", {"id": "session-1", "prompt": 1}


def an_open_turn(store):
    agent = ClaudeCode(in_process(store), store.project)
    agent.prompt(f"Deploy with {SECRET} please")
    agent.run(f"login {SECRET}")
    return "session.purge", {"id": "session-1"}


def a_sessions_data(store):
    store.call("session.create", {"id": "mine", "context": {"with": SECRET}})
    store.call("session.update", {"id": "mine", "data": {SECRET: 1}})
    return "session.purge", {"id": "mine"}


def an_imported_memory(store):
    (store.project / "mem0.json").write_text(json.dumps([{"id": "1", "memory": f"Use {SECRET}"}]))
    imported(store, "mem0.json")
    return "memory.purge", {"id": store.list().items[0].id}


def a_forgotten_key(store):
    store.forget(store.remember("Rotate it monthly", key=SECRET).id)
    return "store.purge", {"text": SECRET}


def everything(store):
    for add in (a_turn, a_memory, a_note, a_chat, a_sessions_data):
        add(store)
    ClaudeCode(in_process(store), store.project, "open").prompt(f"And {SECRET}?")
    return "store.purge", {"text": SECRET}


HOLDERS = [
    everything,
    a_turn,
    a_memory,
    a_note,
    a_chat,
    a_prompt_without_a_memory,
    an_open_turn,
    a_sessions_data,
    an_imported_memory,
    a_forgotten_key,
]


@pytest.mark.parametrize("add", HOLDERS, ids=lambda add: add.__name__)
def test_a_purge_reaches_every_copy_and_holds_through_restore_and_import(start, add):
    store = start(CHATS if add is everything else CONFIG)
    operation, request = add(store)
    kept = store.remember("Prices are integer cents").id
    store.settle()
    inside = store.call("backup.create")["path"]
    outside = store.call("backup.create", {"path": "../outside.db"})["path"]
    exported(store, "old.jsonl")
    assert Path(inside).name in holders(store)

    assert store.call(operation, request)["backups"] == []
    assert (holders(store), findings(store)) == (set(), [])

    for backup in (outside, inside):
        store.call("backup.restore", {"path": backup})
        store.call("note.sync")
        store.settle()
        assert (holders(store), findings(store)) == (set(), [])
        assert kept in [hit.id for hit in store.recall("money" if add is everything else "cents")]

    for source in ("../old.jsonl", "../transcripts", "mem0.json"):
        if (store.project / source).exists():
            imported(store, source)
    assert holders(store) == set()


@pytest.mark.parametrize("add", [a_turn, a_prompt_without_a_memory, an_imported_memory, a_chat])
def test_a_purge_holds_though_the_restored_backup_is_from_before_the_text(start, add):
    store = start(CONFIG)
    store.remember("Prices are integer cents", project="other")
    early = store.call("backup.create", {"path": "../early.db"})["path"]
    operation, request = add(store)
    exported(store, "old.jsonl")
    store.call(operation, request)

    store.call("backup.restore", {"path": early})
    for source in ("../transcripts", "mem0.json", "../old.jsonl"):
        if (store.project / source).exists():
            imported(store, source)

    assert SECRET not in json.dumps(exported(store))


def test_an_imported_purge_reaches_the_other_stores_files(store, tmp_path):
    purges = [add(store) for add in (a_memory, a_note)]
    exported(store, "old.jsonl")
    for operation, request in purges:
        store.call(operation, request)
    exported(store)

    with Instance(tmp_path / "laptop", CONFIG) as laptop:
        imported(laptop, tmp_path / "old.jsonl")
        laptop.call("note.sync")
        laptop.call("backup.create")
        imported(laptop, tmp_path / "export.jsonl", dryRun=True)
        assert len(holders(laptop)) >= 3

        imported(laptop, tmp_path / "export.jsonl")
        assert (holders(laptop), findings(laptop)) == (set(), [])


def test_the_record_of_a_purge_confirms_no_guess(store):
    id = store.remember(SECRET, key=f"key-{SECRET}").id
    a_prompt_without_a_memory(store)
    store.call("backup.create")
    exported(store, "old.jsonl")
    checksum = hashlib.sha256(SECRET.encode()).hexdigest()[:20]
    assert {"memories", "capture_turns"} <= holders(store, checksum)

    store.call("memory.purge", {"id": id})
    store.call("session.purge", {"id": "session-1"})
    imported(store, "../old.jsonl")

    assert (holders(store), holders(store, checksum)) == (set(), set())
    assert store.remember(SECRET, origin="hook").status == "skipped"
    assert store.remember("Other", key=f"key-{SECRET}", origin="import").status == "skipped"
    assert store.remember(SECRET).status == "created"


@pytest.mark.parametrize("before", ["forget", "private", "edit"])
def test_a_turn_is_purged_whole_after_it_was_withdrawn(store, before):
    turn_with_the_secret(store, "earlier")
    earlier = store.list(filters={"eventType": "turn"}).items[0].id
    agent = ClaudeCode(in_process(store), store.project)
    agent.prompt("Log in again")
    agent.run(f"login {SECRET}")
    agent.answer("You are logged in.")
    store.call("backup.create")

    withdraw(store, earlier, before)
    store.call("memory.purge", {"id": earlier})

    assert holders(store) == set()
    assert timeline(store) == ["Log in again", "You are logged in."]


def withdraw(store, id, how):
    if how == "forget":
        store.forget(id)
    else:
        store.update(id, **({"private": True} if how == "private" else {"content": "Deployed"}))


@pytest.mark.parametrize("how", ["forget", "private", "edit"])
def test_a_withdrawn_turn_leaves_the_timeline_and_the_trail(store, how):
    agent = ClaudeCode(in_process(store), store.project)
    agent.prompt("Do the tests pass?")
    agent.run("make test")
    agent.answer("They all pass.")
    agent.prompt(f"Deploy with {SECRET} please")
    agent.run("make test")
    agent.read("deploy.md")
    agent.prompt("continue")
    agent.run(f"login {SECRET}")
    agent.answer(f"I deployed as {SECRET}.")
    exported(store, "old.jsonl")

    withdraw(store, store.list(filters={"eventType": "turn"}).items[0].id, how)
    imported(store, "../old.jsonl")
    imported(store, agent.transcript)

    files = ["deploy.md"] if how == "edit" else []
    assert timeline(store) == ["Do the tests pass?", "make test", "They all pass.", *files]
    assert trail(store) == [*(f"Read {file}" for file in files), "make test"]


def test_purging_a_turn_spares_the_others_and_later_commands(store):
    agent = ClaudeCode(in_process(store), store.project)
    agent.prompt("What does the guide say?")
    agent.read("deploy.md")
    agent.answer("It says to deploy on Mondays.")
    agent.prompt(f"Deploy with {SECRET} please")
    agent.read("deploy.md")
    agent.run("make test")
    agent.answer("Done.")

    store.call("session.purge", {"id": "session-1", "prompt": 2})
    assert (len(turns(store)), trail(store)) == (1, ["Read deploy.md"])
    agent.run("make test")

    kept = ["What does the guide say?", "deploy.md", "It says to deploy on Mondays."]
    assert timeline(store) == [*kept, "make test"]
    with pytest.raises(NotFoundError, match="has only 2"):
        store.call("session.purge", {"id": "session-1", "prompt": 3})


def test_purging_a_text_keeps_what_stands_around_it(start):
    store = start(ENABLED)
    id = store.remember(f"Use {SECRET} daily", tags=["ops"]).id
    note = store.call("note.create", {"content": f"{SECRET} opens it\n\nMore"})["id"]
    job = store.call("execution.queue", {"code": f"echo {SECRET}", "language": "bash"})["id"]
    store.call("execution.wait", {"id": job})
    # The timeline's preview ends inside it.
    ClaudeCode(in_process(store), store.project).turn("word " * 38 + SECRET, "It is noted.")
    outside = store.call("backup.create", {"path": "../outside.db"})["path"]

    found = store.call("store.purge", {"text": SECRET, "dryRun": True})["found"]
    assert (found["note"], found["execution"], id in found["memory"]) == ([note], [job], True)
    assert SECRET in store.get(id).content

    store.call("store.purge", {"text": f" {SECRET}\n"})
    for _ in range(2):
        assert holders(store, SECRET[:8]) == set()
        assert (store.get(id).content, store.get(id).tags) == (f"Use {MARKER} daily", ["ops"])
        path = Path(store.call("note.get", {"id": note})["path"])
        assert path.read_text().endswith(f"{MARKER} opens it\n\nMore\n")
        store.call("backup.restore", {"path": outside})
        store.call("note.sync")

    with pytest.raises(InvalidInputError, match="at least 4"):
        store.call("store.purge", {"text": " a  "})


def test_the_spool_is_purged_too(store):
    (spool := store.host.home.path / "spool").mkdir()
    (spool / "1-prompt.rejected").write_text(SECRET)
    place = {"folder": str(store.project), "cwd": str(store.project)}
    event = {"id": "1", "agent": "codex", "session": "s", "kind": "prompt", "at": 5, **place}
    (spool / "2-prompt.json").write_text(json.dumps(event | {"text": f"Use {SECRET}"}))

    store.call("store.purge", {"text": SECRET})

    assert (holders(store), timeline(store, "s")) == (set(), [f"Use {MARKER}"])


def test_a_purge_names_the_files_that_it_cannot_or_must_not_change(store):
    store.call("markdown.append", {"content": f"Use {SECRET}"})
    store.host.home.backups.mkdir(exist_ok=True)
    (broken := store.host.home.backups / "mine.db").write_text(SECRET)

    purged = store.call("store.purge", {"text": SECRET})

    assert purged["backups"] == [str(broken)]
    assert any("MEMORY.md still holds it" in warning for warning in purged["warnings"])
    assert holders(store) == {"mine.db", "MEMORY.md"}


@pytest.mark.sqlite
def test_a_purged_backup_still_serves_as_a_database(store, start, tmp_path):
    store.remember("Prices are integer cents")
    id = store.remember(SECRET).id
    store.settle()
    backup = store.call("backup.create")
    taken = store.call("backup.list")["items"][0]["takenAt"]

    store.call("memory.purge", {"id": id})

    assert store.call("backup.list")["items"][0]["takenAt"] == taken
    (tmp_path / "other").mkdir()
    with Instance(tmp_path / "other", 'embedder = "none"') as other:
        path = other.host.home.path / "bethink.db"
    shutil.copy(backup["path"], path)
    with Instance(tmp_path / "other", 'embedder = "none"') as other:
        other.settle()
        assert contents(other.recall("cents", project="project")) == ["Prices are integer cents"]


class Glossary:
    @hookimpl
    def bethink_migrations(self):
        yield Migration("create", "CREATE TABLE terms (memory TEXT, text TEXT)")

    @hookimpl
    def bethink_erasers(self):
        def erase(storage, ids):
            storage.execute("DELETE FROM terms WHERE memory IN ?", [ids])

        yield Eraser(kind="memory", erase=erase)


def test_a_plugin_joins_a_purge_through_its_hook(start):
    with start('enable = ["glossary"]', plugins={"glossary": Glossary()}) as store:
        id = store.remember(SECRET).id
        store.host.use(Storage).execute("INSERT INTO terms VALUES (?, ?)", [id, SECRET])
        store.call("backup.create")

    with start() as store:
        assert "off: glossary" in store.call("memory.purge", {"id": id})["warnings"][-1]

    store = start('enable = ["glossary"]', plugins={"glossary": Glossary()})
    store.call("memory.purge", {"id": id})
    assert holders(store) == set()


def test_a_redactor_reaches_a_notes_file(start):
    with start('disable = ["redaction"]') as store:
        store.call("note.create", {"title": "Login", "content": "password=hunter2hunter2"})
    store = start()

    store.host.use(Purges).redact(lambda text, name: store.host.filter_text(text).text)

    assert holders(store, "hunter2") == set()


@pytest.mark.parametrize("way", ["backup.restore", "store.import"])
def test_cleared_chats_removed_links_and_privacy_hold(start, way):
    store = start(CONFIG)
    private, linked = store.remember("Prices are integer cents").id, store.remember("Other").id
    link = {"from": private, "to": linked}
    store.call("memory.link", link)
    a_chat(store)
    store.call("chat.add", {"chatId": 8, "role": "user", "content": "Stays"})
    older = store.call(
        "backup.create" if way == "backup.restore" else "store.export", {"path": "o"}
    )

    store.update(private, private=True)
    store.call("memory.unlink", link)
    store.call("chat.clear", {"chatId": 7})
    store.call(way, {"path": older["path"]})
    store.settle()

    assert store.get(private).private
    assert "cents" not in store.call("context.inject", {"query": "integer cents"})["text"]
    assert store.call("memory.traverse", {"id": private})["items"] == []
    assert [chat["chatId"] for chat in store.call("chat.list")["items"]] == ["8"]
    assert store.call("chat.recall", {"chatId": 7, "query": "mine"})["items"] == []


def test_what_the_user_undoes_or_says_later_is_not_held_back(store, tmp_path, fake_clock):
    first, second = store.remember("First").id, store.remember("Second").id
    link = {"from": first, "to": second}
    store.call("memory.link", link)
    fake_clock.jump(days=365)
    store.call("chat.add", {"chatId": 7, "role": "user", "content": "Dated by a wrong clock"})
    fake_clock.jump(days=-365)
    store.call("chat.add", {"chatId": 7, "role": "user", "content": "Cleared"})
    early = store.call("backup.create")["path"]
    store.update(first, private=True)
    store.call("memory.unlink", link)
    store.call("chat.clear", {"chatId": 7})
    exported(store, "withdrawn.jsonl")

    store.update(first, private=False)
    store.call("memory.link", link)
    store.call("chat.add", {"chatId": 7, "role": "user", "content": "Later"})
    imported(store, "../withdrawn.jsonl")
    exported(store)

    def state(of):
        said = [message["content"] for message in of.call("chat.history", {"chatId": 7})["items"]]
        links = of.call("memory.traverse", {"id": first, "project": "project"})["items"]
        return of.get(first, project="project").private, len(links), said

    with Instance(tmp_path / "other", 'embedder = "none"', clock=fake_clock) as other:
        imported(other, tmp_path / "export.jsonl")
        assert state(store) == state(other) == (False, 1, ["Later"])

    store.call("backup.restore", {"path": early})
    assert state(store) == (False, 1, [])


def test_a_private_memory_stays_so_against_a_later_edit_from_elsewhere(store, tmp_path, fake_clock):
    id = store.remember("Prices are integer cents").id
    exported(store)
    store.update(id, private=True)
    fake_clock.advance(days=1)

    with Instance(tmp_path / "other", 'embedder = "none"', clock=fake_clock) as other:
        imported(other, tmp_path / "export.jsonl")
        other.update(id, content="Prices are cents", project="project")
        later = other.call("store.export", {"path": "later.jsonl"})["path"]

    imported(store, later)
    assert (store.get(id).content, store.get(id).private) == ("Prices are cents", True)


def test_forgetting_a_memory_brings_back_the_one_that_it_superseded(store):
    first = store.remember("Orders ship within 5 days").id
    second = store.remember("Orders ship within 3 days", supersedes=first).id
    third = store.remember("Orders ship within 2 days", supersedes=second).id
    exported(store, "old.jsonl")

    store.forget(second)
    assert store.get(first).superseded_by == third
    assert first in store.call("memory.purge", {"id": third})["warnings"][0]
    imported(store, "../old.jsonl")

    assert contents(store.recall("orders")) == ["Orders ship within 5 days"]


def test_an_import_skips_the_turns_from_while_capture_was_paused(store):
    agent = ClaudeCode(None, store.project, now=partial(datetime.now, UTC))
    agent.hooks_on, spool = False, Spool(store.host.home.path)

    for number, is_paused in enumerate([False, True, True, False, True]):
        spool.pause(is_paused)
        agent.turn(f"What is in drawer {number}?", "There are socks in it.")

    result = store.call("store.import", {"path": str(agent.transcript)})

    assert timeline(store)[:-1:2] == ["What is in drawer 0?", "What is in drawer 3?"]
    assert len(turns(store)) == 2
    assert "skipped 3 turns from while capture was paused" in result["warnings"][0]


def test_the_commands(cli):
    cli.configure(CONFIG)
    note, deleted = (cli.run("note", "add", text).stdout.strip() for text in (SECRET, "Deleted"))
    forgotten = cli.run("remember", "Forgotten").stdout.strip()
    kept = cli.run("remember", f"Use {SECRET}").stdout.strip()
    cli.run("chat", "add", "7", "user", SECRET)
    cli.run("call", "session.create", json.dumps({"id": "s", "context": {"with": SECRET}}))
    cli.run("backup", "../outside.db")

    assert f"Purged {note}" in cli.run("forget", note, "--purge").stderr
    assert f"Purged {note}" in cli.run("note", "delete", note, "--purge").stderr
    assert "Purged the chat 7" in cli.run("chat", "clear", "7", "--purge").stderr
    assert "Purged s" in cli.run("sessions", "purge", "s").stderr
    assert cli.run("purge", SECRET, "--dry-run").stderr == f"It is in:\n  1 memory: {kept}\n"
    assert "add --yes" in cli.run("purge", SECRET, code=2).stderr
    assert f"1 memory: {kept}" in cli.run("purge", "--yes", input=f"{SECRET}\n").stderr

    cli.run("forget", forgotten)
    cli.run("note", "delete", deleted)
    said = cli.run("restore", "../outside.db").stderr
    assert f"These deleted memories are back: {forgotten}\n" in said
    assert f"These deleted notes are back: {deleted}\n" in said
    assert [
        f for f in cli.home.rglob("*") if f.is_file() and SECRET.encode() in f.read_bytes()
    ] == []
