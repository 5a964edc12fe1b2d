"""The commands about code: index, files, project, check, diff and confirm."""

import json

import pytest

from tests.helpers.code import CART, edit
from tests.helpers.repositories import commit_files, make_repository, write

TOTAL = "src/cart.py::Cart.total"


@pytest.fixture
def shop(program):
    make_repository(program.project, commits=0)
    commit_files(program.project, {"src/cart.py": CART, "test_cart.py": ""}, "Keep totals in cents")
    return program.project


def test_from_stale_to_confirmed(program, shop):
    id = program.run("remember", "Prices are integer cents", "--file", TOTAL).stdout.strip()
    assert program.run("check", "--exit-code").stderr == "0 stale of 1 anchored memory.\n"

    edit(shop, "src/cart.py", "item.cents", "item.euros  \x1b")
    issue = f"File content mismatch: {TOTAL}"

    assert f"! STALE: {issue}" in program.run("recall", "prices").stdout
    assert issue in program.run("show", id).stdout
    assert (
        program.run("check").stdout
        == f"{id}  changed\n    Prices are integer cents\n    ! {issue}\n"
    )
    assert (
        json.loads(program.run("check", "--exit-code", "--json", code=1).stdout)["items"][0]["id"]
        == id
    )
    assert program.json("check", "--file", "test_cart.py")["items"] == []
    assert "+        return sum(item.euros  \\x1b" in program.run("diff", id).stdout

    program.run("confirm", id)
    assert program.run("check", "--exit-code").stdout == ""
    assert "not found" in program.run("diff", "nothing", code=1).stderr


def test_an_agent_does_the_same_over_mcp(program, shop):
    agent = program.raw_mcp().initialize()
    id = agent.tool("capture-memory", eventType="note", content="Cart.total is in cents").split()[
        -1
    ]
    edit(shop, "src/cart.py", "item.cents", "item.euros")

    def status():
        return json.loads(agent.tool("retrieve-memories", query="cents"))[0]["freshness"]["status"]

    assert status() == "changed"
    assert "item.euros" in agent.tool("diff-memory", id=id)
    assert (agent.tool("confirm-memory", id=id), status()) == (f"Memory confirmed: {id}", "fresh")


def test_check_reads_every_page(program, shop):
    items = [{"eventType": "note", "content": f"Fact {n}", "files": [TOTAL]} for n in range(205)]
    program.call("memory.captureBatch", items=items)
    write(shop, {"src/cart.py": None})

    assert len(program.json("check")["items"]) == 205


def test_index_and_what_it_gives(program, shop):
    program.project = shop.parent
    first = program.run("index", shop / "src").stdout
    program.project = shop

    assert first == "2 files: 2 new, 0 changed, 0 gone\n1 commit message stored, 0 passed over\n"
    assert program.json("index")["commits"] == {"stored": 0, "skipped": 0}
    assert "Keep totals in cents" in program.run("recall", "why cents?").stdout
    assert program.run("files", "src/cart.py").stdout.endswith("tested by: test_cart.py\n")
    assert [f["path"] for f in program.json("files", "--category", "test")["items"]] == [
        "test_cart.py"
    ]

    described = dict(line.split(None, 1) for line in program.run("project").stdout.splitlines())
    assert [described[n] for n in ("branch", "type", "health")] == [
        "main",
        "python",
        "100 of 100, healthy",
    ]


def test_index_carries_on_without_a_repository(program):
    write(program.project, {"a.py": ""})

    done = program.run("index")

    assert (done.stdout[:6], done.stderr) == ("1 file", "Warning: Not a git repository\n")
    assert "does not exist" in program.run("index", "nowhere", code=2).stderr
