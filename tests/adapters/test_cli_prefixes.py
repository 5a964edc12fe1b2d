"""Every command takes an unambiguous prefix of an id."""

import secrets
from itertools import count

import pytest

from bethink import ConflictError, NotFoundError
from bethink_support.ids import full_id
from tests.helpers.code import CART
from tests.helpers.repositories import commit_files, make_repository
from tests.helpers.stores import findings, garble

ONE, TWO = "mem_1798556707569_dedc964666", "mem_1798556707999_dedc970000"


@pytest.fixture(autouse=True)
def alike_ids(monkeypatch):
    """The random parts are abcd01ffff, abcd02ffff and so on."""
    numbers, random = count(1), secrets.token_hex
    monkeypatch.setattr(
        secrets, "token_hex", lambda n: f"abcd{next(numbers):02}ffff" if n == 5 else random(n)
    )


def short(id):
    return id.rpartition("_")[2][:6]


def created(cli, *arguments):
    return cli.run(*arguments).stdout.strip()


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("dedc96", ONE),
        ("mem_17985567075", ONE),
        (ONE[:-1], ONE),
        ("1798556707569", "1798556707569"),
        ("c964666", "c964666"),
        ("DEDC96", "DEDC96"),
        ("mem_%", "mem_%"),
    ],
)
def test_a_prefix_begins_the_id_or_its_random_part(given, expected):
    assert full_id(given, [ONE, TWO]) == expected


def test_a_whole_id_wins_and_is_never_a_prefix():
    assert full_id("s1", ["s10", "s1"]) == "s1"
    assert full_id(ONE, [f"{ONE}_2"]) == ONE


def test_a_long_list_of_candidates_is_cut():
    with pytest.raises(ConflictError, match=r"mem_92_abcd or one of 2 more$"):
        full_id("abcd", [f"mem_{n}_abcd" for n in [*range(8), 9, 91, 92, 93]])


@pytest.mark.sql
def test_the_commands_on_memories(cli):
    commit_files(make_repository(cli.project, commits=0), {"src/cart.py": CART})
    old = created(cli, "remember", "Old")
    id = created(cli, "remember", "New", "--file", "src/cart.py", "--supersedes", short(old))
    other = created(cli, "remember", "Other")
    cli.run("remember", "Elsewhere", "--project", "other")

    assert cli.json("show", id[:-2])["supersedes"] == [old]
    assert cli.json("diff", short(id))["id"] == id
    assert cli.run("confirm", short(id)).stderr == f"Confirmed {id}\n"
    assert cli.run("mute", short(id)).stderr == f"Muted {id}\n"
    assert cli.run("unmute", short(id)).stderr == f"Unmuted {id}\n"
    assert cli.json("project", "move", "other", short(other))["ids"] == [other]
    assert cli.call("memory.link", **{"from": short(id), "to": short(old)})["to"] == old
    assert cli.run("forget", short(old)).stderr == f"Forgot {old}\n"
    assert old in cli.run("forget", short(old), "--purge").stderr
    assert id in cli.run("forget", short(id), "--purge").stderr
    assert cli.json("list", "--all")["items"] == []


@pytest.mark.parametrize("command", ["show", "forget", "mute", "confirm", "edit"])
def test_an_ambiguous_prefix_lists_the_candidates_and_changes_nothing(cli, monkeypatch, command):
    numbers = count()
    monkeypatch.setattr(secrets, "token_hex", lambda n: f"abcdef{next(numbers):04}")
    ids = [created(cli, "remember", text) for text in ("One", "Two")]
    before = cli.json("list")

    error = cli.run(command, "abcdef", code=1).stderr

    assert error == f"Error: abcdef is ambiguous. It could be {', '.join(sorted(ids))}\n"
    assert cli.json("list") == before


@pytest.mark.parametrize("prefix", ["", " ", "m", "mem_", "mem_1", "a", "abcd", "%", "mem_%%%%%%"])
def test_a_trivial_prefix_deletes_nothing_even_if_it_is_unique(cli, prefix):
    id = created(cli, "remember", "The only one")

    cli.run("forget", prefix, code=1)
    cli.run("forget", prefix, "--purge", code=1)

    assert cli.json("show", "abcd")["id"] == id
    assert "at least 6 characters after mem_" in cli.run("forget", id[:9], code=1).stderr


def test_a_key_wins_over_a_prefix(cli):
    id = created(cli, "remember", "By prefix")
    keyed = created(cli, "remember", "By key", "--key", short(id))

    assert cli.run("forget", short(id)).stderr == f"Forgot {keyed}\n"


def test_rules_count_only_rules(cli):
    cli.run("remember", "No rule")
    cli.run("rule", "add", "Never use pip")
    assert "Never use pip" in cli.run("rule", "drop", "abcd").stderr

    cli.run("rule", "add", "Write in English", "--global")
    assert "Write in English" in cli.run("rule", "drop", "abcd", "--global").stderr


