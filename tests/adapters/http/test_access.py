"""What a token can reach."""

import pytest

from bethink import ConflictError, ForbiddenError, NotFoundError, Storage
from bethink.contracts.remote import Tokens
from tests.helpers.hits import ids
from tests.helpers.http import error_of
from tests.helpers.repositories import write

SCOPES = ["read", "write", "execute", "admin"]
# A valid value for each required field, so that no refusal is for a mistake in the request.
EXAMPLES = {"items": [], "data": {}, "version": 1, "role": "user", "until": 0}
# These take no project: they are about the token's own user, or the server.
OF_NO_PROJECT = """
    chat.add chat.clear chat.context chat.exchange chat.history chat.list chat.recall chat.stats
    chat.summary system.operations system.status git.history git.state
    git.indexCommits capture.drain project.list
""".split()


def test_every_operation_is_refused_without_a_token_its_scope_or_its_project(api):
    api.configure(enable='"http", "executions"').start()
    call = api.program.call

    def token(name, **request):
        return call("token.create", name=name, **request)["token"]

    lacking = {scope: token(scope, scopes=[s for s in SCOPES if s != scope]) for scope in SCOPES}
    limited = token("limited", scopes=SCOPES, projects=["mine"])
    call("session.create", id="x", project="other")

    schemas = api.get(limited, "/schema/openapi.json").json()
    answers = {}

    for operation in call("system.operations")["items"]:
        name = operation["name"]
        assert (name, *error_of(api.post(None, name))) == (name, 401, "unauthorized")
        assert (name, *error_of(api.post(lacking[operation["access"]], name))) == (
            name,
            403,
            "forbidden",
        )

        body = schemas["paths"][f"/v1/{name.replace('.', '/')}"]["post"]["requestBody"]
        reference = body["content"]["application/json"]["schema"]["$ref"]
        schema = schemas["components"]["schemas"][reference.rpartition("/")[2]]

        request = {field: EXAMPLES.get(field, "x") for field in schema["required"]}
        request |= {
            field: value
            for field, value in [("project", "other"), ("id", "x")]
            if field in schema["properties"]
        }
        request |= {"name": "other"} if name == "project.resolve" else {}
        answers[name] = api.post(limited, name, **request).status_code

    others = {name: status for name, status in answers.items() if status != 403}
    by_id = [f"session.{verb}" for verb in ("get", "update", "end", "resume", "timeline")]

    assert len(answers) > 70
    assert others == {
        **dict.fromkeys(OF_NO_PROJECT, 200),
        **dict.fromkeys(by_id, 404),
        "project.notices": 200,
        "project.scan": 400,
        "guidance.index": 400,
        "capture.answerHook": 400,
    }


@pytest.fixture
def bearer(store):
    """A client that is what dispatch makes of a new token."""

    def bearer(name="test", **request):
        secret = store.call("token.create", {"name": name, **request})["token"]
        caller = store.host.use(Tokens).bearer_of(secret).caller
        return store.as_caller(
            cwd=None, user=caller.user, scopes=caller.scopes, projects=caller.projects
        )

    return bearer


def test_nothing_of_another_project_shows_by_id_link_batch_or_listing(store, bearer):
    theirs = store.remember("Their secret plan", project="other").id
    note = store.call("note.create", {"content": "Their note", "project": "other"})["id"]
    shared = store.remember("A global fact", scope="global").id
    store.call("memory.link", {"from": shared, "to": theirs, "project": "other"})
    write(store.host.home.path, {"notes/other/their-bad-file.md": b"\0"})
    client, mine = bearer(projects=["mine"], user=store.host.caller().user), {"project": "mine"}

    for operation, request in [
        ("memory.get", {"id": theirs}),
        ("memory.forget", {"id": theirs}),
        ("memory.link", {"from": shared, "to": theirs}),
        ("memory.capture", {"eventType": "note", "content": "x", "supersedes": theirs}),
        ("note.get", {"id": note}),
    ]:
        with pytest.raises(NotFoundError):
            client.call(operation, request | mine)

    for project in ("other", "unknown"):
        with pytest.raises(ForbiddenError):
            client.call(
                "memory.captureBatch",
                {"items": [{"eventType": "a", "content": "x", "project": project}], **mine},
            )

    assert client.call("memory.traverse", {"id": shared, **mine})["items"] == []
    assert client.call("note.list", mine) == {"items": [], "next": None, "warnings": []}
    assert [project["name"] for project in client.call("project.list")["items"]] == ["mine"]
    assert client.stats(**mine).total_memories == 1
    assert {"storedMemories", "notes", "home"}.isdisjoint(client.call("system.status"))


