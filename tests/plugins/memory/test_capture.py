import hashlib
import re

import pytest

from bethink import ConflictError, ForbiddenError, InvalidInputError, NotFoundError, Storage
from tests.helpers.hits import contents, ids

KEY = "ghp_" + "a1B2c3D4e5" * 4


def test_every_field_comes_back(store, fake_clock):
    given = {
        "eventType": "decision",
        "content": "Prices are integer cents \0 \U0001f4b0",
        "key": "money",
        "summary": "Cents",
        "value": {"unit": "cent", "list": [1, 2.5, None, True], "big": 2**70},
        "tags": ["billing", "types"],
        "metadata": {"ticket": 7},
        "source": "review",
        "author": "agent",
        "sessionId": "s1",
        "timestamp": "2025-03-01T09:00:00.123456Z",
        "importance": 80,
        "files": ["src/cart.py::Cart.total", "src/cart.py:10-24"],
        "private": True,
        "system": True,
        "scope": "global",
        "origin": "import",
    }
    id = store.call("memory.capture", given)["id"]
    got = store.call("memory.get", {"id": id})

    assert re.fullmatch(rf"mem_{int(fake_clock.now().timestamp() * 1000)}_[0-9a-f]+", id)
    assert {field: got[field] for field in given} == given


def test_the_defaults(store, fake_clock):
    memory = store.get(store.remember("Naïve").id)

    assert (memory.tier, memory.origin, memory.importance) == ("warm", "deliberate", 50)
    assert (memory.checksum, memory.size) == (hashlib.sha256("Naïve".encode()).hexdigest(), 6)
    assert memory.timestamp == memory.created_at == memory.updated_at == fake_clock.now()
    assert memory.owner == store.call("system.status")["user"]


def test_a_key_in_use_updates_its_memory_and_keeps_the_earlier_text(store):
    first = store.remember("The wombat is in charge", key="boss", tags=["zoo"])
    second = store.remember("The quokka is in charge", key="boss")
    memory = store.get(key="boss")

    assert (second.id, second.status) == (first.id, "updated")
    assert (memory.tags, memory.importance, memory.update_count) == (["zoo"], 55, 1)
    assert contents(memory.history) == ["The wombat is in charge"]
    assert contents(store.recall("wombat")) == ["The quokka is in charge"]


def test_a_key_belongs_to_its_project_or_its_owner(store):
    other = store.as_caller(user="other")
    made = [
        store.remember("shared", key="k"),
        store.remember("elsewhere", key="k", project="second"),
        store.remember("my private", key="k", private=True),
        other.remember("their private", key="k", private=True),
        store.remember("my global", key="k", scope="global"),
        other.remember("their global", key="k", scope="global"),
    ]

    assert len(set(ids(made))) == 6
    assert other.remember("still shared", key="k", private=False).id == made[0].id
    assert other.get(key="k").content == "their private"
    assert store.get(key="k", scope="global").content == "my global"
    with pytest.raises(ConflictError, match="already has the key"):
        store.update(made[0].id, private=True)


def test_a_large_value_is_compressed_and_searchable(store):
    value = {"log": ["nothing happened at all"] * 2000 + ["then the aardvark escaped"]}
    id = store.remember("The night's log", value=value).id
    store.remember("Something else")
    [(stored,)] = store.host.use(Storage).query("SELECT max(length(body)) FROM memories")
    hit = store.recall("aardvark")[0]

    assert stored < 1024 < store.get(id).size
    assert store.get(id).value == value
    assert (hit.id, hit.truncated) == (id, True)
    assert "aardvark escaped" in hit.value


def test_a_correction_is_stored_and_the_close_memory_is_named(store):
    old = store.remember("The gateway timeout is 30 seconds", tags=["ops", "payments", "network"])
    store.remember("The gateway is written in Go")
    store.remember("The gateway timeout is 45 seconds", project="another")
    store.remember("The gateway timeout is 50 seconds", private=True)

    new = store.remember("The gateway timeout is 60 seconds")

    assert (new.status, ids(new.similar)) == ("created", [old.id])
    assert new.similar[0].preview == "The gateway timeout is 30 seconds"


@pytest.mark.parametrize("at_once", [True, False])
def test_a_superseded_memory_leaves_search_and_stays_as_history(store, at_once):
    old = store.remember("The timeout is 30 seconds").id
    store.settle()
    new = store.remember("The timeout is 60 seconds", supersedes=old if at_once else None).id
    if not at_once:
        store.update(new, supersedes=[old])

    assert ids(store.recall("30 seconds")) == ids(store.list().items) == [new]
    assert ids(store.list(include_superseded=True).items) == [new, old]
    assert (store.get(old).superseded_by, store.get(new).supersedes) == (new, [old])

    with pytest.raises(ConflictError, match=f"already superseded by {new}"):
        store.remember("The timeout is 90 seconds", supersedes=old)
    with pytest.raises(ConflictError, match="only another, current memory"):
        store.update(old, supersedes=new)