def test_the_commands_on_notes(cli):
    parent = created(cli, "note", "add", "Parent")
    id = created(cli, "note", "add", "Child", "--parent", short(parent))
    cli.run("note", "update", short(id), "Changed", "--parent", parent[:-1])
    cli.call("note.update", id=short(id), related=[short(parent)])
    for command, *more in (["versions"], ["diff"], ["restore", 1], ["pin"], ["archive"]):
        cli.run("note", command, short(id), *more)

    note = cli.json("note", "show", short(id))
    assert (note["content"], note["parent"], note["related"]) == ("Child", parent, [parent])
    assert "too short" in cli.run("note", "delete", "note_", code=1).stderr
    assert cli.run("note", "delete", short(id)).stderr == f"Deleted {id}\n"
    assert parent in cli.run("forget", short(parent), "--purge").stderr
    assert cli.json("note", "list")["items"] == []


def test_the_commands_on_sessions(cli):
    id = "7f3c9a10-0000-4000-8000-000000000000"
    for each in (id, "user-1", "user-12"):
        cli.call("session.create", id=each)
    turn = cli.call("memory.capture", eventType="turn", content="Asked: Hi", sessionId=id)["id"]
    cli.run("remember", "Elsewhere", "--project", "other")

    assert cli.json("sessions", "show", "7f3c")["id"] == id
    assert cli.json("sessions", "show", "user-1")["id"] == "user-1"
    assert "for this session" in cli.run("why", "--session", "7f3c").stderr
    assert "user-1, user-12" in cli.run("sessions", "end", "user", code=1).stderr
    assert cli.run("sessions", "end", "7f3c").stderr == f"Ended {id}\n"
    assert "Asked: Hi" in cli.run("sessions", "resume", "7f3c").stdout
    assert cli.json("project", "move", "other", "--session", "7f3c", "--dry-run")["ids"] == [turn]
    assert "too short" in cli.run("sessions", "purge", "7f3c", code=1).stderr
    assert id in cli.run("sessions", "purge", "7f3c9a").stderr


def test_a_program_that_names_its_sessions_gets_no_other(store):
    store.call("session.create", {"id": "user-12"})

    with pytest.raises(NotFoundError):
        store.call("session.get", {"id": "user-1"})


def test_jobs(start):
    store = start('enable = ["executions"]')
    id = store.call("execution.queue", {"code": "echo done", "language": "bash"})["id"]

    assert store.call("execution.wait", {"id": short(id)})["id"] == id
    assert store.call("execution.output", {"id": short(id)})["stdout"] == "done\n"
    assert store.call("execution.queue", {"code": "1", "parent": short(id)})["parent"] == id


def test_the_quarantine(store):
    ids = [store.remember(text).id for text in ("One", "Two", "Three")]
    store.call("backup.create")
    for id in ids:
        garble(store, id, b"x")
    assert store.call("memory.forget", {"id": short(ids[0])})["id"] == ids[0]
    findings(store, fix=True)

    assert store.call("quarantine.restore", {"id": short(ids[1])})["id"] == ids[1]
    assert store.call("quarantine.delete", {"id": short(ids[2])})["id"] == ids[2]


def test_tokens_and_projects(cli):
    cli.run("token", "create", "ci")
    [token] = cli.json("token", "list")["items"]
    assert "too short" in cli.run("token", "revoke", "tok_", code=1).stderr
    cli.run("token", "revoke", token["id"][:10])
    assert cli.json("token", "list")["items"] == []

    id = created(cli, "remember", "Tea", "--project", "other")
    project = cli.json("show", id, "--project", "other")["project"]
    assert cli.json("show", id, "--project", project[:8])["id"] == id
    cli.run("show", id, "--project", project[4:12], code=1)


def test_a_prefix_reveals_nothing_that_the_caller_may_not_see(api):
    api.configure().start()
    sam, kim = (api.token(name, "--user", name) for name in ("sam", "kim"))
    note = {"eventType": "note", "content": "Text", "project": "shop"}
    for hidden in ({"private": True}, {"scope": "global"}, {"project": "other"}):
        api.call(sam, "memory.capture", **note | hidden)
    api.call(sam, "note.create", content="Text", scope="global")
    api.call(sam, "session.create", id="abcdef", project="shop")

    for prefix in ("abcd", "a"):
        for operation, more in (
            ("memory.get", {"project": "shop"}),
            ("note.get", {"project": "shop"}),
            ("session.get", {"byPrefix": True}),
        ):
            reply = api.post(kim, operation, id=prefix, **more)
            assert (reply.status_code, "not found" in reply.text) == (404, True)

    id = api.call(sam, "memory.capture", **note)["id"]
    assert api.call(kim, "memory.get", id="abcd", project="shop")["id"] == id