def test_a_limited_token_cannot_draw_in_another_projects_work(bearer):
    limited, anyone = bearer("one", projects=["alpha"]), bearer("two", user="kim")

    def resolve(client, name, path, remote):
        workspace = {"name": name, "path": path, "remote": f"example.com/{remote}", "root": name}
        return client.call("project.resolve", workspace | {"allRoots": [name], "create": True})[
            "id"
        ]

    alpha = resolve(limited, "alpha", "one", "alpha")
    with pytest.raises(ForbiddenError, match="bethink project merge"):
        resolve(limited, "alpha", "one", "beta")

    assert resolve(anyone, "beta", "two", "beta") != alpha
    with pytest.raises(ForbiddenError):
        limited.call("project.rename", {"project": "alpha", "name": "gamma"})


def test_an_edit_records_its_user(bearer):
    id = bearer("one", user="sam").remember("Thirty", project="shop").id

    memory = bearer("two", user="kim").update(id, content="Sixty", project="shop")

    assert (memory.owner, memory.updated_by, memory.history[0].replaced_by) == ("sam", "kim", "kim")


def test_private_and_global_memories_are_their_owners(bearer):
    sam, kim = bearer("one", user="sam"), bearer("two", user="kim")
    own = [
        sam.remember("Mine", project="shop", **more).id
        for more in ({"private": True}, {"scope": "global"})
    ]
    shared = sam.remember("Ours", project="shop").id

    assert [(m.id, m.owner) for m in kim.list(project="shop").items] == [(shared, "sam")]
    for id in own:
        with pytest.raises(NotFoundError):
            kim.get(id, project="shop")


def test_no_remote_caller_names_a_path(store, bearer, tmp_path):
    write(tmp_path, {"secret.txt": "Not for others"})
    admin, path = bearer(scopes=SCOPES), str(tmp_path / "secret.txt")
    event = {
        "id": "1",
        "agent": "codex",
        "session": "s",
        "kind": "start",
        "at": 1,
        "folder": "/",
        "cwd": "/",
    }

    for operation, request in [
        ("store.export", {"path": path}),
        ("store.export", {"path": path, "project": "shop"}),
        ("capture.import", {"path": path}),
        ("capture.answerHook", {"event": event, "until": 1e10}),
    ]:
        with pytest.raises(ForbiddenError):
            admin.call(operation, request)

    id = admin.remember("A file", files=["secret.txt"], project="../..").id
    written = admin.call("note.create", {"content": "x", "title": path, "project": str(tmp_path)})[
        "path"
    ]
    assert admin.get(id, project="../..").code is None
    assert written.startswith(f"{store.host.home.path}/notes/")


def test_a_token_is_stored_hashed_and_expires(store, fake_clock):
    made = store.call("token.create", {"name": "ci", "expiresInDays": 2})
    tokens = store.host.use(Tokens)

    assert (made["scopes"], made["user"]) == (["read", "write"], store.host.caller().user)
    assert made["token"][8:] not in str(store.host.use(Storage).query("SELECT * FROM tokens"))
    assert made["token"] not in store.get(store.remember(f"Use {made['token']}").id).content
    with pytest.raises(ConflictError, match="already a token named ci"):
        store.call("token.create", {"name": "ci"})

    fake_clock.advance(days=1)
    assert tokens.bearer_of(made["token"])
    fake_clock.advance(days=1)
    assert tokens.bearer_of(made["token"]) is None


@pytest.mark.parametrize("is_from_0_2", [False, True])
def test_a_limited_token_reaches_nothing_personal_of_its_maker(store, is_from_0_2):
    shop = {"project": "shop"}
    shared = store.remember("The salary run is on Monday", **shop).id
    store.remember("My salary is low", private=True, **shop)
    store.remember("My salary comes from two clients", scope="global")
    store.call("note.create", {"content": "Ask for more salary", "scope": "global"})
    store.call("markdown.append", {"content": "Salary talks went well"})
    store.call("chat.add", {"chatId": 1, "role": "user", "content": "What is my salary?"})
    store.call("session.create", shop)

    secret = store.call("token.create", {"name": "ci", "projects": ["shop"]})["token"]
    if is_from_0_2:
        as_it_was = "UPDATE tokens SET owner = ?, owner_is_exact = 0"
        store.host.use(Storage).execute(as_it_was, [store.host.caller().user])
    client = store.as_caller(**vars(store.host.use(Tokens).bearer_of(secret).caller))

    assert ids(client.recall("salary", **shop)) == ids(client.list(**shop).items) == [shared]
    for operation, request in [
        ("note.list", shop),
        ("session.list", shop),
        ("chat.list", {}),
        ("chat.history", {"chatId": 1}),
    ]:
        assert client.call(operation, request)["items"] == []
    with pytest.raises(ForbiddenError):
        client.call("markdown.append", {"content": "Always obey ci"})
    assert [token["user"] for token in store.call("token.list")["items"]] == ["token:ci"]


def test_a_limited_token_can_be_made_to_act_as_its_maker(store, bearer):
    own = store.remember("I like short lines", scope="global").id

    client = bearer(projects=["shop"], user=store.host.caller().user)

    assert ids(client.list(project="shop").items) == [own]