def test_a_key_passes_to_the_memory_that_supersedes_its_holder(store):
    old = store.remember("Old", key="k").id
    new = store.remember("New", key="k", supersedes=old).id

    assert store.get(key="k").id == new != old
    assert store.get(old).content == "Old"


def test_a_batch_is_all_or_nothing(store):
    good = {"eventType": "note", "content": "Good", "project": "made-by-the-batch"}

    with pytest.raises(NotFoundError, match=r"items\[1\]: Memory not found"):
        store.call("memory.captureBatch", {"items": [good, {**good, "supersedes": "absent"}]})
    with pytest.raises(InvalidInputError, match=r"items\[1\].content is required"):
        store.call("memory.captureBatch", {"items": [good, {"eventType": "note"}]})

    assert store.call("project.list")["items"] == []
    assert store.call("system.status")["storedMemories"] == 0
    assert len(store.call("memory.captureBatch", {"items": [good, good]})["items"]) == 2


def test_a_private_memory_is_for_its_owner_to_get_and_list(store):
    id = store.remember("My salary is low", private=True).id
    other = store.as_caller(user="other")

    assert store.recall("salary") == []
    assert ids(store.list().items) == [store.get(id).id]
    assert (other.list().items, other.stats().total_memories) == ([], 0)
    for action in (other.get, other.forget):
        with pytest.raises(NotFoundError):
            action(id)

    store.update(id, private=False)
    assert ids(other.recall("wages")) == [id]
    with pytest.raises(ForbiddenError, match="only its owner"):
        other.update(id, private=True)


def test_projects_are_isolated_and_global_memories_show_in_all(store, tmp_path):
    here = store.remember("We indent with tabs").id
    everywhere = store.remember("I like short lines", scope="global").id
    elsewhere = store.as_caller(cwd=tmp_path)

    assert set(ids(store.recall("code style"))) == {here, everywhere}
    assert ids(elsewhere.recall("tabs")) == [everywhere]
    assert ids(store.as_caller(user="other").recall("short lines")) == [here]
    for action in (elsewhere.get, elsewhere.forget):
        with pytest.raises(NotFoundError):
            action(here)


def test_files_are_stored_relative_to_the_project(store):
    (store.project / ".git").mkdir()
    (store.project / ".git/HEAD").write_text("ref: refs/heads/main\n")
    (store.project / "src").mkdir()
    (store.project / "src/tax.py").touch()
    in_src = store.as_caller(cwd=store.project / "src")

    files = [f"{store.project}/src/cart.py::total", "tax.py:3-9", "../README.md", "./docs/a.md"]
    memory = store.get(in_src.remember("Anchored", files=files).id)

    assert memory.files == ["src/cart.py::total", "src/tax.py:3-9", "README.md", "docs/a.md"]


def test_a_secret_reaches_no_file_and_the_reply_says_so(store):
    captured = store.remember(
        f"Deploy with {KEY} <private>ask Sam</private>",
        summary=KEY,
        tags=[KEY],
        value={"password": "swordfish", KEY: [KEY]},
        metadata={"url": "https://me:swordfish@example.com"},
    )
    updated = store.update(captured.id, content=f"Now {KEY}")
    store.settle()
    store.call("store.export", {"path": str(store.host.home.path / "out.jsonl")})

    written = b"".join(f.read_bytes() for f in store.host.home.path.rglob("*") if f.is_file())
    assert b"Deploy with [REDACTED token] [REDACTED private text]" in written
    assert not re.search(rb"(?i)a1B2c3D4e5|swordfish|ask Sam", written)
    assert "Redacted before storage: private text" in captured.warnings
    assert updated.warnings == ["Redacted before storage: token"]


def test_redaction_can_be_extended_or_switched_off(start):
    with start("[plugins.redaction]\npatterns = ['ACME-\\d+']") as store:
        assert store.get(store.remember("Use ACME-123").id).content == "Use [REDACTED secret]"

    store = start('disable = ["redaction"]')
    assert store.get(store.remember(KEY).id).content == KEY


@pytest.mark.parametrize("scope", ["project", "global"])
@pytest.mark.parametrize("way", [{"key": "pay"}, {"supersedes": "pay"}])
def test_a_correction_of_a_private_memory_is_private(store, scope, way):
    store.remember("My salary is 50", key="pay", private=True, scope=scope)

    corrected = store.remember("My salary is 60", **way)

    assert store.get(corrected.id).private
    assert corrected.warnings == ["It is private, like the memory that it corrects"]
    assert store.recall("salary") == store.as_caller(user="other").list().items == []


def test_a_key_updates_the_private_memory_and_publishing_must_be_asked_for(cli):
    id = cli.run("remember", "My salary is 50", "--key", "pay", "--private").stdout
    assert cli.run("remember", "My salary is 60", "--key", "pay").stdout == id
    assert cli.run("recall", "salary").stdout == ""

    cli.run("remember", "Salaries are public", "--supersedes", "pay", "--no-private")
    assert "Salaries are public" in cli.run("recall", "salary").stdout
