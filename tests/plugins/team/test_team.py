"""Developers with their own homes and clones, and a team's server."""

import json
import time
from contextlib import closing
from itertools import count

import pytest

from bethink import Client
from bethink.home import Home
from bethink.loading import Plugins
from bethink_adapters.tui.connections import ConnectionPool
from bethink_adapters.tui.launch import make_dashboard
from bethink_plugins.memory.search import meaning
from bethink_plugins.team.client.server import TeamServer
from bethink_plugins.team.client.settings import TeamSettings
from bethink_support.agents.spool import Spool
from tests.helpers.agents import ClaudeCode, through_the_hook
from tests.helpers.code import CART, edit
from tests.helpers.dashboard import driving
from tests.helpers.http import Api
from tests.helpers.repositories import commit_files, git, make_repository
from tests.helpers.waiting import HANG_SECONDS, eventually

TOTAL = "src/cart.py::Cart.total"


@pytest.fixture
def developer(new_program, tmp_path):
    origin = make_repository(tmp_path / "origin", commits=0)
    commit_files(origin, {"src/cart.py": CART}, "Keep totals in cents")

    def developer(name, api, *options):
        git(tmp_path, "clone", origin, tmp_path / name / "shop")
        program = new_program(tmp_path / name / "home", tmp_path / name / "shop")
        token = api.token(name, "--user", name, *options)

        program.configure(f'[plugins.team]\nurl = "{api.url}"\ntoken = "{token}"\n')
        return program

    return developer


def freshness(program, query="prices"):
    return program.json("recall", query)["items"][0]["freshness"]["status"]


def test_a_path_names_a_project_on_the_developers_machine_and_not_on_the_server(api, developer):
    api.configure().start()
    sam = developer("sam", api)
    clone, sam.project = sam.project, sam.project.parent

    sam.run("remember", "Prices are cents", "--project", "./shop/src")

    assert len(sam.json("recall", "prices", "--project", clone)["items"]) == 1
    assert [each["name"] for each in api.program.call("project.list")["items"]] == ["shop"]
    assert api.call(api.token(), "memory.list", project=str(clone))["items"] == []


def test_one_stores_and_the_other_recalls_against_its_own_checkout(api, developer):
    api.configure().start()
    sam, kim = developer("sam", api), developer("kim", api)

    id = sam.run(
        "remember", "Prices are cents; see postgres://shop:hunter2@db/shop", "--file", TOTAL
    ).stdout.strip()
    edit(kim.project, "src/cart.py", "item.cents", "item.euros")

    assert (freshness(sam), freshness(kim)) == ("fresh", "changed")
    assert kim.json("show", id)["owner"] == "sam"
    assert "+        return sum(item.euros" in kim.run("diff", id).stdout
    assert (
        "code"
        not in json.loads(kim.raw_mcp().initialize().tool("retrieve-memories", query="prices"))[0]
    )

    kim.run("confirm", id)
    assert (freshness(sam), freshness(kim)) == ("changed", "fresh")

    sam.run("index")
    assert kim.json("index")["files"]["total"] == 1
    assert kim.call("memory.stats")["memoriesByType"] == {"note": 1, "commit": 1}

    [project] = api.program.call("project.list")["items"]
    assert (project["name"], str(sam.project) in str(project)) == ("shop", False)
    assert sam.json("status")["storedMemories"] == 0
    assert "connected as sam" in sam.run("status").stdout


def test_a_rule_is_its_users_instruction_and_a_teammates_reference(api, developer):
    api.configure().start()
    sam, kim = developer("sam", api), developer("kim", api)

    ClaudeCode(through_the_hook(sam), sam.project).turn("Never use pip here", "OK.")
    eventually(lambda: sam.json("rule", "list")["items"])
    [rule] = kim.json("rule", "list")["items"]

    assert "- Never use pip here (" in sam.run("inject").stdout
    assert "a teammate's rule\n> Never use pip here" in kim.run("inject").stdout
    assert "only they can drop" in kim.run("rule", "drop", rule["id"], code=1).stderr


def test_notes_chats_and_refusals(api, developer):
    api.configure().start()
    sam, kim = developer("sam", api, "--project", "shop"), developer("kim", api, "--scope", "read")
    sam.configure(
        (sam.home / "config.toml").read_text() + '[plugins.redaction]\npatterns = ["zebra"]'
    )

    sam.run("note", "add", "The plan is a zebra")
    sam.run("chat", "add", "1", "user", "Hello")

    assert kim.json("note", "list")["items"][0]["content"].startswith("The plan is a [REDACTED")
    assert (kim.json("chat", "stats")["totalChats"], sam.json("chat", "stats")["totalChats"]) == (
        0,
        1,
    )
    assert "zebra" not in sam.run("chat", "context", "1", "A zebra?").stdout
    assert "write scope" in kim.run("remember", "Mine", code=1).stderr
    assert "not for that project" in sam.run("recall", "x", "--project", "other", code=1).stderr
    assert "refused" in sam.run("note", "add", "--encrypt", "x", code=1).stderr


def test_hook_events_wait_while_the_server_is_away(api, developer):
    api.configure()
    sam, kim = developer("sam", api), developer("kim", api)
    agent = ClaudeCode(through_the_hook(sam), sam.project)

    agent.prompt("Why are the cart totals a cent out?")
    agent.edit("src/cart.py", "sum(item", "round(item")
    agent.answer("The cart totals were summed unrounded; they are now rounded.")

    assert "cannot be reached" in sam.run("recall", "totals", code=1).stderr
    assert sam.json("status")["pendingEvents"] == 3

    api.start()
    eventually(lambda: not Spool(sam.home).waiting())

    [turn] = kim.json("recall", "totals", "--type", "turn")["items"]
    assert (turn["files"], turn["freshness"]["status"]) == ([TOTAL], "changed")

    again = {
        "eventType": "turn",
        "content": "Sent twice",
        "origin": "hook",
        "timestamp": turn["timestamp"],
    }
    assert (
        len({sam.call("memory.capture", **again, files=files)["id"] for files in ([], [TOTAL])})
        == 1
    )

    reader = ClaudeCode(through_the_hook(kim), kim.project, "another-session")
    assert "STALE (changed)" in reader.read("src/cart.py")


@pytest.mark.servers
def test_two_servers_on_one_postgresql_and_one_is_killed(
    developer, new_program, postgres_config, tmp_path
):
    servers = [
        Api(new_program(tmp_path / name, tmp_path, postgres_config)).configure() for name in "ab"
    ]

    sam, kim = (
        developer(name, api.start()) for name, api in zip(("sam", "kim"), servers, strict=True)
    )
    sam.run("remember", "Prices are cents", "--file", TOTAL)
    edit(kim.project, "src/cart.py", "item.cents", "item.euros")
    assert (freshness(sam), freshness(kim)) == ("fresh", "changed")

    agent, acknowledged = sam.raw_mcp().initialize(), set()

    for number in count():
        agent.send(
            "tools/call",
            {
                "name": "capture-memory",
                "arguments": {"eventType": "fact", "content": f"Fact {number}"},
            },
        )
        if number == 20:
            servers[0].process.kill()
        if (result := agent.receive()["result"]).get("isError"):
            break
        acknowledged.add(result["content"][0]["text"].split()[-1])

    stored = kim.call("memory.list", filters={"eventType": "fact"}, limit=1000)["items"]
    assert set() < acknowledged <= {memory["id"] for memory in stored}


@pytest.mark.anyio
async def test_the_dashboard(api_process, developer, monkeypatch):
    api = api_process
    api.configure(top='embedder = "none"\ndisable = ["chat"]').start()
    sam, kim = developer("sam", api), developer("kim", api)
    sam.run("remember", "Prices are cents", "--file", TOTAL)
    edit(kim.project, "src/cart.py", "item.cents", "item.euros")

    monkeypatch.chdir(kim.project)
    monkeypatch.setenv("BETHINK_HOME", str(kim.home))

    with closing(ConnectionPool(Home.find())) as connections:
        async with driving(make_dashboard(Plugins(Home.find()), Client(connections))) as person:
            await person.sees("connected as kim", "remembered Prices", "stale    1", no=["Chats"])
            await person.clicks("Review")
            await person.sees("+        return sum(item.euros")
            await person.press("c")
            await person.sees("No memory is stale")
            assert freshness(sam) == "changed"

            api.program.run("stop")
            await person.sees("The team's server at", "Trying again")


def test_status_names_an_unusable_ca_file_and_still_works(open_bethink):
    team = '[plugins.team]\nurl = "https://127.0.0.1:1"\ntoken = "t"\nca_file = "absent.pem"'

    assert "ca_file: cannot use it" in open_bethink(team).call("system.status")["team"]["failure"]


@pytest.fixture
def team_server(api, tmp_path):
    """The client that a developer's plugin uses, for a server with the model."""
    api.configure(top="").start()
    settings = TeamSettings(url=api.url, token=api.token())

    def connect():
        return closing(TeamServer(settings, Home.find(path=tmp_path / "developer")))

    return connect


def test_a_server_on_loopback_is_reached_without_the_proxy(team_server, proxied):
    with team_server() as server:
        assert server.call("project.list", {}, None, None)["items"] == []


def test_the_server_hears_of_a_searchs_deadline(team_server, monkeypatch):
    deadlines = []

    with team_server() as server:
        server.call(
            "memory.capture",
            {"content": "Cats", "eventType": "note", "project": "shop"},
            None,
            None,
        )
        monkeypatch.setattr(meaning, "run_until", lambda end, work: deadlines.append(end))
        request = {"query": "cats", "project": "shop"}
        found = server.call("memory.search", request, None, time.monotonic() + HANG_SECONDS)

    assert [hit["content"] for hit in found["items"]] == ["Cats"]
    assert deadlines[0] is not None
